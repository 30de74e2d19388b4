# The library is one shared object, made of one object library for each folder.

add_library(safetile SHARED)
add_library(safetile::safetile ALIAS safetile)
target_compile_features(safetile PUBLIC cxx_std_20)
target_include_directories(safetile PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(safetile PUBLIC Boost::headers Threads::Threads)

# What the project's own code, tests included, is compiled with.
add_library(safetile_internal INTERFACE)
target_include_directories(safetile_internal INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(safetile_internal INTERFACE Boost::headers fmt::fmt)
target_compile_options(safetile_internal INTERFACE -Wall -Wextra -Wpedantic $<$<BOOL:${SAFETILE_WERROR}>:-Werror>)

# Makes the object library safetile_<name> from every source below the current folder.
function(safetile_component name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(safetile_${name} OBJECT ${sources})
  set_target_properties(safetile_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(safetile_${name} PRIVATE -fno-semantic-interposition)
  target_link_libraries(safetile_${name} PUBLIC safetile_internal)
  target_link_libraries(safetile PRIVATE $<BUILD_INTERFACE:safetile_${name}>)
endfunction()
