safetile_component(common)
target_link_libraries(safetile PRIVATE ${CMAKE_DL_LIBS})
