#!/usr/bin/env bash
# installed.sh example|python BUILD: installs BUILD, moves the installation, and uses it as another project would.
set -euo pipefail

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$tests/../..
build=$(cd "$2" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix="$scratch/moved prefix"

# install_as FOLDER
install_as() {
  for component in runtime development; do
    cmake --install "$build" --component $component --prefix "$scratch/first" >/dev/null
  done
  mv "$scratch/first" "$1"
}

# build_against PREFIX SOURCE [CMAKE ARGS]
build_against() {
  cmake -S "$2" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$1" --log-level=WARNING "${@:3}"
  cmake --build "$scratch/build"
}

test_example() {
  install_as "$prefix"
  if grep -rlF -e "$build" -e "$(realpath "$root")/" "$prefix/lib/cmake" "$prefix/share/mxverify"; then
    echo "These installed files name the checkout or the build folder."
    exit 1
  fi
  build_against "$prefix" "$root/examples/cmake_project"
  MXVERIFY_CACHE_DIR=$scratch/cache ctest --test-dir "$scratch/build" --output-on-failure --no-tests=error
}

# Puts together what a wheel holds, without building the rest a second time.
test_python() {
  local python=${MXVERIFY_PYTHON:-${MXVERIFY_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/mxverify}/python/bin/python}
  if ! "$python" -c 'import ml_dtypes, nanobind, pytest' 2>/dev/null; then
    echo "Skipped: there is no Python with ml_dtypes, nanobind and pytest. scripts/python-env.sh sets one up."
    exit 77
  fi
  local package=$scratch/mxverify
  install_as "$package"
  build_against "$package" "$root/harness/python/binding" -DMXV_BUILD="$build" \
    -DPython_EXECUTABLE="$(command -v "$python")"
  cmake --install "$scratch/build" --prefix "$package"
  cp -r "$root/harness/python/mxverify/." "$package"
  cd "$scratch"
  PYTHONPATH=$scratch "$python" -B -m pytest -q -rs -p no:cacheprovider "$tests"
}

"test_$1"
