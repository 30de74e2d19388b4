// Everything that can break safetile's guarantees. safetile.hpp does not include it, so a search finds each use.
#pragma once

#include <safetile/detail/bind_argument.hpp>
#include <safetile/detail/signature.hpp>
#include <safetile/indexed_access.hpp>
#include <safetile/op.hpp>
#include <safetile/unsafe/borrow.hpp>
#include <safetile/unsafe/external.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace safetile {
namespace unsafe {

/// Compiles out each st::check, and the bounds of each gather, scatter, `at` and atomic, in every launch of `op`.
/// An index that is outside and not masked is then undefined behaviour. The reference device keeps its checks.
template <class Result>
Op<Result> without_checks(Op<Result> op) {
  detail::Access::data(op).drop_checks();
  return op;
}

/// A kernel parameter that any program may read and write at any offset, unchecked. st::atomic_add and its kin take
/// it as they take an Atomic of rank 1. Offsets count elements.
template <class T>
class Pointer : public Atomic<T, dyn> {
  using Base = Atomic<T, dyn>;

 public:
  using Base::Base;

  /// Reads the elements at `offsets`; it takes st::pad and st::mask.
  template <detail::TileOrNumber X>
  auto load(const X& offsets, const detail::GatherOption<T, detail::ShapeOfOperand<X>>& first = {},
            const detail::GatherOption<T, detail::ShapeOfOperand<X>>& second = {},
            detail::Location location = detail::Location::here()) const {
    return detail::TileOf<T, detail::ShapeOfOperand<X>>(
        detail::FromTrace{}, this->traced().load_raw(detail::widen_index(offsets),
                                                     detail::merge(first.options, second.options, location), location));
  }

  /// Writes `values` at `offsets`, which broadcast together.
  template <detail::TileOrNumber X, class Values>
  void store(const X& offsets, const Values& values, const detail::MaskArgument<void>& mask = all,
             detail::Location location = detail::Location::here()) const {
    this->traced().store_raw(detail::widen_index(offsets), detail::scattered<T>(values, location), mask.var, location);
  }

 private:
  // A pointer has no bounds for these to go by.
  using Base::at;
  using Base::extent;
  using Base::load_like;
  using Base::slice;
  using Base::operator[];
};

/// What the host passes for a Pointer.
template <class T>
class [[nodiscard]] Address {
 private:
  friend detail::Access;
  explicit Address(detail::TensorData tensor) : data_(std::move(tensor)) {}

  detail::TensorData data_;
};

SAFETILE_LENDING_BEGIN

/// The address of a tensor's first element. The launch keeps the tensor alive, and is ordered as a write to it.
template <class T, int Rank>
Address<T> pointer(SAFETILE_STAYS_LIVE Tensor<T, Rank>& tensor) {
  return detail::Access::make<Address<T>>(detail::as_pointer(detail::Access::data(tensor)));
}

/// The same for a view. The pointer reaches all from its first element to its last, gaps included.
template <class T, int Rank>
Address<std::remove_const_t<T>> pointer(const View<T, Rank>& view) {
  static_assert(!std::is_const_v<T>, "a Pointer may write: take the view from a non-const tensor, or use an st::Ref");
  return detail::Access::make<Address<std::remove_const_t<T>>>(detail::as_pointer(detail::Access::data(view)));
}

SAFETILE_LENDING_END

/// An address in the memory of `device`. The caller keeps it alive, and orders all other work on it.
template <Element T>
Address<T> pointer(const Device& device, T* address) {
  static_assert(!std::is_const_v<T>, "a Pointer may write: for const memory use st::unsafe::borrow and an st::Ref");
  return detail::Access::make<Address<T>>(detail::borrow_address(device, detail::dtype_of<T>, address));
}

}  // namespace unsafe

namespace detail {

template <class T>
struct ParameterTraits<unsafe::Pointer<T>> {
  static constexpr bool is_traced = true;
  using element = T;
  static constexpr Parameter description{ParameterKind::atomic, dtype_of<T>, 1, {dyn}, true};
  static unsafe::Pointer<T> make(int index) { return {FromTrace{}, trace::Window(index)}; }
};

template <class T>
struct ArgumentTraits<unsafe::Address<T>> : TensorArgumentTraits<ParameterKind::atomic, T, 1> {};
template <class T>
inline constexpr bool is_raw_address<unsafe::Address<T>> = true;

}  // namespace detail
}  // namespace safetile
