// Which way a tile lies in memory, so that loops can put their vectors along it.
#pragma once

#include <vector>

#include "backends/cpu/fusion.hpp"

namespace safetile::detail::cpu {

/// The last axis with several elements, along which a stored tile is contiguous; -1 if there is none.
int last_long_axis(const ir::Shape& shape);

/// For each axis of the operand of a broadcast, a permute or a reshape that keeps axes: the axis of the result that
/// it follows, or -1 if its extent is 1.
std::vector<int> source_axes(const ir::Op& op, const ir::Shape& from, const ir::Shape& to);

/// By value: the axis along which all that its operation reads is contiguous, or -1 if there is no one such axis.
std::vector<int> find_fastest_axes(const ir::Function& function, const ir::Specialization& specialization,
                                   const Fusion& fusion);

}  // namespace safetile::detail::cpu
