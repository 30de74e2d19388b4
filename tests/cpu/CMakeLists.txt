if(TARGET safetile_cpu)
  safetile_test(cpu)
endif()
