#!/usr/bin/env bash
# Runs the sh blocks of a page. Usage: run_examples.sh PAGE FOLDER_OF_MXVERIFY
# Each command must exit with 0, or with N if its line ends in "# exits with N".
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
awk '/^```/ { inside = ($0 == "```sh"); next } inside' "$1" |
  sed -E "s/# exits with ([0-9])$/\&\& status=0 || status=\$?; ((status == \1))/" >"$scratch/.examples"
ln -s "$root/examples" "$root/fixtures" "$scratch"
cd "$scratch"
PATH=$2:$PATH bash -ex .examples
