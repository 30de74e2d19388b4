#include "translate/lift/ir/sites.hpp"

namespace safetile::detail::port::lifter {
namespace {

struct Collector {
  int buffer;
  std::vector<Site> sites = {};
  bool is_written = false;

  static Exprs with(Exprs guards, const Expr& condition) {
    for (const Expr& part : conjuncts(condition)) guards.push_back(part);
    return guards;
  }

  static Expr holds_inside(const Statement& statement) {
    if (statement.kind != Kind::counted) return statement.args[0];
    if (!statement.values.empty()) return truth(true);
    const Expr counter = leaf(Op::variable, statement.id);
    const Expr& begin = statement.args[0];
    const Expr& end = statement.args[1];
    return descends(statement) ? both(make(Op::lt, {end, counter}), make(Op::le, {counter, begin}))
                               : both(make(Op::lt, {counter, end}), make(Op::le, {begin, counter}));
  }

  void walk(const Block& block, const Exprs& guards) {
    for (const Statement& statement : block) {
      is_written |= statement.is_loop() && written_buffers(statement.body).contains(buffer);
      for (const Expr& arg : statement.args) {
        visit(arg, [&](const Expr& expr) {
          if (!is_access(expr) || expr->id != buffer) return;
          sites.push_back({expr, with(guards, expr->args[mask_arg]), is_written});
          is_written |= sites.back().writes();
        });
      }
      bool on_other_path = is_written;
      if (!statement.body.empty()) walk(statement.body, with(guards, holds_inside(statement)));
      std::swap(is_written, on_other_path);
      if (!statement.otherwise.empty()) walk(statement.otherwise, with(guards, invert(statement.args[0])));
      is_written |= on_other_path;
    }
  }
};

}  // namespace

bool descends(const Statement& loop) {
  return loop.args[2]->op == Op::negate || as_integer(loop.args[2]).value_or(1) < 0;
}

std::vector<Site> sites_of(const Kernel& kernel, int buffer) {
  Collector collector{buffer};
  collector.walk(kernel.body, {});
  return std::move(collector.sites);
}

}  // namespace safetile::detail::port::lifter
