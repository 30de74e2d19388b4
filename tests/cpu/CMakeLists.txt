if(NOT TARGET safetile_cpu)
  return()
endif()

safetile_test(cpu)

add_executable(cpu_at_exit exit/main.cpp)
target_link_libraries(cpu_at_exit PRIVATE safetile safetile_internal)
target_compile_options(cpu_at_exit PRIVATE -O0)
set(claim "cpu: kernels still run while the process exits")
add_test(NAME ${claim} COMMAND cpu_at_exit)
set_tests_properties(${claim} PROPERTIES LABELS cpu PASS_REGULAR_EXPRESSION "^counted to 11\n$")
