# Linking the fake makes it the libcuda.so.1 that safetile opens, so these tests have an executable of their own.
add_library(fake_cuda SHARED fake/driver.cpp fake/graphs.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(fake_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(fake_cuda PRIVATE safetile_internal)
# An RPATH, unlike a RUNPATH, comes before a real driver on LD_LIBRARY_PATH.
target_link_options(fake_cuda INTERFACE LINKER:--disable-new-dtags)

safetile_test(cuda_runtime)
target_link_libraries(test_cuda_runtime PRIVATE fake_cuda)
