#!/usr/bin/env bash
# Prints the path of a Python interpreter that can run a submission.py, setting one up first if need be.
# The environment lives in the user's cache folder under a name made from its recipe, so all checkouts share it.
# MXVERIFY_PYTHON names an interpreter to use instead. Messages go to standard error.
set -euo pipefail

if [[ -n ${MXVERIFY_PYTHON-} ]]; then
  echo "$MXVERIFY_PYTHON"
  exit
fi

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
requirements=$scripts/python-requirements.txt
cache=${MXVERIFY_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/mxverify}
recipe=$(cat "$requirements" "$scripts/cuda-placeholders.sh" | sha256sum | cut -c1-12)
environment=$cache/python-$recipe

is_ready() { [[ -f $environment/complete && -x $environment/bin/python ]]; }

# A virtual environment cannot be moved, so it is built in place and counts only once it is marked complete.
set_up() {
  # shellcheck source=scripts/packages.sh
  source "$scripts/packages.sh"
  require_packages "${python_packages[@]}"
  echo "run: setting up torch and Triton in $environment (once; a download of 1.2 GB, 2.7 GB on disk)"
  rm -rf "$environment"
  trap 'is_ready || { rm -rf "$environment"; echo "run: could not set up Python. MXVERIFY_PYTHON can name an" \
    "interpreter that has torch and Triton." >&2; exit 3; }' EXIT
  python3 -m venv "$environment"
  "$environment/bin/python" -m pip install --quiet --no-deps --no-compile --no-cache-dir --disable-pip-version-check \
    --requirement "$requirements"
  "$scripts/cuda-placeholders.sh" "$environment"/lib/python*/site-packages/torch/lib
  # This tests the result, and compiles the tenth of it that is ever imported.
  PYTHONDONTWRITEBYTECODE='' "$environment/bin/python" -c \
    'import pandas, pytest, torch._dynamo, triton.experimental.gluon
import torch.utils.cpp_extension, torch.utils.hipify.hipify_python'
  touch "$environment/complete"
}

if ! is_ready; then
  mkdir -p "$cache"
  (
    flock 9
    is_ready || set_up
  ) 9>"$environment.lock" >&2
fi
# mxverify follows this link when it is started without ./run.
[[ $cache/python -ef $environment ]] || ln -sfT "${environment##*/}" "$cache/python"
echo "$environment/bin/python"
