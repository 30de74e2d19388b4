#include "backends/gpu/lanes/sites.hpp"

#include <algorithm>

namespace safetile::detail::gpu {
namespace {

// In a loop, the vendor's compiler makes a moving pointer of such an index, unless it is cut to 32 bits on the way.
bool walks_in_64_bits(const Analysis& analysis, const Op& op, const ir::IndexedAccess& access) {
  const Op* around = analysis.parent(op);
  return around != nullptr && around->code == Opcode::for_loop &&
         !std::ranges::all_of(access.indices, [&](Value index) { return analysis.fits_32_bits(index); });
}

}  // namespace

std::optional<Site> site_of(const Analysis& analysis, const Op& op) {
  if (ir::info(op.code).form == ir::Form::indexed_access) {
    const int parameter = op.attributes.parameter;
    const ir::IndexedAccess access = ir::IndexedAccess::of(op);
    const ir::ArgumentFacts& facts = analysis.specialization.arguments[parameter];
    return Site{.memory = parameter,
                .writes = op.code != Opcode::gather,
                .coordinates = access.indices,
                .unit_axis = facts.unit_axis,
                .mask = access.mask,
                .dtype = analysis.function.parameters[parameter].dtype,
                .alignment = facts.alignment,
                .has_short_offset = analysis.specialization.narrow && !walks_in_64_bits(analysis, op, access)};
  }
  if (op.code != Opcode::extract && op.code != Opcode::insert) return std::nullopt;
  const Value tile = op.code == Opcode::insert ? op.result() : op.operands[0];
  if (!analysis.resident.holds(tile)) return std::nullopt;
  return Site{.memory = -1 - analysis.resident.buffer_of(tile),
              .writes = op.code == Opcode::insert,
              .coordinates = {op.operands[1]},
              .unit_axis = 0,
              .mask = op.operands.size() > 2 ? op.operands.back() : ir::no_value,
              .dtype = analysis.type(tile).dtype,
              .alignment = ir::vector_bytes,
              .has_short_offset = true};
}

bool has_long_offsets(const Analysis& analysis, const Op& loop) {
  return std::ranges::any_of(loop.regions[0].ops, [&](const Op& op) {
    const std::optional<Site> site = site_of(analysis, op);
    return site && !site->has_short_offset;
  });
}

}  // namespace safetile::detail::gpu
