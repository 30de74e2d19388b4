#include "backends/gpu/lanes/mask_lookups.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "backends/gpu/lanes/copier.hpp"
#include "backends/gpu/lanes/fixed_values.hpp"
#include "backends/gpu/passes/resident_tiles.hpp"
#include "ir/facts.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

// A position is a sum of clamped coordinates times strides.
constexpr int deepest_position = max_rank + 3;

class Masker : public Copier {
 public:
  Masker(ir::Function& function, const ir::Specialization& specialization)
      : Copier(function),
        expressions_(function),
        facts_(function, specialization),
        fixed_(function, expressions_),
        resident_(function) {}

 private:
  Value number_in(Value value) const {
    const Op* cast = expressions_.made_by(value, Opcode::cast);
    const bool is_same = cast != nullptr && is_integer(dtype(cast->operands[0])) &&
                         ir::is_exact_cast(dtype(cast->operands[0]), dtype(value));
    return is_same ? number_in(cast->operands[0]) : expressions_.source(value);
  }

  // Whether a condition keeps `value` on the near side of the bound of a `min` or `max`.
  bool is_kept_within(Value value, const Op& clamp, const Values& conditions) const {
    const int side = clamp.code == Opcode::min ? 0 : 1;
    const ir::Interval bound = facts_.interval(clamp.operands[1]);
    return std::ranges::any_of(conditions, [&](Value condition) {
      const Op* order = expressions_.maker(condition);
      if (order == nullptr || (order->code != Opcode::lt && order->code != Opcode::le) ||
          !is_integer(dtype(order->operands[0])) || number_in(order->operands[side]) != number_in(value)) {
        return false;
      }
      const ir::Interval other = facts_.interval(order->operands[1 - side]);
      const int gap = order->code == Opcode::lt ? 1 : 0;
      return side == 0 ? other.max - gap <= bound.min : other.min + gap >= bound.max;
    });
  }

  Value skip_clamps(Value value, const Values& conditions) const {
    const Op* op = expressions_.maker(value);
    if (op == nullptr || (op->code != Opcode::min && op->code != Opcode::max)) return value;
    const Value inner = skip_clamps(op->operands[0], conditions);
    return is_kept_within(inner, *op, conditions) ? inner : value;
  }

  // A new value that equals the position wherever the conditions hold; no_value if it has no clamp to lose.
  Value without_clamps(Value position, const Values& conditions, int depth = deepest_position) {
    if (const Value bare = skip_clamps(position, conditions); bare != position) return copy_of(bare);
    const Op* op = expressions_.maker(position);
    if (depth == 0 || op == nullptr || (op->code != Opcode::add && op->code != Opcode::mul)) return ir::no_value;
    Values operands = copies_of(op->operands);
    const Values clamped = operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (const Value bare = without_clamps(op->operands[i], conditions, depth - 1); bare != ir::no_value)
        operands[i] = bare;
    }
    return operands == clamped ? ir::no_value : apply(op->code, operands);
  }

  // Whether an insert into a constant has exactly one lane for each element.
  bool could_fill(const Op& op) const {
    if (op.attributes.combine != Combine::exchange || !expressions_.constant(op.operands[0]) ||
        !fixed_.is_fixed(op.operands[1]))
      return false;
    std::vector<Bits> positions = fixed_.elements(op.operands[1], shape(op.operands[1]));
    std::ranges::sort(positions);
    return std::ranges::equal(positions,
                              std::views::iota(Bits{0}, static_cast<Bits>(ir::element_count(shape(op.result())))));
  }

  void copy_insert(const Op& op) {
    const Value bare = without_clamps(op.operands[1], expressions_.conjuncts(op.operands[3]));
    Values operands = copies_of(op.operands);
    if (could_fill(op)) {
      // If the masked lanes write the constant, the tile needs no fill, nor a barrier after it.
      const Value before = constant(dtype(op.result()), expressions_.constant(op.operands[0]).value_or(0));
      operands[2] = select(operands[3], operands[2], before);
      operands[3] = broadcast(boolean(true), shape(operands[3]));
    } else if (bare != ir::no_value) {
      operands[1] = broadcast(bare, shape(operands[1]));
    }
    bind(op.results, {make({.code = op.code, .operands = operands, .attributes = op.attributes}, type(op.result()))});
  }

  bool copy_lookup(const Op& choice) {
    const Op* lookup = expressions_.made_by(choice.operands[1], Opcode::extract);
    // A later choice might stand where the tile has been overwritten.
    if (lookup == nullptr || !resident_.holds(lookup->operands[0]) ||
        shape(lookup->result()) != shape(choice.result()) || std::ranges::count(unwritten_, lookup) == 0) {
      return false;
    }
    const Value mask = choice.operands[0];
    const ir::Shape lanes = shape(mask);
    const Value bare = without_clamps(lookup->operands[1], expressions_.conjuncts(mask));
    if (bare == ir::no_value && std::ranges::count(fixed_.truths(mask, lanes), Truth::no) == 0) return false;
    const Value positions = bare == ir::no_value ? copy_of(lookup->operands[1]) : broadcast(bare, lanes);
    const Value found =
        make({.code = Opcode::extract, .operands = {copy_of(lookup->operands[0]), positions, copy_of(mask)}},
             type(choice.result()));
    const bool pads_with_zero = expressions_.constant(choice.operands[2]) == Bits{0};
    bind(choice.results, {pads_with_zero ? found : select(copy_of(mask), found, copy_of(choice.operands[2]))});
    return true;
  }

  void copy(const Op& op) override {
    if (op.code == Opcode::extract) unwritten_.push_back(&op);
    if (op.code == Opcode::select && copy_lookup(op)) return;
    for (const Value result : op.results) {
      if (!resident_.holds(result)) continue;
      std::erase_if(unwritten_, [&](const Op* lookup) { return resident_.share_buffer(lookup->operands[0], result); });
    }
    if (op.code == Opcode::insert) return copy_insert(op);
    Copier::copy(op);
  }

  Expressions expressions_;
  ir::Facts facts_;
  FixedValues fixed_;
  ResidentTiles resident_;
  std::vector<const Op*> unwritten_;  // The lookups so far whose tiles still stand.
};

}  // namespace

void mask_lookups(ir::Function& function, const ir::Specialization& specialization) {
  Masker(function, specialization).run();
}

}  // namespace safetile::detail::gpu
