#include "runtime/task.hpp"

#include <safetile/errors.hpp>

#include <algorithm>
#include <atomic>
#include <exception>
#include <iterator>
#include <utility>

#include "runtime/backend.hpp"
#include "runtime/hand_back.hpp"
#include "runtime/process.hpp"
#include "runtime/storage.hpp"
#include "runtime/workers.hpp"

namespace safetile::detail {

void Task::trace_needs(Temporaries& needed) {
  for_each_tensor([&](const TensorData& tensor) {
    if (tensor.storage && tensor.storage->is_temporary()) needed.insert(tensor.storage.get());
  });
}

Task& TaskHandle::live() const {
  if (!task_) throw OwnershipError("this operation has been run or moved from; make another with st::launch");
  return *task_;
}

void TaskHandle::set_options(const Options& options) { live().set_options(options); }

void TaskHandle::set_grid(std::span<const Integer> grid) {
  GridRequest request;
  for (const Integer extent : grid) request.extents.push_back(extent.value);
  live().set_grid(request);
}

void TaskHandle::set_programs(std::span<const Integer> counts) {
  GridRequest request{.extents = {}, .allows_spare_programs = true};
  for (const Integer count : counts) request.extents.push_back(std::max<std::int64_t>(count.value, 0));
  live().set_grid(request);
}

void TaskHandle::set_stream(const Stream& stream) { live().set_queue(Access::data(stream)); }

void TaskHandle::drop_checks() { live().drop_checks(); }

Task* TaskHandle::release() {
  live();
  return task_.release();
}

Pending TaskHandle::run(Location where) {
  const std::unique_ptr<Task> task(release());
  try {
    return task->run(where);
  } catch (Error& refusal) {
    Access::data(refusal) = std::make_shared<std::vector<TensorData>>(task->take_given());
    throw;
  } catch (...) {
    rethrow_with(task->take_given());
  }
}

void TaskHandle::WarnAndDelete::operator()(Task* task) const {
  // An exception that abandons the operation says enough.
  if (std::uncaught_exceptions() == 0) {
    warn(task->name(), " was never run; add .sync() or .async()");
  } else {
    hand_back_abandoned(*task);
  }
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

}  // namespace

void Pending::add_step(Pending step) {
  if (step.is_sequence) {
    std::ranges::move(step.steps, std::back_inserter(steps));
  } else {
    steps.push_back(std::move(step));
  }
}

bool Pending::is_ready() const {
  check_usable(*this);
  return std::ranges::all_of(steps_of(*this), [](const Pending& step) {
    const std::lock_guard lock(step.ticket.queue->backend().mutex());
    return step.ticket.queue->poll(step.ticket.serial);
  });
}

std::vector<TensorData> Pending::collect() {
  check_usable(*this);
  drop_unclaimed();
  Pending work = std::exchange(*this, {});
  try {
    for (const Pending& step : steps_of(work)) step.ticket.queue->wait(step.ticket.serial);
    for (const Pending& step : steps_of(work)) {
      if (step.outcome)
        step.outcome->collect("this operation was skipped, as it reads a tensor that failed work poisoned");
    }
  } catch (...) {
    rethrow_with(std::move(work.given));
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

}  // namespace safetile::detail
