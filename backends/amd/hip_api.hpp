// The part of HIP's C interface that safetile uses, as ROCm 6 and 7 have it, so that a build needs none of their
// headers. Handles are void*, and enumerations are int.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace safetile::detail::amd::hip {

inline constexpr int multiprocessor_count = 63;
inline constexpr int memory_pools_supported = 88;
inline constexpr int can_use_stream_wait_value = 10013;

inline constexpr int pool_release_threshold = 4;
inline constexpr int memcpy_default = 4;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned stream_wait_value_eq = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned host_malloc_portable = 1;
inline constexpr unsigned host_malloc_mapped = 2;
inline constexpr unsigned host_malloc_coherent = 0x40000000;

struct alignas(8) DeviceProperties {
  std::array<char, 256> name;
  std::array<std::byte, 904> unused;
  std::array<char, 256> architecture;  ///< gcnArchName, such as "gfx942:sramecc+:xnack-".
  std::array<std::byte, 56> also_unused;
};

struct PoolProperties {
  int allocation_type = 1;  // Pinned.
  int handle_types = 0;
  int location_type = 1;  // A device.
  int device = 0;
  std::array<std::uint64_t, 9> unused{};
};

struct KernelNodeParameters {
  std::array<std::uint32_t, 3> block;
  void** extra;
  void* function;
  std::array<std::uint32_t, 3> grid;
  void** parameters;
  unsigned shared_bytes;
};

static_assert(sizeof(DeviceProperties) == 1472 && sizeof(PoolProperties) == 88 && sizeof(KernelNodeParameters) == 64);

// NOLINTBEGIN(readability-identifier-naming): HIP chose these names.
extern "C" {
int hipInit(unsigned flags);
int hipRuntimeGetVersion(int* version);
int hipGetLastError();
const char* hipGetErrorName(int error);
const char* hipGetErrorString(int error);
int hipGetDeviceCount(int* count);
int hipGetDevicePropertiesR0600(DeviceProperties* properties, int device);
int hipDeviceGetAttribute(int* value, int attribute, int device);
int hipGetDevice(int* device);
int hipSetDevice(int device);

int hipMemPoolCreate(void** pool, const PoolProperties* properties);
int hipMemPoolSetAttribute(void* pool, int attribute, void* value);
int hipMallocFromPoolAsync(void** data, std::size_t bytes, void* pool, void* stream);
int hipFreeAsync(void* data, void* stream);
int hipMalloc(void** data, std::size_t bytes);
int hipFree(void* data);
int hipHostMalloc(void** data, std::size_t bytes, unsigned flags);
int hipHostFree(void* data);
int hipMemsetD8Async(void* data, unsigned char value, std::size_t count, void* stream);
int hipMemsetD16Async(void* data, unsigned short value, std::size_t count, void* stream);
int hipMemsetD32Async(void* data, int value, std::size_t count, void* stream);
int hipMemcpyAsync(void* target, const void* source, std::size_t bytes, int kind, void* stream);

int hipStreamCreateWithFlags(void** stream, unsigned flags);
int hipStreamGetDevice(void* stream, int* device);
int hipStreamIsCapturing(void* stream, int* state);
int hipThreadExchangeStreamCaptureMode(int* mode);
int hipStreamQuery(void* stream);
int hipStreamSynchronize(void* stream);
int hipStreamWaitEvent(void* stream, void* event, unsigned flags);
int hipStreamWaitValue32(void* stream, void* word, std::uint32_t value, unsigned flags, std::uint32_t mask);
int hipLaunchHostFunc(void* stream, void (*function)(void*), void* data);
int hipEventCreateWithFlags(void** event, unsigned flags);
int hipEventRecord(void* event, void* stream);
int hipEventQuery(void* event);
int hipEventSynchronize(void* event);

int hipModuleLoadData(void** module, const void* image);
int hipModuleUnload(void* module);
int hipModuleGetFunction(void** function, void* module, const char* name);
int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* count, void* function, int threads,
                                                       std::size_t shared_bytes);
int hipModuleLaunchKernel(void* function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                          unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void* stream,
                          void** parameters, void** extra);

int hipGraphCreate(void** graph, unsigned flags);
int hipGraphDestroy(void* graph);
int hipGraphAddKernelNode(void** node, void* graph, void* const* dependencies, std::size_t count,
                          const KernelNodeParameters* call);
int hipGraphAddMemcpyNode1D(void** node, void* graph, void* const* dependencies, std::size_t count, void* target,
                            const void* source, std::size_t bytes, int kind);
int hipGraphAddDependencies(void* graph, void* const* from, void* const* to, std::size_t count);
int hipGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long flags);
int hipGraphExecKernelNodeSetParams(void* executable, void* node, const KernelNodeParameters* call);
int hipGraphLaunch(void* executable, void* stream);
int hipGraphExecDestroy(void* executable);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace safetile::detail::amd::hip
