safetile_component(jit)
target_link_libraries(safetile_jit PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json)
# The build ID is in every cache key, so that a changed compiler never meets what an older one made.
target_link_options(safetile PRIVATE LINKER:--build-id=sha1)
# A launch makes some twenty calls within the library, and this spares each a jump through the PLT.
target_link_options(safetile PRIVATE LINKER:-Bsymbolic-functions)
if(TARGET safetile_cpu)
  set_source_files_properties(cpu_target.cpp PROPERTIES COMPILE_DEFINITIONS SAFETILE_HAS_CPU)
endif()
if(SAFETILE_HAS_CUDA)
  set_source_files_properties(cuda_target.cpp PROPERTIES COMPILE_DEFINITIONS SAFETILE_HAS_CUDA)
endif()
