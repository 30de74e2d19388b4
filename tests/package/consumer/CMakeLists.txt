# A user's project, which knows only the installed package, or else the URL of a repository.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(safetile GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(safetile)
else()
  find_package(safetile 0.1 REQUIRED)
endif()
add_executable(first_program ${PROGRAM})
target_link_libraries(first_program PRIVATE safetile::safetile)
