safetile_test(memory)
target_link_libraries(test_memory PRIVATE test_harness)
