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
  target_sources(safetile_bench PRIVATE ${sources})
  set_property(SOURCE cpu/peers.cpp PROPERTY COMPILE_OPTIONS -O3 -march=native)
  find_package(TBB REQUIRED)
  target_link_libraries(safetile_bench PRIVATE TBB::tbb)
endif()

if(TARGET safetile_cuda AND TARGET CUDA::cublas)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.cpp)
  target_sources(safetile_bench PRIVATE ${sources})
  # Not the driver, which the runtime library opens by itself: the benchmarks start on a machine with no GPU.
  target_link_libraries(safetile_bench PRIVATE CUDA::cudart CUDA::cublas CUDA::nvrtc)
  target_link_options(safetile_bench PRIVATE LINKER:--as-needed)
  set_property(SOURCE cuda/peer_kernel.cpp PROPERTY COMPILE_DEFINITIONS
               SAFETILE_PEER_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/cuda/peers.cu")
endif()
