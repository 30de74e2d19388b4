safetile_component(jit)
if(TARGET safetile_cpu)
  set_source_files_properties(cpu_target.cpp PROPERTIES COMPILE_DEFINITIONS SAFETILE_HAS_CPU)
endif()
