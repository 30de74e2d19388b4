#include "runtime/task.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include "runtime/backend.hpp"
#include "runtime/process.hpp"
#include "runtime/workers.hpp"

namespace safetile {
namespace detail {

Task& TaskHandle::live() const {
  if (!task_) throw OwnershipError("this operation has been run or moved from; make another with st::launch");
  return *task_;
}

void TaskHandle::set_options(const Options& options) { live().set_options(options); }

void TaskHandle::set_grid(std::span<const Integer> grid) { live().set_grid(grid); }

void TaskHandle::set_stream(const Stream& stream) { live().set_queue(Access::data(stream)); }

void TaskHandle::drop_checks() { live().drop_checks(); }

Task* TaskHandle::release() {
  live();
  return task_.release();
}

Pending TaskHandle::run(Location where) {
  const std::unique_ptr<Task> task(release());
  try {
    task->prepare(where);
    Pending pending = task->enqueue();
    task->take_given().swap(pending.given);
    return pending;
  } catch (Error& refusal) {
    Access::data(refusal) = std::make_shared<std::vector<TensorData>>(task->take_given());
    throw;
  }
}

void TaskHandle::WarnAndDelete::operator()(Task* task) const {
  // An exception that abandons the operation says enough.
  if (std::uncaught_exceptions() == 0) warn(task->name(), " was never run; add .sync() or .async()");
  delete task;
}

namespace {

void check_uncollected(const Pending& pending) {
  if (pending.ticket.queue == nullptr && !pending.is_sequence) {
    throw OwnershipError("this future has been moved from, or has given its result");
  }
}

std::span<const Pending> steps_of(const Pending& pending) {
  return pending.is_sequence ? std::span(pending.steps) : std::span(&pending, 1);
}

void check_usable(const Pending& pending) {
  check_uncollected(pending);
  for (const Pending& step : steps_of(pending)) step.ticket.queue->backend().check_usable();
}

/// For a handler. Other threads may hold the same exception, so the tensors go with a copy of it.
template <class Failure>
[[noreturn]] void rethrow_with(const Failure& failure, std::vector<TensorData> given) {
  if (given.empty()) throw;
  Failure copy = failure;
  Access::data(static_cast<Error&>(copy)) = std::make_shared<std::vector<TensorData>>(std::move(given));
  throw std::move(copy);
}

}  // namespace

bool Pending::is_ready() const {
  check_usable(*this);
  return std::ranges::all_of(steps_of(*this), [](const Pending& step) {
    const std::lock_guard lock(step.ticket.queue->backend().mutex());
    return step.ticket.queue->poll(step.ticket.serial);
  });
}

std::vector<TensorData> Pending::collect() {
  check_usable(*this);
  Pending work = std::exchange(*this, {});
  try {
    for (const Pending& step : steps_of(work)) step.ticket.queue->wait(step.ticket.serial);
    for (const Pending& step : steps_of(work)) {
      if (step.outcome)
        step.outcome->collect("this operation was skipped, as it reads a tensor that failed work poisoned");
    }
  } catch (const KernelError& failure) {
    rethrow_with(failure, std::move(work.given));
  } catch (const DeviceError& failure) {
    rethrow_with(failure, std::move(work.given));
  }
  return std::move(work.given);
}

struct Waiter::Call {
  std::vector<Ticket> tickets;
  std::atomic<bool> is_wanted{true};
};

Waiter::~Waiter() {
  if (call_) call_->is_wanted = false;
}

void Waiter::call_when_ready(void (*resume)(void*), void* address) {
  call_ = std::make_shared<Call>();
  for (const Pending& step : steps_of(work_)) call_->tickets.push_back(step.ticket);
  run_in_background([call = call_, resume, address] {
    try {
      for (const Ticket ticket : call->tickets) ticket.queue->wait(ticket.serial);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the coroutine waits again, and meets it there.
    }
    if (call->is_wanted) resume(address);
  });
}

}  // namespace detail

detail::TensorData Error::take(std::size_t index, detail::DType dtype, int rank) const {
  if (!data_ || index >= data_->size() || !(*data_)[index].storage) {
    throw OwnershipError(fmt::format(
        "this error holds no tensor {}: it hands back, once, each that was given to a refused launch", index));
  }
  detail::TensorData& tensor = (*data_)[index];
  if (tensor.dtype != dtype || tensor.layout.rank != rank) {
    throw OwnershipError(fmt::format("tensor {} of this error has type {} and rank {}; reclaim it as that", index,
                                     name_of(tensor.dtype), tensor.layout.rank));
  }
  return std::move(tensor);
}

}  // namespace safetile
