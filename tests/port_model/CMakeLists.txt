if(NOT TARGET safetile_port)
  return()
endif()

safetile_test(port_model)
target_link_libraries(test_port_model PRIVATE safetile_port)
