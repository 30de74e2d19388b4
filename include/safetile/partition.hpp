// The two ways to let a kernel write a tensor.
#pragma once

#include <safetile/detail/forbid.hpp>
#include <safetile/detail/positions.hpp>
#include <safetile/detail/task.hpp>
#include <safetile/tensor.hpp>
#include <safetile/view.hpp>

#include <type_traits>
#include <utility>

namespace safetile {
namespace detail {

/// Moves from `tensor`, unless the same operation is about to be made again.
TensorData give_away(TensorData& tensor);

}  // namespace detail

template <class T, int Rank, bool Owned>
class PlacedPartition;

/// A tensor to be cut into disjoint tiles, one for each program; the kernel's Mut gives their extents.
/// It holds the tensor itself if `Owned`, and else a view of it.
template <class T, int Rank, bool Owned = false>
class [[nodiscard]] Partition {
 public:
  Partition(Partition&&) noexcept = default;
  Partition& operator=(Partition&&) noexcept = default;
  ~Partition() = default;
  SAFETILE_NO_COPY(Partition, a_partition_cannot_be_copied_use_std_move_or_call_partition_again,
                   "a partition cannot be copied: use std::move, or call st::partition again")

  /// Along `axis`, program p of n owns elements p, p + n, p + 2n, ... instead of one block.
  Partition cyclic(int axis) && {
    // The launch refuses a bit past the rank; refusing here would lose a tensor that was given away.
    data_.partition.cyclic_axes |= 1U << (axis >= 0 && axis < Rank ? axis : Rank);
    return std::move(*this);
  }

  /// The tiles along axis i of the tensor lie along axis `grid_axes[i]` of the grid.
  template <std::size_t Count>
  Partition permuted(const detail::Integer (&grid_axes)[Count]) && {
    static_assert(Count == Rank, "give permuted one grid axis for each axis of the tensor");
    for (std::size_t i = 0; i < Count; ++i) {
      const std::int64_t axis = grid_axes[i].value;
      data_.partition.grid_axis[i] = static_cast<std::int8_t>(axis >= 0 && axis < Rank ? axis : -1);
    }
    data_.partition.is_along = false;
    return std::move(*this);
  }

  /// As `permuted`, but over any axes of the grid; -1 stands for an axis that is a single tile. Along a grid axis that
  /// is not named, only the programs at position 0 own anything.
  template <std::size_t Count>
  Partition along(const detail::Integer (&grid_axes)[Count]) && {
    static_assert(Count == Rank, "give along one grid axis, or -1, for each axis of the tensor");
    for (std::size_t i = 0; i < Count; ++i) {
      const std::int64_t axis = grid_axes[i].value;
      data_.partition.grid_axis[i] =
          static_cast<std::int8_t>(axis >= -1 && axis < detail::max_rank ? axis : detail::max_rank);
    }
    data_.partition.is_along = true;
    return std::move(*this);
  }

  /// Along `axis`, which the Mut declares dyn, program p owns [p * length, (p + 1) * length), cut to the tensor.
  Partition chunks(int axis, detail::Integer length) && {
    data_.partition.chunked_axes |= 1U << (axis >= 0 && axis < Rank ? axis : Rank);
    data_.scalar = static_cast<detail::Bits>(length.value);
    return std::move(*this);
  }

  // The device checks the data of these three before any write. If it is bad, the launch writes nothing and ends in a
  // KernelError.

  /// The Mut sees `length` elements along `axis`, from `position`: a number, an st::Param, or a tensor of one integer.
  template <class Position>
  PlacedPartition<T, Rank, Owned> window(int axis, const Position& position, std::int64_t length) && {
    return placed(detail::window_positions(axis, position, length));
  }

  /// Entry i of the Mut's first axis is entry `indices[i]` of the tensor's. No index may repeat.
  template <class Indices>
  PlacedPartition<T, Rank, Owned> at(const Indices& indices) && {
    return placed(detail::listed_positions(detail::PlacementKind::indices, 0, indices));
  }

  /// Segment s is [offsets[s], offsets[s + 1]) along `axis`. If the Mut declares that axis dyn, program s owns all of
  /// it; otherwise each segment is cut into tiles of its own.
  template <class Offsets>
  PlacedPartition<T, Rank, Owned> segments(int axis, const Offsets& offsets) && {
    return placed(detail::listed_positions(detail::PlacementKind::segments, axis, offsets));
  }

 private:
  friend detail::Access;
  explicit Partition(detail::TensorData tensor) : data_{.tensor = std::move(tensor), .given = Owned} {}

  PlacedPartition<T, Rank, Owned> placed(detail::Positions positions) {
    static_assert(Rank > 0, "window, at and segments need an axis: reshape the tensor to rank 1");
    return detail::Access::make<PlacedPartition<T, Rank, Owned>>(std::move(*this), std::move(positions));
  }

  detail::LaunchArgument data_;
};

/// A partition that takes its position along one axis from data.
template <class T, int Rank, bool Owned = false>
class [[nodiscard]] PlacedPartition {
 public:
  PlacedPartition(PlacedPartition&&) noexcept = default;
  PlacedPartition& operator=(PlacedPartition&&) noexcept = default;
  ~PlacedPartition() = default;
  SAFETILE_NO_COPY(PlacedPartition, a_partition_cannot_be_copied_use_std_move_or_call_partition_again,
                   "a partition cannot be copied: use std::move, or call st::partition again")

  /// As Partition's, over what the Mut sees. Segments cannot be cyclic.
  PlacedPartition cyclic(int axis) && {
    data_.partition = std::move(data_.partition).cyclic(axis);
    return std::move(*this);
  }

  /// As Partition's.
  template <std::size_t Count>
  PlacedPartition permuted(const detail::Integer (&grid_axes)[Count]) && {
    data_.partition = std::move(data_.partition).permuted(grid_axes);
    return std::move(*this);
  }

 private:
  friend detail::Access;
  PlacedPartition(Partition<T, Rank, Owned> partition, detail::Positions positions)
      : data_{std::move(partition), std::move(positions)} {}

  struct {
    Partition<T, Rank, Owned> partition;
    detail::Positions positions;
  } data_;
};

/// A tensor that is lent to every program at once, for atomic access.
template <class T, int Rank>
class [[nodiscard]] AtomicView {
 private:
  friend detail::Access;
  explicit AtomicView(detail::TensorData tensor) : data_(std::move(tensor)) {}

  detail::TensorData data_;
};

SAFETILE_LENDING_BEGIN

/// Lends a tensor to a launch, for a Mut.
template <class T, int Rank>
Partition<T, Rank> partition(SAFETILE_STAYS_LIVE Tensor<T, Rank>& tensor) {
  return detail::Access::make<Partition<T, Rank>>(detail::Access::data(tensor));
}

/// Gives a tensor to a launch. The operation's result hands it back; if the launch is refused, the error does.
template <class T, int Rank>
Partition<T, Rank, true> partition(Tensor<T, Rank>&& tensor) {
  return detail::Access::make<Partition<T, Rank, true>>(detail::give_away(detail::Access::data(tensor)));
}

template <class T, int Rank>
Partition<T, Rank> partition(const Tensor<T, Rank>& tensor) {
  static_assert(detail::never<T>, "a const tensor cannot be written: remove the const, or partition its clone()");
  return detail::Access::make<Partition<T, Rank>>(detail::Access::data(tensor));
}

/// Lends the elements of a view to a launch, for a Mut.
template <class T, int Rank>
Partition<std::remove_const_t<T>, Rank> partition(View<T, Rank> view) {
  static_assert(!std::is_const_v<T>, "a view of a const tensor cannot be written: take it from a non-const tensor");
  return detail::Access::make<Partition<std::remove_const_t<T>, Rank>>(std::move(detail::Access::data(view)));
}

/// Lends a tensor to a launch, for an Atomic.
template <class T, int Rank>
AtomicView<T, Rank> atomic(SAFETILE_STAYS_LIVE Tensor<T, Rank>& tensor) {
  return detail::Access::make<AtomicView<T, Rank>>(detail::Access::data(tensor));
}

template <class T, int Rank>
AtomicView<T, Rank> atomic(const Tensor<T, Rank>& tensor) {
  static_assert(detail::never<T>,
                "a const or temporary tensor cannot be written: give st::atomic a non-const variable");
  return detail::Access::make<AtomicView<T, Rank>>(detail::Access::data(tensor));
}

template <class T, int Rank>
AtomicView<std::remove_const_t<T>, Rank> atomic(View<T, Rank> view) {
  static_assert(!std::is_const_v<T>, "a view of a const tensor cannot be written: take it from a non-const tensor");
  return detail::Access::make<AtomicView<std::remove_const_t<T>, Rank>>(std::move(detail::Access::data(view)));
}

SAFETILE_LENDING_END

}  // namespace safetile
