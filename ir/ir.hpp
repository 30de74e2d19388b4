// The tile IR: one program of a kernel, as structured SSA over tiles. It knows no back end.
#pragma once

#include <safetile/detail/location.hpp>
#include <safetile/detail/parameter.hpp>

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "ir/operations.hpp"

namespace safetile::detail::ir {

/// The most elements in one tile.
inline constexpr std::int64_t max_tile_elements = std::int64_t{1} << 17;
/// The deepest nesting of loops and branches. Each loop is traced twice, so tracing takes 2^depth.
inline constexpr int max_nesting = 12;

/// An index into Function::types.
using Value = int;
inline constexpr Value no_value = -1;
using Values = std::vector<Value>;

/// The extents of a tile; empty for a scalar.
using Shape = std::vector<int>;

std::int64_t element_count(const Shape& shape);
/// The distance between neighbours along each axis, in row-major order.
std::vector<int> row_major_strides(const Shape& shape);

struct Type {
  DType dtype = DType::none;
  Shape shape{};

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_scalar() const { return shape.empty(); }
  friend bool operator==(const Type&, const Type&) = default;
};

/// The constant part of an operation; operations.def says which fields each one uses.
struct Attributes {
  int parameter = -1;
  int axis = -1;
  Bits bits = 0;
  Combine combine = Combine::exchange;
  /// Bit i: a block access is proved to start at or above `low`, or to end within `high`, along axis i.
  std::uint8_t proved_low = 0;
  std::uint8_t proved_high = 0;
  std::vector<int> axes{};
  std::string text{};

  friend bool operator==(const Attributes&, const Attributes&) = default;
};

struct Op;

/// A region. Its operations may use every value defined before them in the regions around it.
struct Block {
  Values arguments;
  std::list<Op> ops;  // A list, so that a pointer to an operation outlives edits around it.
  Values yields;
};

struct Op {
  Opcode code = Opcode::constant;
  Values operands{};
  Attributes attributes{};
  Values results{};
  std::vector<Block> regions{};
  Location location{};

  Value result() const { return results.front(); }
};

/// What a failed `check` or `require` tells the user.
struct Check {
  Location location;
  std::string message;
};

struct Function {
  std::string name;
  Location location;
  std::vector<Parameter> parameters;
  std::vector<Type> types;  ///< By value. Passes leave the entries of dropped values behind.
  std::vector<Check> checks;
  Block body;

  const Type& type(Value value) const { return types[value]; }
  Value add_value(Type type);
};

/// Calls `visit` on each operation, before those inside it.
template <class BlockType, class Visitor>
void walk(BlockType& block, const Visitor& visit) {
  for (auto& op : block.ops) {
    visit(op);
    for (auto& region : op.regions) ir::walk(region, visit);
  }
}

/// The operation that defines each value; null for the arguments of regions.
std::vector<const Op*> find_definitions(const Function& function);
/// How often each value is an operand or is yielded.
std::vector<int> count_uses(const Function& function);
bool contains(const Block& block, Opcode code);
/// Whether the operation gives the same result wherever it stands: it is pure, or reads a Ref.
bool is_movable(const Function& function, const Op& op);

/// The values that a loop carries, at their three places; `results` is the fourth.
Values carried_initial(const Op& loop);
Values carried_arguments(const Op& loop);
Values carried_yields(const Op& loop);

}  // namespace safetile::detail::ir
