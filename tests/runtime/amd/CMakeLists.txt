safetile_fake_driver(fake_hip amdhip64 7)

safetile_test(amd_runtime)
target_link_libraries(test_amd_runtime PRIVATE gpu_runtime_tests fake_hip)
