safetile_test(tuning)
target_link_libraries(test_tuning PRIVATE test_harness nlohmann_json::nlohmann_json)
target_compile_definitions(test_tuning PRIVATE SAMPLE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
