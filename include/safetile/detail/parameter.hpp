#pragma once

#include <safetile/detail/dtype.hpp>

#include <array>
#include <cstdint>

namespace safetile::detail {

enum class ParameterKind : std::uint8_t { ref, mut, atomic, scalar };

/// How data decides what the programs of a Mut own along one axis.
enum class PlacementKind : std::uint8_t {
  none,
  window,
  indices,
  segments,       ///< One program for each segment.
  segment_tiles,  ///< One program for each tile of each segment, and some to spare.
};

struct Placement {
  PlacementKind kind = PlacementKind::none;
  int axis = -1;
  int grid_axis = -1;
  /// The added parameter that holds the caller's position, indices or offsets.
  int source = -1;

  /// The added parameter that ir/placement.hpp describes.
  constexpr int table() const { return source + 1; }
  constexpr bool is_segmented() const { return kind >= PlacementKind::segments; }
  friend constexpr bool operator==(const Placement&, const Placement&) = default;
};

/// One parameter of a kernel's signature, with its types erased.
struct Parameter {
  ParameterKind kind = ParameterKind::scalar;
  DType dtype = DType::none;
  int rank = 0;
  std::array<int, max_rank> extents{};  ///< What one program sees; `dyn` for a whole axis.
  /// An st::unsafe::Pointer: an Atomic of rank 1 with no bounds, which may overlap other arguments.
  bool raw = false;
  /// Set only in the copy of a kernel that ir::with_placements makes.
  Placement placement{};

  friend constexpr bool operator==(const Parameter&, const Parameter&) = default;
};

/// Which elements of a Mut belong to which program. Every such map is injective.
struct PartitionMap {
  /// The grid axis along which the tiles of each tensor axis lie: a permutation of the first `rank` axes, unless
  /// `is_along`.
  std::array<std::int8_t, max_rank> grid_axis{0, 1, 2, 3, 4, 5};
  /// Bit i: along axis i program p of n owns elements p, p + n, ..., not one block. Never set for a `dyn` axis.
  std::uint8_t cyclic_axes = 0;
  /// Bit i: the `dyn` axis i is cut into chunks. Their length is the argument's scalar.
  std::uint8_t chunked_axes = 0;
  /// `grid_axis` names any distinct axes of the grid, or -1 for an axis that is a single tile.
  bool is_along = false;

  constexpr bool is_chunked(int axis) const { return (chunked_axes >> axis & 1) != 0; }

  friend constexpr bool operator==(const PartitionMap&, const PartitionMap&) = default;
};

}  // namespace safetile::detail
