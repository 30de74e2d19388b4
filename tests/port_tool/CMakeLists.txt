if(NOT TARGET safetile-port)
  return()
endif()

# These do not link the library, though the program that verifies a port does.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_port_tool ${sources})
add_dependencies(test_port_tool safetile-port safetile)
target_link_libraries(test_port_tool PRIVATE safetile_port Catch2::Catch2WithMain)
target_compile_options(test_port_tool PRIVATE -O0)
target_compile_definitions(test_port_tool PRIVATE CATCH_CONFIG_NO_COUNTER PORT_TOOL="$<TARGET_FILE:safetile-port>"
                                                  TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
catch_discover_tests(test_port_tool TEST_PREFIX port_tool:
                     PROPERTIES LABELS port_tool SKIP_REGULAR_EXPRESSION "test cases: 1 . 1 skipped")
