#pragma once

#include <safetile/detail/dtype.hpp>

#include <array>
#include <cstdint>

namespace safetile::detail {

enum class ParameterKind : std::uint8_t { ref, mut, atomic, scalar };

/// One parameter of a kernel's signature, with its types erased.
struct Parameter {
  ParameterKind kind = ParameterKind::scalar;
  DType dtype = DType::none;
  int rank = 0;
  std::array<int, max_rank> extents{};  ///< What one program sees; `dyn` for a whole axis.
  /// An st::unsafe::Pointer: an Atomic of rank 1 with no bounds, which may overlap other arguments.
  bool raw = false;

  friend constexpr bool operator==(const Parameter&, const Parameter&) = default;
};

/// Which elements of a Mut belong to which program. Every such map is injective.
struct PartitionMap {
  /// The grid axis along which the tiles of each tensor axis lie: a permutation of the first `rank` axes.
  std::array<std::int8_t, max_rank> grid_axis{0, 1, 2, 3, 4, 5};
  /// Bit i: along axis i program p of n owns elements p, p + n, ..., not one block. Never set for a `dyn` axis.
  std::uint8_t cyclic_axes = 0;

  friend constexpr bool operator==(const PartitionMap&, const PartitionMap&) = default;
};

}  // namespace safetile::detail
