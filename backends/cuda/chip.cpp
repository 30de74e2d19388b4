#include "backends/cuda/chip.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <array>
#include <limits>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/graph.hpp"
#include "backends/cuda/nvrtc.hpp"

namespace safetile::detail::cuda {
namespace {

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "describe the GPU");
  return value;
}

std::string model_of(CUdevice device) {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), static_cast<int>(name.size()) - 1, device), "describe the GPU");
  return name.data();
}

gpu::Target target_of(CUdevice device, int index) {
  const int major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const auto target = gpu::nvidia_target(major == 9 && minor == 0 ? "sm_90a" : fmt::format("sm_{}{}", major, minor));
  if (!target) {
    throw DeviceError(
        fmt::format("cuda:{} has compute capability {}.{}, and safetile needs 8.0 to 12.1; use Device::cpu()", index,
                    major, minor));
  }
  return *target;
}

// A pool of our own, as changing the device's default one would affect other libraries.
CUmemoryPool make_pool(int index) {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = index;
  CUmemoryPool pool = nullptr;
  check(driver().cuMemPoolCreate(&pool, &properties), "create a memory pool");
  // By default a pool returns its free memory at every wait, and must map it again for the next tensor.
  cuuint64_t keep = std::numeric_limits<cuuint64_t>::max();
  check(driver().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep), "set up its memory pool");
  return pool;
}

using gpu::EventHandle;
using gpu::Status;
using gpu::StreamHandle;

static_assert(gpu::success == CUDA_SUCCESS && gpu::not_ready == CUDA_ERROR_NOT_READY);
static_assert(gpu::relaxed_capture == CU_STREAM_CAPTURE_MODE_RELAXED);

CUstream as_stream(StreamHandle stream) { return static_cast<CUstream>(stream); }
CUevent as_event(EventHandle event) { return static_cast<CUevent>(event); }

/// Runs a call that makes a handle of the driver's type.
template <class Made, class Call>
Status make(void** handle, const Call& call) {
  Made made{};
  const CUresult result = call(&made);
  *handle = reinterpret_cast<void*>(made);
  return result;
}

class CudaChip final : public gpu::Chip {
 public:
  CudaChip(CUdevice device, int index)
      : Chip({"CUDA", fmt::format("cuda:{}", index), index, model_of(device),
              attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), target_of(device, index)}) {
    check(api_.cuDevicePrimaryCtxRetain(&context_, device), "create a context");
    const gpu::ChipScope scope(*this);
    if (attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) pool_ = make_pool(index);
  }

  void fail(Status status, std::string_view action) const override {
    cuda::fail(static_cast<CUresult>(status), action);
  }

  // A thread that had no context keeps ours, as with the CUDA runtime, so that the next launch sets nothing.
  gpu::ContextHandle make_current() const override {
    CUcontext previous = nullptr;
    check(api_.cuCtxGetCurrent(&previous), "find the current context");
    if (previous == context_) return nullptr;
    check(api_.cuCtxSetCurrent(context_), "make its context current");
    return previous;
  }
  void restore(gpu::ContextHandle previous) const noexcept override {
    api_.cuCtxSetCurrent(static_cast<CUcontext>(previous));
  }
  gpu::CaptureMode exchange_capture_mode(gpu::CaptureMode mode) const noexcept override {
    auto exchanged = static_cast<CUstreamCaptureMode>(mode);
    api_.cuThreadExchangeStreamCaptureMode(&exchanged);
    return exchanged;
  }

  bool has_pool() const override { return pool_ != nullptr; }
  Status allocate(void** data, std::size_t bytes, StreamHandle stream) const override {
    return make<CUdeviceptr>(data, [&](CUdeviceptr* made) {
      return has_pool() ? api_.cuMemAllocFromPoolAsync(made, bytes, pool_, as_stream(stream))
                        : api_.cuMemAlloc(made, bytes);
    });
  }
  Status release(void* data, StreamHandle stream) const override {
    return has_pool() ? api_.cuMemFreeAsync(device_pointer(data), as_stream(stream))
                      : api_.cuMemFree(device_pointer(data));
  }
  Status allocate_pinned(void** data, std::size_t bytes) const override {
    return api_.cuMemHostAlloc(data, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
  }
  Status free_pinned(void* data) const override { return api_.cuMemFreeHost(data); }
  Status fill(void* data, std::size_t count, int size, std::uint32_t value, StreamHandle stream) const override {
    const CUdeviceptr start = device_pointer(data);
    if (size == 1) return api_.cuMemsetD8Async(start, static_cast<std::uint8_t>(value), count, as_stream(stream));
    if (size == 2) return api_.cuMemsetD16Async(start, static_cast<std::uint16_t>(value), count, as_stream(stream));
    return api_.cuMemsetD32Async(start, value, count, as_stream(stream));
  }
  Status copy(const Transfer& transfer, StreamHandle stream) const override {
    return api_.cuMemcpyAsync(device_pointer(transfer.target), device_pointer(transfer.source), transfer.bytes,
                              as_stream(stream));
  }

  Status create_stream(StreamHandle* stream) const override {
    return make<CUstream>(stream, [&](CUstream* made) { return api_.cuStreamCreate(made, CU_STREAM_NON_BLOCKING); });
  }
  Status is_capturing(bool* answer, StreamHandle stream) const override {
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = api_.cuStreamIsCapturing(as_stream(stream), &state);
    *answer = state != CU_STREAM_CAPTURE_STATUS_NONE;
    return result;
  }
  Status find_gpu_of(int* gpu_index, StreamHandle stream) const override {
    CUcontext owner = nullptr;
    const CUresult result = api_.cuStreamGetCtx(as_stream(stream), &owner);
    *gpu_index = index;
    // Another context may be of this GPU too, as a green one is.
    return result != CUDA_SUCCESS || owner == context_ ? result : api_.cuCtxGetDevice_v2(gpu_index, owner);
  }
  Status query_stream(StreamHandle stream) const override { return api_.cuStreamQuery(as_stream(stream)); }
  Status wait_for_stream(StreamHandle stream) const override { return api_.cuStreamSynchronize(as_stream(stream)); }
  Status await_event(EventHandle event, StreamHandle stream) const override {
    return api_.cuStreamWaitEvent(as_stream(stream), as_event(event), 0);
  }
  Status await_signal(const Signal& signal, StreamHandle stream) const override {
    return api_.cuStreamWaitValue32(as_stream(stream), device_pointer(&signal), 1, CU_STREAM_WAIT_VALUE_EQ);
  }
  Status call_on_host(void (*function)(void*), void* data, StreamHandle stream) const override {
    return api_.cuLaunchHostFunc(as_stream(stream), function, data);
  }
  Status create_event(EventHandle* event) const override {
    return make<CUevent>(event, [&](CUevent* made) { return api_.cuEventCreate(made, CU_EVENT_DISABLE_TIMING); });
  }
  Status record_event(EventHandle event, StreamHandle stream) const override {
    return api_.cuEventRecord(as_event(event), as_stream(stream));
  }
  Status query_event(EventHandle event) const override { return api_.cuEventQuery(as_event(event)); }
  Status wait_for_event(EventHandle event) const override { return api_.cuEventSynchronize(as_event(event)); }

  std::vector<std::byte> compile_support(const std::string& source, std::string_view kernel) const override {
    return compile_cubin(source, kernel, target.name, Purpose::support).bytes;
  }
  Status load_module(gpu::ModuleHandle* module, const std::byte* binary) const override {
    return make<CUmodule>(module, [&](CUmodule* made) { return api_.cuModuleLoadData(made, binary); });
  }
  Status unload_module(gpu::ModuleHandle module) const override {
    return api_.cuModuleUnload(static_cast<CUmodule>(module));
  }
  Status find_function(gpu::FunctionHandle* function, gpu::ModuleHandle module, const char* entry) const override {
    return make<CUfunction>(function, [&](CUfunction* made) {
      return api_.cuModuleGetFunction(made, static_cast<CUmodule>(module), entry);
    });
  }
  Status launch(const gpu::KernelCall& call, StreamHandle stream) const override {
    return api_.cuLaunchKernel(static_cast<CUfunction>(call.function), call.blocks, 1, 1, call.threads, 1, 1,
                               call.shared_bytes, as_stream(stream), call.parameters, nullptr);
  }

  std::unique_ptr<gpu::DriverGraph> make_graph() const override { return cuda::make_graph(*this, context_); }

 private:
  const Driver& api_ = driver();
  CUcontext context_ = nullptr;  // The primary one, which the CUDA runtime and the libraries on it share.
  CUmemoryPool pool_ = nullptr;
};

}  // namespace

std::unique_ptr<const gpu::Chip> open_chip(int index) {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (index < 0 || index >= count) {
    throw DeviceError(
        fmt::format("there is no cuda:{}: the driver sees {} GPUs; use a lower index, or check CUDA_VISIBLE_DEVICES",
                    index, count));
  }
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, index), "open the GPU");
  return std::make_unique<CudaChip>(device, index);
}

}  // namespace safetile::detail::cuda
