// Writes a random well-typed kernel, and chooses arguments for it.
//
// Back ends may differ by FMA contraction, the order of sums, NaN payloads and approximate functions. So that results
// can still be compared strictly, every float that flows on is either computed by correctly rounded operations that
// cannot be contracted, or is a whole number too small to round. Anything else goes straight to an output.
#pragma once

#include <safetile/detail/window.hpp>
#include <safetile/options.hpp>

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "ir/trace/tracer.hpp"
#include "tests/fuzz/buffer.hpp"

namespace safetile::detail::fuzz {

using ir::Shape;
using ir::Type;
using ir::Value;
using ir::Values;

/// All that a launch needs besides the kernel.
struct Setup {
  std::vector<Buffer> buffers;
  std::vector<Integer> grid;
  Options options;
};

/// Adds parameters and a body to the kernel that this thread is tracing.
Setup generate_kernel(std::uint64_t seed);

class Generator {
 public:
  explicit Generator(std::uint64_t seed);
  Setup generate();

 private:
  static constexpr double unbounded = std::numeric_limits<double>::infinity();
  /// Whole numbers up to here add and multiply exactly in f32.
  static constexpr double exact_limit = 1 << 23;
  static constexpr int most_trips = 5;
  static constexpr int usual_elements = 2048;

  struct Item {
    Value value = ir::no_value;
    /// If finite, it is a float tile of whole numbers up to this size, whose zeros may have either sign.
    double bound = unbounded;
    bool used = false;
  };
  /// A Mut that may be read and written again.
  struct Owned {
    int parameter;
    Type tile;
  };

  // generator.cpp: statements and control flow.
  void choose_launch();
  void statements(int count);
  void statement();
  std::vector<Type> carried_types();
  Values operands_of(const std::vector<Type>& types);
  /// Forgets the values made since there were `count`, after storing some that nothing used.
  void leave_scope(std::size_t count, int most_stored);
  Value trip_count();
  void loop() { loop_around(&Generator::statement); }
  void loop_around(void (Generator::*first)());
  void branch();
  void check();

  // operands.cpp: types, and values of a wanted type.
  DType any_dtype();
  DType computable_dtype();
  Shape new_shape();
  Shape any_shape();
  void keep(Value value, double bound = unbounded) { items_.push_back({value, bound}); }
  Item any_item();
  std::optional<Item> reuse(const Shape& shape);
  Value settled(Item item);
  Value operand(DType dtype, const Shape& shape);
  Item whole(DType dtype, const Shape& shape, double limit);
  Value condition(const Shape& shape);
  Value index_leaf(const Shape& shape);
  Value index_expression(const Shape& shape, int depth = 2);
  /// Indices from 0 to count - 1; all 0 if the count is.
  Value positions(const Shape& shape, Value count);
  Value flat_iota(const Shape& shape);
  /// Positions and values such that it does not matter which of several writes to one position stays.
  std::pair<Value, Value> writes(DType dtype, const Shape& shape, int count);

  // computations.cpp.
  void elementwise();
  void whole_arithmetic();
  void approximation();
  void conversion();
  void rearrange();
  void lookup();
  void fold();
  void joint_fold();

  // accesses.cpp.
  int add_parameter(Buffer buffer);
  int add_tensor(ParameterKind kind, DType dtype, const std::vector<std::int64_t>& extents, bool small, bool aligned);
  Value scalar_argument(DType dtype, Bits value);
  Value offset(int tile_extent);
  trace::Vars offsets(const Shape& shape);
  trace::Vars variables(const Values& values);
  trace::AccessOptions access_options(DType dtype, const Shape& shape, bool small);
  trace::Window narrowed(int parameter, const Shape& shape);
  Value load_through(const trace::Window& window, const trace::Vars& at, const Shape& shape,
                     const trace::AccessOptions& options);
  Value load(DType dtype, const Shape& shape, bool small);
  Owned add_output(Type tile, Match match);
  void observe(Value value, Match match);
  void observe(Item item);
  void revisit_output();
  void gather_from(int parameter);
  void scatter_to(const Owned& output);
  void gather();
  void private_atomic();
  void shared_atomic();

  // products.cpp.
  struct Product {
    DType dtype;
    int m;
    int n;
    int k;
    bool aligned;
    /// Factors that were loaded before the loop.
    std::array<Value, 2> held{ir::no_value, ir::no_value};
  };
  Product any_product();
  Value factor(const Product& product, int side, Value turn);
  Value accumulate(const Product& product, Value sum, Value turn);
  void product();

  Random random_;
  trace::Tracer& tracer_;
  ir::Builder& builder_;
  Setup setup_;
  std::vector<Item> items_;
  std::vector<Owned> owned_;
  Values loop_indices_;
  int depth_ = 0;
  int most_elements_ = 0;
  bool may_fault_ = false;
  /// Its products suit TMA, wgmma and multicast, whose many conditions chance alone would seldom meet.
  bool suits_warpgroups_ = false;
};

}  // namespace safetile::detail::fuzz
