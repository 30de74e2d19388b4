# Finds Catch2 3, or fetches it.

find_package(Catch2 3.4 QUIET)
if(NOT Catch2_FOUND)
  message(NOTICE "Catch2 3 is not installed: fetching its source")
  include(FetchContent)
  FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.5.4 GIT_SHALLOW ON SYSTEM)
  FetchContent_MakeAvailable(Catch2)
  list(APPEND CMAKE_MODULE_PATH ${catch2_SOURCE_DIR}/extras)
endif()
include(Catch)
