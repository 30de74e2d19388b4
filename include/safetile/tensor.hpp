#pragma once

#include <safetile/detail/forbid.hpp>
#include <safetile/detail/tensor_base.hpp>
#include <safetile/view.hpp>

#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

namespace safetile {

/// A row-major array on a device. It has one owner; the memory lasts until its views and its queued work are gone.
template <class T, int Rank>
class SAFETILE_CONSUMABLE Tensor : public detail::TensorBase<T, const T, Rank> {
  static_assert(!std::is_const_v<T>, "make the tensor const, not its elements: const st::Tensor<T, Rank>");

 public:
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(Tensor&&) noexcept = default;
  ~Tensor() = default;
  SAFETILE_NO_COPY(Tensor, a_tensor_cannot_be_copied_use_std_move_a_reference_or_clone,
                   "a tensor cannot be copied: use std::move, a reference or clone()")

 private:
  friend detail::Access;
  SAFETILE_MAKES_LIVE explicit Tensor(detail::TensorData data)
      : detail::TensorBase<T, const T, Rank>(std::move(data)) {}
};

namespace detail {

/// The shape `{}`. It has overloads of its own, since within a template nvcc takes `{n}` for an empty std::array too.
struct NoAxes {
  NoAxes() = default;
};
inline constexpr std::array<std::int64_t, 0> no_axes{};

template <class Range>
using RangeValue = std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>;

/// With no shape the tensor has one axis.
template <int Rank, class Range>
Tensor<RangeValue<Range>, Rank> upload_range(const Device& device, Range& range, const Integers* shape) {
  using T = RangeValue<Range>;
  const auto upload_all = [&](const void* elements, auto size) {
    const auto count = static_cast<std::int64_t>(size);
    return Access::make<Tensor<T, Rank>>(
        upload(device, dtype_of<T>, shape != nullptr ? *shape : Integers(&count, 1), elements, count));
  };
  if constexpr (requires {
                  { std::begin(range) } -> std::contiguous_iterator;
                  std::size(range);
                }) {
    return upload_all(std::to_address(std::begin(range)), std::size(range));
  } else {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> elements;
    for (const T element : range) elements.push_back(element);
    return upload_all(elements.data(), elements.size());
  }
}

}  // namespace detail

// Each function takes its shape as a braced list, `{}` for rank 0, or as the shape() of another tensor.

/// A tensor with `value` in every element.
template <class T, std::size_t Rank>
Tensor<T, Rank> full(const Device& device, const std::array<std::int64_t, Rank>& shape, std::type_identity_t<T> value) {
  return detail::Access::make<Tensor<T, Rank>>(
      detail::make_filled(device, detail::dtype_of<T>, shape, detail::bits_of(value)));
}
template <class T, std::size_t Rank>
Tensor<T, Rank> full(const Device& device, const detail::Integer (&shape)[Rank], std::type_identity_t<T> value) {
  return full<T>(device, detail::to_array(shape), value);
}
template <class T>
Tensor<T, 0> full(const Device& device, detail::NoAxes /*shape*/, std::type_identity_t<T> value) {
  return full<T>(device, detail::no_axes, value);
}

/// A tensor of zeros.
template <class T, std::size_t Rank>
Tensor<T, Rank> zeros(const Device& device, const std::array<std::int64_t, Rank>& shape) {
  return full<T>(device, shape, T{});
}
template <class T, std::size_t Rank>
Tensor<T, Rank> zeros(const Device& device, const detail::Integer (&shape)[Rank]) {
  return zeros<T>(device, detail::to_array(shape));
}
template <class T>
Tensor<T, 0> zeros(const Device& device, detail::NoAxes /*shape*/) {
  return zeros<T>(device, detail::no_axes);
}

/// Scratch space for the steps of an operation. It reads as zeros, but costs no fill if its first use overwrites it
/// all, and no memory before that use.
template <class T, std::size_t Rank>
Tensor<T, Rank> temporary(const Device& device, const std::array<std::int64_t, Rank>& shape) {
  return detail::Access::make<Tensor<T, Rank>>(detail::make_blank(device, detail::dtype_of<T>, shape));
}
template <class T, std::size_t Rank>
Tensor<T, Rank> temporary(const Device& device, const detail::Integer (&shape)[Rank]) {
  return temporary<T>(device, detail::to_array(shape));
}
template <class T>
Tensor<T, 0> temporary(const Device& device, detail::NoAxes /*shape*/) {
  return temporary<T>(device, detail::no_axes);
}

/// A copy of `range`, which is not needed after the call.
template <class Range>
Tensor<detail::RangeValue<Range>, 1> from_host(const Device& device, Range&& range) {
  return detail::upload_range<1>(device, range, nullptr);
}

/// A copy of `range`, which lists the elements in row-major order.
template <class Range, std::size_t Rank>
Tensor<detail::RangeValue<Range>, Rank> from_host(const Device& device, Range&& range,
                                                  const std::array<std::int64_t, Rank>& shape) {
  const detail::Integers extents = shape;
  return detail::upload_range<Rank>(device, range, &extents);
}
template <class Range, std::size_t Rank>
Tensor<detail::RangeValue<Range>, Rank> from_host(const Device& device, Range&& range,
                                                  const detail::Integer (&shape)[Rank]) {
  return from_host(device, range, detail::to_array(shape));
}
template <class Range>
Tensor<detail::RangeValue<Range>, 0> from_host(const Device& device, Range&& range, detail::NoAxes /*shape*/) {
  return from_host(device, range, detail::no_axes);
}

}  // namespace safetile
