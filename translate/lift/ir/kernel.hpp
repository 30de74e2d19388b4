// A kernel on its way from one CUDA thread's statements to a tile program.
#pragma once

#include <set>
#include <span>

#include "translate/lift/ir/expr.hpp"

namespace safetile::detail::port::lifter {

enum class Kind {
  let,      ///< Declares variable `id` as (value).
  assign,   ///< Gives variable `id` (value).
  effect,   ///< (a store or an atomic).
  declare,  ///< Makes the shared or private array `id`, of zeros.
  branch,   ///< (condition).
  counted,  ///< Variable `id`, an i64, runs over (begin, end, step), or else over `values`.
  repeat,   ///< (condition), which is tested before each turn.
  scope,    ///< What an `exit` with this `id` leaves.
  exit,
  barrier,  ///< Of the block, or with `id` 1 of a warp.
  check,    ///< (condition), with `text`.
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  Kind kind = Kind::effect;
  int id = -1;
  Exprs args = {};
  Block body = {};
  Block otherwise = {};
  std::vector<std::int64_t> values = {};
  std::string text = {};
  std::string comment = {};
  Place place = {};

  bool is_loop() const { return kind == Kind::counted || kind == Kind::repeat; }
  bool sets_variable() const { return kind == Kind::let || kind == Kind::assign; }
};

/// The extents of a tile, which has the rank of the kernel's lanes. A scalar has none.
using Shape = std::vector<int>;

struct Variable {
  std::string name;
  Type type = Type::i32;
  bool is_temporary = false;  ///< The source has no name worth keeping for it.
  bool is_offset = false;     ///< Of a pointer.
  bool is_unrolled = false;   ///< The counter of a C++ loop, which runs while the port is traced.
};

/// A number that the kernel is given, or with `value`, one that the host function works out.
struct Parameter {
  std::string name;
  Type type = Type::i32;
  Expr value = nullptr;
};

enum class Space { global, shared, local };
enum class Role { ref, mut, atomic };

/// One axis of the view that the host function cuts from a tensor.
struct ViewAxis {
  Expr extent;  ///< Null for as much as there is.
  Expr stride;
  int axis = -1;         ///< The kernel's axis whose programs share this one out.
  int tile = 0;          ///< What each of them owns; 0 for dyn.
  Expr chunk = nullptr;  ///< Or as many elements as this.
};

struct Buffer {
  std::string name;
  Type element = Type::f32;
  Space space = Space::global;
  std::int64_t size = 0;  ///< Of an array; 0 for `extern __shared__` until it is known.
  Place place = {};
  bool is_volatile = false;

  Role role = Role::ref;
  std::vector<ViewAxis> view = {};  ///< Empty for the tensor as it is.
  Expr offset = nullptr;
  bool must_fit = false;  ///< A tensor that is smaller than the view is an error. Otherwise the view is cut.
  int part_of = -1;       ///< The buffer whose tensor this is another view of.
  int copy_of = -1;       ///< The buffer whose values before the launch this one holds.
};

/// One axis of the grid, with the threads of a block along it.
struct Axis {
  std::string name;
  int lanes = 1;
  Expr programs;         ///< Null if the grid lacks this axis.
  Expr count = nullptr;  ///< Where Op::global alone tells threads apart: the parameter that says how many there are.
  int position = -1;     ///< Among the axes of the lanes' tile.
  std::string index_name = {};  ///< What the source calls Op::global.
};

struct Requirement {
  Expr condition;
  std::string why;
};

/// A parameter of the host function, with the buffer or parameter that it becomes.
struct Argument {
  HostParameter host;
  int id = -1;
};

struct Kernel {
  std::string name;
  std::string comment;
  Place place;
  Block body;
  std::vector<Variable> variables;
  std::vector<Parameter> parameters;
  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  std::vector<Axis> axes;
  int rank = 0;   ///< Of the lanes' tile.
  int warps = 0;  ///< 0 leaves it to the compiler.
  bool is_tiled = false;
  bool needs_grid = true;  ///< False if its own bounds say how much work there is.
  bool uses_tensor_cores = false;
  std::vector<Requirement> requirements;
  std::vector<AtomicUse> atomics;
  std::vector<std::string> notes;

  Expr add_variable(std::string variable_name, Type type, bool is_temporary = false);
  Expr add_like(int variable_id);
  Expr add_parameter(std::string parameter_name, const Expr& value);
  Expr variable(int id) const { return leaf(Op::variable, id, variables[id].type); }
  void require(const Expr& condition, std::string why);
  Shape lanes() const;
  int lane_count() const;
  /// Gives the axes with several lanes their positions, the outermost first.
  void order_lanes(const std::vector<int>& order);
  /// Which lanes along `axis` stand for threads.
  Expr inside(int axis) const { return make(Op::lt, {leaf(Op::global, axis), axes[axis].count}); }
  /// The axis whose `inside` this is, or -1.
  int bounded_axis(const Expr& condition) const;
};

Statement let(const Expr& variable, const Expr& value);
Statement assign(const Expr& variable, const Expr& value);
Statement effect(const Expr& value);
Statement branch(const Expr& condition, Block body, Block otherwise = {});

using Statements = std::span<const Statement>;

void visit_statements(Statements block, const std::function<void(const Statement&)>& look);
void visit(Statements block, const std::function<void(const Expr&)>& look);
bool contains(Statements block, const Predicate& test);
bool contains(Statements block, Op op);
bool contains(Statements block, Kind kind);
bool mentions(Statements block, int variable);
/// Each whole expression of each statement.
void map_roots(std::span<Statement> block, const Rewriter& change);
void rewrite(std::span<Statement> block, const Rewriter& change);
void substitute(std::span<Statement> block, int variable, const Expr& value);

/// Rebuilds one level of `block`. `change` appends what stands for each statement, and comments stay in their places.
void replace_each(Block& block, const std::function<void(Statement, Block&)>& change);
/// The same at every level, innermost first.
void replace_all(Block& block, const std::function<void(Statement, Block&)>& change);
void append(Block& block, Block more);

std::set<int> assigned_variables(Statements block);
std::set<int> declared_variables(Statements block);
std::set<int> written_buffers(Statements block);
bool is_lane_exchange(const Expr& expr);

}  // namespace safetile::detail::port::lifter
