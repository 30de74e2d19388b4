# What the model stage needs. The includer links `port_model_dependencies`, and leaves the porter out without CURL_FOUND.
find_package(CURL 7.85 QUIET)
add_library(port_model_dependencies INTERFACE)
if(CURL_FOUND)
  target_link_libraries(port_model_dependencies INTERFACE CURL::libcurl nlohmann_json::nlohmann_json)
endif()
