#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

class Liveness {
 public:
  explicit Liveness(const Kernel& kernel) : kernel_(kernel) {
    for (std::size_t known = -1; known != variables_.size() + arrays_.size();) {
      known = variables_.size() + arrays_.size();
      mark(kernel.body);
    }
  }

  bool is_read(int variable) const { return variables_.contains(variable); }

  /// Whatever it holds.
  bool is_needed(const Statement& statement) const {
    switch (statement.kind) {
      case Kind::let:
      case Kind::assign: return is_read(statement.id) || statement.args[0]->op == Op::atomic;
      case Kind::declare: return arrays_.contains(statement.id);
      case Kind::effect:
        return kernel_.buffers[statement.args[0]->id].space == Space::global || arrays_.contains(statement.args[0]->id);
      case Kind::check: return !is_number(statement.args[0], 1);
      case Kind::barrier:
      case Kind::exit: return true;
      // It may be waiting, which check_lockstep must see.
      case Kind::repeat:
        return contains(statement.args[0],
                        [&](const Expr& expr) { return is_access(expr) && kernel_.buffers[expr->id].is_volatile; });
      default: return false;
    }
  }

 private:
  bool mark(const Block& block) {
    bool any = false;
    for (auto statement = block.rbegin(); statement != block.rend(); ++statement) {
      const bool in_body = mark(statement->body);
      if (!mark(statement->otherwise) && !in_body && !is_needed(*statement)) continue;
      any = true;
      for (const Expr& arg : statement->args) {
        visit(arg, [&](const Expr& expr) {
          if (expr->op == Op::variable) variables_.insert(expr->id);
          if (expr->op == Op::load || expr->op == Op::atomic) arrays_.insert(expr->id);
        });
      }
    }
    return any;
  }

  const Kernel& kernel_;
  std::set<int> variables_;
  std::set<int> arrays_;
};

}  // namespace

void remove_dead_code(Kernel& kernel) {
  const Liveness live(kernel);
  replace_all(kernel.body, [&](Statement statement, Block& result) {
    if (statement.body.empty() && statement.otherwise.empty() && !live.is_needed(statement)) return;
    if (statement.sets_variable() && !live.is_read(statement.id)) statement.kind = Kind::effect;
    result.push_back(std::move(statement));
  });
}

}  // namespace safetile::detail::port::lifter
