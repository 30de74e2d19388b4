safetile_test(math)
target_link_libraries(test_math PRIVATE test_harness)
