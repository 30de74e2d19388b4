safetile_component(cuda)

# Only the toolkit's headers are needed to build. Without them, just the source printer is.
find_package(CUDAToolkit 13.0 QUIET)
if(CUDAToolkit_FOUND)
  target_include_directories(safetile_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(safetile_cuda PRIVATE SAFETILE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  set(SAFETILE_HAS_CUDA ON PARENT_SCOPE)
else()
  get_target_property(sources safetile_cuda SOURCES)
  list(FILTER sources INCLUDE REGEX "/source[^/]*$")
  set_target_properties(safetile_cuda PROPERTIES SOURCES "${sources}")
endif()
