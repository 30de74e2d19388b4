// Operations and futures with their types erased.
#pragma once

#include <safetile/detail/location.hpp>
#include <safetile/detail/parameter.hpp>
#include <safetile/detail/tensor_data.hpp>
#include <safetile/options.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace safetile::detail {

class KernelBase;
class Outcome;
class ParamCell;
class Task;

/// What the host passes for one parameter of a kernel.
struct LaunchArgument {
  TensorData tensor{};
  PartitionMap partition{};
  bool given = false;                        ///< The launch owns the tensor, and hands it back.
  bool fits = true;                          ///< The number is a value of the Scalar's type.
  Bits scalar = 0;                           ///< For a Mut, the length of its chunks.
  std::shared_ptr<const ParamCell> param{};  ///< If there is one, it gives `scalar` when the launch is run.
};

/// A point in a queue: the end of its first `serial` steps. Queues are never destroyed.
struct Ticket {
  Queue* queue = nullptr;
  std::uint64_t serial = 0;
};

/// Work that has been queued. Nothing depends on its destructor.
struct Pending {
  Ticket ticket{};
  std::shared_ptr<Outcome> outcome{};  ///< Null if the work cannot fail.
  std::vector<TensorData> given{};
  bool is_sequence = false;  ///< It has steps, in place of a ticket and an outcome.
  std::vector<Pending> steps{};

  /// For a sequence, which stays flat.
  void add_step(Pending step);
  bool is_ready() const;
  /// Waits and throws the failure, if there was one. Only the first call is valid.
  std::vector<TensorData> collect();
};

/// A coroutine's wait for queued work. Destroying it cancels the call that has not begun.
class Waiter {
 public:
  explicit Waiter(Pending work) : work_(static_cast<Pending&&>(work)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  Pending& work() { return work_; }
  /// Has a runtime thread call `resume(address)` when the work has ended, well or not.
  void call_when_ready(void (*resume)(void*), void* address);

 private:
  struct Call;

  Pending work_;
  std::shared_ptr<Call> call_;
};

/// The owner of work that has not been queued. Each method throws OwnershipError once it is moved from or run.
class TaskHandle {
 public:
  explicit TaskHandle(Task* task) : task_(task) {}

  void set_options(const Options& options);
  void set_grid(std::span<const Integer> grid);
  void set_programs(std::span<const Integer> counts);
  void set_stream(const Stream& stream);
  void drop_checks();
  Pending run(Location where);
  /// Passes the task to a new owner.
  Task* release();
  const Task& task() const { return live(); }

 private:
  struct WarnAndDelete {
    void operator()(Task* task) const;
  };

  Task& live() const;

  std::unique_ptr<Task, WarnAndDelete> task_;
};

/// Constructs a launch's arguments where they will stay, so that they are never moved.
struct ArgumentWriter {
  std::size_t count;
  void (*write)(const void* source, void* room);
  const void* source;
};

/// `write(room)` constructs `count` arguments, and must outlive the result.
template <class Write>
ArgumentWriter argument_writer(std::size_t count, const Write& write) {
  return {count, [](const void* source, void* room) { (*static_cast<const Write*>(source))(room); }, &write};
}

/// Throws CompileError if the kernel cannot be traced; all other checks wait for the run.
TaskHandle make_launch(const KernelBase& kernel, const ArgumentWriter& arguments);
/// Moves from `arguments`.
TaskHandle make_launch(const KernelBase& kernel, std::span<LaunchArgument> arguments);
/// Consumes the steps.
TaskHandle make_sequence(std::span<TaskHandle* const> steps);
TaskHandle make_when_all(std::span<TaskHandle* const> branches);
TaskHandle make_fill(TensorData target, Bits value);
/// For st::reclaim.
TensorData reclaim_in_handler(std::size_t index, DType dtype, int rank);

}  // namespace safetile::detail
