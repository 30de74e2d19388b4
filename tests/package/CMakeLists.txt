function(add_package_test name step)
  add_test(NAME "package: ${name}"
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/use_package.sh ${step} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties("package: ${name}" PROPERTIES LABELS package SKIP_RETURN_CODE 77 ${ARGN}
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND};CPACK=${CMAKE_CPACK_COMMAND}")
endfunction()

add_package_test("CPack's archive unpacks anywhere, and names no build folder" unpack FIXTURES_SETUP package)
add_package_test("the first program builds through CMake and prints ok" cmake FIXTURES_REQUIRED package)
add_package_test("the first program builds through pkg-config and prints ok" pkg-config FIXTURES_REQUIRED package)
add_package_test("the first program builds with nvcc and prints ok" nvcc FIXTURES_REQUIRED package)
add_package_test("a project configures with FetchContent" fetch FIXTURES_REQUIRED package)
add_package_test("the first program builds through FetchContent and prints ok" fetch-and-build FIXTURES_REQUIRED package)
add_package_test("safetile-info says what is missing and what to install, and lists a file" info FIXTURES_REQUIRED package)
add_package_test("the installed porter verifies a port" porter FIXTURES_REQUIRED package)
