cmake_minimum_required(VERSION 3.25)
project(safetile VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "GPU kernels in plain C++20 that cannot race")

option(SAFETILE_BUILD_TESTS "Build the tests" OFF)
option(SAFETILE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Boost 1.74 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)

include(cmake/components.cmake)

add_subdirectory(ir)
add_subdirectory(backends/gpu)
add_subdirectory(backends/cuda)

if(SAFETILE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
