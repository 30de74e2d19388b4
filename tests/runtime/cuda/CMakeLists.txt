safetile_fake_driver(fake_cuda cuda 1)
target_include_directories(fake_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})

safetile_test(cuda_runtime)
target_link_libraries(test_cuda_runtime PRIVATE gpu_runtime_tests fake_cuda)
# No test calls into the second fake by name, so a linker could drop it.
target_link_libraries(test_cuda_runtime PRIVATE -Wl,--no-as-needed fake_hip)
