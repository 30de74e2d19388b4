if(NOT TARGET safetile-port)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_port_verify ${sources})
add_dependencies(test_port_verify safetile)  # The ports that it compiles link to it.
target_link_libraries(test_port_verify PRIVATE safetile_port Catch2::Catch2WithMain)
target_compile_options(test_port_verify PRIVATE -O0)
target_compile_definitions(test_port_verify PRIVATE CATCH_CONFIG_NO_COUNTER BUILD_FOLDER="${PROJECT_BINARY_DIR}")
catch_discover_tests(test_port_verify TEST_PREFIX port_verify:
                     PROPERTIES LABELS port_verify SKIP_REGULAR_EXPRESSION "test cases: 1 . 1 skipped")
