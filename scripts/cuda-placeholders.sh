#!/usr/bin/env bash
# Usage: cuda-placeholders.sh TORCH_LIB_DIR
# PyPI's torch for x86-64 is linked against 3 GB of NVIDIA libraries that its CPU operators never call. This puts a
# tiny library in the place of each, whose functions abort, so that torch loads without them.
set -euo pipefail
cd "$1"

declare -A prefixes=([libcublas]='cublas(?!Lt)' [libcublasLt]=cublasLt [libcudnn]=cudnn [libcufft]=cufft
  [libcufile]=cuFile [libcupti]=cupti [libcurand]=curand [libcusparse]='cusparse(?!Lt)' [libcusparseLt]=cusparseLt
  [libnccl]=nccl [libnvshmem_host]=nvshmem)
imports=$(nm --dynamic --undefined-only --format=just-symbols libtorch*.so | sort -u)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for library in $(readelf --dynamic libtorch*.so | grep -oP 'NEEDED.*\[\K[^]]+' | sort -u); do
  prefix=${prefixes[${library%%.*}]-}
  [[ -n $prefix ]] || continue
  symbols=$(grep -P "^$prefix" <<<"$imports" || true)
  version=$(grep -oPm1 '@\K.*' <<<"$symbols" || true)
  echo "$version { global: *; };" >"$work/versions"
  sed -E '/^$/d; s/@.*//; s/.*/extern "C" void &() { __builtin_abort(); }/' <<<"$symbols" |
    c++ -x c++ - -shared -fPIC -o "$library" "-Wl,-soname,$library,--version-script,$work/versions"
done
