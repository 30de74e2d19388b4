# The library is one shared object, made of one object library for each folder.

add_library(safetile SHARED)
add_library(safetile::safetile ALIAS safetile)
# Before 1.0, each minor version may change the ABI.
set_target_properties(safetile PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_features(safetile PUBLIC cxx_std_20)
target_include_directories(safetile PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(safetile PUBLIC Boost::headers Threads::Threads)

# What the project's own code, tests included, is compiled with.
add_library(safetile_internal INTERFACE)
target_include_directories(safetile_internal INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(safetile_internal INTERFACE Boost::headers fmt::fmt)
target_compile_options(safetile_internal INTERFACE -Wall -Wextra -Wpedantic $<$<BOOL:${SAFETILE_WERROR}>:-Werror>)

# At -O3, g++ 12 wrongly reports overlapping copies inside std::string's operator+.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(safetile_internal INTERFACE -Wno-restrict)
endif()

# Only the safety core is instrumented. The other folders keep their flags, so ccache reuses their objects.
function(safetile_sanitize target folder)
  if(SAFETILE_SANITIZE AND folder MATCHES "^(${SAFETILE_SANITIZE_FOLDERS})$")
    target_compile_options(${target} PRIVATE -fsanitize=${SAFETILE_SANITIZE} -fno-sanitize-recover=all -g1
                                             -fno-omit-frame-pointer)
    # g++ documents false warnings under its sanitizers.
    target_compile_options(${target} PRIVATE -Wno-error)
  endif()
endfunction()
if(SAFETILE_SANITIZE)
  target_link_options(safetile PUBLIC -fsanitize=${SAFETILE_SANITIZE})
else()
  target_link_options(safetile PRIVATE LINKER:--no-undefined)
endif()

# Makes the object library safetile_<name> from every source below the current folder.
function(safetile_component name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(safetile_${name} OBJECT ${sources})
  set_target_properties(safetile_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(safetile_${name} PRIVATE -fno-semantic-interposition)
  # In a project that names no kind of build, launches and compiles would otherwise be several times slower.
  target_compile_options(safetile_${name} PRIVATE $<$<CONFIG:>:-O2>)
  target_link_libraries(safetile_${name} PUBLIC safetile_internal)
  target_link_libraries(safetile PRIVATE $<BUILD_INTERFACE:safetile_${name}>)
  safetile_sanitize(safetile_${name} ${name})
endfunction()
