option(SAFETILE_CPU "Build the cpu back end, if LLVM 22 and oneTBB are found" ON)
if(NOT SAFETILE_CPU)
  return()
endif()

# LLVM's CMake package needs a C compiler and the development files of all that LLVM links. Its C interface does not.
find_program(SAFETILE_LLVM_CONFIG NAMES llvm-config-22 llvm-config DOC "The llvm-config of LLVM 22")
find_package(TBB 2021 QUIET)
if(NOT SAFETILE_LLVM_CONFIG OR NOT TBB_FOUND)
  unset(SAFETILE_LLVM_CONFIG CACHE)
  return()
endif()
foreach(query version includedir libdir)
  execute_process(COMMAND ${SAFETILE_LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endforeach()
find_library(llvm_library NAMES LLVM-22 LLVM PATHS ${llvm_libdir} NO_DEFAULT_PATH NO_CACHE)
if(NOT llvm_version MATCHES "^22\\." OR NOT llvm_library OR NOT EXISTS ${llvm_includedir}/llvm-c/LLJIT.h)
  # Forgotten, so that the next run finds a version that was installed in the meantime.
  unset(SAFETILE_LLVM_CONFIG CACHE)
  return()
endif()

safetile_component(cpu)
target_include_directories(safetile_cpu SYSTEM PRIVATE ${llvm_includedir})
target_link_libraries(safetile_cpu PRIVATE TBB::tbb)
# LLVM is opened at run time: where it was found, or else by its name.
file(REAL_PATH ${llvm_library} llvm_path)
cmake_path(GET llvm_path FILENAME llvm_name)
set_property(SOURCE llvm_support.cpp PROPERTY COMPILE_DEFINITIONS
             SAFETILE_LLVM_PATH="${llvm_path}" SAFETILE_LLVM_NAME="${llvm_name}")
