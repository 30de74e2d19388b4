if(NOT TARGET safetile-port)
  return()
endif()

safetile_port_test(port_model)
