#include "ir/passes/remove_checks.hpp"

#include "ir/rewrite.hpp"

namespace safetile::detail::ir {
namespace {

// The tracer makes the mask as `wanted & exists`, and then broadcasts it.
Value wanted_part(Builder& builder, Value mask) {
  const Op* op = builder.definition(mask);
  while (op->code != Opcode::bit_and) op = builder.definition(op->operands[0]);
  return builder.broadcast(op->operands[0], builder.shape(mask));
}

}  // namespace

void remove_checks(Function& function) {
  Builder builder(function);
  rewrite(builder, [&](Op& op) -> std::optional<Values> {
    if (op.code == Opcode::check) return Values{};
    if (info(op.code).form == Form::indexed_access) {
      op.operands.back() = wanted_part(builder, op.operands.back());
    }
    return std::nullopt;
  });
}

}  // namespace safetile::detail::ir
