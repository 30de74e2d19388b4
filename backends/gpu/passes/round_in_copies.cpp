#include "backends/gpu/passes/round_in_copies.hpp"

#include <algorithm>
#include <map>

#include "ir/rewrite.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Op;
using ir::Value;

bool only_moves(const Op& op) { return op.code == Opcode::permute || op.code == Opcode::reshape; }

// The tiles that are loaded from such Refs, or rearranged from those, each with its Ref.
std::map<Value, int> find_rounded_tiles(const ir::Function& function) {
  const std::vector<const Op*> definitions = ir::find_definitions(function);
  std::map<Value, int> tiles;
  std::set<int> used_otherwise;
  const auto rule_out = [&](const ir::Values& values) {
    for (const Value value : values) {
      if (tiles.contains(value)) used_otherwise.insert(tiles.at(value));
    }
  };
  ir::walk(function.body, [&](const Op& op) {
    if (op.code == Opcode::gather) used_otherwise.insert(op.attributes.parameter);
    if (op.code == Opcode::load && ir::is_movable(function, op) && function.type(op.result()).dtype == DType::f32) {
      const Op* pad = definitions[ir::BlockAccess::of(op).data];
      if (pad == nullptr || pad->code != Opcode::constant || pad->attributes.bits != 0)
        used_otherwise.insert(op.attributes.parameter);
      tiles[op.result()] = op.attributes.parameter;
    }
    if (only_moves(op) && tiles.contains(op.operands[0])) {
      tiles[op.result()] = tiles.at(op.operands[0]);
    } else if (op.code != Opcode::cast || function.type(op.result()).dtype != DType::tf32) {
      rule_out(op.operands);
    }
  });
  ir::walk(function.body, [&](const Op& op) {
    for (const ir::Block& region : op.regions) rule_out(region.yields);
  });
  std::erase_if(tiles, [&](const auto& tile) { return used_otherwise.contains(tile.second); });
  return tiles;
}

}  // namespace

std::set<int> assume_rounded(ir::Function& function) {
  const std::map<Value, int> tiles = find_rounded_tiles(function);
  std::set<int> refs;
  if (tiles.empty()) return refs;
  for (const auto& [tile, ref] : tiles) {
    function.types[tile].dtype = function.parameters[ref].dtype = DType::tf32;
    refs.insert(ref);
  }
  ir::Builder builder(function);
  ir::rewrite(builder, [&](Op& op) -> std::optional<ir::Values> {
    if (op.code == Opcode::cast && tiles.contains(op.operands[0])) return op.operands;
    if (op.code == Opcode::load && tiles.contains(op.result())) {
      ir::BlockAccess access = ir::BlockAccess::of(op);
      access.data = builder.constant(DType::tf32, 0);
      op.operands = access.operands();
    }
    return std::nullopt;
  });
  ir::verify(function, "assume_rounded");
  return refs;
}

bool round_in_copies(Program& program, const std::set<int>& refs) {
  for (TensorMap& map : program.plan.tensor_maps) map.rounds = refs.contains(map.argument);
  return std::ranges::none_of(program.plan.parameters, [&](const KernelParameter& parameter) {
    return parameter.kind == KernelParameter::Kind::address && refs.contains(parameter.argument);
  });
}

}  // namespace safetile::detail::gpu
