# What the tests that run kernels share. It does the host's arithmetic, so it is optimised.
add_library(test_harness STATIC convolution.cpp devices.cpp matrix.cpp placed.cpp)
target_link_libraries(test_harness PRIVATE safetile safetile_internal)
target_compile_options(test_harness PRIVATE -O2)

add_library(all_amd_targets OBJECT all_amd_targets.cpp)
