function(add_package_test name step)
  add_test(NAME "package: ${name}"
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/use_package.sh ${step} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties("package: ${name}" PROPERTIES LABELS package SKIP_RETURN_CODE 77 ${ARGN}
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND}")
endfunction()

add_package_test("the library installs, and its prefix can be moved" install FIXTURES_SETUP package)
add_package_test("the first program builds through CMake and prints ok" cmake FIXTURES_REQUIRED package)
add_package_test("the first program builds through pkg-config and prints ok" pkg-config FIXTURES_REQUIRED package)
