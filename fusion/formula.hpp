// What one element of a tensor is, as a function of its coordinates. A formula has no tiles, so it can be given any.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "fusion/view.hpp"
#include "ir/facts.hpp"

namespace safetile::detail::fusion {

struct Node;
/// Equal formulas are one node.
using Expr = const Node*;
using Exprs = std::vector<Expr>;

enum class Kind : std::uint8_t {
  constant,   ///< `number` has its bits.
  argument,   ///< Scalar number `number` of the pipeline.
  variable,   ///< An index below `number`; if that is 0, any value.
  sum,        ///< Of indices: `number` plus each of `args` times its factor.
  operation,  ///< An element-wise `code`.
  load,       ///< (indices..., padding), from view number `number`.
  product,    ///< (a, b): a term of an `mma`.
  reduction,  ///< (variable, term), combined by `code`. An online sum goes on with (decay, increment), by which it
              ///< mends its total before each piece.
  running,    ///< (reduction): in the loop that computes it, its value with this piece.
  previous,   ///< The same without this piece.
};

struct Node {
  Kind kind = Kind::constant;
  DType dtype = DType::none;
  Opcode code = Opcode::constant;
  std::int64_t number = 0;
  Exprs args{};
  std::vector<std::int64_t> factors{};

  // These follow from the rest.
  int id = 0;
  ir::Interval range{};
  Exprs variables{};  ///< The free ones, by id.
  bool has_reduction = false;

  bool is(Opcode operation) const { return kind == Kind::operation && code == operation; }
  bool is_constant(Bits bits) const { return kind == Kind::constant && static_cast<Bits>(number) == bits; }
  bool depends_on(Expr variable) const;
  bool is_below(std::int64_t extent) const { return range.is_within({0, extent - 1}); }
};

/// An order that is the same in every run.
struct ById {
  bool operator()(Expr a, Expr b) const { return a->id < b->id; }
};
using Substitution = std::map<Expr, Expr, ById>;

/// An index as a constant plus multiples of atoms.
struct Linear {
  std::int64_t constant = 0;
  std::map<Expr, std::int64_t, ById> terms{};

  static Linear of(Expr index);
  Linear& add(const Linear& other, std::int64_t factor = 1);
};

/// Whether an index is so small that sums and differences of a few like it cannot wrap.
bool is_tame(Expr index);

/// Each node of the formulas once, after its arguments.
Exprs nodes_of(const Exprs& roots);
/// The identity of a reduction by `code`.
Bits identity_bits(Expr reduction);

/// Makes and owns formulas, simplifying them as it goes.
class Formulas {
 public:
  /// Past this many more nodes, making one throws Refusal.
  void allow(std::size_t nodes) { limit_ = nodes_.size() + nodes; }

  Expr constant(DType dtype, Bits bits);
  Expr index(std::int64_t value) { return constant(DType::i64, static_cast<Bits>(value)); }
  Expr truth(bool value) { return constant(DType::boolean, value ? 1 : 0); }
  Expr real(DType dtype, double value) { return constant(dtype, encode_float(dtype, value)); }
  Expr argument(DType dtype, int scalar) { return intern({.kind = Kind::argument, .dtype = dtype, .number = scalar}); }
  /// A new one, or the constant 0 for an extent of 1.
  Expr variable(std::int64_t extent);
  Expr unknown(DType dtype);

  /// An element-wise operation; `result` is for conversions.
  Expr apply(Opcode code, Exprs args, DType result = DType::none);
  Expr add(Expr a, Expr b) { return apply(Opcode::add, {a, b}); }
  Expr sub(Expr a, Expr b) { return apply(Opcode::sub, {a, b}); }
  Expr mul(Expr a, Expr b) { return apply(Opcode::mul, {a, b}); }
  Expr div(Expr a, Expr b) { return apply(Opcode::div, {a, b}); }
  Expr less(Expr a, Expr b) { return apply(Opcode::lt, {a, b}); }
  Expr both(Expr a, Expr b) { return apply(Opcode::bit_and, {a, b}); }
  Expr select(Expr condition, Expr a, Expr b) { return apply(Opcode::select, {condition, a, b}); }
  Expr cast(Expr value, DType to) { return apply(Opcode::cast, {value}, to); }
  Expr product(Expr a, Expr b);
  Expr reduce(Opcode code, Expr variable, Expr term, const Exprs& mending = {});
  Expr progress(Kind kind, Expr reduction) {
    return intern({.kind = kind, .dtype = reduction->dtype, .args = {reduction}});
  }

  // formula_indices.cpp
  Expr sum(Linear linear);
  Expr quotient(Expr index, std::int64_t divisor);
  Expr remainder(Expr index, std::int64_t divisor);

  // formula_views.cpp
  const View& view_of(Expr load) const { return views_[load->number].view; }
  /// The variables for a view's axes; the same each time.
  const Exprs& coordinates(const View& view) { return views_[number_of(view)].coordinates; }
  Expr load(const View& view, Exprs indices, Expr padding = nullptr);
  Expr is_inside(const View& view, const Exprs& indices);
  /// The offset of an element in its storage.
  Expr address(const View& view, const Exprs& indices);
  /// That of a load, or null unless it is surely inside its view.
  Expr address(Expr load);
  /// The indices of an address, if it surely is that of an element of the view.
  std::optional<Exprs> position(const View& view, Expr address);
  /// The view of `like`'s storage whose element at `indices` has that address, if one lies within `like`'s bounds.
  std::optional<View> view_with(const View& like, Expr address, const Exprs& indices);

  /// Rebuilds a formula from its leaves up, and passes each node through `change`.
  Exprs transform(const Exprs& roots, const std::function<Expr(Expr)>& change);
  Expr substitute(Expr root, const Substitution& substitution);
  /// Puts `indices` in place of a view's coordinates.
  Expr at(Expr root, const View& view, const Exprs& indices);
  Expr with_args(Expr node, Exprs args);

 private:
  struct KnownView {
    View view;
    Exprs coordinates;
  };

  Expr intern(Node node);
  Expr add_node(Node node);
  Expr simplify_logic(Opcode code, const Exprs& args);
  Expr simplify_index(Opcode code, const Exprs& args);
  Expr is_negative(Expr index);
  bool recombine(Linear& linear);
  /// Takes the multiples of `divisor` out of an index that is not negative, and gives them over it.
  Linear take_multiples(Linear& rest, std::int64_t divisor);
  int number_of(const View& view);

  std::deque<Node> nodes_;
  std::size_t limit_ = -1;
  std::map<std::tuple<Kind, DType, Opcode, std::int64_t, Exprs, std::vector<std::int64_t>>, Expr> known_;
  std::deque<KnownView> views_;
};

}  // namespace safetile::detail::fusion
