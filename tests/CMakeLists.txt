include(${PROJECT_SOURCE_DIR}/cmake/catch2.cmake)

add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE safetile safetile_internal Catch2::Catch2WithMain)
# Tests spend their time in the library, and compile several times faster this way.
target_compile_options(test_settings INTERFACE -O0)
# Catch2 names its tests with __COUNTER__, which Clang 22 calls an extension.
target_compile_definitions(test_settings INTERFACE CATCH_CONFIG_NO_COUNTER)

add_library(no_disk_cache OBJECT support/no_disk_cache.cpp)
target_link_libraries(test_settings INTERFACE $<TARGET_OBJECTS:no_disk_cache>)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/environment.cmake)

function(precompile_test_headers target)
  target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/precompiled.hpp)
endfunction()

if(SAFETILE_PCH)
  # ccache needs this to cache what g++ compiles with a precompiled header.
  target_compile_options(test_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  file(CONFIGURE OUTPUT test_headers.cpp CONTENT "")
  add_library(test_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cpp)
  target_link_libraries(test_headers PRIVATE test_settings)
  precompile_test_headers(test_headers)
endif()

# Makes the executable test_<name> from the sources in the current folder.
function(safetile_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_settings)
  safetile_sanitize(test_${name} ${name})
  list(LENGTH sources source_count)
  if(SAFETILE_PCH AND NOT SAFETILE_SANITIZE)
    target_precompile_headers(test_${name} REUSE_FROM test_headers)
  elseif(SAFETILE_PCH AND source_count GREATER 2)
    # A sanitizer's flags must be those of the precompiled header.
    precompile_test_headers(test_${name})
  endif()
  # Skips are read from the output: Catch2 exits with 4 after a skip, but also after four failed checks.
  catch_discover_tests(test_${name} TEST_PREFIX ${name}:
                       PROPERTIES LABELS ${name} SKIP_REGULAR_EXPRESSION "test cases: 1 . 1 skipped")
endfunction()

# The same for the porter's tests, which do not link the library, though the ports that they compile do. Those share a
# precompiled header, which the porter keeps in the cache.
function(safetile_port_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  add_dependencies(test_${name} safetile)
  target_link_libraries(test_${name} PRIVATE safetile_port Catch2::Catch2WithMain)
  target_compile_options(test_${name} PRIVATE -O0)
  target_compile_definitions(test_${name} PRIVATE CATCH_CONFIG_NO_COUNTER)
  catch_discover_tests(test_${name} TEST_PREFIX ${name}:
                       PROPERTIES LABELS ${name} SKIP_REGULAR_EXPRESSION "test cases: 1 . 1 skipped"
                                  ENVIRONMENT SAFETILE_CACHE=on
                                  ENVIRONMENT_MODIFICATION SAFETILE_CACHE_DIR=set:${PROJECT_BINARY_DIR}/port-cache)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
