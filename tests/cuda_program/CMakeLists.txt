# safetile beside the CUDA runtime, on a real GPU. tests/runtime/gpu checks the same paths on a fake driver.
find_package(CUDAToolkit 13 QUIET)
if(SAFETILE_HAS_CUDA AND TARGET CUDA::cudart AND NOT SAFETILE_SANITIZE)
  safetile_test(cuda_program)
  target_link_libraries(test_cuda_program PRIVATE CUDA::cudart)
endif()
