if(NOT TARGET safetile-port)
  return()
endif()

safetile_port_test(port_lift)
target_compile_definitions(test_port_lift PRIVATE KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
