find_package(CUDAToolkit 13 QUIET)
if(NOT SAFETILE_HAS_CUDA OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas OR SAFETILE_SANITIZE)
  return()
endif()

# A plain command, since CMake's own CUDA language knows C++20 only from 3.25.2.
get_target_property(boost_flags Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM boost_flags ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} "")
list(TRANSFORM boost_flags PREPEND -I)
add_custom_command(OUTPUT in_a_cuda_program.o DEPENDS in_a_cuda_program.cu DEPFILE in_a_cuda_program.d VERBATIM
                   COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -arch=sm_80 -I${PROJECT_SOURCE_DIR}/include
                           ${boost_flags} $<$<BOOL:${SAFETILE_WERROR}>:--Werror=all-warnings> -MD -MF in_a_cuda_program.d
                           -c ${CMAKE_CURRENT_SOURCE_DIR}/in_a_cuda_program.cu -o in_a_cuda_program.o
                   COMMAND_EXPAND_LISTS)
add_executable(in_a_cuda_program in_a_cuda_program.o)
set_target_properties(in_a_cuda_program PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(in_a_cuda_program PRIVATE safetile CUDA::cudart CUDA::cublas)

if(SAFETILE_BUILD_TESTS)
  set(name "examples: in_a_cuda_program checks its results")
  add_test(NAME ${name} COMMAND in_a_cuda_program)
  set_tests_properties(${name} PROPERTIES LABELS examples SKIP_RETURN_CODE 77)
endif()
