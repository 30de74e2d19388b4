# The fake driver and the tests of the GPU runtime. Each vendor's folder gives them an interface and an executable.
add_library(fake_gpu OBJECT fake/driver.cpp fake/graphs.cpp)
set_target_properties(fake_gpu PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(fake_gpu PUBLIC safetile_internal)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gpu_runtime_tests OBJECT ${sources})
target_link_libraries(gpu_runtime_tests PRIVATE test_settings)
if(SAFETILE_PCH)
  target_precompile_headers(gpu_runtime_tests REUSE_FROM test_headers)
endif()

# Makes the library <target> from the sources in ./fake. Linking it makes it the lib<name>.so.<version> that safetile opens.
function(safetile_fake_driver target name version)
  file(GLOB sources CONFIGURE_DEPENDS fake/*.cpp)
  add_library(${target} SHARED ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  target_link_libraries(${target} PRIVATE fake_gpu)
  # An RPATH, unlike a RUNPATH, comes before a real driver on LD_LIBRARY_PATH.
  target_link_options(${target} INTERFACE LINKER:--disable-new-dtags)
endfunction()
