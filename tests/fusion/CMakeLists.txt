safetile_test(fusion)
target_link_libraries(test_fusion PRIVATE test_harness)
