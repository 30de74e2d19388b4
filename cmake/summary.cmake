# Says which back ends and tools this build has, and how to get the others.

find_package(CUDAToolkit QUIET)

set(cpu "left out: install LLVM 22 and oneTBB (apt install llvm-22-dev libtbb-dev)")
if(TARGET safetile_cpu)
  set(cpu "yes")
elseif(NOT SAFETILE_CPU)
  set(cpu "not asked for (SAFETILE_CPU is off)")
endif()

set(cuda "left out: install the CUDA toolkit, 13.0 or later, and put its nvcc on PATH or set CUDAToolkit_ROOT")
if(SAFETILE_HAS_CUDA)
  set(cuda "yes (toolkit ${CUDAToolkit_VERSION}; NVRTC and the driver are opened at run time)")
endif()

string(CONCAT porter "left out: install Clang 22's libraries, CLI11 and libcurl (apt install llvm-22-dev "
                     "libclang-22-dev libclang-cpp22-dev libcli11-dev libcurl4-openssl-dev)")
if(TARGET safetile-port)
  set(porter "yes")
elseif(NOT SAFETILE_PORT)
  set(porter "not asked for (SAFETILE_PORT is off)")
endif()

message(NOTICE "safetile ${PROJECT_VERSION}, back ends:\n  reference  yes\n  cpu        ${cpu}\n  cuda       ${cuda}\n"
               "  amd        yes (ROCm is opened at run time)\nsafetile-port: ${porter}")
