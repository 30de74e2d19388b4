// The expressions of one CUDA thread. They are immutable trees, and the functions that make them fold constants.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "translate/port.hpp"

namespace safetile::detail::port::lifter {

enum class Op {
  constant,
  variable,
  parameter,
  present,  ///< Whether buffer `id` is not null.

  // Along axis `id`, as i64.
  thread,
  block,
  grid,
  global,  ///< block * lanes + thread.
  iota,    ///< Counts to `bits` along axis `id` of a tile.

  negate,
  invert,
  add,
  sub,
  mul,
  div,
  rem,
  bit_and,
  bit_or,
  bit_xor,
  shl,
  shr,
  min,
  max,
  eq,
  ne,
  lt,
  le,
  // These three read memory only on the side that counts.
  both,
  either,
  select,
  cast,  ///< With a `name`, one of those below, which folding leaves in place.
  bitcast,
  call,  ///< The element-wise function `name` of the kernel language.

  // On buffer `id`: (mask, data, coordinates...). A load's data is its padding.
  load,
  store,
  atomic,  ///< `name` says which. compare_exchange has the expected value last.

  warp,    ///< st::warp's function `name`, over groups of `bits` lanes.
  fold,    ///< The reduction `name` along axis `id` of a tile, or with -1 over all of it.
  spread,  ///< Its operand, once for each lane.
  mma,
};

struct Node;
using Expr = std::shared_ptr<const Node>;
using Exprs = std::vector<Expr>;

/// One axis of an access to a rectangle, whose coordinate is then the rectangle's origin.
struct Run {
  int position = -1;  ///< The axis of the lanes' tile that it lies along.
  int extent = 1;
};

struct Node {
  Op op = Op::constant;
  Type type = Type::i64;
  Exprs args = {};
  int id = -1;
  std::int64_t bits = 0;
  double real = 0;
  std::string name = {};
  Place place = {};
  std::vector<Run> runs = {};
};

/// A larger constant is taken to belong to a hash, which means to overflow.
inline constexpr std::int64_t largest_size = std::int64_t{1} << 26;
/// So large an odd factor is more likely a hash's or a random generator's than the length of a row.
constexpr bool scrambles(std::int64_t factor) { return factor > 65536 && factor % 2 != 0; }

/// A cast that may change the value, or whose operand may have overflowed. No reasoning looks through it.
inline constexpr const char* wrapping_cast = "wrapping";
/// Keeps the low 24 bits of an operand of `__mul24` or `__umul24`, until resolve_24_bit_products replaces it.
inline constexpr const char* low_24_cast = "low 24";

inline constexpr int mask_arg = 0;
inline constexpr int data_arg = 1;
inline constexpr int index_arg = 2;

Expr make(Node node);
Expr make(Op op, Exprs args);
Expr leaf(Op op, int id, Type type = Type::i64);
Expr number(Type type, std::int64_t value);
Expr real_number(Type type, double value);
Expr index(std::int64_t value);
Expr truth(bool value);
Expr cast(Type type, const Expr& value);
Expr named_cast(const char* name, Type type, const Expr& value);
Expr bitcast(Type type, const Expr& value);
Expr call(std::string name, Type type, Exprs args);
Expr access(Op op, int buffer, const Expr& data, const Expr& position, const Place& place);
Expr with_args(const Expr& expr, Exprs args);

// Operands of different types meet in i64.
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr ceil_div(const Expr& a, const Expr& b);
Expr both(const Expr& a, const Expr& b);
Expr invert(const Expr& a);
Expr select(const Expr& condition, const Expr& a, const Expr& b);

/// `value` with a constant factor taken out, if its form shows one.
std::optional<Expr> divided_exactly(const Expr& value, std::int64_t divisor);
/// Without the unnamed casts between integers of 32 bits or more.
Expr uncast(Expr value);
/// The operands of a tree of `both`.
Exprs conjuncts(const Expr& condition);
Expr conjunction(const Exprs& conditions);

std::optional<std::int64_t> as_integer(const Expr& expr);
bool is_number(const Expr& expr, std::int64_t value);
bool is_access(const Expr& expr);
bool is_named_cast(const Expr& expr, const char* name);
bool is_comparison(const Expr& expr);
/// `&&`, `||` or `?:`, whose first operand decides which of the others count.
bool has_arms(const Expr& expr);
/// Its low bits depend on no higher ones, and it may overflow.
bool is_ring_operation(Op op);
bool is_variable(const Expr& expr, int id);
bool is_wide_integer(Type type);
bool same(const Expr& a, const Expr& b);

using Predicate = std::function<bool(const Expr&)>;
using Rewriter = std::function<Expr(const Expr&)>;

bool contains(const Expr& expr, const Predicate& test);
bool contains(const Expr& expr, Op op);
bool mentions(const Expr& expr, int variable);
void visit(const Expr& expr, const std::function<void(const Expr&)>& look);
Expr map_args(const Expr& expr, const Rewriter& change);
/// Operands first.
Expr rewrite(const Expr& expr, const Rewriter& change);
Expr substitute(const Expr& expr, int variable, const Expr& value);

}  // namespace safetile::detail::port::lifter
