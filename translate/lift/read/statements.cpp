// Statements. `return`, `break` and `continue` all become exits from a scope.
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include "translate/lift/read/comments.hpp"
#include "translate/lift/read/reader.hpp"

namespace safetile::detail::port::lifter {
namespace {

Gap comments_between(const clang::ASTContext& context, clang::SourceLocation last, clang::SourceLocation next) {
  if (last.isInvalid() || next.isInvalid()) return {};
  const clang::SourceManager& sources = context.getSourceManager();
  const clang::SourceLocation token = sources.getExpansionRange(last).getEnd();
  auto [file, begin] = sources.getDecomposedLoc(token);
  begin += clang::Lexer::MeasureTokenLength(token, sources, context.getLangOpts());
  const auto [next_file, end] = sources.getDecomposedExpansionLoc(next);
  return file == next_file && begin < end ? comments_in(sources.getBufferData(file).slice(begin, end)) : Gap{};
}

// Where a statement's own code starts, past any `#pragma unroll`.
clang::SourceLocation start_of(const clang::Stmt& node) {
  const auto* attributed = llvm::dyn_cast<clang::AttributedStmt>(&node);
  return (attributed != nullptr ? attributed->getSubStmt() : &node)->getBeginLoc();
}

}  // namespace

void Reader::scoped(int& label, const std::function<void()>& write) {
  const int outer = std::exchange(label, labels_++);
  Block& block = memory_.statements();
  const auto first = std::ssize(block);
  write();
  const int own = std::exchange(label, outer);
  memory_.end_scope(own);
  const auto leaves = [own](const Statement& statement) { return statement.kind == Kind::exit && statement.id == own; };
  if (std::ssize(block) > first && leaves(block.back())) block.pop_back();
  bool is_left = false;
  visit_statements(Statements(block).subspan(first), [&](const Statement& inner) { is_left |= leaves(inner); });
  if (!is_left) return;
  Block inner(std::make_move_iterator(block.begin() + first), std::make_move_iterator(block.end()));
  block.erase(block.begin() + first, block.end());
  memory_.emit({.kind = Kind::scope, .id = own, .body = std::move(inner)});
}

void Reader::choose(const Expr& condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  if (const auto known = as_integer(condition)) return *known != 0 ? then() : otherwise();
  const Place place = memory_.place;
  Statement choice = branch(condition, memory_.capture(then));
  choice.otherwise = memory_.capture(otherwise);
  choice.place = place;
  memory_.emit(std::move(choice));
}

void Reader::compound(const clang::CompoundStmt& node) {
  Block& block = memory_.statements();
  const bool keeps_comments = is_users(node.getBeginLoc());
  const auto gap = [&](clang::SourceLocation last, clang::SourceLocation next) {
    return keeps_comments ? comments_between(context_, last, next) : Gap{};
  };
  const auto children = llvm::ArrayRef(node.body_begin(), node.body_end());
  if (children.empty()) return;
  Gap before = gap(node.getLBracLoc(), start_of(*children[0]));
  std::string comment = before.trailing;
  for (std::size_t i = 0; i < children.size(); ++i) {
    const Gap after =
        gap(children[i]->getEndLoc(), i + 1 < children.size() ? start_of(*children[i + 1]) : node.getRBracLoc());
    comment += before.leading + after.trailing;
    const std::size_t first = block.size();
    const std::size_t first_hoisted = hoisted_.size();
    statement(children[i]);
    if (block.size() > first) {
      block[first].comment.insert(0, comment);
    } else if (hoisted_.size() > first_hoisted) {
      hoisted_[first_hoisted].comment = comment;
    }
    comment.clear();
    before = after;
  }
}

void Reader::if_statement(const clang::IfStmt& node) {
  statement(node.getInit());
  statement(node.getConditionVariableDeclStmt());
  choose(node.isConsteval() ? truth(node.isNegatedConsteval()) : condition(node.getCond()),
         [&] { statement(node.getThen()); }, [&] { statement(node.getElse()); });
}

void Reader::loop(const clang::Expr* test, const clang::Stmt* body, const clang::Expr* step, bool tests_first) {
  scoped(frame().break_label, [&] {
    Statement repeat{.kind = Kind::repeat, .args = {truth(true)}, .place = memory_.place};
    const auto leave_unless = [&](const Expr& goes_on) {
      choose(goes_on, [] {}, [&] { memory_.emit({.kind = Kind::exit, .id = frame().break_label}); });
    };
    repeat.body = memory_.capture_loop([&] {
      if (tests_first && test != nullptr) leave_unless(condition(test));
      scoped(frame().continue_label, [&] { statement(body); });
      if (step != nullptr) discard(step);
      if (!tests_first) leave_unless(condition(test));
    });
    memory_.emit(std::move(repeat));
  });
}

void Reader::range_loop(const clang::CXXForRangeStmt& node) {
  for (const clang::Stmt* part : {node.getInit(), static_cast<const clang::Stmt*>(node.getRangeStmt())})
    statement(part);
  statement(node.getBeginStmt());
  statement(node.getEndStmt());
  // The loop's variable is declared anew in each turn.
  const std::array<const clang::Stmt*, 2> turn{node.getLoopVarStmt(), node.getBody()};
  const llvm::ArrayRef parts(const_cast<clang::Stmt* const*>(turn.data()), turn.size());
  loop(node.getCond(), clang::CompoundStmt::Create(context_, parts, {}, {}, {}), node.getInc(), true);
}

void Reader::switch_statement(const clang::SwitchStmt& node) {
  statement(node.getInit());
  statement(node.getConditionVariableDeclStmt());
  const Expr key = memory_.kept(scalar(node.getCond()));
  const auto matches = [&](const clang::SwitchCase* label) {
    const auto* single = llvm::dyn_cast<clang::CaseStmt>(label);
    if (single != nullptr && single->getRHS() != nullptr) memory_.refuse("a range of cases", "list the cases");
    return single != nullptr ? make(Op::eq, {key, cast(key->type, scalar(single->getLHS()))}) : nullptr;
  };
  Expr is_default = truth(true);
  for (const clang::SwitchCase* label = node.getSwitchCaseList(); label != nullptr;
       label = label->getNextSwitchCase()) {
    if (const Expr match = matches(label)) is_default = both(invert(match), is_default);
  }
  const auto* body = llvm::dyn_cast<clang::CompoundStmt>(node.getBody());
  if (body == nullptr) memory_.refuse("a switch without braces", "add them");

  std::vector<std::pair<Expr, std::vector<const clang::Stmt*>>> cases;
  for (const clang::Stmt* child : body->body()) {
    if (llvm::isa<clang::SwitchCase>(child)) {
      const clang::Stmt* last = cases.empty() ? nullptr : cases.back().second.back();
      const bool falls_through =
          last != nullptr && !llvm::isa<clang::BreakStmt, clang::ReturnStmt, clang::ContinueStmt>(last);
      cases.emplace_back(falls_through ? cases.back().first : truth(false), std::vector<const clang::Stmt*>{});
    }
    while (const auto* label = llvm::dyn_cast<clang::SwitchCase>(child)) {
      const Expr match = matches(label);
      cases.back().first = make(Op::either, {cases.back().first, match ? match : is_default});
      child = label->getSubStmt();
    }
    if (!cases.empty()) cases.back().second.push_back(child);
  }
  scoped(frame().break_label, [&] {
    for (const auto& entry : cases)
      choose(entry.first, [&] { llvm::for_each(entry.second, [&](const clang::Stmt* child) { statement(child); }); },
             [] {});
  });
}

void Reader::return_statement(const clang::ReturnStmt& node) {
  const clang::Expr* given = node.getRetValue();
  const clang::QualType type = frame().function->getReturnType();
  if (given != nullptr && type->isVoidType()) {
    discard(given);
  } else if (given != nullptr) {
    // Compilers make such a variable in the result's place, and run no constructor to get it there.
    const clang::VarDecl* local = node.getNRVOCandidate();
    const Value result = memory_.kept(type->isReferenceType() ? Value{{0, nullptr, address(given)}}
                                      : local != nullptr && local->isNRVOVariable() ? load(address_of(*local), type)
                                                                                    : value(given));
    if (frame().result) memory_.store(*frame().result, result);
    frame().returned = result;
  }
  memory_.emit({.kind = Kind::exit, .id = frame().return_label});
}

void Reader::statement(const clang::Stmt* node) {
  if (node == nullptr || llvm::isa<clang::NullStmt>(node)) return;
  locate(node->getBeginLoc());
  if (const auto* expression = llvm::dyn_cast<clang::Expr>(node)) return discard(expression);
  if (const auto* block = llvm::dyn_cast<clang::CompoundStmt>(node)) return compound(*block);
  if (const auto* choice = llvm::dyn_cast<clang::IfStmt>(node)) return if_statement(*choice);
  if (const auto* cases = llvm::dyn_cast<clang::SwitchStmt>(node)) return switch_statement(*cases);
  if (const auto* result = llvm::dyn_cast<clang::ReturnStmt>(node)) return return_statement(*result);
  if (const auto* range = llvm::dyn_cast<clang::CXXForRangeStmt>(node)) return range_loop(*range);
  if (const auto* hinted = llvm::dyn_cast<clang::AttributedStmt>(node)) return statement(hinted->getSubStmt());
  if (const auto* labelled = llvm::dyn_cast<clang::LabelStmt>(node)) return statement(labelled->getSubStmt());
  if (llvm::isa<clang::BreakStmt>(node)) return memory_.emit({.kind = Kind::exit, .id = frame().break_label});
  if (llvm::isa<clang::ContinueStmt>(node)) return memory_.emit({.kind = Kind::exit, .id = frame().continue_label});
  if (const auto* group = llvm::dyn_cast<clang::DeclStmt>(node)) {
    for (const clang::Decl* declaration : group->decls()) {
      if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration)) declare(*variable);
    }
    return;
  }
  if (const auto* each = llvm::dyn_cast<clang::ForStmt>(node);
      each != nullptr && each->getConditionVariable() == nullptr) {
    statement(each->getInit());
    return loop(each->getCond(), each->getBody(), each->getInc(), true);
  }
  if (const auto* first = llvm::dyn_cast<clang::WhileStmt>(node);
      first != nullptr && first->getConditionVariable() == nullptr)
    return loop(first->getCond(), first->getBody(), nullptr, true);
  if (const auto* last = llvm::dyn_cast<clang::DoStmt>(node))
    return loop(last->getCond(), last->getBody(), nullptr, false);
  if (llvm::isa<clang::AsmStmt>(node)) memory_.refuse("inline assembly", "write it in C++, or with CUDA's intrinsics");
  if (llvm::isa<clang::GotoStmt>(node)) memory_.refuse("goto", "use a loop, break, continue or return");
  memory_.refuse(std::string("a statement of kind ") + node->getStmtClassName(), "write it with if, for and while");
}

}  // namespace safetile::detail::port::lifter
