#include "backends/gpu/passes/orient_products.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "backends/gpu/layout/matrix_layout.hpp"
#include "backends/gpu/passes/choose_schedule.hpp"
#include "backends/gpu/passes/operand_order.hpp"
#include "ir/passes/simplify.hpp"
#include "ir/rewrite.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int least_rows_for_copy = 128;

bool needs_copy(const OperandOrigin& b) { return b.lies_across && !b.is_computed; }

// The work of bringing operand `b` to a wgmma as its B, if a wgmma can take the product that way round.
std::optional<int> cost_as_b(const Analysis& analysis, const Op& product, int b) {
  const std::array origins{find_origin(analysis, product, 0), find_origin(analysis, product, 1)};
  const auto is_staged = [&](const OperandOrigin& origin) {
    return origin.load != nullptr && producer_can_load_operand(analysis, *origin.load);
  };
  const ir::Type& left = analysis.type(product.operands[0]);
  const Shape& written = analysis.type(product.result()).shape;
  const Shape sum{written[1 - b], written[b]};
  const std::optional<MatrixInstruction> instruction = warpgroup_instruction(left.dtype, sum);
  if (!std::ranges::all_of(origins, is_staged) || !instruction || left.shape[1] % instruction->k != 0)
    return std::nullopt;
  const OperandOrigin& a = origins[1 - b];
  const bool a_fits = has_registers_for_a(analysis, sum, left.shape[1] * size_of(left.dtype));
  if ((needs_copy(a) && !a_fits) || (needs_copy(origins[b]) && sum[0] < least_rows_for_copy)) return std::nullopt;
  // What passes through threads into shared memory costs by its size, and more if it must be turned on its way.
  const auto passage = [](const OperandOrigin& origin) { return origin.lies_across ? 3 : origin.is_computed ? 2 : 0; };
  return passage(origins[b]) * sum[1] + (a_fits ? 0 : passage(a) * sum[0]);
}

// Weights that are unpacked in each turn of a running sum can stay in registers, but only as its A.
bool unpacks_only_b(const Analysis& analysis, const Op& product) {
  const Op* loop = analysis.parent(product);
  const Op* a = analysis.definition(analysis.source_of_view(product.operands[0]));
  const Op* b = analysis.definition(analysis.source_of_view(product.operands[1]));
  if (loop == nullptr || loop->code != Opcode::for_loop || a == nullptr || b == nullptr ||
      analysis.definition(product.operands[2]) != nullptr ||
      std::ranges::count(loop->regions[0].yields, product.result()) == 0) {
    return false;
  }
  const ir::Type& left = analysis.type(product.operands[0]);
  const Shape sum{analysis.type(product.result()).shape[1], left.shape[0]};
  return a->code == Opcode::load && producer_can_load_operand(analysis, *a) && analysis.parent(*a) == loop &&
         b->code != Opcode::load && analysis.parent(*b) == loop && !comes_from_sum(analysis, b->result()) &&
         warpgroup_instruction(left.dtype, sum) &&
         has_registers_for_a(analysis, sum, left.shape[1] * size_of(left.dtype));
}

bool is_better_transposed(const Analysis& analysis, const Op& product) {
  if (size_of(analysis.type(product.operands[0]).dtype) == 2) return unpacks_only_b(analysis, product);
  const std::optional<int> transposed = cost_as_b(analysis, product, 0);
  if (!transposed) return false;
  const OperandOrigin b = find_origin(analysis, product, 1);
  // With an A from outside its loop, as in attention, the sum is likely to be the next product's A.
  const bool streams_both = analysis.parent(*find_origin(analysis, product, 0).load) == analysis.parent(*b.load);
  if (!needs_copy(b) && !(b.is_computed && streams_both)) return false;
  const std::optional<int> as_written = cost_as_b(analysis, product, 1);
  return !as_written || *transposed < *as_written;
}

// Puts transposes around products and around the loops that carry their sums. Those that meet cancel later.
class Transposer {
 public:
  Transposer(ir::Function& function, const std::set<Value>& sums) : function_(function), sums_(sums) {}

  void run(ir::Block& block) {
    for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
      for (ir::Block& region : op->regions) run(region);
      location_ = op->location;
      if (op->code == Opcode::mma && sums_.contains(op->result())) {
        std::swap(op->operands[0], op->operands[1]);
        for (Value& operand : op->operands) transpose_use(block, op, operand);
        transpose_definition(block, std::next(op), op->results[0]);
      } else if (op->code == Opcode::for_loop) {
        carry_transposed(block, op);
      }
    }
  }

 private:
  using Position = std::list<Op>::iterator;

  void carry_transposed(ir::Block& block, Position loop) {
    ir::Block& body = loop->regions[0];
    // Each of these lists ends with the carried values.
    for (int back = 1; back <= std::ssize(loop->results); ++back) {
      if (!sums_.contains(body.yields.end()[-back])) continue;
      sums_.insert(loop->results.end()[-back]);
      transpose_use(block, loop, loop->operands.end()[-back]);
      transpose_definition(body, body.ops.begin(), body.arguments.end()[-back]);
      transpose_use(body, body.ops.end(), body.yields.end()[-back]);
      transpose_definition(block, std::next(loop), loop->results.end()[-back]);
    }
  }

  Value add_transposed_value(Value value) {
    ir::Type type = function_.type(value);
    std::ranges::reverse(type.shape);
    return function_.add_value(type);
  }

  void insert_transpose(ir::Block& block, Position position, Value from, Value to) const {
    // Field by field, as g++ 12 takes the string in an initialiser here to be uninitialised.
    ir::Op& permute = *block.ops.emplace(position);
    permute.code = Opcode::permute;
    permute.operands.push_back(from);
    permute.attributes.axes = {1, 0};
    permute.results.push_back(to);
    permute.location = location_;
  }

  void transpose_use(ir::Block& block, Position position, Value& use) {
    const Value original = std::exchange(use, add_transposed_value(use));
    insert_transpose(block, position, original, use);
  }

  void transpose_definition(ir::Block& block, Position position, Value& definition) {
    const Value original = std::exchange(definition, add_transposed_value(definition));
    insert_transpose(block, position, definition, original);
  }

  ir::Function& function_;
  std::set<Value> sums_;
  Location location_;
};

// The results of the products that pass a test.
template <class Test>
std::set<Value> find_products(const Analysis& analysis, const Test& test) {
  std::set<Value> found;
  ir::walk(analysis.function.body, [&](const Op& op) {
    if (op.code == Opcode::mma && allows_warp_specialization(analysis) && test(analysis, op)) found.insert(op.result());
  });
  return found;
}

bool should_copy_b(const Analysis& analysis, const Op& product) {
  return needs_copy(find_origin(analysis, product, 1)) && cost_as_b(analysis, product, 1);
}

// A cast to its own type makes B a computed tile, and those are written along K.
void copy_operands(ir::Function& function, const std::set<Value>& products) {
  ir::Builder builder(function);
  std::map<Value, Value> copies;
  ir::rewrite(builder, [&](Op& op) -> std::optional<ir::Values> {
    if (op.code != Opcode::mma || !products.contains(op.result())) return std::nullopt;
    Value& b = op.operands[1];
    if (!copies.contains(b) || !builder.is_visible(copies[b]))
      copies[b] = builder.make({.code = Opcode::bitcast, .operands = {b}}, builder.type(b));
    b = copies[b];
    return std::nullopt;
  });
}

}  // namespace

void orient_products(ir::Function& function, const ir::Specialization& specialization, const Target& target) {
  if (!target.warpgroup_matrix || !ir::contains(function.body, Opcode::mma)) return;
  const std::set<Value> transposed = find_products(Analysis(function, specialization, target), is_better_transposed);
  if (!transposed.empty()) {
    Transposer(function, transposed).run(function.body);
    ir::simplify(function);
  }
  copy_operands(function, find_products(Analysis(function, specialization, target), should_copy_b));
  ir::verify(function, "orient_products");
}

}  // namespace safetile::detail::gpu
