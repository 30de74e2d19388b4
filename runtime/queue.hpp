#pragma once

#include <safetile/detail/task.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "ir/arguments.hpp"
#include "ir/ir.hpp"
#include "runtime/outcome.hpp"

namespace safetile::detail {

using Serial = std::uint64_t;
/// A word in a device's pinned memory. The host stores 1 in it, and then notifies all.
using Signal = std::atomic<std::uint32_t>;

/// A kernel, compiled for one device and one specialisation; or a graph of them, which has no traced function.
class Executable {
 public:
  Executable(std::shared_ptr<const ir::Function> traced, bool may_fail)
      : traced_(std::move(traced)), may_fail_(may_fail) {}
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  bool may_fail() const { return may_fail_; }
  /// The KernelError for a fault; null for none.
  virtual std::exception_ptr error_for(ir::Fault fault) const;
  int check_count() const { return static_cast<int>(traced_->checks.size()); }

 private:
  std::shared_ptr<const ir::Function> traced_;
  bool may_fail_;
};

/// Elements in a device's memory, or in its pinned memory.
struct Strided {
  std::byte* first;  ///< The address of element (0, ..., 0); the layout's offset is not added to it.
  Layout layout;
  bool is_pinned;
};

/// A device's side of a stream: it runs steps in order, and knows nothing of what they read and write.
///
/// Every call but `wait`, `hold_back` and `has_finished` needs the device's mutex. A step that is given an outcome
/// settles it before it counts as finished.
class Queue {
 public:
  static constexpr Serial most_in_flight = 4096;

  enum class Kind : std::uint8_t {
    own,
    borrowed,   ///< Another library's stream. It makes and frees no memory.
    capturing,  ///< Such a stream while that library captures it: steps join its graph, and count as finished at once.
  };
  /// Given the vendor's stream.
  using ExternalCall = std::function<void(void*)>;

  explicit Queue(Backend& backend, Kind kind = Kind::own) : backend_(backend), kind_(kind) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  Backend& backend() const { return backend_; }
  bool is_own() const { return kind_ == Kind::own; }
  bool is_capturing() const { return kind_ == Kind::capturing; }
  /// This, or its capturing form while it is captured. It needs no mutex.
  virtual Queue& for_next_step() { return *this; }
  /// Tells a borrowed queue that the calls of one step have been made.
  virtual void note_submission() noexcept {}
  /// The point after all that has been queued.
  Ticket end() { return {this, queued_}; }
  /// What is known without asking the device.
  bool has_finished(Serial serial) const { return serial <= finished_.load(std::memory_order_acquire); }
  /// Blocks a thread that has run far ahead of the device. It must not hold the mutex.
  void hold_back(Serial queued) {
    if (queued > most_in_flight && !has_finished(queued - most_in_flight)) wait(queued - most_in_flight / 2);
  }
  /// Makes later steps wait for a point in any queue of this device. Does nothing if they would anyway.
  void order_after(Ticket ticket);
  /// The vendor's stream. Null on a host device.
  virtual void* native_handle() const { return nullptr; }

  /// Asks the device, without waiting.
  virtual bool poll(Serial serial) = 0;
  virtual void wait(Serial serial) = 0;

  /// Memory for later steps, aligned to 256 bytes.
  virtual std::byte* allocate(std::int64_t bytes) = 0;
  /// Frees memory once earlier steps have ended.
  virtual void release(std::byte* data) = 0;

  virtual void fill(std::byte* data, std::int64_t count, int element_size, Bits value) = 0;
  /// The two have one shape, and do not overlap.
  virtual void copy(const Strided& target, const Strided& source, int element_size,
                    const std::shared_ptr<Outcome>& outcome) = 0;
  /// Runs `body` as a host stage, by Outcome::run_stage. It is destroyed on any thread, perhaps with the mutex held.
  virtual void call(std::function<void()> body, const std::shared_ptr<Outcome>& outcome) = 0;
  /// A step that is whatever `body` queues on a GPU's stream, or does in its turn on a host device. What it throws
  /// fails the step. If it is empty, so is the step, which then needs no outcome.
  virtual void call_external(ExternalCall body, const std::shared_ptr<Outcome>& outcome) = 0;
  /// Holds up later steps while the signal is 0.
  virtual void await_signal(const Signal& signal) = 0;
  /// Keeps `code`, which this device loaded, until the step has finished. The grid is not empty.
  virtual void launch(const std::shared_ptr<const Executable>& code, const ir::Invocation& invocation,
                      const std::shared_ptr<Outcome>& outcome) = 0;

 protected:
  /// Queues a step that waits for another queue.
  virtual void await(Ticket ticket) = 0;

  Serial count_step() { return ++queued_; }
  void set_finished(Serial serial) { finished_.store(serial, std::memory_order_release); }

 private:
  Backend& backend_;
  Kind kind_;
  Serial queued_ = 0;
  std::atomic<Serial> finished_{0};
  std::vector<Ticket> awaited_;  // The latest point awaited in each other queue.
};

/// False if the device is lost, which then touches no memory.
bool wait_unless_lost(Ticket ticket);

}  // namespace safetile::detail
