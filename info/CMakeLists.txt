include(GNUInstallDirs)

add_executable(safetile-info main.cpp)
target_link_libraries(safetile-info PRIVATE safetile safetile_internal)
target_compile_definitions(safetile-info PRIVATE SAFETILE_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(safetile-info PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                               INSTALL_RPATH "$ORIGIN/${to_library}")
