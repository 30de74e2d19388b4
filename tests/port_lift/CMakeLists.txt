if(NOT TARGET safetile-port)
  return()
endif()

# These do not link the library, though the programs that verify their ports do.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_port_lift ${sources})
add_dependencies(test_port_lift safetile)
target_link_libraries(test_port_lift PRIVATE safetile_port Catch2::Catch2WithMain)
target_compile_options(test_port_lift PRIVATE -O0)
target_compile_definitions(test_port_lift PRIVATE CATCH_CONFIG_NO_COUNTER KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
catch_discover_tests(test_port_lift TEST_PREFIX port_lift: PROPERTIES LABELS port_lift)
