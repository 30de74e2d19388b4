#pragma once

#include <safetile/detail/consumable.hpp>
#include <safetile/detail/forbid.hpp>
#include <safetile/detail/task.hpp>
#include <safetile/errors.hpp>

#include <coroutine>
#include <tuple>
#include <type_traits>
#include <utility>

namespace safetile {
namespace detail {

/// Gives the tensors that an operation owned their types again.
template <class Result>
struct HandBack {
  static Result from(std::vector<TensorData>&& given) {
    if constexpr (!std::is_void_v<Result>) return Access::make<Result>(std::move(given.front()));
  }
};

template <class... Tensors>
struct HandBack<std::tuple<Tensors...>> {
  static std::tuple<Tensors...> from(std::vector<TensorData>&& given) {
    auto next = given.begin();
    return {Access::make<Tensors>(std::move(*next++))...};
  }
};

template <class Result>
class Awaiter {
 public:
  explicit Awaiter(Pending work) : waiter_(std::move(work)) {}

  bool await_ready() { return waiter_.work().is_ready(); }
  void await_suspend(std::coroutine_handle<> coroutine) {
    waiter_.call_when_ready([](void* address) { std::coroutine_handle<>::from_address(address).resume(); },
                            coroutine.address());
  }
  Result await_resume() { return HandBack<Result>::from(waiter_.work().collect()); }

 private:
  Waiter waiter_;
};

}  // namespace detail

/// The result of an operation that is queued. Dropping or leaking it is safe, and the work goes on.
template <class Result = void>
class SAFETILE_CONSUMABLE Future {
 public:
  Future(Future&& other) noexcept : data_(std::exchange(other.data_, {})) {}
  Future& operator=(Future&& other) noexcept {
    data_ = std::exchange(other.data_, {});
    return *this;
  }
  ~Future() = default;
  SAFETILE_NO_COPY(Future, a_future_cannot_be_copied_use_std_move, "a future cannot be copied: use std::move")

  /// Whether get() would return or throw without waiting.
  SAFETILE_NEEDS_LIVE bool is_ready() const { return data_.is_ready(); }
  /// Waits, and gives the result or throws the failure. It may be called once.
  SAFETILE_CONSUMES Result get() { return detail::HandBack<Result>::from(data_.collect()); }
  /// As get(), but a coroutine that has to wait is resumed on a runtime thread, where it may make any call.
  detail::Awaiter<Result> operator co_await() { return detail::Awaiter<Result>(std::exchange(data_, {})); }

 private:
  friend detail::Access;
  SAFETILE_MAKES_LIVE Future(detail::TaskHandle& task, detail::Location where) : data_(task.run(where)) {}

  detail::Pending data_;
};

/// In the handler of any exception that an operation threw, a host stage's own included: as Error::reclaim.
template <class T, int Rank>
Tensor<T, Rank> reclaim(std::size_t index = 0) {
  return detail::Access::make<Tensor<T, Rank>>(detail::reclaim_in_handler(index, detail::dtype_of<T>, Rank));
}

}  // namespace safetile
