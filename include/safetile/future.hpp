#pragma once

#include <safetile/detail/consumable.hpp>
#include <safetile/detail/forbid.hpp>
#include <safetile/detail/task.hpp>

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

 private:
  friend detail::Access;
  SAFETILE_MAKES_LIVE explicit Future(detail::Pending pending) : data_(std::move(pending)) {}

  detail::Pending data_;
};

}  // namespace safetile
