set(SAFETILE_TEST_PYTHON "" CACHE FILEPATH "The Python for the tests of st::python; by default one in .deps/")
set(deps ${PROJECT_SOURCE_DIR}/.deps)
set(python ${SAFETILE_TEST_PYTHON})
if(NOT python)
  unset(python)
  find_program(python NAMES python3 HINTS ${deps}/transformers/bin ${deps}/python/bin NO_CACHE)
endif()
if(python AND NOT SAFETILE_SANITIZE)
  execute_process(COMMAND ${python} -c "import numpy, scikit_build_core, nanobind; print(nanobind.cmake_dir())"
                  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(Python_EXECUTABLE ${python})
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(NOT nanobind_folder OR NOT Python_FOUND)
  set(name "python: kernels are Python functions")
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: this needs tests/python/requirements.txt and python3-dev'; exit 77")
  set_tests_properties(${name} PROPERTIES LABELS python SKIP_RETURN_CODE 77)
  return()
endif()

find_package(nanobind CONFIG REQUIRED PATHS ${nanobind_folder} NO_DEFAULT_PATH)
nanobind_add_module(bound NOMINSIZE NB_SUPPRESS_WARNINGS bound.cpp)
target_link_libraries(bound PRIVATE safetile safetile_internal)
target_compile_options(bound PRIVATE -O0)
if(SAFETILE_HAS_CUDA)
  target_sources(bound PRIVATE fake_gpu.cpp)
  target_compile_definitions(bound PRIVATE HAS_FAKE_GPU)
  target_link_libraries(bound PRIVATE fake_cuda)
endif()
# pip builds the example. This target only shows its flags to the linter.
nanobind_add_module(pytorch_example NB_SUPPRESS_WARNINGS ${PROJECT_SOURCE_DIR}/examples/pytorch/kernels.cpp)
target_link_libraries(pytorch_example PRIVATE safetile safetile_internal)
set_target_properties(pytorch_example PROPERTIES EXCLUDE_FROM_ALL ON)
# Only the modules need the library that nanobind makes for them.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^nanobind")
foreach(library IN LISTS targets)
  set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${library} PRIVATE -O0)
endforeach()

list(TRANSFORM Python_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE python_flags)
safetile_docs_test(docs/python.md -I${nanobind_folder}/../include ${python_flags})

set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
function(python_test claim test)
  set(name "python: ${claim}")
  add_test(NAME ${name} COMMAND ${python} -B -m unittest --verbose ${test} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS python SKIP_REGULAR_EXPRESSION "OK \\(skipped=" TIMEOUT 300 ${ARGN}
                       ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}:${site};OPENBLAS_NUM_THREADS=1"
                       ENVIRONMENT_MODIFICATION XLA_PYTHON_CLIENT_PREALLOCATE=set:false)
endfunction()

python_test("arrays and numbers are checked, and reach kernels with no copy" helper_test.OnTheHost)
python_test("on the fake driver, calls follow the streams and captures of their arrays" helper_test.OnTheFakeGpu)

set(name "python: pip installs examples/pytorch")
add_test(NAME ${name} COMMAND ${python} -m pip install --no-build-isolation --no-deps --no-index --no-cache-dir --upgrade
                              --target ${site} ${PROJECT_SOURCE_DIR}/examples/pytorch)
set_tests_properties(${name} PROPERTIES LABELS python FIXTURES_REQUIRED package FIXTURES_SETUP wheel TIMEOUT 300
                     ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};safetile_ROOT=${PROJECT_BINARY_DIR}/tests/package/scratch/moved")
foreach(library NumPy Jax TorchOnCpu TorchOnGpu CuPy)
  python_test("the example works with ${library}" example_test.With${library} FIXTURES_REQUIRED wheel)
endforeach()
