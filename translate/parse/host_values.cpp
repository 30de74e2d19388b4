#include "translate/parse/host_values.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/OperatorPrecedence.h>

#include <algorithm>

namespace safetile::detail::port {
namespace {

namespace tok = clang::tok;
using llvm::dyn_cast;
using Value = HostValues::Value;

Value combine(llvm::StringRef operation, Value left, Value right) {
  // Sizes are small, and nothing can overflow below this.
  constexpr std::int64_t limit = std::int64_t{1} << 31;
  if (!left || !right || *left >= limit || *left <= -limit || *right >= limit || *right <= -limit) return {};
  const auto a = *left;
  const auto b = *right;
  if (operation == "+") return a + b;
  if (operation == "-") return a - b;
  if (operation == "*") return a * b;
  if (operation == "/" && b != 0) return a / b;
  if (operation == "%" && b != 0) return a % b;
  if (operation == "<<" && b >= 0 && b < 31) return a << b;
  if (operation == ">>" && b >= 0 && b < 31) return a >> b;
  if (operation == "&") return a & b;
  if (operation == "|") return a | b;
  if (operation == "<") return a < b;
  if (operation == "<=") return a <= b;
  if (operation == ">") return a > b;
  if (operation == ">=") return a >= b;
  if (operation == "==") return a == b;
  if (operation == "!=") return a != b;
  if (operation == "min") return std::min(a, b);
  if (operation == "max") return std::max(a, b);
  return {};
}

bool has_axes(clang::QualType type) { return !type.isNull() && type.getNonReferenceType()->isRecordType(); }

/// Where a dim3 is wanted, a number is its x.
bool is_padding(int axis) { return axis > 0; }

/// The binary operator that is applied last, or nothing.
std::optional<std::size_t> loosest_operator(Tokens tokens) {
  std::optional<std::size_t> loosest;
  const auto level = [&](std::size_t i) { return clang::getBinOpPrecedence(tokens[i].getKind(), true, true); };
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += tokens[i].isOneOf(tok::l_paren, tok::l_brace) - tokens[i].isOneOf(tok::r_paren, tok::r_brace);
    if (depth == 0 && level(i) != clang::prec::Unknown && (!loosest || level(i) <= level(*loosest))) loosest = i;
  }
  return loosest;
}

Value size_of_keyword(const clang::Token& type) {
  if (type.isOneOf(tok::kw_float, tok::kw_int, tok::kw_unsigned)) return 4;
  if (type.isOneOf(tok::kw_double, tok::kw_long)) return 8;
  if (type.is(tok::kw_short)) return 2;
  return type.isOneOf(tok::kw_char, tok::kw_bool) ? Value(1) : Value();
}

template <class Range>
std::vector<Term> terms(const Range& range) {
  std::vector<Term> all;
  for (const auto& item : range) all.emplace_back(item);
  return all;
}

}  // namespace

HostValues::HostValues(const HostCode& code, const LaunchSite& site, std::vector<Call> callers)
    : code_(code), site_(site), callers_(std::move(callers)) {
  for (const auto& [function, around] : llvm::make_range(code.cases.equal_range(site.function))) {
    if (!code.reading.contains(around.code, site.location)) continue;
    if (const auto value = value_of(around.value)) suppose(around.subject, whole, *value);
  }
  wants_caller_ = false;
}

std::optional<Dim3> HostValues::block() {
  Dim3 block{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto size = value_of(site_.block, axis);
    if (!size) return std::nullopt;
    block[axis] = *size;
  }
  return block;
}

Value HostValues::evaluate(const Term& term, const Query& query) {
  // Variables may be defined in terms of each other.
  constexpr int most_steps = 2000;
  if (++steps_ > most_steps) return {};
  if (const auto* tokens = std::get_if<Tokens>(&term)) return of_tokens(*tokens, query);
  const auto* const* expression = std::get_if<const clang::Expr*>(&term);
  if (!expression || !*expression) return {};
  if (const auto value = of_expression(**expression, query)) return value;
  clang::Expr::EvalResult result;
  if ((*expression)->isValueDependent() || !(*expression)->EvaluateAsRValue(result, *code_.reading.context)) return {};
  const bool is_dim3 = query.axis != whole && result.Val.isStruct() && result.Val.getStructNumFields() == 3;
  const auto& constant = is_dim3 ? result.Val.getStructField(query.axis) : result.Val;
  return constant.isInt() ? constant.getInt().tryExtValue() : Value();
}

Value HostValues::of_expression(const clang::Expr& expression, const Query& query) {
  const auto* inner = expression.IgnoreParenCasts()->IgnoreImplicit();
  if (inner != &expression) {
    // Only what is an integer throughout is followed.
    return inner->getType().isNull() || !inner->getType()->isFloatingType() ? evaluate(inner, query) : Value();
  }
  if (const auto* given = dyn_cast<clang::CXXDefaultArgExpr>(inner)) return evaluate(given->getExpr(), query);
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(inner)) return of_dim3(terms(made->arguments()), query);
  if (const auto* made = dyn_cast<clang::CXXUnresolvedConstructExpr>(inner)) {
    return of_dim3(terms(made->arguments()), query);
  }
  if (const auto* list = dyn_cast<clang::InitListExpr>(inner)) return of_dim3(terms(list->inits()), query);
  if (const auto* list = dyn_cast<clang::ParenListExpr>(inner)) {
    std::vector<Term> arguments;
    for (unsigned i = 0; i < list->getNumExprs(); ++i) arguments.emplace_back(list->getExpr(i));
    return of_dim3(arguments, query);
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(inner)) {
    const auto condition = evaluate(choice->getCond(), query.operand());
    return condition ? evaluate(*condition ? choice->getTrueExpr() : choice->getFalseExpr(), query) : Value();
  }
  if (is_padding(query.axis) && !has_axes(inner->getType())) return 1;
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(inner))
    return of_variable(*name->getDecl(), name->getLocation(), query);
  if (const auto* member = dyn_cast<clang::MemberExpr>(inner)) {
    const int axis = axis_named(member->getMemberDecl()->getNameAsString());
    return axis == whole ? Value() : evaluate(member->getBase(), query.with_axis(axis));
  }
  if (const auto* call = dyn_cast<clang::CallExpr>(inner)) return of_call(*call, query);
  const auto* operation = dyn_cast<clang::BinaryOperator>(inner);
  if (!operation) return {};
  if (operation->getOpcode() == clang::BO_Assign) return evaluate(operation->getRHS(), query);
  return combine(operation->getOpcodeStr(), evaluate(operation->getLHS(), query.operand()),
                 evaluate(operation->getRHS(), query.operand()));
}

Value HostValues::of_call(const clang::CallExpr& call, const Query& query) {
  const auto* callee = call.getDirectCallee();
  if (!callee) return {};
  const auto name = callee->getNameAsString();
  if (name == "make_uint3") return of_dim3(terms(call.arguments()), query);
  if ((name != "min" && name != "max") || call.getNumArgs() != 2) return {};
  return combine(name, evaluate(call.getArg(0), query.operand()), evaluate(call.getArg(1), query.operand()));
}

Value HostValues::of_dim3(const std::vector<Term>& arguments, const Query& query) {
  if (arguments.size() == 1) return evaluate(arguments[0], query);
  if (query.axis == whole) return {};
  return std::cmp_less(query.axis, arguments.size()) ? evaluate(arguments[query.axis], query.with_axis(whole)) : 1;
}

Value HostValues::of_tokens(Tokens tokens, const Query& query) {
  if (tokens.empty()) return {};
  if (const auto at = loosest_operator(tokens)) {
    if (is_padding(query.axis)) return 1;
    return combine(code_.reading.text_of(tokens[*at]), evaluate(tokens.take_front(*at), query.operand()),
                   evaluate(tokens.drop_front(*at + 1), query.operand()));
  }
  const auto& first = tokens.front();
  const auto text = code_.reading.text_of(first);
  if (tokens.size() > 1 && tokens.back().isOneOf(tok::r_paren, tok::r_brace)) {
    if (first.is(tok::kw_sizeof)) return tokens.size() == 4 ? size_of_keyword(tokens[2]) : Value();
    const auto bracketed = tokens.drop_front(text == "dim3" ? 1 : 0);
    if (!bracketed.front().isOneOf(tok::l_paren, tok::l_brace)) return {};
    return of_dim3(terms(split_at_commas(bracketed.drop_front().drop_back())), query);
  }
  if (std::int64_t number = 0; tokens.size() == 1 && !llvm::StringRef(text).rtrim("uUlL").getAsInteger(0, number)) {
    return is_padding(query.axis) ? 1 : number;
  }
  if (tokens.size() == 1 && first.isOneOf(tok::kw_true, tok::kw_false)) return first.is(tok::kw_true);
  const auto* variable = first.is(tok::identifier) ? code_.look_up(first, site_.function) : nullptr;
  if (!variable) return {};
  if (is_padding(query.axis) && (tokens.size() > 1 || !has_axes(variable->getType()))) return 1;
  if (tokens.size() == 1) return of_variable(*variable, first.getLocation(), query);
  const int axis = tokens.size() == 3 ? axis_named(code_.reading.text_of(tokens[2])) : whole;
  return axis == whole ? Value() : of_variable(*variable, first.getLocation(), query.with_axis(axis));
}

Value HostValues::of_variable(const clang::ValueDecl& variable, clang::SourceLocation use, const Query& query) {
  const auto asked = has_axes(variable.getType()) ? query : query.with_axis(whole);
  const std::pair<const clang::Decl*, int> key(variable.getCanonicalDecl(), asked.axis);
  if (const auto known = supposed_.find(key); known != supposed_.end()) return known->second;
  // What it was copied from is supposed to have the value too.
  const auto value = last_given(variable, use, asked);
  if (!query.supposed) return value;
  return supposed_[key] = *query.supposed;
}

Value HostValues::last_given(const clang::ValueDecl& variable, clang::SourceLocation use, const Query& query) {
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&variable))
    return enumerator->getInitVal().tryExtValue();
  const auto* object = dyn_cast<clang::VarDecl>(&variable);
  if (!object || object->isInvalidDecl()) return {};

  const auto& reading = code_.reading;
  const auto* function = query.frame == 0 ? site_.function : callers_[query.frame - 1].caller;
  const auto all = code_.assignments.find(object->getCanonicalDecl());
  const Assignment* last = nullptr;
  bool is_set_elsewhere = false;
  if (all != code_.assignments.end() && !object->getType().isConstQualified()) {
    for (const auto& assignment : all->second) {
      if (assignment.axis != whole && assignment.axis != query.axis) continue;
      const auto is_other_case = [&](const auto& entry) {
        const Case& other = entry.second;
        return other.ends_in_break && reading.contains(other.code, assignment.location) &&
               !reading.contains(other.code, use);
      };
      const auto cases = llvm::make_range(code_.cases.equal_range(function));
      const auto has_use = [&](const auto& entry) {
        return entry.second.ends_in_break && reading.contains(entry.second.code, use);
      };
      if (llvm::any_of(cases, is_other_case) && llvm::any_of(cases, has_use)) continue;
      if (assignment.function != function && !object->hasLocalStorage()) {
        is_set_elsewhere = true;
      } else if (reading.is_before(assignment.location, use) &&
                 (!last || reading.is_before(last->location, assignment.location))) {
        last = &assignment;
      }
    }
  }
  if (last) {
    if (!reading.contains(last->branch, use)) return {};
    return evaluate(last->value, last->axis == whole ? query : query.with_axis(whole));
  }
  if (is_set_elsewhere) return {};

  const auto* parameter = dyn_cast<clang::ParmVarDecl>(object);
  if (!parameter) return evaluate(object->getAnyInitializer(), query);
  if (parameter->getDeclContext() != function) return {};
  if (query.frame == callers_.size()) {
    wants_caller_ = true;
    return {};
  }
  const auto* call = callers_[query.frame].expression;
  const unsigned index = parameter->getFunctionScopeIndex() + llvm::isa<clang::CXXOperatorCallExpr>(call);
  return index < call->getNumArgs() ? evaluate(call->getArg(index), {query.axis, query.frame + 1, query.supposed})
                                    : Value();
}

}  // namespace safetile::detail::port
