cmake_minimum_required(VERSION 3.25)
project(safetile_example LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# An installed safetile, or else the checkout that this folder is in.
find_package(safetile 0.1 QUIET)
if(safetile_FOUND)
  install(IMPORTED_RUNTIME_ARTIFACTS safetile::safetile LIBRARY DESTINATION safetile_example COMPONENT wheel)
else()
  add_subdirectory(../.. safetile)
  install(TARGETS safetile LIBRARY DESTINATION safetile_example COMPONENT wheel NAMELINK_SKIP)
endif()

# NOMINSIZE, as the path of each call is in this module.
nanobind_add_module(kernels NOMINSIZE kernels.cpp)
target_link_libraries(kernels PRIVATE safetile::safetile)
set_target_properties(kernels PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS kernels LIBRARY DESTINATION safetile_example COMPONENT wheel)
