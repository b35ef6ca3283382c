# The Debian packages that mxverify needs, and how they get installed. Sourced by ./run and .ci/run.
# shellcheck shell=bash disable=SC2034

build_packages=(
  cmake ninja-build g++ patch clang-22 lld-22 llvm-22-dev zlib1g-dev libzstd-dev libssl-dev libeigen3-dev libfmt-dev
  nlohmann-json3-dev libcli11-dev librapidcheck-dev libgtest-dev libgmock-dev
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

require_packages() {
  if ! is_debian; then
    name_what_to_install "$@"
    return
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $installed$'\n' == *"installed $package"$'\n'* && $installed$'\n' != *"-installed $package"$'\n'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || as_root=(sudo)
  echo "run: installing ${missing[*]}${as_root[*]:+ (with sudo)}" >&2
  if ! { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >&2; then
    echo "run: could not install them. As root, run: apt-get install ${missing[*]}" >&2
    exit 3
  fi
}
