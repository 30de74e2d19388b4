get_target_property(boost_folders Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM boost_folders PREPEND -idirafter)

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  set(name "docs: the examples in ${page} compile")
  add_test(NAME ${name}
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/compile_examples.sh ${PROJECT_SOURCE_DIR}/${page}
                   ${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include ${boost_folders})
  set_tests_properties(${name} PROPERTIES LABELS docs SKIP_RETURN_CODE 77)
endforeach()
