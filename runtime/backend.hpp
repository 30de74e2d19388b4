// What a kind of device implements. A device that runs in host memory needs only host_backend.hpp.
#pragma once

#include <safetile/device.hpp>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "ir/ir.hpp"
#include "ir/specialization.hpp"
#include "runtime/graph/kernel_graph.hpp"
#include "runtime/pinned_pool.hpp"
#include "runtime/process.hpp"
#include "runtime/queue.hpp"
#include "runtime/shared_memory.hpp"

namespace safetile::detail {

/// Which of a device's queues a step goes to if the user chose no stream.
struct Lane {
  /// Each direction of transfer has an engine of its own, so it has a queue of its own.
  enum class Kind : std::uint8_t { compute, upload, download };

  Kind kind = Kind::compute;
  int branch = 0;
};

/// One device. Once installed it is never destroyed, nor are its queues, so that nothing can outlive them.
class Backend {
 public:
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Opens a device's queues, and has the process wait for them at exit.
  static Device install(std::unique_ptr<Backend> backend);

  /// Compiles a traced function whose contract is extracted. Any thread may call it, without the mutex.
  virtual std::shared_ptr<const Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                                 const ir::Specialization& specialization) = 0;
  /// Joins loaded kernels into one launch, whose arguments are the graph's Params. `previous`, if not null, was linked
  /// from the same launches on other tensors. Any thread may call it, without the mutex.
  virtual std::shared_ptr<const Executable> link(KernelGraph kernels, const Executable* previous) = 0;
  /// Among the GPUs of its vendor.
  virtual int index() const { return 0; }
  virtual int processors() const { return 1; }
  virtual int shared_bytes() const { return 0; }
  /// The same for devices that run kernels alike, such as "NVIDIA H100 80GB HBM3".
  virtual const std::string& model() const { return name_; }
  /// A node of a graph with at most this many programs is compiled to start before its predecessor has ended.
  virtual std::int64_t most_early_programs() const { return 0; }
  /// Whether programs can share loads, so that an even grid is worth a binary of its own.
  virtual bool has_clusters() const { return false; }
  /// Where tensors are made and, if they are idle, freed.
  virtual Queue& allocation_queue() { return transfer_queue(); }
  virtual bool shares_host_memory() const { return false; }
  /// Host memory that the device's queues can copy without the host's help. Neither call needs the mutex.
  virtual std::byte* allocate_pinned(std::int64_t bytes);
  virtual void free_pinned(std::byte* data);
  /// Throws the error of a launch that has failed in a graph that another library captured.
  virtual void collect_captured_faults() {}

  /// False in a host stage, which the device may be waiting for, and in a child of the process that opened it.
  bool is_usable() const { return !HostStageScope::is_open() && !is_inherited(); }
  bool is_inherited() const { return generation_ != fork_generation; }
  /// Throws DeviceError unless it is usable.
  void check_usable() const {
    if (!is_usable()) refuse_use();
  }

  const std::string& name() const { return name_; }
  /// Guards the device's queues and the history of its storage. Throws unless the device is usable.
  std::mutex& mutex() {
    check_usable();
    return mutex_;
  }
  /// Needs the mutex, which spares it a locked instruction.
  void count_launches(std::int64_t count) { launches_.store(launches() + count, std::memory_order_relaxed); }
  std::int64_t launches() const { return launches_.load(std::memory_order_relaxed); }
  /// Needs the mutex.
  SharedMemory& shared_memory() { return shared_memory_; }
  PinnedPool& pinned_pool() { return pinned_pool_; }
  Queue& default_queue() { return *default_queue_; }
  /// For copies that the host waits for, which should not stand behind unrelated kernels.
  Queue& transfer_queue() { return *transfer_queue_; }
  /// Opened when first needed, so not for use with the mutex held.
  Queue& lane_queue(Lane lane) {
    return lane.kind == Lane::Kind::compute && lane.branch == 0 ? default_queue() : side_queue(lane);
  }
  /// An idle queue, which returns to the device with its last reference, whatever it is still running.
  std::shared_ptr<Queue> lend_queue();
  /// The queue for another library's stream; the same each time for one handle.
  Queue& borrow_queue(void* handle);
  void wait_for_all();

 protected:
  explicit Backend(std::string name) : name_(std::move(name)) {}

  virtual std::unique_ptr<Queue> make_queue() = 0;
  /// Null is the default stream. Only a GPU has any; the others throw DeviceError.
  virtual std::unique_ptr<Queue> make_borrowed_queue(void* handle);
  /// Throws DeviceError if the stream is another device's.
  virtual void check_is_mine(void* /*handle*/) const {}

 private:
  /// Further branches share these queues. A GPU has eight hardware queues unless it is told otherwise.
  static constexpr int most_branches = 8;

  Queue* add_queue();
  Queue& side_queue(Lane lane);
  [[noreturn]] void refuse_use() const;

  // What each launch touches comes first, to share a cache line.
  std::mutex mutex_;
  std::atomic<std::int64_t> launches_{0};
  unsigned generation_ = fork_generation;
  Queue* default_queue_ = nullptr;
  std::string name_;
  std::vector<std::unique_ptr<Queue>> queues_;
  std::vector<Queue*> spare_queues_;
  Queue* transfer_queue_ = nullptr;
  std::array<std::atomic<Queue*>, most_branches + 2> side_queues_{};  // The branches, and then the transfers.
  std::map<void*, Queue*> borrowed_queues_;
  PinnedPool pinned_pool_{*this};
  SharedMemory shared_memory_;
};

inline Backend& backend_of(const Device& device) { return *Access::data(device); }

}  // namespace safetile::detail
