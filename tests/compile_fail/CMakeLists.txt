# Each case in these files is a mistake that the C++ compiler must reject, and a twin that it must accept:
#
#   #if TWINS || NAME_OF_THE_MISTAKE  // words that the first error line must contain
#   ... MISTAKE(wrong, right) ...
#   #endif
#
# Only letters and digits are compared, since g++ spells some remedies as the name of a type. A case that starts with
# CLANG_ relies on a warning that g++ lacks.

file(GLOB files CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})

# Never built: it gives the linters the flags of the twins.
add_library(compile_fail_twins OBJECT EXCLUDE_FROM_ALL ${files})
target_link_libraries(compile_fail_twins PRIVATE safetile_internal)
target_compile_definitions(compile_fail_twins PRIVATE TWINS)

find_program(SAFETILE_GCC g++)
find_program(SAFETILE_CLANG clang++-22)
get_target_property(boost_folders Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM boost_folders PREPEND -idirafter)

function(add_compile_test name)
  add_test(NAME "compile_fail: ${name}" COMMAND ${ARGN})
  set_tests_properties("compile_fail: ${name}" PROPERTIES LABELS compile_fail FIXTURES_REQUIRED ${compiler}_header)
endfunction()

foreach(compiler GCC CLANG)
  string(TOLOWER ${compiler} who)
  if(NOT SAFETILE_${compiler})
    add_compile_test("${who} rejects each mistake" ${CMAKE_COMMAND} -E echo "skipped: ${who} is not installed")
    set_tests_properties("compile_fail: ${who} rejects each mistake" PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
    continue()
  endif()

  set(compile ${SAFETILE_${compiler}} -std=c++20 -Wall -Wextra -Wpedantic -Werror -I${PROJECT_SOURCE_DIR}
              -I${PROJECT_SOURCE_DIR}/include ${boost_folders})
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${who}.hpp)
  file(CONFIGURE OUTPUT ${header} CONTENT "#include <safetile/safetile.hpp>\n")
  if(compiler STREQUAL CLANG)
    list(APPEND compile -Wconsumed)
    set(precompiled ${header}.pch)
    set(check ${compile} -fsyntax-only -include-pch ${precompiled})
  else()
    set(precompiled ${header}.gch)
    set(check ${compile} -fsyntax-only -include ${header})
  endif()
  add_test(NAME "compile_fail: ${who} precompiles the headers"
           COMMAND ${compile} -x c++-header ${header} -o ${precompiled})
  set_tests_properties("compile_fail: ${who} precompiles the headers"
                       PROPERTIES LABELS compile_fail FIXTURES_SETUP ${compiler}_header)

  foreach(file IN LISTS files)
    cmake_path(GET file STEM topic)
    add_compile_test("${who} accepts the twins in ${topic}" ${check} -DTWINS ${file})
    file(STRINGS ${file} cases REGEX "^#if TWINS")
    foreach(case IN LISTS cases)
      if(NOT case MATCHES "^#if TWINS \\|\\| ([A-Z0-9_]+) +// (.+)$")
        message(FATAL_ERROR "${file}: give this case a name and the words of its error, on one line: ${case}")
      endif()
      set(macro ${CMAKE_MATCH_1})
      set(words "${CMAKE_MATCH_2}")
      if(macro MATCHES "^CLANG_" AND NOT compiler STREQUAL CLANG)
        continue()
      endif()
      string(REGEX REPLACE "^CLANG_" "" mistake ${macro})
      string(REPLACE _ " " mistake ${mistake})
      string(TOLOWER ${mistake} mistake)
      add_compile_test("${who} rejects ${mistake}" bash ${CMAKE_CURRENT_SOURCE_DIR}/expect_error.sh "${words}"
                       ${check} -Wfatal-errors -Wno-unused-parameter -D${macro} ${file})
    endforeach()
  endforeach()
endforeach()
