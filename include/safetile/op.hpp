#pragma once

#include <safetile/detail/consumable.hpp>
#include <safetile/detail/forbid.hpp>
#include <safetile/detail/given.hpp>
#include <safetile/detail/task.hpp>
#include <safetile/future.hpp>
#include <safetile/options.hpp>

#include <array>
#include <initializer_list>
#include <utility>
#include <vector>

namespace safetile {

/// Work that has not started. It keeps its tensors alive, is consumed by running it, and warns if it never runs.
template <class Result = void>
class SAFETILE_CONSUMABLE [[nodiscard("an operation does nothing until it is run: add .sync() or .async()")]] Op {
 public:
  Op(Op&&) noexcept = default;
  Op& operator=(Op&&) noexcept = default;
  ~Op() = default;
  SAFETILE_NO_COPY(Op, an_operation_cannot_be_copied_use_std_move, "an operation cannot be copied: use std::move")

  /// Sets the schedule.
  SAFETILE_CONSUMES Op with(const Options& options) && {
    data_.set_options(options);
    return Op(std::move(data_));
  }
  /// Sets the number of programs along each axis, for a kernel with no Mut.
  SAFETILE_CONSUMES Op grid(std::initializer_list<detail::Integer> extents) && {
    data_.set_grid(extents);
    return Op(std::move(data_));
  }
  /// Sets the number of programs along each axis, for any kernel. A negative number counts as 0. There may be more
  /// than a Mut has tiles: those programs run, and own nothing of it.
  SAFETILE_CONSUMES Op programs(std::initializer_list<detail::Integer> counts) && {
    data_.set_programs(counts);
    return Op(std::move(data_));
  }
  /// Chooses the stream that sync() or async() will queue it on, in place of the device's own.
  SAFETILE_CONSUMES Op on(const Stream& stream) && {
    data_.set_stream(stream);
    return Op(std::move(data_));
  }

  /// This and then `next`, as one operation: if either is refused, neither is queued. Their results are joined.
  template <class Next>
  SAFETILE_CONSUMES Op<detail::JoinedResult<Result, Next>> then(Op<Next> next) && {
    const std::array steps{&data_, &detail::Access::data(next)};
    return detail::Access::make<Op<detail::JoinedResult<Result, Next>>>(detail::make_sequence(steps));
  }

  /// Checks and queues the work. A refusal is thrown here; a failure while it runs, by the future.
  SAFETILE_CONSUMES Future<Result> async(detail::Location where = detail::Location::here()) && {
    return detail::Access::make<Future<Result>>(data_, where);
  }
  /// Runs the work and waits for it.
  SAFETILE_CONSUMES Result sync(detail::Location where = detail::Location::here()) && {
    return detail::HandBack<Result>::from(data_.run(where).collect());
  }

#define SAFETILE_NEEDS_MOVE(...)                                                      \
  SAFETILE_FORBID(this_consumes_the_operation_so_call_it_on_std_move_of_the_variable, \
                  "this consumes the operation: call it on std::move(op)", __VA_ARGS__)
  SAFETILE_NEEDS_MOVE(Op with(const Options&) const&)
  SAFETILE_NEEDS_MOVE(Op grid(std::initializer_list<detail::Integer>) const&)
  SAFETILE_NEEDS_MOVE(Op programs(std::initializer_list<detail::Integer>) const&)
  SAFETILE_NEEDS_MOVE(Op on(const Stream&) const&)
  SAFETILE_NEEDS_MOVE(Op then(const auto&) const&)
  SAFETILE_NEEDS_MOVE(Future<Result> async() const&)
  SAFETILE_NEEDS_MOVE(Result sync() const&)
#undef SAFETILE_NEEDS_MOVE

 private:
  friend detail::Access;
  SAFETILE_MAKES_LIVE explicit Op(detail::TaskHandle&& task) : data_(std::move(task)) {}

  detail::TaskHandle data_;
};

namespace detail {

inline std::vector<TaskHandle*> tasks_of(std::vector<Op<>>& operations) {
  std::vector<TaskHandle*> tasks;
  tasks.reserve(operations.size());
  for (Op<>& operation : operations) tasks.push_back(&Access::data(operation));
  return tasks;
}

}  // namespace detail

/// The steps in order, as one operation: if any is refused, none is queued.
inline Op<> sequence(std::vector<Op<>> steps) {
  return detail::Access::make<Op<>>(detail::make_sequence(detail::tasks_of(steps)));
}

/// The branches side by side, as one operation whose result joins theirs. It is refused if one writes elements that
/// another reads or writes.
template <class... Results>
Op<detail::JoinedResult<Results...>> when_all(Op<Results>... branches) {
  const std::array<detail::TaskHandle*, sizeof...(Results)> tasks{&detail::Access::data(branches)...};
  return detail::Access::make<Op<detail::JoinedResult<Results...>>>(detail::make_when_all(tasks));
}

/// The same for any number of branches.
inline Op<> when_all(std::vector<Op<>> branches) {
  return detail::Access::make<Op<>>(detail::make_when_all(detail::tasks_of(branches)));
}

}  // namespace safetile
