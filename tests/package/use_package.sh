#!/bin/bash
# Usage: use_package.sh STEP SOURCE_FOLDER BUILD_FOLDER; does what a user of the package does.
set -euo pipefail
unset LD_LIBRARY_PATH

scratch=$3/tests/package/scratch
prefix=$scratch/moved
program=$scratch/first_program.cpp

skip() {
  echo "skipped: $1"
  exit 77
}

# Sets `flags`.
ask_pkg_config() {
  command -v pkg-config || skip "pkg-config is not installed"
  # shellcheck disable=SC2162  # pkg-config escapes spaces with backslashes.
  read -a flags < <(PKG_CONFIG_PATH=$(find "$prefix" -name pkgconfig) pkg-config "$@" safetile)
}

case $1 in
  unpack)
    rm -rf "$scratch"
    "$CPACK" --config "$3/CPackConfig.cmake" -B "$scratch"
    mkdir "$prefix"
    tar -xzf "$scratch"/safetile-*.tar.gz --strip-components=1 -C "$prefix"
    rm -r "$scratch/_CPack_Packages"
    cp "$2/examples/first_program.cpp" "$program"
    if grep -r -l -F -e "$2" -e "$3" --include='*.cmake' --include='*.pc' "$prefix" ||
      readelf --dynamic "$prefix"/bin/* "$(find "$prefix" -type f -name 'libsafetile.so*')" | grep -v ^File: |
      grep -F -e "$2" -e "$3"; then
      echo "these name the source or build folder"
      exit 1
    fi
    ;;
  cmake)
    "$CMAKE" -S "$2/tests/package/consumer" -B "$scratch/cmake" -DCMAKE_PREFIX_PATH="$prefix" -DPROGRAM="$program"
    "$CMAKE" --build "$scratch/cmake"
    [[ $("$scratch/cmake/first_program") == ok ]]
    ;;
  pkg-config)
    ask_pkg_config --cflags --libs
    "$CXX" -std=c++20 -Wall -Wextra -Werror "$program" "${flags[@]}" -o "$scratch/first_program"
    [[ $("$scratch/first_program") == ok ]]
    ;;
  nvcc)
    command -v nvcc || skip "nvcc is not on PATH"
    ask_pkg_config --cflags-only-I
    nvcc -std=c++20 --Werror=all-warnings "${flags[@]}" --cuda "$2/tests/package/consumer/for_nvcc.cu" -o "$scratch/front.ii"
    nvcc -std=c++20 --Werror=all-warnings -x cu "${flags[@]}" -c "$program" -o "$scratch/by_nvcc.o"
    ask_pkg_config --libs-only-L --libs-only-l
    nvcc "$scratch/by_nvcc.o" "${flags[@]}" -Xlinker "-rpath=${flags[0]#-L}" -o "$scratch/by_nvcc"
    [[ $("$scratch/by_nvcc") == ok ]]
    ;;
  fetch | fetch-and-build)
    git -C "$2" rev-parse --verify --quiet HEAD || skip "the source is no git checkout"
    [[ $1 == fetch || ${SAFETILE_FULL:-} == 1 ]] || skip "it builds the library again, so it needs SAFETILE_FULL=1"
    "$CMAKE" -S "$2/tests/package/consumer" -B "$scratch/$1" -DPROGRAM="$program" -DREPOSITORY="file://$2" \
      -DCOMMIT="$(git -C "$2" rev-parse HEAD)"
    if [[ $1 == fetch ]]; then exit 0; fi
    "$CMAKE" --build "$scratch/$1" --parallel "$(nproc)"
    [[ $("$scratch/$1/first_program") == ok ]]
    ;;
  info)
    text=$(SAFETILE_LLVM=/absent SAFETILE_NVRTC=/absent SAFETILE_DEVICE=reference "$prefix/bin/safetile-info")
    echo "$text"
    grep -E '^  cpu compiler +missing: .*install LLVM 22' <<<"$text"
    grep -E '^  cuda compiler +missing: .*install .*CUDA' <<<"$text"
    grep -E '^  Device::best\(\) +reference$' <<<"$text"
    "$prefix/bin/safetile-info" "$2/tests/export/version_1.kernels" | grep -F 'scaled(Mut<f32, 256>, '
    [[ $("$prefix/bin/safetile-info" "$program" 2>&1 || echo "status $?") == *"not a file of exported kernels"*"status 1" ]]
    ;;
  porter)
    [[ -e $prefix/bin/safetile-port ]] || skip "this build has no safetile-port"
    echo '__global__ void twice(float* x, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) x[i] *= 2; }' \
      >"$scratch/twice.cu"
    "$prefix/bin/safetile-port" "$scratch/twice.cu" -o "$scratch/twice.hpp" --block 64 --verify 2>&1 | grep -w verified
    ;;
esac
