#!/usr/bin/env bash
# Holds the pages that the program writes, and its completion, to the program. Usage: generated.sh MXVERIFY
set -euo pipefail

docs=$(dirname "${BASH_SOURCE[0]}")/../../docs
"$1" manual | diff "$docs/commands.md" - || { echo "Run: mxverify manual >docs/commands.md"; exit 1; }
"$1" explain | diff "$docs/findings.md" - || { echo "Run: mxverify explain >docs/findings.md"; exit 1; }
grep -qF -- '--suite NAME' "$docs/commands.md"

eval "$("$1" completion bash)"
# completes EXPECTED WORD...
completes() {
  COMP_WORDS=(mxverify "${@:2}")
  COMP_CWORD=$(($# - 1))
  _mxverify mxverify "${!#}"
  [[ ${COMPREPLY[*]} == "$1" ]] || { echo "'${*:2}' completes to '${COMPREPLY[*]}', not '$1'"; exit 1; }
}
completes check ch
completes --sarif check kernel.hip --sa
completes generate fixtures g
completes "" check ""
