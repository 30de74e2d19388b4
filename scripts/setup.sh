# shellcheck shell=bash
# Sourced by the other scripts: installs what they need, and configures their builds.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs=${SAFETILE_JOBS:-$(nproc)}

say() { printf 'safetile: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

# For a script whose one flag is --full: sets `full`.
read_full_flag() {
  full=false
  if [[ $* == --full ]]; then full=true; fi
  if (($# > 0)) && ! $full; then
    echo "usage: $0 [--full]" >&2
    exit 2
  fi
}

apt_get() {
  local as_root=()
  if ((EUID != 0)); then as_root=(sudo); fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

# Installs those of the given Debian packages that are missing. Fails if it cannot.
install_packages() {
  if ! have apt-get; then
    say "this system has no apt, so these are assumed to be there under other names: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)) && ! have sudo; then
    say "there is no sudo; as root, run: apt-get install ${missing[*]}"
    return 1
  fi
  say "installing ${missing[*]}"
  if [[ -z ${apt_is_updated:-} ]]; then
    # One unreachable source fails the update, though the others may have all that is needed.
    apt_get update || say "apt-get update failed; trying with the lists at hand"
    apt_is_updated=1
  fi
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# The scripts' kernels stay out of the user's cache.
export SAFETILE_CACHE=${SAFETILE_CACHE:-off}

# A back end whose packages cannot be had is left out, and CMake's summary says how to get it.
set_up_library() {
  install_packages g++ cmake ninja-build libboost-dev libfmt-dev libssl-dev nlohmann-json3-dev
  install_packages ccache || say "going on without ccache"
  install_packages llvm-22-dev libtbb-dev libzstd-dev zlib1g-dev || say "going on without the cpu back end"
}

set_up_porter() {
  install_packages llvm-22-dev libclang-22-dev libclang-cpp22-dev clang-22 libcli11-dev libcurl4-openssl-dev ||
    say "going on without safetile-port"
}

# Usage: set_up_python REQUIREMENT...; installs them into the virtual environment .deps/python.
set_up_python() {
  install_packages python3-venv
  say "installing $* into .deps/python"
  python3 -m venv .deps/python
  .deps/python/bin/pip install --quiet "$@"
}

# Usage: set_up_requirements FOLDER; installs its requirements.txt. A copy marks a finished installation of that list.
set_up_requirements() {
  local wanted=$1/requirements.txt mark=.deps/python/${1##*/}-requirements.txt
  cmp --silent "$wanted" "$mark" || { set_up_python --requirement "$wanted" && cp "$wanted" "$mark"; }
}

set_up_llm() { set_up_requirements examples/llm; }

# It has an environment of its own, so that mypy judges the same with and without it.
set_up_transformers() {
  install_packages python3-venv
  say "installing PyTorch, JAX and transformers into .deps/transformers"
  python3 -m venv .deps/transformers
  .deps/transformers/bin/pip install --quiet --requirement examples/llm/requirements.txt \
    --requirement tests/python/requirements.txt torch jax 'transformers==5.*'
}

set_up_benchmarks() {
  set_up_library
  install_packages pkg-config libbenchmark-dev
  install_packages libopenblas-dev || say "going on without OpenBLAS: the cpu/gemm benchmark will be left out"
}

set_up_tests() {
  set_up_benchmarks
  install_packages clang-22 || say "going on without Clang: its compile-fail tests will be skipped"
  set_up_porter
  set_up_amd_compilers
  set_up_llm || say "going on without the Python packages of examples/llm: its tests will be skipped"
  { install_packages python3-dev && set_up_requirements tests/python; } ||
    say "going on without nanobind: the tests of the Python helper will be left out"
  install_packages libopenmpi-dev openmpi-bin || say "going on without MPI: examples/cluster will be left out"
  # Debian 12 has Catch2 2, and conda-forge's builds after 3.5 do not link with g++ 12.
  if [[ ! -d .deps/catch2/lib/cmake/Catch2 ]] && have micromamba; then
    say "installing Catch2 3.5 from conda-forge into .deps/catch2"
    micromamba create --quiet --yes --prefix "$PWD/.deps/catch2" --channel conda-forge catch2=3.5 >/dev/null ||
      say "that failed, so CMake will fetch Catch2"
  fi
  [[ -d .deps/catch2/lib/cmake/Catch2 ]] || install_packages git ca-certificates
}

set_up_linters() {
  install_packages git jq shellcheck python3-venv clang-22 clang-format-22 clang-tidy-22 clang-tools-22
}

# With neither compiler, the tests of AMD's code objects are skipped.
set_up_amd_compilers() {
  local comgr=$PWD/.deps/comgr/lib/libamd_comgr.so.2
  install_packages lld-22 || say "going on without LLD: nothing may compile for gfx950"
  # A host with ROCm tests its own comgr.
  if [[ -n ${SAFETILE_COMGR:-} || -d ${ROCM_PATH:-/opt/rocm} ]]; then return; fi
  if [[ ! -e $comgr ]] && have micromamba; then
    say "installing comgr 6.3.3 from conda-forge into .deps/comgr"
    micromamba create --quiet --yes --prefix "$PWD/.deps/comgr" --channel conda-forge rocm-comgr=6.3.3 >/dev/null ||
      say "that failed, so only Clang will compile for AMD"
  fi
  if [[ -e $comgr ]]; then export SAFETILE_COMGR=$comgr; fi
}

# Usage: configure FOLDER [CMAKE_OPTION...]
configure() {
  local folder=$1 options=(--log-level=NOTICE)
  shift
  if have ninja; then options+=(-G Ninja); fi
  if have ccache; then
    options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
    # In depend mode, a miss does not cost a run of the preprocessor. The inode cache hashes a precompiled header once.
    export CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 CCACHE_INODECACHE=1
  fi
  if [[ -d .deps/catch2/lib/cmake/Catch2 ]]; then options+=("-DCatch2_DIR=$PWD/.deps/catch2/lib/cmake/Catch2"); fi
  cmake -S . -B "$folder" --no-warn-unused-cli "${options[@]}" "$@"
}

# The same, for a build that runs tests: -O1 compiles much faster than -O3, and runs nearly as fast. The porter
# spends its time in Clang and in its emulator, which is always optimised.
configure_tests() {
  configure "$@" -DSAFETILE_BUILD_TESTS=ON -DSAFETILE_WERROR=ON -DSAFETILE_PCH=ON -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
    -DSAFETILE_PORT_OPTIONS=-O0
}

# Usage: build FOLDER [TARGET...]
build() {
  local folder=$1
  shift
  cmake --build "$folder" --parallel "$jobs" ${1:+--target "$@"}
}

# Usage: run_tests FOLDER [CTEST_OPTION...]
run_tests() {
  local folder=$1
  shift
  ctest --test-dir "$folder" --parallel "$jobs" --output-on-failure --no-tests=error "$@"
}
