safetile_test(gpu)
target_link_libraries(test_gpu PRIVATE test_harness)
