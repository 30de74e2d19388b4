#include "backends/amd/chip.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <array>
#include <limits>
#include <optional>

#include "backends/amd/driver.hpp"
#include "backends/amd/graph.hpp"
#include "backends/amd/support_kernels.hpp"
#include "backends/gpu/runtime/module.hpp"
#include "backends/gpu/runtime/support_code.hpp"

namespace safetile::detail::amd {
namespace {

using gpu::EventHandle;
using gpu::Status;
using gpu::StreamHandle;

bool supports(int index, int attribute) {
  int value = 0;
  return succeeded(driver().hipDeviceGetAttribute(&value, attribute, index)) && value != 0;
}

gpu::ChipFacts facts_of(int index) {
  hip::DeviceProperties properties{};
  check(driver().hipGetDevicePropertiesR0600(&properties, index), "describe the GPU");
  gpu::ChipFacts facts{"HIP", fmt::format("amd:{}", index), index, properties.name.data()};
  check(driver().hipDeviceGetAttribute(&facts.multiprocessors, hip::multiprocessor_count, index), "describe the GPU");
  // Code that names neither sramecc nor xnack runs with either setting.
  const std::string_view with_features = properties.architecture.data();
  const std::string_view architecture = with_features.substr(0, with_features.find(':'));
  const std::optional<gpu::Target> target = gpu::amd_target(architecture);
  if (!target) {
    throw DeviceError(fmt::format(
        "{} is a {}, and safetile needs gfx90a, gfx942, gfx950 or gfx1100; use another index, or Device::cpu()",
        facts.name, architecture));
  }
  facts.target = *target;
  if (facts.model.empty()) facts.model = architecture;
  return facts;
}

/// A pool of our own, as changing the device's default one would affect other libraries. Null if there can be none.
void* make_pool(int index) {
  const hip::PoolProperties properties{.device = index};
  void* pool = nullptr;
  if (!supports(index, hip::memory_pools_supported) || !succeeded(driver().hipMemPoolCreate(&pool, &properties)))
    return nullptr;
  // By default a pool returns its free memory at every wait.
  std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
  check(driver().hipMemPoolSetAttribute(pool, hip::pool_release_threshold, &keep), "set up its memory pool");
  return pool;
}

// Older releases may miss an update of a node, and free a graph that is still running.
bool has_sound_graphs() {
  constexpr int rocm_6_2 = 60'200'000;
  int version = 0;
  check(driver().hipRuntimeGetVersion(&version), "tell its version");
  return version >= rocm_6_2;
}

class HipChip final : public gpu::Chip {
 public:
  explicit HipChip(int number) : Chip(facts_of(number)) {
    const gpu::ChipScope scope(*this);
    pool_ = make_pool(index);
  }

  void fail(Status status, std::string_view action) const override { amd::fail(status, action); }

  // HIP's context is the number of a device, which is kept here plus one.
  gpu::ContextHandle make_current() const override {
    int previous = 0;
    check(api_.hipGetDevice(&previous), "find the current device");
    if (previous == index) return nullptr;
    check(api_.hipSetDevice(index), "make its device current");
    return reinterpret_cast<gpu::ContextHandle>(std::intptr_t{previous} + 1);
  }
  void restore(gpu::ContextHandle previous) const noexcept override {
    api_.hipSetDevice(static_cast<int>(reinterpret_cast<std::intptr_t>(previous) - 1));
  }
  gpu::CaptureMode exchange_capture_mode(gpu::CaptureMode mode) const noexcept override {
    api_.hipThreadExchangeStreamCaptureMode(&mode);
    return mode;
  }

  bool has_pool() const override { return pool_ != nullptr; }
  Status allocate(void** data, std::size_t bytes, StreamHandle stream) const override {
    return has_pool() ? api_.hipMallocFromPoolAsync(data, bytes, pool_, stream) : api_.hipMalloc(data, bytes);
  }
  Status release(void* data, StreamHandle stream) const override {
    return has_pool() ? api_.hipFreeAsync(data, stream) : api_.hipFree(data);
  }
  // Coherent, so that no cache of the GPU's stands between the host and a signal or a fault flag.
  Status allocate_pinned(void** data, std::size_t bytes) const override {
    return api_.hipHostMalloc(data, bytes,
                              hip::host_malloc_portable | hip::host_malloc_mapped | hip::host_malloc_coherent);
  }
  Status free_pinned(void* data) const override { return api_.hipHostFree(data); }
  Status fill(void* data, std::size_t count, int size, std::uint32_t value, StreamHandle stream) const override {
    if (size == 1) return api_.hipMemsetD8Async(data, static_cast<std::uint8_t>(value), count, stream);
    if (size == 2) return api_.hipMemsetD16Async(data, static_cast<std::uint16_t>(value), count, stream);
    return api_.hipMemsetD32Async(data, static_cast<int>(value), count, stream);
  }
  Status copy(const Transfer& transfer, StreamHandle stream) const override {
    return api_.hipMemcpyAsync(transfer.target, transfer.source, transfer.bytes, hip::memcpy_default, stream);
  }

  Status create_stream(StreamHandle* stream) const override {
    return api_.hipStreamCreateWithFlags(stream, hip::stream_non_blocking);
  }
  Status is_capturing(bool* answer, StreamHandle stream) const override {
    int state = 0;
    const Status status = api_.hipStreamIsCapturing(stream, &state);
    *answer = state != 0;
    return status;
  }
  Status find_gpu_of(int* gpu_index, StreamHandle stream) const override {
    return api_.hipStreamGetDevice(stream, gpu_index);
  }
  Status query_stream(StreamHandle stream) const override { return api_.hipStreamQuery(stream); }
  Status wait_for_stream(StreamHandle stream) const override { return api_.hipStreamSynchronize(stream); }
  Status await_event(EventHandle event, StreamHandle stream) const override {
    return api_.hipStreamWaitEvent(stream, event, 0);
  }
  // A host function cannot do the waiting: one thread runs them all, even the one that would raise the signal.
  Status await_signal(const Signal& signal, StreamHandle stream) const override {
    void* word = const_cast<Signal*>(&signal);
    if (waits_for_values_ && succeeded(api_.hipStreamWaitValue32(stream, word, 1, hip::stream_wait_value_eq, ~0U)))
      return gpu::success;
    if (!waiter_) waiter_.emplace(*this, gpu::support_code(*this, waiter_source, waiter_name));
    std::array<void*, 1> parameters{static_cast<void*>(&word)};
    return launch({waiter_->function(waiter_name), 1, 1, 0, parameters.data()}, stream);
  }
  Status call_on_host(void (*function)(void*), void* data, StreamHandle stream) const override {
    return api_.hipLaunchHostFunc(stream, function, data);
  }
  Status create_event(EventHandle* event) const override {
    return api_.hipEventCreateWithFlags(event, hip::event_disable_timing);
  }
  Status record_event(EventHandle event, StreamHandle stream) const override {
    return api_.hipEventRecord(event, stream);
  }
  Status query_event(EventHandle event) const override { return api_.hipEventQuery(event); }
  Status wait_for_event(EventHandle event) const override { return api_.hipEventSynchronize(event); }

  std::vector<std::byte> compile_support(const std::string& source, std::string_view kernel) const override {
    return compile_support_kernels(source, kernel, target);
  }
  Status load_module(gpu::ModuleHandle* module, const std::byte* binary) const override {
    return api_.hipModuleLoadData(module, binary);
  }
  Status unload_module(gpu::ModuleHandle module) const override { return api_.hipModuleUnload(module); }
  Status find_function(gpu::FunctionHandle* function, gpu::ModuleHandle module, const char* entry) const override {
    return api_.hipModuleGetFunction(function, module, entry);
  }
  Status launch(const gpu::KernelCall& call, StreamHandle stream) const override {
    return api_.hipModuleLaunchKernel(call.function, call.blocks, 1, 1, call.threads, 1, 1, call.shared_bytes, stream,
                                      call.parameters, nullptr);
  }

  bool has_graphs() const override { return has_graphs_; }
  std::unique_ptr<gpu::DriverGraph> make_graph() const override { return amd::make_graph(*this); }

 private:
  const Driver& api_ = driver();
  void* pool_ = nullptr;
  bool waits_for_values_ = supports(index, hip::can_use_stream_wait_value);
  bool has_graphs_ = has_sound_graphs();
  mutable std::optional<gpu::Module> waiter_;  // Guarded by the device's mutex.
};

}  // namespace

std::unique_ptr<const gpu::Chip> open_chip(int index) {
  int count = 0;
  check(driver().hipGetDeviceCount(&count), "count the GPUs");
  if (index < 0 || index >= count) {
    throw DeviceError(fmt::format(
        "there is no amd:{}: HIP sees {} GPUs; use a lower index, or check HIP_VISIBLE_DEVICES", index, count));
  }
  return std::make_unique<HipChip>(index);
}

}  // namespace safetile::detail::amd
