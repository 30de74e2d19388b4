#include "translate/parse/host_code.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>
#include <set>

namespace safetile::detail::port {
namespace {

namespace tok = clang::tok;
using llvm::dyn_cast;

int bracket_step(const clang::Token& token) {
  return token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace) -
         token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
}

class Indexer : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit Indexer(HostCode& code) : code_(code), reading_(code.reading) { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(const clang::Decl* declaration) override {
    if (!declaration) return true;
    if (!llvm::isa<clang::TranslationUnitDecl>(declaration) && reading_.is_system(declaration->getLocation()))
      return true;
    const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
    if (!function || !function->doesThisDeclarationHaveABody() || !function->getBody()) {
      return DynamicRecursiveASTVisitorBase::TraverseDecl(declaration);
    }
    const llvm::SaveAndRestore in_function(function_, function);
    const llvm::SaveAndRestore in_branch(branch_, function->getBody()->getSourceRange());
    DynamicRecursiveASTVisitorBase::TraverseDecl(declaration);
    if (!function->isTemplateInstantiation()) search_tokens(reading_.tokens_in(branch_));
    return true;
  }

  bool TraverseStmt(const clang::Stmt* statement) override {
    if (!statement) return true;
    const bool is_optional =
        llvm::isa_and_nonnull<clang::IfStmt, clang::ForStmt, clang::WhileStmt, clang::SwitchStmt,
                              clang::CXXForRangeStmt, clang::ConditionalOperator, clang::LambdaExpr>(parent_);
    const llvm::SaveAndRestore in_branch(branch_, is_optional ? statement->getSourceRange() : branch_);
    const llvm::SaveAndRestore in_parent(parent_, statement);
    return DynamicRecursiveASTVisitorBase::TraverseStmt(statement);
  }

  bool VisitValueDecl(const clang::ValueDecl* value) override {
    const auto* variable = dyn_cast<clang::VarDecl>(value);
    if (llvm::isa<clang::EnumConstantDecl>(value) || (variable && variable->isFileVarDecl())) {
      code_.globals.emplace(value->getIdentifier(), value);
    }
    if (variable && variable->hasInit() && may_change(variable->getType())) assign(variable->getInit(), nullptr);
    return true;
  }

  bool VisitIfStmt(const clang::IfStmt* choice) override {
    const auto* test =
        choice->getCond() ? dyn_cast<clang::BinaryOperator>(choice->getCond()->IgnoreParenImpCasts()) : nullptr;
    if (test && test->getOpcode() == clang::BO_EQ)
      code_.cases.insert({function_, {test->getLHS(), test->getRHS(), choice->getThen()->getSourceRange()}});
    return true;
  }

  bool VisitSwitchStmt(const clang::SwitchStmt* choice) override {
    const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>(choice->getBody());
    if (!body) return true;
    Case* current = nullptr;
    for (const auto* child : body->body()) {
      if (llvm::isa<clang::DefaultStmt>(child)) current = nullptr;
      if (const auto* label = dyn_cast<clang::CaseStmt>(child))
        current =
            &code_.cases.insert({function_, {choice->getCond(), label->getLHS(), child->getSourceRange()}})->second;
      if (!current) continue;
      current->code.setEnd(child->getEndLoc());
      current->ends_in_break = llvm::isa<clang::BreakStmt>(child);
    }
    return true;
  }

  bool VisitBinaryOperator(const clang::BinaryOperator* operation) override {
    if (!operation->isAssignmentOp()) return true;
    return assign(operation->getLHS(), operation->isCompoundAssignmentOp() ? nullptr : operation->getRHS());
  }

  bool VisitUnaryOperator(const clang::UnaryOperator* operation) override {
    const bool changes = operation->isIncrementDecrementOp() || operation->getOpcode() == clang::UO_AddrOf;
    return !changes || assign(operation->getSubExpr(), nullptr);
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const auto* callee = call->getDirectCallee();
    if (!callee) return true;
    if (const auto* launch = dyn_cast<clang::CUDAKernelCallExpr>(call)) {
      const auto* sizes = launch->getConfig();
      if (sizes && sizes->getNumArgs() > 2)
        add_launch(sizes->getBeginLoc(), callee, sizes->getArg(1), sizes->getArg(2));
      return true;
    }
    const auto name = callee->getNameAsString();
    if ((name.ends_with("LaunchKernel") || name.ends_with("LaunchCooperativeKernel")) && call->getNumArgs() == 6) {
      const auto* kernel = call->getArg(0)->IgnoreParenCasts()->getReferencedDeclOfCallee();
      if (kernel && kernel->getAsFunction()) {
        add_launch(call->getBeginLoc(), kernel->getAsFunction(), call->getArg(2), call->getArg(4));
      }
    }
    const auto* operation = dyn_cast<clang::CXXOperatorCallExpr>(call);
    if (operation && operation->getOperator() == clang::OO_Equal) return assign(call->getArg(0), call->getArg(1));
    code_.calls[callee->getCanonicalDecl()].push_back({call, function_});
    const unsigned first = operation && llvm::isa<clang::CXXMethodDecl>(callee) ? 1 : 0;
    for (unsigned i = 0; i < callee->getNumParams() && first + i < call->getNumArgs(); ++i) {
      if (may_change(callee->getParamDecl(i)->getType())) assign(call->getArg(first + i), nullptr);
    }
    return true;
  }

 private:
  static bool may_change(clang::QualType type) {
    return type->isLValueReferenceType() && !type.getNonReferenceType().isConstQualified();
  }

  void add_launch(clang::SourceLocation at, const clang::FunctionDecl* kernel, const clang::Expr* block,
                  const clang::Expr* shared_bytes) {
    code_.launches.push_back({at, function_, block, shared_bytes, kernel->getCanonicalDecl()});
    if (function_ && !function_->isTemplateInstantiation()) understood_.insert(at);
  }

  bool assign(const clang::Expr* target, const clang::Expr* value) {
    int axis = whole;
    target = target->IgnoreParenImpCasts();
    if (const auto* member = dyn_cast<clang::MemberExpr>(target)) {
      axis = axis_named(member->getMemberDecl()->getNameAsString());
      if (axis == whole) return true;
      target = member->getBase()->IgnoreParenImpCasts();
    }
    if (const auto* name = dyn_cast<clang::DeclRefExpr>(target)) {
      code_.assignments[name->getDecl()->getCanonicalDecl()].push_back(
          {name->getLocation(), axis, value, branch_, function_});
      understood_.insert(name->getLocation());
    }
    return true;
  }

  /// Finds the launches and assignments that are not in the syntax tree.
  void search_tokens(Tokens body) {
    for (std::size_t i = 1; i + 3 < body.size(); ++i) {
      if (understood_.contains(body[i].getLocation())) continue;
      if (body[i].is(tok::lesslessless)) add_lost_launch(body.take_front(i), body.drop_front(i));
      if (!body[i].is(tok::identifier) || body[i - 1].isOneOf(tok::period, tok::arrow)) continue;
      const bool is_member = body[i + 1].is(tok::period) && body[i + 2].is(tok::identifier);
      const bool is_assigned = body[is_member ? i + 3 : i + 1].isOneOf(tok::equal, tok::plusequal, tok::minusequal,
                                                                       tok::starequal, tok::slashequal);
      const bool is_lent = body[i - 1].is(tok::amp) && i > 1 && body[i - 2].isOneOf(tok::comma, tok::l_paren);
      const auto* variable = is_assigned || is_lent ? code_.look_up(body[i], function_) : nullptr;
      if (variable && variable->getLocation() != body[i].getLocation()) {
        code_.assignments[variable->getCanonicalDecl()].push_back(
            {body[i].getLocation(), whole, nullptr, branch_, function_});
      }
    }
  }

  void add_lost_launch(Tokens before, Tokens from_chevron) {
    const auto location = from_chevron.front().getLocation();
    const auto sizes = split_at_commas(from_chevron.drop_front().take_until(
        [](const clang::Token& token) { return token.isOneOf(tok::greatergreatergreater, tok::semi); }));
    if (sizes.size() < 2) return;
    LaunchSite site{location, function_, sizes[1], sizes.size() > 2 ? Term(sizes[2]) : Term()};
    while (before.size() > 1 && before.back().is(tok::r_paren)) before = before.drop_back();
    if (before.back().isOneOf(tok::greater, tok::greatergreater)) {
      auto open = before.size();
      for (int angles = 0, brackets = 0; open > 1 && (open == before.size() || angles > 0);) {
        const auto& token = before[--open];
        brackets += bracket_step(token);
        if (brackets == 0) angles += token.is(tok::greater) + 2 * token.is(tok::greatergreater) - token.is(tok::less);
      }
      if (open + 2 <= before.size()) site.template_arguments = split_at_commas(before.drop_front(open + 1).drop_back());
      before = before.take_front(open);
    }
    if (!before.back().is(tok::identifier)) return;
    site.name = before.back().getIdentifierInfo()->getName();
    site.pointer = code_.look_up(before.back(), function_);
    code_.launches.push_back(std::move(site));
    understood_.insert(location);
  }

  HostCode& code_;
  const Reading& reading_;
  const clang::FunctionDecl* function_ = nullptr;
  const clang::Stmt* parent_ = nullptr;
  clang::SourceRange branch_;
  std::set<clang::SourceLocation> understood_;
};

}  // namespace

HostCode::HostCode(const Reading& reading) : reading(reading) {
  Indexer(*this).TraverseDecl(reading.context->getTranslationUnitDecl());
  std::ranges::sort(launches, [&](const auto& a, const auto& b) { return reading.is_before(a.location, b.location); });
}

const clang::ValueDecl* HostCode::look_up(const clang::Token& name, const clang::FunctionDecl* function) const {
  const clang::ValueDecl* found = nullptr;
  const auto consider = [&](const clang::Decl* declaration) {
    const auto* value = dyn_cast<clang::ValueDecl>(declaration);
    if (value && value->getIdentifier() == name.getIdentifierInfo() &&
        !reading.is_before(name.getLocation(), value->getLocation())) {
      found = value;
    }
  };
  for (const auto& global : llvm::make_range(globals.equal_range(name.getIdentifierInfo()))) consider(global.second);
  if (const auto* generic = function->getDescribedFunctionTemplate()) {
    std::ranges::for_each(*generic->getTemplateParameters(), consider);
  }
  std::ranges::for_each(function->parameters(), consider);
  for (const auto* local : function->decls()) consider(local);
  return found;
}

std::vector<Tokens> split_at_commas(Tokens tokens) {
  std::vector<Tokens> parts;
  std::size_t begin = 0;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += bracket_step(tokens[i]);
    if (depth == 0 && tokens[i].is(tok::comma)) {
      parts.push_back(tokens.slice(begin, i - begin));
      begin = i + 1;
    }
  }
  if (!tokens.empty()) parts.push_back(tokens.drop_front(begin));
  return parts;
}

int axis_named(llvm::StringRef name) { return name == "x" || name == "y" || name == "z" ? name[0] - 'x' : whole; }

}  // namespace safetile::detail::port
