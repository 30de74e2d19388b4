// Each integer as a constant plus multiples of other values, lane by lane. This shows which indices are neighbours.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "backends/gpu/lanes/expressions.hpp"
#include "ir/facts.hpp"

namespace safetile::detail::gpu {

struct Term {
  ir::Value value;
  /// The term is not `value`, which widens an integer, but the number of times that this integer has wrapped.
  bool counts_wraps = false;

  friend auto operator<=>(const Term&, const Term&) = default;
};

/// With their coefficients.
using Terms = std::map<Term, std::int64_t>;

/// It equals its value modulo 2 to the width of that value's type.
struct LinearForm {
  Terms terms;
  std::int64_t constant = 0;

  /// The same modulo 2^32.
  LinearForm low_word() const;
};

class LinearForms {
 public:
  LinearForms(const ir::Function& function, const Expressions& expressions, const ir::Facts& facts);

  const LinearForm& of(ir::Value value) const { return forms_[expressions_.source(value)]; }
  /// A power of two, up to a vector's bytes, that divides the sum of the terms.
  int divisor(const Terms& terms) const;
  /// Whether the form's sum, in exact arithmetic, is always a value of `dtype`.
  bool stays_within(const LinearForm& form, DType dtype) const;

 private:
  std::optional<LinearForm> find(const ir::Op& op);
  LinearForm widen(const ir::Op& cast);

  const ir::Function& function_;
  const Expressions& expressions_;
  const ir::Facts& facts_;
  std::vector<LinearForm> forms_;
  std::map<std::tuple<Terms, std::int64_t, DType>, ir::Value> wrap_counters_;
};

}  // namespace safetile::detail::gpu
