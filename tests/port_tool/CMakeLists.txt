if(NOT TARGET safetile-port)
  return()
endif()

safetile_port_test(port_tool)
add_dependencies(test_port_tool safetile-port)
target_compile_definitions(test_port_tool PRIVATE PORT_TOOL="$<TARGET_FILE:safetile-port>"
                                                  TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
