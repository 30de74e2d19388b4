#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

bool is_store(const Statement& statement) {
  return statement.kind == Kind::effect && statement.args[0]->op == Op::store;
}

// With no barrier in the loop, an element that a thread writes in every turn is that thread's alone.
bool can_promote(const Kernel& kernel, Algebra& algebra, const Statement& loop, const Expr& store) {
  const Buffer& buffer = kernel.buffers[store->id];
  if (buffer.space != Space::global || buffer.is_volatile || contains(loop.body, Kind::barrier)) return false;
  const Polynomial position = algebra.of(store->args[index_arg]);
  const Expr written = algebra.expr(position);
  const std::set<int> inner = declared_variables({&loop, 1});
  if (algebra.dependence(position).on_place || contains(written, Op::load) ||
      contains(written, [&](const Expr& part) { return part->op == Op::variable && inner.contains(part->id); }))
    return false;
  const auto is_use = [&](const Expr& part) { return is_access(part) && part->id == store->id; };
  return contains(store->args[data_arg], is_use) && !contains(loop.body, [&](const Expr& part) {
    return is_use(part) && (part->op == Op::atomic || algebra.of(part->args[index_arg]) != position);
  });
}

void promote(Kernel& kernel, Algebra& algebra, Statement& loop, const Expr& store, Block& before, Block& after) {
  const Expr position = algebra.expr(algebra.of(store->args[index_arg]));
  const Expr sum = kernel.add_variable(kernel.buffers[store->id].name + "_sum", store->type);
  Expr first = access(Op::load, store->id, number(store->type, 0), position, store->place);
  std::string comment;
  if (!before.empty() && is_store(before.back())) {
    const Expr earlier = before.back().args[0];
    if (earlier->id == store->id && algebra.of(earlier->args[index_arg]) == algebra.of(position)) {
      first = earlier->args[data_arg];
      comment = before.back().comment;
      before.pop_back();
    }
  }
  before.push_back(let(sum, first));
  before.back().comment = comment;
  after.push_back(effect(access(Op::store, store->id, sum, position, store->place)));
  rewrite(loop.body, [&](const Expr& part) { return part->op == Op::load && part->id == store->id ? sum : part; });
  replace_all(loop.body, [&](Statement statement, Block& result) {
    const bool is_update = is_store(statement) && statement.args[0]->id == store->id;
    result.push_back(is_update ? assign(sum, statement.args[0]->args[data_arg]) : std::move(statement));
  });
}

}  // namespace

void promote_accumulators(Kernel& kernel) {
  Algebra algebra(kernel);
  replace_all(kernel.body, [&](Statement statement, Block& result) {
    Block after;
    for (std::size_t i = 0; statement.kind == Kind::counted && i < statement.body.size(); ++i) {
      if (!is_store(statement.body[i])) continue;
      const Expr store = statement.body[i].args[0];
      if (can_promote(kernel, algebra, statement, store)) promote(kernel, algebra, statement, store, result, after);
    }
    result.push_back(std::move(statement));
    append(result, std::move(after));
  });
}

}  // namespace safetile::detail::port::lifter
