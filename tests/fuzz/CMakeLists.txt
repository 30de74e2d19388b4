safetile_test(fuzz)
target_link_libraries(test_fuzz PRIVATE test_harness all_amd_targets)
# It visits every byte of every argument.
set_source_files_properties(buffer.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
if(SAFETILE_HAS_CUDA)
  target_compile_definitions(test_fuzz PRIVATE SAFETILE_HAS_CUDA)
endif()
