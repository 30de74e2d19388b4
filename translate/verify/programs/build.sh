#!/bin/sh
# Builds ./test, which safetile-port wrote. It runs a port beside its original on an NVIDIA GPU and compares them, and
# `./test --bench` also times them.
#   SAFETILE_INCLUDE_DIR, SAFETILE_LIBRARY_DIR  where safetile is, if not where settings.txt says
#   NVCC, CXX                                   the compilers
#   NVCCFLAGS                                   the original's flags, in place of "-O3 -arch=native"
set -e
cd "$(dirname "$0")"
setting() { sed -n "s/^$1=//p" settings.txt; }
headers=${SAFETILE_INCLUDE_DIR:-$(setting headers)}
library=${SAFETILE_LIBRARY_DIR:-$(setting library)}

nvcc() { command "${NVCC:-nvcc}" -ccbin "${CXX:-g++}" -w "$@"; }

# shellcheck disable=SC2086  # There are several flags.
nvcc -std="$(setting standard)" ${NVCCFLAGS:--O3 -arch=native} --expt-relaxed-constexpr --extended-lambda -c original.cu
nvcc -std=c++20 -O1 -I"$headers" -c main.cpp
nvcc --no-device-link main.o original.o -o test -L"$library" -lsafetile \
  -Xlinker --allow-shlib-undefined -Xlinker -rpath -Xlinker "$library"
rm main.o original.o
