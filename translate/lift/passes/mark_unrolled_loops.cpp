#include <algorithm>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::int64_t most_copies = 4096;

class Unroller {
 public:
  explicit Unroller(Kernel& kernel) : kernel_(kernel), algebra_(kernel) {}

  void walk(const Block& block, std::int64_t copies) {
    for (const Statement& statement : block) {
      if (statement.kind == Kind::let && algebra_.definition(statement.id) && is_static(statement.args[0]))
        static_.insert(statement.id);
      std::int64_t turns = 1;
      if (statement.kind == Kind::counted &&
          std::ranges::all_of(statement.args, [&](const Expr& arg) { return is_static(arg); })) {
        turns = most_turns(statement);
        const bool is_unrolled = !statement.values.empty() ||
                                 (turns * copies <= most_copies && (turns <= 4 || picks_private_element(statement)));
        kernel_.variables[statement.id].is_unrolled = is_unrolled;
        if (is_unrolled) static_.insert(statement.id);
        if (!is_unrolled) turns = 1;
      }
      walk(statement.body, copies * turns);
      walk(statement.otherwise, copies);
    }
  }

 private:
  bool is_static(const Expr& expr) const {
    return !contains(expr, [&](const Expr& part) {
      if (part->op == Op::variable) return !static_.contains(part->id);
      return is_float(part->type) || (part->op != Op::constant && (part->op < Op::negate || part->op > Op::cast));
    });
  }

  std::int64_t most_turns(const Statement& loop) {
    if (!loop.values.empty()) return std::ssize(loop.values);
    const auto step = as_integer(loop.args[2]);
    if (!step) return most_copies + 1;
    const Interval span = algebra_.range(algebra_.of(loop.args[1] - loop.args[0]));
    return std::clamp<std::int64_t>(((*step > 0 ? span.high : -span.low) - 1) / std::abs(*step) + 1, 1,
                                    most_copies + 1);
  }

  // A private array is a C++ array of tiles, which costs nothing where its index is known while tracing.
  bool picks_private_element(const Statement& loop) const {
    std::set<int> derived{loop.id};
    const auto is_derived = [&](const Expr& expr) {
      return contains(expr, [&](const Expr& part) { return part->op == Op::variable && derived.contains(part->id); });
    };
    visit_statements(loop.body, [&](const Statement& inner) {
      if ((inner.kind == Kind::let || inner.kind == Kind::counted) && std::ranges::any_of(inner.args, is_derived))
        derived.insert(inner.id);
    });
    return contains(loop.body, [&](const Expr& expr) {
      return is_access(expr) && kernel_.buffers[expr->id].space == Space::local && is_derived(expr->args[index_arg]);
    });
  }

  Kernel& kernel_;
  Algebra algebra_;
  std::set<int> static_;
};

}  // namespace

void mark_unrolled_loops(Kernel& kernel) { Unroller(kernel).walk(kernel.body, 1); }

}  // namespace safetile::detail::port::lifter
