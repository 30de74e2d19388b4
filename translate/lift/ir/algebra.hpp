// A kernel's integer expressions as polynomials, and what follows from their ranges and from the conditions around
// them.
#pragma once

#include <deque>

#include "translate/lift/ir/kernel.hpp"
#include "translate/lift/ir/polynomial.hpp"

namespace safetile::detail::port::lifter {

struct Interval {
  static constexpr std::int64_t huge = std::int64_t{1} << 61;

  std::int64_t low = -huge;
  std::int64_t high = huge;
};

/// What a value may differ with.
struct Dependence {
  bool on_block = false;
  bool on_lane = false;
  bool on_turn = false;  ///< Of a loop.
  bool on_data = false;
  bool on_place = false;  ///< In the kernel: it reads what the kernel changes, so two equal expressions may differ.

  bool is_invariant() const { return !on_block && !on_lane && !on_turn && !on_data && !on_place; }
  Dependence& operator|=(const Dependence& other);
};

struct Atom {
  Expr expr;
  Dependence varies = {};
  Interval range = {};
  std::optional<Polynomial> below = {};     ///< An invariant that it is less than.
  std::optional<Polynomial> dividend = {};  ///< Of a remainder.
  std::optional<Polynomial> divisor = {};
};

/// Polynomials that are known to be at most 0.
using Facts = std::vector<Polynomial>;

/// Whether a loop's counter is its start plus its turns, or an atom.
enum class Counters { expanded, opaque };

class Algebra {
 public:
  /// It goes on describing the kernel as it was.
  explicit Algebra(const Kernel& kernel, Counters counters = Counters::expanded);

  Polynomial of(const Expr& expr);
  /// As an i64.
  Expr expr(const Polynomial& polynomial);
  const Atom& atom(int number) const { return atoms_[number]; }
  int atom_of(Op op, int axis) { return atom_for(leaf(op, axis)); }

  Dependence dependence(const Expr& expr);
  Dependence dependence(const Polynomial& polynomial) const;
  bool is_invariant(const Expr& expr) { return dependence(expr).is_invariant(); }
  /// The terms that differ within a launch.
  Polynomial varying_part(const Polynomial& polynomial) const;
  /// An invariant, with no variables left in it.
  Expr closed(const Expr& expr);
  /// The value of a variable that is never assigned again, or null.
  Expr definition(int variable) const;
  /// Whether `of` sees through the variable.
  bool is_transparent(int variable);

  /// What a condition says, or nothing if part of it is not understood.
  std::optional<Facts> facts_of(const Expr& condition);
  Facts facts_of_any(const Exprs& conditions);
  Interval range(const Polynomial& polynomial, const Facts& facts = {}) const;
  /// Whether the form of two invariants shows it.
  bool is_at_most(const Expr& a, const Expr& b);

 private:
  struct Counter {
    Exprs bounds;
    std::vector<std::int64_t> values;
  };

  Polynomial of_variable(const Expr& variable);
  Polynomial of_counter(const Expr& variable, const Counter& counter);
  Polynomial of_division(const Expr& expr);
  Polynomial recombined(Polynomial sum);
  int atom_for(const Expr& expr);
  Interval range_of_atom(const Expr& expr);
  Polynomial tightened(const Polynomial& fact);
  std::int64_t highest(const Polynomial& polynomial, const Facts& facts, int depth) const;

  std::vector<Axis> axes_;
  std::vector<Parameter> parameters_;
  bool is_tiled_;
  Counters counters_are_;
  std::set<int> written_;
  std::map<int, Expr> definitions_;
  std::map<int, Counter> counters_;
  std::map<int, Dependence> dependences_;
  std::map<int, Polynomial> polynomials_;
  std::map<int, Expr> closed_;
  std::deque<Atom> atoms_;
  /// For the atom that counts a loop's turns: its constant step, and the atom times that.
  std::map<int, std::pair<std::int64_t, Expr>> strides_;
};

}  // namespace safetile::detail::port::lifter
