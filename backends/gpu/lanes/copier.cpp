#include "backends/gpu/lanes/copier.hpp"

#include <utility>

namespace safetile::detail::gpu {

using ir::Value;
using ir::Values;

void Copier::run() {
  open();
  copy_inline(function().body, {});
  function().body = close();
}

void Copier::copy(const ir::Op& op) {
  ir::Op made{
      .code = op.code, .operands = copies_of(op.operands), .attributes = op.attributes, .location = op.location};
  for (const ir::Block& region : op.regions) {
    open();
    Values arguments;
    for (const Value argument : region.arguments) arguments.push_back(add_argument(type(argument)));
    made.regions.push_back(close(copy_inline(region, arguments)));
  }
  bind(op.results, emit(std::move(made), types_of(op.results)));
}

Values Copier::copy_inline(const ir::Block& block, const Values& arguments) {
  bind(block.arguments, arguments);
  for (const ir::Op& op : block.ops) {
    set_location(op.location);
    copy(op);
  }
  return copies_of(block.yields);
}

Values Copier::copies_of(Values values) const {
  for (Value& value : values) value = copies_[value];
  return values;
}

void Copier::bind(const Values& originals, const Values& copies) {
  for (std::size_t i = 0; i < originals.size(); ++i) copies_[originals[i]] = copies[i];
}

std::vector<ir::Type> Copier::types_of(const Values& values) const {
  std::vector<ir::Type> types;
  for (const Value value : values) types.push_back(type(value));
  return types;
}

}  // namespace safetile::detail::gpu
