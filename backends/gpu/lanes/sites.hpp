// One view of all accesses by index, to tensors and to resident tiles.
#pragma once

#include <optional>

#include "backends/gpu/passes/analysis.hpp"

namespace safetile::detail::gpu {

struct Site {
  /// A parameter's number, or a negative one for the buffer of a resident tile.
  int memory;
  bool writes;
  ir::Values coordinates;
  int unit_axis;  ///< The coordinate that counts adjacent elements, or -1.
  Value mask;     ///< no_value if every lane takes part.
  DType dtype;
  int alignment;          ///< Of each row, in bytes.
  bool has_short_offset;  ///< Only the low 32 bits of its coordinates go into its address.
};

std::optional<Site> site_of(const Analysis& analysis, const Op& op);

/// Whether a loop's own accesses add up addresses in 64 bits. Its counter should then have as many.
bool has_long_offsets(const Analysis& analysis, const Op& loop);

}  // namespace safetile::detail::gpu
