#include "tests/runtime/cuda/fake/driver.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

using safetile::testing::fake_driver;
using safetile::testing::FakeDriver;

FakeDriver& safetile::testing::fake_driver() {
  static auto* const state = new FakeDriver;
  return *state;
}

// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters): the driver chose these names and parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"

// The runtime waits for a copy to another device on a thread of its own.
static std::recursive_mutex streams_mutex;

struct CUctx_st {};

struct CUfunc_st {
  std::string name;
};

struct CUstream_st {
  std::vector<std::function<void()>> steps;
  std::size_t done = 0;

  void run_to(std::size_t end) {
    const std::lock_guard lock(streams_mutex);
    while (done < end) std::exchange(steps[done++], nullptr)();
  }
};

struct CUevent_st {
  CUstream stream = nullptr;
  std::size_t end = 0;
};

namespace {

CUctx_st primary;

struct Objects {
  std::deque<CUstream_st> streams;
  std::deque<CUevent_st> events;
  std::deque<CUfunc_st> functions;
  std::deque<std::vector<unsigned char>> memory;
  std::map<CUdeviceptr, std::size_t> sizes;
};

Objects& objects() {
  static auto* const all = new Objects;
  return *all;
}

template <class T = void>
T* host(CUdeviceptr pointer) {
  return reinterpret_cast<T*>(pointer);
}

CUresult in_context() { return fake_driver().current == &primary ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

CUresult enqueue(CUstream stream, std::function<void()> step) {
  const std::lock_guard lock(streams_mutex);
  stream->steps.push_back(std::move(step));
  return in_context();
}

CUresult finish(CUstream stream, std::size_t end) {
  stream->run_to(end);
  return fake_driver().lost != CUDA_SUCCESS ? fake_driver().lost : in_context();
}

template <class T>
CUresult answer(T* result, T value) {
  *result = value;
  return CUDA_SUCCESS;
}

bool is_known(CUdeviceptr data, std::size_t bytes) {
  auto block = objects().sizes.upper_bound(data);
  if (block == objects().sizes.begin()) return false;
  --block;
  return data + bytes <= block->first + block->second;
}

unsigned char* new_memory(std::size_t bytes) { return objects().memory.emplace_back(bytes, 0xAA).data(); }

}  // namespace

CUresult safetile::testing::fake_enqueue(CUstream stream, std::function<void()> step) {
  return enqueue(stream, std::move(step));
}
const std::string& safetile::testing::name_of(CUfunction function) { return function->name; }

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
// NVRTC asks a loaded driver for its cache.
CUresult cuGetExportTable(const void** table, const CUuuid* id) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }
CUresult cuGetErrorName(CUresult error, const char** name) { return answer(name, "FAKE_ERROR"); }
CUresult cuGetErrorString(CUresult error, const char** text) { return answer(text, "a fake error"); }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int index) { return answer(device, index); }
CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::strncpy(name, "Fake GPU", length);
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, 9);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return answer(value, FakeDriver::multiprocessors);
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return answer(value, 1);
    default: return answer(value, 0);
  }
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return answer(context, &primary); }
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, fake_driver().current); }
CUresult cuCtxSetCurrent(CUcontext context) { return answer(&fake_driver().current, context); }

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return answer(pool, reinterpret_cast<CUmemoryPool>(&primary));
}
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) { return in_context(); }
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* data, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
  if (bytes > std::size_t{1} << 30) return CUDA_ERROR_OUT_OF_MEMORY;
  *data = reinterpret_cast<CUdeviceptr>(new_memory(bytes));
  objects().sizes[*data] = bytes;
  ++fake_driver().allocations;
  return enqueue(stream, [data = *data, bytes] { std::memset(host(data), 0xBB, bytes); });
}
CUresult cuMemFreeAsync(CUdeviceptr data, CUstream stream) {
  --fake_driver().allocations;
  return enqueue(stream, [data] { std::memset(host(data), 0xDD, objects().sizes.at(data)); });
}
CUresult cuMemAlloc(CUdeviceptr* data, std::size_t bytes) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuMemFree(CUdeviceptr data) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuMemHostAlloc(void** data, std::size_t bytes, unsigned flags) {
  *data = new_memory(bytes);
  objects().sizes[reinterpret_cast<CUdeviceptr>(*data)] = bytes;
  ++fake_driver().pinned_blocks;
  return in_context();
}
CUresult cuMemFreeHost(void* data) {
  --fake_driver().pinned_blocks;
  return in_context();
}
CUresult cuMemsetD8Async(CUdeviceptr data, unsigned char value, std::size_t count, CUstream stream) {
  return enqueue(stream, [=] { std::fill_n(host<unsigned char>(data), count, value); });
}
CUresult cuMemsetD16Async(CUdeviceptr data, unsigned short value, std::size_t count, CUstream stream) {
  return enqueue(stream, [=] { std::fill_n(host<unsigned short>(data), count, value); });
}
CUresult cuMemsetD32Async(CUdeviceptr data, unsigned value, std::size_t count, CUstream stream) {
  return enqueue(stream, [=] { std::fill_n(host<unsigned>(data), count, value); });
}
CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  if (fake_driver().next_copy != CUDA_SUCCESS) return std::exchange(fake_driver().next_copy, CUDA_SUCCESS);
  fake_driver().copies.push_back(bytes);
  if (!is_known(target, bytes) || !is_known(source, bytes)) ++fake_driver().pageable_copies;
  return enqueue(stream, [=] { std::memcpy(host(target), host(source), bytes); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  *stream = &objects().streams.emplace_back();
  return in_context();
}
CUresult cuStreamQuery(CUstream stream) {
  const std::lock_guard lock(streams_mutex);
  return stream->done == stream->steps.size() ? in_context() : CUDA_ERROR_NOT_READY;
}
CUresult cuStreamSynchronize(CUstream stream) {
  const std::lock_guard lock(streams_mutex);
  return finish(stream, stream->steps.size());
}
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags) {
  if (!is_known(word, sizeof value) || flags != CU_STREAM_WAIT_VALUE_EQ) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] {
    while (std::atomic_ref(*host<cuuint32_t>(word)) != value) std::this_thread::yield();
  });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return enqueue(stream, [point = *event] { point.stream->run_to(point.end); });
}
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return enqueue(stream, [=] {
    if (fake_driver().lost == CUDA_SUCCESS) function(data);
  });
}
CUresult cuEventCreate(CUevent* event, unsigned flags) {
  *event = &objects().events.emplace_back();
  return in_context();
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  *event = {stream, stream->steps.size()};
  ++fake_driver().events_recorded;
  return in_context();
}
CUresult cuEventQuery(CUevent event) { return event->stream->done >= event->end ? in_context() : CUDA_ERROR_NOT_READY; }
CUresult cuEventSynchronize(CUevent event) { return finish(event->stream, event->end); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  ++fake_driver().modules;
  return in_context();
}
CUresult cuModuleUnload(CUmodule module) {
  --fake_driver().modules;
  return in_context();
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = &objects().functions.emplace_back(CUfunc_st{name});
  return in_context();
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) { return in_context(); }
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* count, CUfunction function, int threads, std::size_t shared) {
  return answer(count, FakeDriver::blocks_per_multiprocessor);
}
CUresult cuOccupancyMaxActiveClusters(int* count, CUfunction function, const CUlaunchConfig* config) {
  return answer(count, FakeDriver::resident_clusters);
}
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  auto& maps = fake_driver().tensor_maps;
  map->opaque[0] = maps.size();
  maps.push_back({address, {extents, extents + rank}, {strides, strides + rank - 1}, {box, box + rank}});
  return reinterpret_cast<std::uintptr_t>(map) % 64 == 0 ? in_context() : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned shared_bytes, CUstream stream,
                        void** parameters, void** extra) {
  if (in_context() != CUDA_SUCCESS) return in_context();
  return enqueue(stream, fake_driver().on_launch({blocks, threads, shared_bytes, parameters, function->name}));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void** extra) {
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream, parameters,
                        extra);
}

// NOLINTEND(readability-identifier-naming, misc-unused-parameters)
