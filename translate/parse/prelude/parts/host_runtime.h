// Enough of the host's API for the code around a launch to parse. Host code never runs, so any arguments will do.
#pragma once

#define SAFETILE_HOST_CALL(api, name) \
  template <class... Arguments>       \
  __host__ __device__ api##Error_t api##name(Arguments...);

#define SAFETILE_HOST_API(api)                                                                                      \
  enum api##Error_t{api##Success, api##ErrorInvalidValue, api##ErrorMemoryAllocation, api##ErrorNotReady};          \
  using api##Error = api##Error_t;                                                                                  \
  enum api##MemcpyKind{api##MemcpyHostToHost, api##MemcpyHostToDevice, api##MemcpyDeviceToHost,                     \
                       api##MemcpyDeviceToDevice, api##MemcpyDefault};                                              \
  enum { api##StreamDefault, api##StreamNonBlocking, api##FuncAttributeMaxDynamicSharedMemorySize };                \
  using api##Stream_t = struct CUstream_st*;                                                                        \
  using api##Event_t = struct CUevent_st*;                                                                          \
  using api##Graph_t = struct CUgraph_st*;                                                                          \
  using api##Array_t = struct api##Array*;                                                                          \
  struct api##Extent {                                                                                              \
    size_t width, height, depth;                                                                                    \
  };                                                                                                                \
  struct api##PitchedPtr {                                                                                          \
    void* ptr;                                                                                                      \
    size_t pitch, xsize, ysize;                                                                                     \
  };                                                                                                                \
  __host__ __device__ const char* api##GetErrorString(api##Error_t);                                                \
  __host__ __device__ const char* api##GetErrorName(api##Error_t);                                                  \
  api##Error_t api##LaunchKernel(const void*, dim3 grid, dim3 block, void**, size_t shared = 0, api##Stream_t = 0); \
  api##Error_t api##LaunchCooperativeKernel(const void*, dim3 grid, dim3 block, void**, size_t shared = 0,          \
                                            api##Stream_t = 0);                                                     \
  SAFETILE_HOST_CALL(api, DeviceReset)                                                                              \
  SAFETILE_HOST_CALL(api, DeviceSynchronize)                                                                        \
  SAFETILE_HOST_CALL(api, EventCreate)                                                                              \
  SAFETILE_HOST_CALL(api, EventDestroy)                                                                             \
  SAFETILE_HOST_CALL(api, EventElapsedTime)                                                                         \
  SAFETILE_HOST_CALL(api, EventRecord)                                                                              \
  SAFETILE_HOST_CALL(api, EventSynchronize)                                                                         \
  SAFETILE_HOST_CALL(api, Free)                                                                                     \
  SAFETILE_HOST_CALL(api, FreeHost)                                                                                 \
  SAFETILE_HOST_CALL(api, FuncSetAttribute)                                                                         \
  SAFETILE_HOST_CALL(api, GetDevice)                                                                                \
  SAFETILE_HOST_CALL(api, GetDeviceCount)                                                                           \
  SAFETILE_HOST_CALL(api, GetDeviceProperties)                                                                      \
  SAFETILE_HOST_CALL(api, GetLastError)                                                                             \
  SAFETILE_HOST_CALL(api, Malloc)                                                                                   \
  SAFETILE_HOST_CALL(api, MallocHost)                                                                               \
  SAFETILE_HOST_CALL(api, MallocManaged)                                                                            \
  SAFETILE_HOST_CALL(api, MallocPitch)                                                                              \
  SAFETILE_HOST_CALL(api, Memcpy)                                                                                   \
  SAFETILE_HOST_CALL(api, Memcpy2D)                                                                                 \
  SAFETILE_HOST_CALL(api, MemcpyAsync)                                                                              \
  SAFETILE_HOST_CALL(api, MemcpyFromSymbol)                                                                         \
  SAFETILE_HOST_CALL(api, MemcpyToSymbol)                                                                           \
  SAFETILE_HOST_CALL(api, Memset)                                                                                   \
  SAFETILE_HOST_CALL(api, MemsetAsync)                                                                              \
  SAFETILE_HOST_CALL(api, PeekAtLastError)                                                                          \
  SAFETILE_HOST_CALL(api, SetDevice)                                                                                \
  SAFETILE_HOST_CALL(api, StreamCreate)                                                                             \
  SAFETILE_HOST_CALL(api, StreamCreateWithFlags)                                                                    \
  SAFETILE_HOST_CALL(api, StreamDestroy)                                                                            \
  SAFETILE_HOST_CALL(api, StreamSynchronize)                                                                        \
  SAFETILE_HOST_CALL(api, ThreadSynchronize)

SAFETILE_HOST_API(cuda)

struct cudaDeviceProp {
  char name[256];
  size_t totalGlobalMem, sharedMemPerBlock;
  int major, minor, multiProcessorCount, warpSize;
  int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
};

// Clang turns <<<...>>> into a call of one of these.
extern "C" __host__ __device__ int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = 0);
extern "C" __host__ __device__ int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                               cudaStream_t = 0);
extern "C" __device__ int cudaLaunchDevice(void*, void*, dim3 grid, dim3 block, unsigned shared, cudaStream_t);
extern "C" __device__ void* cudaGetParameterBuffer(size_t alignment, size_t size);
