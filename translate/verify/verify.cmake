# What the verifier needs beyond its sources. translate/CMakeLists.txt includes this.

include(GNUInstallDirs)

# The headers that it writes into the programs that it makes.
set(carried port.hpp verify/numbers.hpp verify/data.hpp verify/match.hpp)
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} verify/programs/*)
list(APPEND carried ${programs})
add_custom_command(OUTPUT carried_files.cpp DEPENDS ${carried} embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} -Dname=carried_files -Dfolder=${CMAKE_CURRENT_SOURCE_DIR}
                           "-Dfiles=${carried}" -Doutput=carried_files.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
set(cache_settings ${PROJECT_SOURCE_DIR}/jit/cache/settings.cpp)
target_sources(safetile_port PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/carried_files.cpp ${cache_settings})

get_target_property(boost_flags Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM boost_flags ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} "")
list(TRANSFORM boost_flags PREPEND " -isystem ")
list(JOIN boost_flags "" port_flags)
if(SAFETILE_SANITIZE)
  string(APPEND port_flags " -fsanitize=${SAFETILE_SANITIZE}")
endif()
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE verify/toolchain.cpp PROPERTY COMPILE_DEFINITIONS
             SAFETILE_COMPILER="${CMAKE_CXX_COMPILER}" SAFETILE_COMPILER_FLAGS="${port_flags}"
             SAFETILE_INSTALLED_HEADERS="${to_headers}" SAFETILE_SOURCE_HEADERS="${PROJECT_SOURCE_DIR}/include"
             SAFETILE_INSTALLED_LIBRARY="${to_library}" SAFETILE_BUILT_LIBRARY="${PROJECT_BINARY_DIR}")

# The emulator's limits assume that it is optimised, whatever the kind of build.
set(hot_sources emulator/interpreter.cpp emulator/machine.cpp emulator/maths.cpp emulator/memory.cpp expectation.cpp
                trial.cpp)
list(TRANSFORM hot_sources PREPEND verify/)
set_property(SOURCE ${hot_sources} PROPERTY COMPILE_OPTIONS -O2 -fno-math-errno)

file(GLOB clang_free_sources verify/*.cpp)
set_property(SOURCE ${clang_free_sources} ${hot_sources} ${cache_settings} ${CMAKE_CURRENT_BINARY_DIR}/carried_files.cpp
             PROPERTY SKIP_PRECOMPILE_HEADERS ON)
