safetile_test(amd)
target_link_libraries(test_amd PRIVATE test_harness)
