// Which specialisations a kernel is exported for, and which of them a launch may use.
#pragma once

#include <span>
#include <vector>

#include "ir/specialization.hpp"

namespace safetile::detail {

/// `best`, and then ever fewer of its facts, down to none of strides, alignment or size. None repeats.
std::vector<ir::Specialization> variants_of(ir::Specialization best, std::span<const Parameter> parameters);
/// Whether all that `compiled` assumes is true of `launch`. Options are no assumption.
bool serves(const ir::Specialization& compiled, const ir::Specialization& launch,
            std::span<const Parameter> parameters);

}  // namespace safetile::detail
