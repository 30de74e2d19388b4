add_library(llm_model OBJECT model.cpp)
set_target_properties(llm_model PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(llm_model PUBLIC safetile safetile_internal)
# The work is all in the kernels, which are compiled at run time.
target_compile_options(llm_model PUBLIC -O0)

# What generate.py loads.
add_library(safetile_llm MODULE interface.cpp)
target_link_libraries(safetile_llm PRIVATE llm_model)
