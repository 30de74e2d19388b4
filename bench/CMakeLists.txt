find_package(benchmark REQUIRED)
find_package(CUDAToolkit 13 QUIET)

file(GLOB sources CONFIGURE_DEPENDS *.cpp harness/*.cpp)
add_executable(safetile_bench ${sources})
target_link_libraries(safetile_bench PRIVATE safetile safetile_internal benchmark::benchmark)
get_target_property(boost_folders Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(GET boost_folders 0 boost_folder)
set_property(SOURCE compile_time.cpp PROPERTY COMPILE_DEFINITIONS
             SAFETILE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" SAFETILE_BOOST_FOLDER="${boost_folder}")

if(TARGET safetile_cpu)
  file(GLOB sources CONFIGURE_DEPENDS cpu/*.cpp)
  find_package(OpenBLAS QUIET)
  if(OpenBLAS_FOUND)
    target_include_directories(safetile_bench SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
    target_link_libraries(safetile_bench PRIVATE ${OpenBLAS_LIBRARIES})
  else()
    message(STATUS "The cpu/gemm benchmark is left out: install OpenBLAS (apt install libopenblas-dev)")
    list(FILTER sources EXCLUDE REGEX "/gemm\\.cpp$")
  endif()
  target_sources(safetile_bench PRIVATE ${sources})
  set_property(SOURCE cpu/peers.cpp PROPERTY COMPILE_OPTIONS -O3 -march=native)
  find_package(TBB REQUIRED)
  target_link_libraries(safetile_bench PRIVATE TBB::tbb)
endif()

if(SAFETILE_HAS_CUDA AND TARGET CUDA::cublas)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.cpp)
  target_sources(safetile_bench PRIVATE ${sources})
  # Not the driver, which the runtime library opens by itself: the benchmarks start on a machine with no GPU.
  target_link_libraries(safetile_bench PRIVATE CUDA::cudart CUDA::cublas CUDA::nvrtc)
  target_link_options(safetile_bench PRIVATE LINKER:--as-needed)
  set_property(SOURCE cuda/peer_kernel.cpp PROPERTY COMPILE_DEFINITIONS
               SAFETILE_PEER_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/cuda/peers.cu")
endif()

# What peers/compare.py loads. The work is all in the kernels, which are compiled at run time.
add_library(safetile_peers MODULE peers/library.cpp)
target_link_libraries(safetile_peers PRIVATE safetile safetile_internal)
target_compile_options(safetile_peers PRIVATE -O0)
