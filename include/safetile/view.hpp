#pragma once

#include <safetile/detail/tensor_base.hpp>

#include <type_traits>
#include <utility>

namespace safetile {

/// Strided elements of a tensor, whose storage it keeps alive. As with std::span, `const T` makes it read-only.
template <class T, int Rank>
class View : public detail::TensorBase<T, T, Rank> {
  using Base = detail::TensorBase<T, T, Rank>;
  using Value = std::remove_const_t<T>;

 public:
  View(Tensor<Value, Rank>& tensor) : Base(detail::Access::data(tensor).live()) {}
  View(const Tensor<Value, Rank>& tensor)
    requires std::is_const_v<T>
      : Base(detail::Access::data(tensor).live()) {}
  template <class U>
    requires(std::is_const_v<T> && std::is_same_v<U, Value>)
  View(const View<U, Rank>& other) : Base(detail::Access::data(other)) {}

 private:
  friend detail::Access;
  explicit View(detail::TensorData data) : Base(std::move(data)) {}
};

}  // namespace safetile
