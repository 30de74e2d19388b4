get_target_property(boost_folders Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM boost_folders PREPEND -idirafter)
set_property(GLOBAL PROPERTY docs_compiler ${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include ${boost_folders})

# Further arguments are the compiler's.
function(safetile_docs_test page)
  get_property(compiler GLOBAL PROPERTY docs_compiler)
  set(name "docs: the examples in ${page} compile")
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compile_examples.sh ${PROJECT_SOURCE_DIR}/${page}
                                ${compiler} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS docs SKIP_RETURN_CODE 77)
endfunction()

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
# tests/python knows where nanobind is.
list(REMOVE_ITEM pages docs/python.md)
foreach(page IN LISTS pages)
  safetile_docs_test(${page})
endforeach()
