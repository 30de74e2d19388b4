// All that the runtime asks of a vendor's driver. The logic of queues and graphs is beside this file, and is shared.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/gpu/target.hpp"
#include "runtime/graph/kernel_graph.hpp"

namespace safetile::detail::gpu {

/// The result of a driver's call. CUDA and HIP number these two alike.
using Status = int;
inline constexpr Status success = 0;
inline constexpr Status not_ready = 600;

/// They number these alike too.
using CaptureMode = int;
inline constexpr CaptureMode relaxed_capture = 2;

using ContextHandle = void*;
using StreamHandle = void*;
using EventHandle = void*;
using ModuleHandle = void*;
using FunctionHandle = void*;

/// A launch on a grid of one axis. The driver copies the parameters before it returns.
struct KernelCall {
  FunctionHandle function;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  void** parameters;
};

/// A driver's graph, and then its executable form. Nodes are numbered as they are added. Each call needs a ChipScope,
/// and the destructor opens its own. Neither an update nor the destructor affects launches in flight.
class DriverGraph {
 public:
  DriverGraph() = default;
  DriverGraph(const DriverGraph&) = delete;
  DriverGraph& operator=(const DriverGraph&) = delete;
  virtual ~DriverGraph() = default;

  virtual Status create() = 0;
  virtual Status add_kernel(const KernelCall& call) = 0;
  virtual Status add_copy(const Transfer& transfer) = 0;
  /// `starts_early` is only for a kernel whose plan says so, after another kernel.
  virtual Status add_edge(int earlier, int later, bool starts_early) = 0;
  virtual Status instantiate() = 0;
  virtual Status update_kernel(int node, const KernelCall& call) = 0;
  /// False if the driver will not move it to its new memory.
  virtual bool update_copy(int node, const Transfer& transfer) = 0;
  /// Whether its updates have left so much behind that it should be built again.
  virtual bool is_worn() const { return false; }
  virtual Status launch(StreamHandle stream) = 0;
};

struct ChipFacts {
  std::string_view api;  ///< "CUDA" or "HIP".
  std::string name;      ///< Such as "cuda:0".
  int index = 0;
  std::string model{};
  int multiprocessors = 0;
  Target target{};
};

/// One opened GPU. The calls that return a Status need a ChipScope.
class Chip : public ChipFacts {
 public:
  explicit Chip(ChipFacts facts) : ChipFacts(std::move(facts)) {}
  Chip(const Chip&) = delete;
  Chip& operator=(const Chip&) = delete;
  virtual ~Chip() = default;

  /// Throws the DeviceError "<api> could not <action>: ...".
  virtual void fail(Status status, std::string_view action) const = 0;
  void check(Status status, std::string_view action) const {
    if (status != success) fail(status, action);
  }

  /// Makes this the thread's GPU. Returns what `restore` must bring back, or null for nothing.
  virtual ContextHandle make_current() const = 0;
  virtual void restore(ContextHandle previous) const noexcept = 0;
  /// Sets what this thread may call while any stream is being captured, and returns the mode that it had.
  virtual CaptureMode exchange_capture_mode(CaptureMode mode) const noexcept = 0;

  /// Without one, as on some virtual GPUs, `allocate` and `release` ignore the stream and act at once.
  virtual bool has_pool() const = 0;
  virtual Status allocate(void** data, std::size_t bytes, StreamHandle stream) const = 0;
  virtual Status release(void* data, StreamHandle stream) const = 0;
  /// Kernels reach it at the host's address.
  virtual Status allocate_pinned(void** data, std::size_t bytes) const = 0;
  virtual Status free_pinned(void* data) const = 0;
  /// For elements of 1, 2 or 4 bytes.
  virtual Status fill(void* data, std::size_t count, int size, std::uint32_t value, StreamHandle stream) const = 0;
  /// Addresses are unified, so the driver knows which side is pinned host memory.
  virtual Status copy(const Transfer& transfer, StreamHandle stream) const = 0;

  virtual Status create_stream(StreamHandle* stream) const = 0;
  virtual Status is_capturing(bool* answer, StreamHandle stream) const = 0;
  /// Not for a stream that is being captured.
  virtual Status find_gpu_of(int* gpu_index, StreamHandle stream) const = 0;
  virtual Status query_stream(StreamHandle stream) const = 0;
  virtual Status wait_for_stream(StreamHandle stream) const = 0;
  virtual Status await_event(EventHandle event, StreamHandle stream) const = 0;
  virtual Status await_signal(const Signal& signal, StreamHandle stream) const = 0;
  virtual Status call_on_host(void (*function)(void*), void* data, StreamHandle stream) const = 0;
  virtual Status create_event(EventHandle* event) const = 0;
  virtual Status record_event(EventHandle event, StreamHandle stream) const = 0;
  virtual Status query_event(EventHandle event) const = 0;
  virtual Status wait_for_event(EventHandle event) const = 0;

  /// Compiles the runtime's own kernels, which are CUDA C++ with no header and no inline assembly.
  virtual std::vector<std::byte> compile_support(const std::string& source, std::string_view name) const = 0;
  virtual Status load_module(ModuleHandle* module, const std::byte* binary) const = 0;
  virtual Status unload_module(ModuleHandle module) const = 0;
  virtual Status find_function(FunctionHandle* function, ModuleHandle module, const char* name) const = 0;
  virtual Status launch(const KernelCall& call, StreamHandle stream) const = 0;

  /// Without them, a replay launches its nodes one by one.
  virtual bool has_graphs() const { return true; }
  virtual std::unique_ptr<DriverGraph> make_graph() const = 0;
};

/// Makes a GPU current on this thread, and then restores another library's choice. Meanwhile the thread's capture mode
/// is relaxed, or an allocation or a wait on a stream of our own would break a graph that another library is capturing.
class ChipScope {
 public:
  explicit ChipScope(const Chip& chip)
      : chip_(chip), previous_(chip.make_current()), mode_(chip.exchange_capture_mode(relaxed_capture)) {}
  ChipScope(const ChipScope&) = delete;
  ChipScope& operator=(const ChipScope&) = delete;
  ~ChipScope() {
    if (mode_ != relaxed_capture) chip_.exchange_capture_mode(mode_);
    if (previous_ != nullptr) chip_.restore(previous_);
  }

 private:
  const Chip& chip_;
  ContextHandle previous_;
  CaptureMode mode_;
};

/// Runs a destructor's calls to the driver.
template <class Calls>
void clean_up(const Chip& chip, const Calls& calls) noexcept {
  try {
    const ChipScope scope(chip);
    calls();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a global outlives the driver, which frees everything.
  }
}

}  // namespace safetile::detail::gpu
