# The Debian packages that mxverify needs, and how they get installed. Sourced by ./run and .ci/run.
# shellcheck shell=bash disable=SC2034

build_packages=(
  cmake ninja-build g++ patch clang-22 clang-tools-22 lld-22 llvm-22-dev zlib1g-dev libzstd-dev libssl-dev libffi-dev
  libeigen3-dev libfmt-dev nlohmann-json3-dev libcli11-dev librapidcheck-dev libgtest-dev libgmock-dev
)
bench_packages=(libbenchmark-dev libopenblas-dev)
python_packages=(python3 python3-venv python3-dev)
fuzz_packages=(libclang-rt-22-dev)
lint_packages=(git libbenchmark-dev clang-format-22 clang-tidy-22 shellcheck)

is_debian() { grep -qsx 'ID=debian' /etc/os-release; }

# Elsewhere the package names differ, so CMake is left to find the libraries.
name_what_to_install() {
  if command -v cmake >/dev/null && command -v ninja >/dev/null; then return; fi
  echo "run: this is not Debian, so install your system's equivalents of: $*" >&2
  exit 3
}

apt_as_root() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

# Debian 12 keeps clang 22 in its security suite, which a minimal system does not list. It is then named for this one
# installation, and the system's sources stay as they are.
install_packages() (
  local options=() sources
  apt_as_root update || return
  if ! apt-get install --simulate "$@" &>/dev/null && grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "run: using Debian's bookworm-security suite as well"
    sources=$(mktemp --suffix=.list)
    trap 'rm -f "$sources"' EXIT
    cat /etc/apt/sources.list >"$sources" 2>/dev/null || true
    printf '\ndeb http://deb.debian.org/debian-security bookworm-security main\n' >>"$sources"
    options=(-o "Dir::Etc::SourceList=$sources")
    apt_as_root "${options[@]}" update || return
  fi
  apt_as_root "${options[@]}" install -y --no-install-recommends "$@"
)

require_packages() {
  if ! is_debian; then
    name_what_to_install "$@"
    return
  fi
  local installed package missing=() how=""
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $installed$'\n' == *"installed $package"$'\n'* && $installed$'\n' != *"-installed $package"$'\n'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || how=" (with sudo)"
  echo "run: installing ${missing[*]}$how" >&2
  if ! install_packages "${missing[@]}" >&2; then
    echo "run: could not install them. As root, run: apt-get install ${missing[*]}" >&2
    exit 3
  fi
}
