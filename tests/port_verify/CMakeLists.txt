if(NOT TARGET safetile-port)
  return()
endif()

safetile_port_test(port_verify)
target_compile_definitions(test_port_verify PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}")
