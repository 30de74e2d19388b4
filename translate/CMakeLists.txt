option(SAFETILE_PORT "Build safetile-port, if Clang 22's libraries, CLI11 and libcurl are found" ${PROJECT_IS_TOP_LEVEL})
if(NOT SAFETILE_PORT)
  return()
endif()

# As for the cpu back end, llvm-config asks for less than the CMake packages of LLVM and Clang do.
find_program(SAFETILE_LLVM_CONFIG NAMES llvm-config-22 llvm-config DOC "The llvm-config of LLVM 22")
find_package(CLI11 2.1 QUIET)
include(model/model.cmake)
if(NOT SAFETILE_LLVM_CONFIG)
  return()
endif()
foreach(query version bindir includedir libdir)
  execute_process(COMMAND ${SAFETILE_LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endforeach()
find_library(llvm_library NAMES LLVM-22 LLVM PATHS ${llvm_libdir} NO_DEFAULT_PATH NO_CACHE)
find_library(clang_library NAMES clang-cpp PATHS ${llvm_libdir} NO_DEFAULT_PATH NO_CACHE)
set(clang_resources ${llvm_libdir}/clang/22)
if(NOT llvm_version MATCHES "^22\\." OR NOT llvm_library OR NOT clang_library OR NOT CLI11_FOUND OR NOT CURL_FOUND
   OR NOT EXISTS ${llvm_includedir}/clang/AST/Decl.h OR NOT EXISTS ${clang_resources}/include/stddef.h)
  return()
endif()

# Defines `std::vector<Overlay> NAME()` in TARGET, which gives the files below FOLDER that match PATTERN.
function(safetile_embed target name folder pattern)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/${pattern})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  list(TRANSFORM files PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${paths} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -Dname=${name} -Dfolder=${folder} "-Dfiles=${files}" -Doutput=${output}
                             -P ${script})
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/tool/main.cpp)
add_library(safetile_port STATIC ${sources})
target_include_directories(safetile_port SYSTEM PUBLIC ${llvm_includedir})
target_link_libraries(safetile_port PUBLIC safetile_internal nlohmann_json::nlohmann_json CLI11::CLI11 Threads::Threads
                                           port_model_dependencies ${clang_library} ${llvm_library})
# g++ sees null pointers that are not there in Clang's inline functions.
target_compile_options(safetile_port PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull>)
set(SAFETILE_PORT_OPTIONS "" CACHE STRING "More compiler options for safetile-port, such as -O0")
target_compile_options(safetile_port PRIVATE ${SAFETILE_PORT_OPTIONS})
safetile_embed(safetile_port prelude_headers ${CMAKE_CURRENT_SOURCE_DIR}/parse/prelude *.h)
set_property(SOURCE parse/reading.cpp PROPERTY COMPILE_DEFINITIONS
             SAFETILE_CLANG="${llvm_bindir}/clang++" SAFETILE_CLANG_RESOURCES="${clang_resources}")
set_property(SOURCE tool/flags.cpp PROPERTY COMPILE_DEFINITIONS SAFETILE_PORT_VERSION="${PROJECT_VERSION}")

if(SAFETILE_PCH)
  target_precompile_headers(safetile_port PRIVATE precompiled.hpp)
  # ccache needs this to cache what g++ compiles with a precompiled header.
  target_compile_options(safetile_port PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  # Loading Clang's headers costs any other file more than compiling it does.
  foreach(source IN LISTS sources)
    file(STRINGS ${source} includes_clang REGEX "^#include .*(<clang/|/read(er|ing)\\.hpp)" LIMIT_COUNT 1)
    if(NOT includes_clang)
      set_property(SOURCE ${source} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endif()

include(verify/verify.cmake)

add_executable(safetile-port tool/main.cpp)
target_link_libraries(safetile-port PRIVATE safetile_port)
set_target_properties(safetile-port PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                               INSTALL_RPATH_USE_LINK_PATH ON)
