#include "ir/lane_profile.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/builder.hpp"

namespace safetile::detail::ir {
namespace {

constexpr int warp_lanes = 32;

Shape join(const Shape& a, const Shape& b) {
  const auto size = [](const Shape& shape) { return std::pair(element_count(shape), shape.size()); };
  const Shape& larger = size(a) < size(b) ? b : a;
  const std::optional<Shape> both = broadcast_shapes(a, b);
  return both && element_count(*both) <= most_lanes ? *both : larger;
}

// The values that each value is computed from, through loops and branches too.
std::vector<Values> find_sources(const Function& function) {
  std::vector<Values> sources(function.types.size());
  walk(function.body, [&](const Op& op) {
    if (is_elementwise(op.code) || op.code == Opcode::broadcast || op.code == Opcode::reshape)
      sources[op.result()] = op.operands;
    for (std::size_t i = 0; info(op.code).form == Form::control && i < op.results.size(); ++i) {
      if (op.code == Opcode::branch) {
        sources[op.results[i]] = {op.regions[0].yields[i], op.regions[1].yields[i]};
      } else {
        sources[op.results[i]] = sources[carried_arguments(op)[i]] = {carried_initial(op)[i], carried_yields(op)[i]};
      }
    }
  });
  return sources;
}

}  // namespace

LaneProfile::LaneProfile(const Function& function) {
  walk(function.body, [&](const Op& op) {
    const Form form = info(op.code).form;
    has_product_ = has_product_ || form == Form::product;
    if (form == Form::block_access)
      largest_block_ = std::max(largest_block_, element_count(accessed_shape(function, op)));
    if (form == Form::indexed_access) indexed_ = join(indexed_, accessed_shape(function, op));
    if (op.code == Opcode::extract || op.code == Opcode::insert)
      indexed_ = join(indexed_, function.type(op.operands[1]).shape);
  });
  if (lanes(most_lanes / warp_lanes)) find_strides(function);
}

std::optional<Shape> LaneProfile::lanes(int warps) const {
  const std::int64_t count = element_count(indexed_);
  const bool fits = warps > 0 ? std::max(count, largest_block_) <= std::int64_t{warps} * warp_lanes
                              : count <= most_lanes && largest_block_ == 1;
  return fits && count > 1 && !has_product_ ? std::optional(indexed_) : std::nullopt;
}

void LaneProfile::find_strides(const Function& function) {
  std::map<std::pair<int, Opcode>, std::vector<const Op*>> alike;
  walk(function.body, [&](const Op& op) {
    if (op.code == Opcode::gather || op.code == Opcode::scatter)
      alike[{op.attributes.parameter, op.code}].push_back(&op);
  });
  // A value, and whether the way from it to an index passes a multiplication.
  std::vector<std::pair<Value, bool>> waiting;
  for (const auto& [kind, accesses] : alike) {
    for (std::size_t i = 0; accesses.size() > 1 && i < accesses.size(); ++i) {
      for (const Value index : IndexedAccess::of(*accesses[i]).indices) waiting.emplace_back(index, false);
    }
  }
  const std::vector<Values> sources = find_sources(function);
  const std::vector<const Op*> definitions = find_definitions(function);
  std::set<std::pair<Value, bool>> seen;
  while (!waiting.empty()) {
    const auto [value, is_factor] = waiting.back();
    waiting.pop_back();
    if (!is_integer(function.type(value).dtype) || !seen.emplace(value, is_factor).second) continue;
    const Op* op = definitions[value];
    if (op != nullptr && op->code == Opcode::argument && is_factor) strides_.insert(op->attributes.parameter);
    for (const Value source : sources[value])
      waiting.emplace_back(source, is_factor || (op != nullptr && op->code == Opcode::mul));
  }
}

}  // namespace safetile::detail::ir
