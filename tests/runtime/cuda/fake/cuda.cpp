// The fake driver as libcuda.
#include <cuda.h>

#include <cstring>

#include "tests/runtime/gpu/fake/calls.hpp"

using safetile::testing::fake_driver;
using safetile::testing::FakeDriver;
namespace fake = safetile::testing::fake;

namespace {

CUresult result(safetile::testing::FakeStatus status) { return static_cast<CUresult>(status); }

template <class T>
CUresult answer(T* place, T value) {
  return result(fake::answer(place, value));
}

/// Runs a call that makes a handle.
template <class Handle, class Call, class... Arguments>
CUresult make(Handle* handle, Call call, const Arguments&... arguments) {
  void* made = nullptr;
  const CUresult status = result(call(&made, arguments...));
  *handle = reinterpret_cast<Handle>(made);
  return status;
}

void* host(CUdeviceptr pointer) { return reinterpret_cast<void*>(pointer); }

safetile::testing::FakeLaunch launch_of(const CUDA_KERNEL_NODE_PARAMS& call) {
  return fake::launch_of(call.func, call.gridDimX * call.gridDimY * call.gridDimZ, call.blockDimX, call.sharedMemBytes,
                         call.kernelParams);
}

std::size_t bytes_of(const CUDA_MEMCPY3D& copy) { return copy.WidthInBytes * copy.Height * copy.Depth; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters): the driver chose these names and parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"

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
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return answer(value, fake_driver().machine.has_pools ? 1 : 0);
    default: return answer(value, 0);
  }
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(context, static_cast<CUcontext>(fake::own_context()));
}
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, static_cast<CUcontext>(fake_driver().current)); }
CUresult cuCtxSetCurrent(CUcontext context) { return answer<void*>(&fake_driver().current, context); }

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return answer(pool, static_cast<CUmemoryPool>(fake::own_context()));
}
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return result(fake::in_context());
}
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* data, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
  return make(data, fake::allocate, bytes, stream);
}
CUresult cuMemFreeAsync(CUdeviceptr data, CUstream stream) { return result(fake::release(host(data), stream)); }
CUresult cuMemAlloc(CUdeviceptr* data, std::size_t bytes) { return make(data, fake::allocate, bytes, nullptr); }
CUresult cuMemFree(CUdeviceptr data) { return result(fake::release(host(data), nullptr)); }
CUresult cuMemHostAlloc(void** data, std::size_t bytes, unsigned flags) {
  return result(fake::allocate_pinned(data, bytes, fake::Api::cuda));
}
CUresult cuMemFreeHost(void* data) { return result(fake::free_pinned()); }
CUresult cuMemsetD8Async(CUdeviceptr data, unsigned char value, std::size_t count, CUstream stream) {
  return result(fake::fill(host(data), count, 1, value, stream));
}
CUresult cuMemsetD16Async(CUdeviceptr data, unsigned short value, std::size_t count, CUstream stream) {
  return result(fake::fill(host(data), count, 2, value, stream));
}
CUresult cuMemsetD32Async(CUdeviceptr data, unsigned value, std::size_t count, CUstream stream) {
  return result(fake::fill(host(data), count, 4, value, stream));
}
CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  return result(fake::copy(host(target), host(source), bytes, stream, fake::Api::cuda));
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) { return make(stream, fake::create_stream); }
// A stream of another GPU stands for its own context.
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return answer(context, static_cast<CUcontext>(fake::gpu_of(stream) == 0 ? fake::own_context() : stream));
}
CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) { return answer(device, fake::gpu_of(context)); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* state) {
  bool is_capturing = false;
  fake::is_capturing(&is_capturing, stream);
  return answer(state, is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  int exchanged = *mode;
  fake::exchange_capture_mode(&exchanged);
  return answer(mode, static_cast<CUstreamCaptureMode>(exchanged));
}
CUresult cuStreamQuery(CUstream stream) { return result(fake::query_stream(stream)); }
CUresult cuStreamSynchronize(CUstream stream) { return result(fake::wait_for_stream(stream)); }
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags) {
  return flags != CU_STREAM_WAIT_VALUE_EQ ? CUDA_ERROR_INVALID_VALUE
                                          : result(fake::await_value(stream, host(word), value));
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return result(fake::await_event(stream, event));
}
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return result(fake::call_on_host(stream, function, data));
}
CUresult cuEventCreate(CUevent* event, unsigned flags) { return make(event, fake::create_event); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return result(fake::record_event(event, stream)); }
CUresult cuEventQuery(CUevent event) { return result(fake::query_event(event)); }
CUresult cuEventSynchronize(CUevent event) { return result(fake::wait_for_event(event)); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) { return result(fake::load_module()); }
CUresult cuModuleUnload(CUmodule module) { return result(fake::unload_module()); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return make(function, fake::find_function, name);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return result(fake::in_context());
}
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
  maps.push_back(
      {address, {extents, extents + rank}, {strides, strides + rank - 1}, {box, box + rank}, {steps, steps + rank}});
  return reinterpret_cast<std::uintptr_t>(map) % 64 == 0 ? result(fake::in_context()) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned shared_bytes, CUstream stream,
                        void** parameters, void** extra) {
  return result(fake::launch(fake::launch_of(function, blocks, threads, shared_bytes, parameters), stream));
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void** extra) {
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream, parameters,
                        extra);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) { return make(graph, fake::create_graph); }
CUresult cuGraphDestroy(CUgraph graph) { return result(fake::destroy_graph(graph)); }
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, std::size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* call) {
  return count != 0 ? CUDA_ERROR_NOT_SUPPORTED : make(node, fake::add_kernel, graph, launch_of(*call));
}
CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, std::size_t count,
                              const CUDA_MEMCPY3D* copy, CUcontext context) {
  if (count != 0) return CUDA_ERROR_NOT_SUPPORTED;
  return make(node, fake::add_copy, graph, host(copy->dstDevice), host(copy->srcDevice), bytes_of(*copy));
}
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* kind, std::size_t count) {
  const bool is_programmatic = kind->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  if (count != 1 || is_programmatic != (kind->from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC) ||
      kind->to_port != 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return result(fake::add_edge(graph, *from, *to, is_programmatic));
}
CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return make(executable, fake::instantiate, graph);
}
CUresult cuGraphExecDestroy(CUgraphExec executable) { return result(fake::destroy_executable(executable)); }
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* call) {
  return result(fake::update_kernel(executable, node, launch_of(*call)));
}
CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                                        CUcontext context) {
  return result(fake::update_copy(executable, node, host(copy->dstDevice), host(copy->srcDevice), bytes_of(*copy)));
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return result(fake::launch_graph(executable, stream));
}

// NOLINTEND(readability-identifier-naming, misc-unused-parameters)
