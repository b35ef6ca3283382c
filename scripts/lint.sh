#!/usr/bin/env bash
# Checks the formatting and the lints of every source file. It needs a configured ./build.
# clang-tidy is slow, so it skips a file that it has already passed with the same headers and settings.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
require_packages "${lint_packages[@]}" "${python_packages[@]}"
cache=${MXVERIFY_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/mxverify}

python=$(scripts/python-env.sh)

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

tools=$cache/lint-$(sha256sum <scripts/lint-requirements.txt | cut -c1-12)
if [[ ! -x $tools/bin/ruff ]]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check --requirement scripts/lint-requirements.txt
fi

echo "lint: clang-format"
files '*.cpp' '*.hpp' '*.h' '*.hip' '*.cu' '*.cuh' | xargs -0 clang-format-22 --dry-run --Werror
echo "lint: includes"
"$tools/bin/python" scripts/includes.py
echo "lint: shellcheck"
files '*.sh' run '*/run' | xargs -0 shellcheck --external-sources
echo "lint: ruff"
"$tools/bin/ruff" check --quiet
"$tools/bin/ruff" format --check --quiet
echo "lint: mypy"
"$tools/bin/mypy" --python-executable "$python" --cache-dir "$cache/mypy"
echo "lint: clang-tidy"
binding_headers=$("$python" -c 'import nanobind, sysconfig
print(nanobind.include_dir(), sysconfig.get_path("include"), sep="\n")')
mapfile -t includes <<<"$binding_headers"
"$tools/bin/python" scripts/tidy.py build "$cache/tidy" "${includes[@]}"
