#include "ir/passes/rewrite_counters.hpp"

#include <algorithm>
#include <map>

#include "ir/rewrite.hpp"

namespace safetile::detail::ir {
namespace {

// The addition that makes the next value of a carried one from its last.
const Op* find_increment(const Block& body, Value argument, Value yielded) {
  const auto sum =
      std::ranges::find_if(body.ops, [&](const Op& op) { return op.code == Opcode::add && op.result() == yielded; });
  return sum != body.ops.end() && std::ranges::count(sum->operands, argument) == 1 ? &*sum : nullptr;
}

void rewrite_loop(Function& function, Op& loop) {
  Block& body = loop.regions[0];
  std::map<Value, const Op*> inner;
  for (const Value argument : body.arguments) inner[argument] = nullptr;
  for (const Op& op : body.ops) {
    for (const Value result : op.results) inner[result] = &op;
  }
  Builder builder(function);
  builder.set_location(loop.location);
  builder.open();
  std::map<Value, Value> counters;
  for (std::size_t i = 0; i < loop.results.size(); ++i) {
    const Value argument = carried_arguments(loop)[i];
    const Type type = builder.type(argument);
    const Op* sum =
        type.is_scalar() && is_integer(type.dtype) ? find_increment(body, argument, carried_yields(loop)[i]) : nullptr;
    if (sum == nullptr) continue;
    Value step = sum->operands[sum->operands[0] == argument ? 1 : 0];
    if (const auto found = inner.find(step); found != inner.end()) {
      if (found->second == nullptr || found->second->code != Opcode::constant) continue;
      step = builder.constant(type.dtype, found->second->attributes.bits);
    }
    counters[argument] =
        builder.add(carried_initial(loop)[i], builder.mul(builder.cast(body.arguments[0], type.dtype), step));
  }
  // The carried value stays, for the loop's result; if that is unused, it is dead.
  substitute(body, [&](Value value) { return counters.contains(value) ? counters[value] : value; });
  Block prefix = builder.close();
  body.ops.splice(body.ops.begin(), prefix.ops);
}

}  // namespace

void rewrite_counters(Function& function) {
  walk(function.body, [&](Op& op) {
    if (op.code == Opcode::for_loop) rewrite_loop(function, op);
  });
}

}  // namespace safetile::detail::ir
