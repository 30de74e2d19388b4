#include <map>

#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

bool always_exits(const Block& block) {
  if (block.empty()) return false;
  const Statement& last = block.back();
  return last.kind == Kind::exit ||
         (last.kind == Kind::branch && always_exits(last.body) && always_exits(last.otherwise));
}

// `for (;;) { if (c) break; ... }` is `while (!c) { ... }`.
void take_condition(Statement& loop, int label) {
  if (loop.kind != Kind::repeat || loop.body.empty()) return;
  const Statement& first = loop.body.front();
  if (first.kind != Kind::branch || !first.otherwise.empty() || first.body.size() != 1) return;
  if (first.body[0].kind != Kind::exit || first.body[0].id != label) return;
  loop.args[0] = both(loop.args[0], invert(first.args[0]));
  loop.body.erase(loop.body.begin());
}

class ExitRemover {
 public:
  explicit ExitRemover(Kernel& kernel) : kernel_(kernel) {}

  /// Gives the scopes that the block may leave.
  std::set<int> remove(Block& block) {
    Block pending = std::exchange(block, {});
    for (auto next = pending.begin(); next != pending.end();) {
      Statement statement = std::move(*next++);
      if (statement.kind == Kind::exit) {
        block.push_back(assign(flags_.at(statement.id), truth(true)));
        block.back().comment = statement.comment;
        return {statement.id};
      }
      const auto take_rest = [&] {
        return Block(std::make_move_iterator(std::exchange(next, pending.end())),
                     std::make_move_iterator(pending.end()));
      };
      if (statement.kind == Kind::branch && always_exits(statement.body)) append(statement.otherwise, take_rest());
      if (statement.kind == Kind::branch && always_exits(statement.otherwise)) append(statement.body, take_rest());
      std::set<int> left = remove_within(std::move(statement), block);
      if (left.empty()) continue;
      Statement rest = branch(stays(left), take_rest());
      left.merge(remove(rest.body));
      block.push_back(std::move(rest));
      return left;
    }
    return {};
  }

 private:
  Expr stays(const std::set<int>& labels) const {
    Expr condition = truth(true);
    for (const int label : labels) condition = both(condition, invert(flags_.at(label)));
    return condition;
  }

  std::set<int> remove_within(Statement statement, Block& result) {
    if (statement.kind == Kind::scope) {
      flags_[statement.id] = kernel_.add_variable("done", Type::boolean, true);
      result.push_back(let(flags_.at(statement.id), truth(false)));
      result.back().comment = statement.comment;
      if (!statement.body.empty()) take_condition(statement.body.back(), statement.id);
    }
    const bool runs_once = statement.kind == Kind::repeat && always_exits(statement.body);
    std::set<int> left = remove(statement.body);
    left.merge(remove(statement.otherwise));
    if (statement.kind == Kind::scope) {
      left.erase(statement.id);
      append(result, std::move(statement.body));
      return left;
    }
    if (runs_once) statement.kind = Kind::branch;
    if (statement.kind == Kind::repeat) statement.args[0] = both(stays(left), statement.args[0]);
    result.push_back(std::move(statement));
    return left;
  }

  Kernel& kernel_;
  std::map<int, Expr> flags_;
};

}  // namespace

void remove_exits(Kernel& kernel) { ExitRemover(kernel).remove(kernel.body); }

}  // namespace safetile::detail::port::lifter
