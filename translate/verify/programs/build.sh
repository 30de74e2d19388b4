#!/bin/sh
# Builds ./test, which safetile-port wrote. It runs a port beside its original on an NVIDIA GPU and compares them, and
# `./test --bench` also times them.
#   SAFETILE_INCLUDE_DIR, SAFETILE_LIBRARY_DIR  where safetile is, if not where library.txt says
#   NVCC, CXX                                   the compilers
#   NVCCFLAGS                                   the original's flags, in place of "-O3 -arch=native"
set -e
cd "$(dirname "$0")"
headers=${SAFETILE_INCLUDE_DIR:-$(sed -n 's/^headers=//p' library.txt)}
library=${SAFETILE_LIBRARY_DIR:-$(sed -n 's/^library=//p' library.txt)}

nvcc() { command "${NVCC:-nvcc}" -ccbin "${CXX:-g++}" -std=c++20 -w "$@"; }

# shellcheck disable=SC2086  # There are several flags.
nvcc ${NVCCFLAGS:--O3 -arch=native} --expt-relaxed-constexpr --extended-lambda -c original.cu
nvcc -O1 -I"$headers" -c main.cpp
nvcc --no-device-link main.o original.o -o test -L"$library" -lsafetile \
  -Xlinker --allow-shlib-undefined -Xlinker -rpath -Xlinker "$library"
rm main.o original.o
