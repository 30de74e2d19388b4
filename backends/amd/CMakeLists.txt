# ROCm is opened at run time, and none of its headers is needed to build.
safetile_component(amd)
target_link_libraries(safetile_amd PRIVATE nlohmann_json::nlohmann_json)
