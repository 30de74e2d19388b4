# A user's project, which knows only the installed package.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

find_package(safetile 0.1 REQUIRED)
add_executable(first_program ${PROGRAM})
target_link_libraries(first_program PRIVATE safetile::safetile)
