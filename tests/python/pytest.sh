#!/usr/bin/env bash
# Runs pytest in the environment for submissions, or exits with 77 if that has not been set up.
set -euo pipefail

python=${MXVERIFY_PYTHON:-${MXVERIFY_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/mxverify}/python/bin/python}
if ! command -v "$python" >/dev/null; then
  echo "Skipped: there is no Python with torch and Triton. scripts/python-env.sh sets one up."
  exit 77
fi
MXVERIFY_PYTHON=$python exec "$python" -B -m pytest -q -rs -p no:cacheprovider "$@"
