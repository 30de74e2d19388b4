#!/bin/bash
# Usage: use_package.sh install|cmake|pkg-config SOURCE_FOLDER BUILD_FOLDER; does what a user of the package does.
set -euo pipefail
unset LD_LIBRARY_PATH

program=$2/examples/first_program.cpp
scratch=$3/tests/package/scratch
prefix=$scratch/moved

case $1 in
  install)
    rm -rf "$scratch"
    "$CMAKE" --install "$3" --prefix "$scratch/installed"
    mv "$scratch/installed" "$prefix"
    if grep -r -l -F -e "$2" -e "$3" --include='*.cmake' --include='*.pc' "$prefix"; then
      echo "these files name the source or build folder"
      exit 1
    fi
    ;;
  cmake)
    "$CMAKE" -S "$2/tests/package/consumer" -B "$scratch/cmake" -DCMAKE_PREFIX_PATH="$prefix" -DPROGRAM="$program"
    "$CMAKE" --build "$scratch/cmake"
    [[ $("$scratch/cmake/first_program") == ok ]]
    ;;
  pkg-config)
    if ! command -v pkg-config; then
      echo "skipped: pkg-config is not installed"
      exit 77
    fi
    PKG_CONFIG_PATH=$(find "$prefix" -name pkgconfig)
    export PKG_CONFIG_PATH
    # shellcheck disable=SC2162  # pkg-config escapes spaces with backslashes.
    read -a flags < <(pkg-config --cflags --libs safetile)
    "$CXX" -std=c++20 -Wall -Wextra -Werror "$program" "${flags[@]}" -o "$scratch/first_program"
    [[ $("$scratch/first_program") == ok ]]
    ;;
esac
