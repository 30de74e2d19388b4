if(TARGET safetile_cpu)
  safetile_test(export)
endif()

# A program as it is deployed: it reads the file that version 1 wrote, with every compiler out of reach.
add_executable(deployed deployed/main.cpp)
target_link_libraries(deployed PRIVATE safetile safetile_internal)
target_compile_options(deployed PRIVATE -O0)
if(SAFETILE_HAS_CUDA)
  # The same program on the fake driver, which cannot run the kernels.
  add_executable(deployed_on_fake deployed/fake.cpp)
  target_link_libraries(deployed_on_fake PRIVATE safetile safetile_internal fake_cuda)
  target_compile_options(deployed_on_fake PRIVATE -O0)
endif()

function(deployed_test claim program)
  set(name "export: with no compiler, a file of version 1 ${claim}")
  add_test(NAME ${name} COMMAND ${program} ${CMAKE_CURRENT_SOURCE_DIR}/version_1.kernels ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS export SKIP_RETURN_CODE 77
                       ENVIRONMENT "SAFETILE_LLVM=/absent;SAFETILE_NVRTC=/absent;SAFETILE_COMGR=off;SAFETILE_CLANG=off")
endfunction()
deployed_test("runs on the CPU" deployed cpu)
deployed_test("runs on an H100" deployed cuda)
if(SAFETILE_HAS_CUDA)
  deployed_test("is launched on the fake driver" deployed_on_fake)
endif()
