find_package(Catch2 3 REQUIRED)
include(Catch)

# Makes the executable test_<name> from the sources in the current folder.
function(safetile_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE safetile safetile_internal Catch2::Catch2WithMain)
  # Tests spend their time in the library, and compile several times faster this way.
  target_compile_options(test_${name} PRIVATE -O0)
  # Catch2 names its tests with __COUNTER__, which Clang 22 calls an extension.
  target_compile_definitions(test_${name} PRIVATE CATCH_CONFIG_NO_COUNTER)
  catch_discover_tests(test_${name} TEST_PREFIX "${name}: " PROPERTIES SKIP_RETURN_CODE 4)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
