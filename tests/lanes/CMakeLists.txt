safetile_test(lanes)
target_link_libraries(test_lanes PRIVATE test_harness)
