// An index of the launches, calls and assignments in a file.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "translate/parse/reading.hpp"

namespace clang {
class CallExpr;
class Expr;
class NamedDecl;
class ValueDecl;
}  // namespace clang

namespace safetile::detail::port {

using Tokens = llvm::ArrayRef<clang::Token>;

/// An expression, or its tokens where Clang has none for it.
using Term = std::variant<std::monostate, const clang::Expr*, Tokens>;

/// Stands for a whole variable where 0, 1 and 2 stand for the x, y and z of a dim3.
inline constexpr int whole = -1;

struct LaunchSite {
  clang::SourceLocation location;
  const clang::FunctionDecl* function = nullptr;  ///< That it is in.
  Term block;
  Term shared_bytes;
  /// Null if the launch has errors or depends on a template's parameters. Then the two below tell the kernel.
  const clang::FunctionDecl* kernel = nullptr;
  std::string name = {};
  std::vector<Tokens> template_arguments = {};
  const clang::ValueDecl* pointer = nullptr;  ///< The variable of that name, if there is one.
};

struct Assignment {
  clang::SourceLocation location;
  int axis = whole;
  const clang::Expr* value = nullptr;  ///< Null if it is not known.
  clang::SourceRange branch;           ///< The code that it is sure to have run before.
  const clang::FunctionDecl* function = nullptr;
};

/// Code that runs where `subject` equals `value`: a case of a switch, or the first arm of `if (subject == value)`.
struct Case {
  const clang::Expr* subject;
  const clang::Expr* value;
  clang::SourceRange code;
  bool ends_in_break = false;
};

struct Call {
  const clang::CallExpr* expression;
  const clang::FunctionDecl* caller;
};

struct HostCode {
  explicit HostCode(const Reading& reading);

  /// The variable, enumerator or template parameter that an identifier in `function` is most likely to name.
  const clang::ValueDecl* look_up(const clang::Token& name, const clang::FunctionDecl* function) const;

  const Reading& reading;
  std::vector<LaunchSite> launches;                                   ///< In source order.
  std::map<const clang::Decl*, std::vector<Assignment>> assignments;  ///< By canonical declaration, as are the calls.
  std::map<const clang::Decl*, std::vector<Call>> calls;
  std::multimap<const clang::FunctionDecl*, Case> cases;
  std::multimap<const clang::IdentifierInfo*, const clang::ValueDecl*> globals;
};

/// Splits at the commas outside brackets.
std::vector<Tokens> split_at_commas(Tokens tokens);

/// 0, 1 or 2 for "x", "y" or "z", and else `whole`.
int axis_named(llvm::StringRef name);

}  // namespace safetile::detail::port
