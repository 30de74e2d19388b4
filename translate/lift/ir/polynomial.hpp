// Polynomials with integer coefficients, over atoms that are known by number.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace safetile::detail::port::lifter {

/// A product of atoms, in ascending order.
using Monomial = std::vector<int>;

struct Polynomial {
  std::map<Monomial, std::int64_t> terms;

  Polynomial() = default;
  Polynomial(std::int64_t number);
  static Polynomial term(Monomial monomial, std::int64_t coefficient = 1);

  bool operator==(const Polynomial&) const = default;
  bool operator<(const Polynomial& other) const { return terms < other.terms; }

  std::int64_t coefficient(const Monomial& monomial) const;
  std::int64_t constant_term() const { return coefficient({}); }
  std::optional<std::int64_t> constant() const;
  /// The atom that this is, if it is just one.
  std::optional<int> atom() const;
  bool mentions(int atom) const;
  int degree() const;
  /// Wherever its atoms are positive, as sizes are.
  bool is_negative() const;
  /// The greatest common divisor of the coefficients.
  std::int64_t content() const;
  /// What multiplies `atom`, over the terms that have it.
  Polynomial slope(int atom) const;
  /// The largest q for which each term of q * divisor is in this one. The divisor has one term, or else q has.
  Polynomial quotient(const Polynomial& divisor) const;
};

Polynomial operator+(Polynomial a, const Polynomial& b);
Polynomial operator-(const Polynomial& a, const Polynomial& b);
Polynomial operator*(const Polynomial& a, const Polynomial& b);

}  // namespace safetile::detail::port::lifter
