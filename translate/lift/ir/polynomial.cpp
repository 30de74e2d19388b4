#include "translate/lift/ir/polynomial.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace safetile::detail::port::lifter {
namespace {

void add_term(Polynomial& sum, const Monomial& monomial, std::uint64_t coefficient) {
  std::int64_t& total = sum.terms[monomial];
  total = static_cast<std::int64_t>(total + coefficient);
  if (total == 0) sum.terms.erase(monomial);
}

}  // namespace

Polynomial::Polynomial(std::int64_t number) { add_term(*this, {}, number); }

Polynomial Polynomial::term(Monomial monomial, std::int64_t coefficient) {
  Polynomial result;
  if (coefficient != 0) result.terms[std::move(monomial)] = coefficient;
  return result;
}

std::int64_t Polynomial::coefficient(const Monomial& monomial) const {
  const auto found = terms.find(monomial);
  return found == terms.end() ? 0 : found->second;
}

std::optional<std::int64_t> Polynomial::constant() const {
  return degree() == 0 ? std::optional(constant_term()) : std::nullopt;
}

std::optional<int> Polynomial::atom() const {
  if (terms.size() != 1 || terms.begin()->second != 1 || degree() != 1) return std::nullopt;
  return terms.begin()->first[0];
}

bool Polynomial::mentions(int atom) const { return !slope(atom).terms.empty(); }

bool Polynomial::is_negative() const {
  return !terms.empty() && std::ranges::all_of(terms, [](const auto& term) { return term.second < 0; });
}

int Polynomial::degree() const {
  std::size_t highest = 0;
  for (const auto& [monomial, factor] : terms) highest = std::max(highest, monomial.size());
  return static_cast<int>(highest);
}

std::int64_t Polynomial::content() const {
  std::int64_t common = 0;
  for (const auto& [monomial, factor] : terms) common = std::gcd(common, std::max(factor, -INT64_MAX));
  return common;
}

Polynomial Polynomial::slope(int atom) const { return quotient(term({atom})); }

Polynomial Polynomial::quotient(const Polynomial& divisor) const {
  Polynomial result;
  if (divisor.terms.empty()) return result;
  const auto& [lead, scale] =
      *std::ranges::max_element(divisor.terms, {}, [](const auto& t) { return t.first.size(); });
  for (const auto& [monomial, factor] : terms) {
    if (factor == INT64_MIN || factor % scale != 0 || !std::ranges::includes(monomial, lead)) continue;
    Monomial rest;
    std::ranges::set_difference(monomial, lead, std::back_inserter(rest));
    const Polynomial part = term(std::move(rest), factor / scale);
    const Polynomial product = part * divisor;
    if (std::ranges::all_of(product.terms, [&](const auto& t) { return coefficient(t.first) == t.second; }))
      result = result + part;
  }
  return result;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, factor] : b.terms) add_term(a, monomial, factor);
  return a;
}

Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + b * -1; }

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, x] : a.terms) {
    for (const auto& [right, y] : b.terms) {
      Monomial joined;
      std::ranges::merge(left, right, std::back_inserter(joined));
      add_term(product, joined, static_cast<std::uint64_t>(x) * static_cast<std::uint64_t>(y));
    }
  }
  return product;
}

}  // namespace safetile::detail::port::lifter
