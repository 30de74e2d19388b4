#include "backends/gpu/lower.hpp"

#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {

Program lower(ir::Function function, const ir::Specialization& /*specialization*/, const Target& target) {
  ir::refuse(function, {}, "there is no lowering for " + target.name);
}

}  // namespace safetile::detail::gpu
