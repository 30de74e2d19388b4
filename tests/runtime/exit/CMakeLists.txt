add_executable(exit_in_flight exit_in_flight.cpp)
target_link_libraries(exit_in_flight PRIVATE safetile safetile_internal)
target_compile_options(exit_in_flight PRIVATE -O0)
set(claim "runtime: exit waits for work in flight and prints the error of a leaked future")
add_test(NAME ${claim} COMMAND exit_in_flight)
set_tests_properties(${claim} PROPERTIES
  PASS_REGULAR_EXPRESSION "^ran\nran\nstatics destroyed\nsafetile: an error was never collected: kernel 'pick'[^\n]*\n$")
