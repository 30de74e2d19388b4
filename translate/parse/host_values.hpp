// Works out the integers at a launch site, following variables back to what they were last given.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "translate/parse/host_code.hpp"

namespace safetile::detail::port {

class HostValues {
 public:
  using Value = std::optional<std::int64_t>;

  /// `callers` leads outwards from the function that the site is in.
  HostValues(const HostCode& code, const LaunchSite& site, std::vector<Call> callers = {});

  Value value_of(const Term& term, int axis = whole) { return evaluate(term, {axis}); }
  std::optional<Dim3> block();

  /// If the term is a variable, that has this value from now on. Returns false if the term has another.
  bool suppose(const Term& term, int axis, std::int64_t value) { return evaluate(term, {axis, 0, value}) == value; }

  /// Whether a value depended on a parameter of the outermost function.
  bool wants_caller() const { return wants_caller_; }

 private:
  struct Query {
    int axis = whole;
    std::size_t frame = 0;  ///< How many of the callers out.
    Value supposed = {};

    Query operand() const { return {whole, frame}; }
    Query with_axis(int other) const { return {other, frame, supposed}; }
  };

  Value evaluate(const Term& term, const Query& query);
  Value of_expression(const clang::Expr& expression, const Query& query);
  Value of_call(const clang::CallExpr& call, const Query& query);
  Value of_dim3(const std::vector<Term>& arguments, const Query& query);
  Value of_tokens(Tokens tokens, const Query& query);
  Value of_variable(const clang::ValueDecl& variable, clang::SourceLocation use, const Query& query);
  Value last_given(const clang::ValueDecl& variable, clang::SourceLocation use, const Query& query);

  const HostCode& code_;
  const LaunchSite& site_;
  std::vector<Call> callers_;
  std::map<std::pair<const clang::Decl*, int>, std::int64_t> supposed_;
  bool wants_caller_ = false;
  int steps_ = 0;
};

}  // namespace safetile::detail::port
