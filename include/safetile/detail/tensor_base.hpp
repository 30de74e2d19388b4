#pragma once

#include <safetile/detail/consumable.hpp>
#include <safetile/detail/tensor_data.hpp>
#include <safetile/element.hpp>

#include <type_traits>
#include <utility>
#include <vector>

namespace safetile {

template <class T, int Rank>
class Tensor;
template <class T, int Rank>
class View;

namespace detail {

/// What Tensor and View have in common. A const one gives views of `ConstElement`.
template <class T, class ConstElement, int Rank>
class SAFETILE_CONSUMABLE TensorBase {
  static_assert(Element<T>,
                "a tensor holds bool, an integer of 8 to 64 bits, float, double or one of st's narrow floats");
  static_assert(Rank >= 0 && Rank <= max_rank, "use at most 6 axes");

  template <std::size_t Count>
  using Shape = std::array<std::int64_t, Count>;

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = Rank;

  SAFETILE_NEEDS_LIVE Device device() const { return device_of(data_); }
  SAFETILE_NEEDS_LIVE std::int64_t extent(int axis) const { return layout().extent(axis); }
  /// The distance between neighbours along an axis, in elements.
  SAFETILE_NEEDS_LIVE std::int64_t stride(int axis) const { return layout().stride(axis); }
  /// The number of elements.
  SAFETILE_NEEDS_LIVE std::int64_t size() const { return layout().size(); }
  SAFETILE_NEEDS_LIVE Shape<Rank> shape() const {
    Shape<Rank> extents{};
    for (int axis = 0; axis < Rank; ++axis) extents[axis] = layout().extents[axis];
    return extents;
  }

  /// Waits for the work that writes these elements, and returns them in row-major order.
  SAFETILE_NEEDS_LIVE std::vector<value_type> to_host() const {
    constexpr bool is_packed = std::is_same_v<value_type, bool>;
    std::vector<std::conditional_t<is_packed, std::uint8_t, value_type>> elements(static_cast<std::size_t>(size()));
    download(data_, elements.data());
    if constexpr (is_packed) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }
  /// A row-major copy on `target`.
  SAFETILE_NEEDS_LIVE Tensor<value_type, Rank> to(const Device& target) const {
    return Access::make<Tensor<value_type, Rank>>(copy_to(target, data_));
  }
  /// A row-major copy on the same device.
  SAFETILE_NEEDS_LIVE Tensor<value_type, Rank> clone() const { return to(device()); }

  /// All of the elements.
  SAFETILE_NEEDS_LIVE View<T, Rank> view() { return make<T>(layout()); }
  SAFETILE_NEEDS_LIVE View<ConstElement, Rank> view() const { return make(layout()); }

  /// Every `step`th position of [begin, end) along an axis.
  SAFETILE_NEEDS_LIVE View<T, Rank> slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) {
    return make<T>(layout().slice(axis, begin, end, step));
  }
  SAFETILE_NEEDS_LIVE View<ConstElement, Rank> slice(int axis, std::int64_t begin, std::int64_t end,
                                                     std::int64_t step = 1) const {
    return make(layout().slice(axis, begin, end, step));
  }

  /// Swaps the last two axes.
  SAFETILE_NEEDS_LIVE View<T, Rank> transpose() { return make<T>(transposed()); }
  SAFETILE_NEEDS_LIVE View<ConstElement, Rank> transpose() const { return make(transposed()); }

  /// Axis i of the result is axis `axes[i]` of this.
  template <std::size_t Count>
  SAFETILE_NEEDS_LIVE View<T, Rank> permute(const Integer (&axes)[Count]) {
    return make<T>(permuted(to_array(axes)));
  }
  template <std::size_t Count>
  SAFETILE_NEEDS_LIVE View<ConstElement, Rank> permute(const Integer (&axes)[Count]) const {
    return make(permuted(to_array(axes)));
  }

  /// The same elements in the same row-major order. Throws ShapeError if that would need a copy.
  template <std::size_t Count>
  SAFETILE_NEEDS_LIVE auto reshape(const Integer (&extents)[Count]) {
    return make<T, Count>(layout().reshape(to_array(extents)));
  }
  template <std::size_t Count>
  SAFETILE_NEEDS_LIVE auto reshape(const Integer (&extents)[Count]) const {
    return make<ConstElement, Count>(layout().reshape(to_array(extents)));
  }

  /// Repeats axes of extent 1, and adds leading ones, by NumPy's rule.
  template <std::size_t Count>
  SAFETILE_NEEDS_LIVE auto broadcast_to(const Integer (&extents)[Count]) {
    return make<T, Count>(layout().broadcast_to(to_array(extents)));
  }
  template <std::size_t Count>
  SAFETILE_NEEDS_LIVE auto broadcast_to(const Integer (&extents)[Count]) const {
    return make<ConstElement, Count>(layout().broadcast_to(to_array(extents)));
  }

 protected:
  explicit TensorBase(TensorData data) : data_(std::move(data)) {}

 private:
  friend Access;

  const Layout& layout() const { return data_.live().layout; }

  template <class U = ConstElement, int ViewRank = Rank>
  View<U, ViewRank> make(const Layout& part) const {
    return Access::make<View<U, ViewRank>>(data_.with(part));
  }
  Layout transposed() const {
    static_assert(Rank >= 2, "transpose needs two axes: add one with reshape");
    return layout().transpose();
  }
  template <std::size_t Count>
  Layout permuted(const Shape<Count>& axes) const {
    static_assert(Count == Rank, "give permute each axis of the tensor once");
    return layout().permute(axes);
  }

  TensorData data_;
};

}  // namespace detail
}  // namespace safetile
