#include "backends/gpu/passes/assign_layouts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "backends/gpu/layout/matrix_layout.hpp"
#include "backends/gpu/passes/lay_out_operands.hpp"
#include "backends/gpu/passes/operand_order.hpp"
#include "ir/builder.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Form;
using ir::Values;

constexpr int sector_bytes = 32;
// A tile this small in each thread costs less to fetch badly, or twice, than to move through shared memory.
constexpr int few_registers = 4;
constexpr int most_registers = 2048;

/// How much a value minds being computed in a layout other than its own.
enum class Grip : std::uint8_t { none, guess, coalesced, fixed, matrix };

struct Preference {
  Grip grip = Grip::none;
  Layout layout{};
  int element_bytes = 0;  // Of the load behind a `coalesced` one.
};

bool is_access(const Op& op) {
  const Form form = ir::info(op.code).form;
  return form == Form::block_access || form == Form::indexed_access;
}

int last_long_axis(const Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis > 0 && shape[axis] == 1) --axis;
  return axis;
}

// The neighbours along an axis that a warp reaches with one access of a whole run in each lane.
int reach(const Layout& layout, int axis, BlockShape block) {
  int elements = layout.run(axis);
  for (int bit = layout.find_thread_bit({axis, elements}); bit >= 0 && bit < block.lane_bits;) {
    elements *= 2;
    bit = layout.find_thread_bit({axis, elements});
  }
  return elements;
}

// Threads count through the lanes in row-major order. A tile that broadcasts to them has each element where it is used.
Layout lane_layout(const Shape& lanes, const Shape& tile, BlockShape block) {
  const Shape& whole = ir::broadcast_shapes(tile, lanes) == lanes ? lanes : tile;
  const auto missing_axes = static_cast<int>(whole.size() - tile.size());
  Bases bases;
  for (int axis = static_cast<int>(whole.size()) - 1; axis >= missing_axes; --axis) {
    for (int step = 1; step < whole[axis]; step *= 2) bases.push_back({axis - missing_axes, step});
  }
  bases.resize(block.bits());
  return {tile, bases};
}

class Assigner {
 public:
  Assigner(const Analysis& analysis, const ScheduleChoice& choice)
      : analysis_(analysis),
        choice_(choice),
        preferences_(analysis.function.types.size()),
        demands_(preferences_.size()) {
    plan_.values.resize(preferences_.size());
  }

  LayoutPlan run() {
    const ir::Block& body = analysis_.function.body;
    choose_runs();
    // A loop's carried values learn their layout from its body, so the body is read again until nothing changes.
    do {
      changed_ = false;
      prefer(body);
    } while (changed_);
    demand(body);
    if (analysis_.target.is_amd()) lay_out_operands(analysis_, choice_, plan_);
    return std::move(plan_);
  }

 private:
  const Shape& shape(Value value) const { return analysis_.type(value).shape; }
  int element_bytes(const Op& access) const {
    return size_of(analysis_.function.parameters[access.attributes.parameter].dtype);
  }

  // Tiles of one row length share a run, so that they combine with no conversion. The largest access sets it.
  void choose_runs() {
    std::map<int, std::int64_t> weights;
    ir::walk(analysis_.function.body, [&](const Op& op) {
      if (!is_access(op) || analysis_.unit_axis(op) < 0) return;
      const Shape& tile = ir::accessed_shape(analysis_.function, op);
      const int length = tile[analysis_.unit_axis(op)];
      const std::int64_t bytes = choice_.staged_loads.contains(&op) ? 1 : ir::element_count(tile) * element_bytes(op);
      const std::int64_t weight = 2 * bytes + (op.code == Opcode::store ? 1 : 0);
      if (weight <= weights[length]) return;
      weights[length] = weight;
      runs_[length] = analysis_.vector_width(op);
    });
  }

  Layout blocked(const Shape& tile, int fast_axis = -1) const {
    if (tile.empty()) return Layout::blocked(tile, 0, 1, choice_.block);
    if (choice_.lanes &&
        ir::element_count(tile) <= std::max<std::int64_t>(choice_.block.threads(), ir::element_count(*choice_.lanes)))
      return lane_layout(*choice_.lanes, tile, choice_.block);
    if (fast_axis < 0) fast_axis = last_long_axis(tile);
    const auto run = runs_.find(tile[fast_axis]);
    const auto each =
        std::bit_ceil(static_cast<std::uint64_t>((ir::element_count(tile) - 1) / choice_.block.threads() + 1));
    return Layout::blocked(tile, fast_axis, std::min(run == runs_.end() ? 1 : run->second, static_cast<int>(each)),
                           choice_.block);
  }

  Layout coalesced(const Op& access) const {
    return blocked(ir::accessed_shape(analysis_.function, access), analysis_.unit_axis(access));
  }

  Layout preferred(const Preference& preference, const Shape& tile) const {
    return preference.grip == Grip::none ? blocked(tile) : preference.layout;
  }
  Layout preferred(Value value) const { return preferred(preferences_[value], shape(value)); }

  Preference strongest(const Values& values, const Shape& tile) const {
    Preference best;
    for (const Value value : values) {
      if (shape(value) == tile && preferences_[value].grip > best.grip) best = preferences_[value];
    }
    return best;
  }

  // Forward.

  void pin(Value value, const Layout& layout, Grip grip = Grip::fixed) { preferences_[value] = {grip, layout}; }

  void prefer(const ir::Block& block) {
    for (const Op& op : block.ops) {
      const Form form = ir::info(op.code).form;
      if (form == Form::control) {
        prefer_control(op);
      } else if (form == Form::fold) {
        prefer_fold(op);
      } else if (form == Form::product) {
        prefer_product(op);
      } else if (!op.results.empty() && ir::element_count(shape(op.result())) > 1) {
        preferences_[op.result()] = preference_of(op);
      }
    }
  }

  Preference preference_of(const Op& op) const {
    const Shape& tile = shape(op.result());
    if (op.code == Opcode::broadcast || op.code == Opcode::iota) return {};
    // Shared memory serves any layout.
    if (choice_.staged_loads.contains(&op)) return {Grip::guess, coalesced(op)};
    if (op.code == Opcode::load || (op.code == Opcode::gather && analysis_.unit_axis(op) >= 0))
      return {analysis_.unit_axis(op) < 0 ? Grip::guess : Grip::coalesced, coalesced(op), element_bytes(op)};
    if (op.code == Opcode::permute || op.code == Opcode::reshape) {
      Preference moved = preferences_[op.operands[0]];
      if (moved.grip == Grip::none) return moved;
      moved.layout =
          op.code == Opcode::permute ? moved.layout.permuted(op.attributes.axes) : moved.layout.reshaped(tile);
      return moved;
    }
    if (ir::is_elementwise(op.code)) return strongest(op.operands, tile);
    const bool looks_up = op.code == Opcode::extract && analysis_.fixed_positions(op) == nullptr;
    Preference inherited = strongest(looks_up ? Values{op.operands[1]} : op.operands, tile);
    // Fixed positions, as a sorting network's, need no shared memory only if both tiles have one layout.
    if (op.code == Opcode::extract && !looks_up && shape(op.operands[0]) == tile)
      inherited = {std::max(inherited.grip, Grip::fixed), preferred(inherited, tile)};
    const Grip least = op.code == Opcode::atomic ? Grip::fixed : Grip::guess;
    return {std::max(inherited.grip, least), preferred(inherited, tile), inherited.element_bytes};
  }

  void prefer_fold(const Op& op) {
    const Shape& tile = shape(op.operands[0]);
    const Preference input = strongest(op.operands, tile);
    const Layout& layout = plan_.inputs[&op] = preferred(input, tile);
    for (const Value result : op.results)
      pin(result, layout.with_shape(shape(result)), std::max(input.grip, Grip::fixed));
    if (input.grip == Grip::matrix && op.attributes.axis == 1) need_whole_rows();
  }

  void prefer_product(const Op& op) {
    if (preferences_[op.operands[0]].grip == Grip::matrix) need_whole_rows();
    pin(op.result(), sum_layout(choice_.instructions.at(&op), shape(op.result()), choice_.block, whole_rows_),
        Grip::matrix);
  }

  void need_whole_rows() {
    changed_ = changed_ || !whole_rows_;
    whole_rows_ = true;
  }

  void prefer_control(const Op& op) {
    const bool loops = op.code != Opcode::branch;
    const auto join = [&](std::size_t i) {
      const Values sources = loops ? Values{ir::carried_yields(op)[i], ir::carried_initial(op)[i]}
                                   : Values{op.regions[0].yields[i], op.regions[1].yields[i]};
      return strongest(sources, shape(op.results[i]));
    };
    for (std::size_t i = 0; loops && i < op.results.size(); ++i) preferences_[ir::carried_arguments(op)[i]] = join(i);
    for (const ir::Block& region : op.regions) prefer(region);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      preferences_[op.results[i]] = join(i);
      if (!loops) continue;
      const Preference& assumed = preferences_[ir::carried_arguments(op)[i]];
      const Preference& found = preferences_[op.results[i]];
      // Swaps of transposed tiles could chase each other for ever; any layout is correct, so the rounds are counted.
      if ((assumed.grip != found.grip || assumed.layout != found.layout) && ++revisions_[op.results[i]] <= 4)
        changed_ = true;
    }
  }

  // Backward.

  void ask(Value value, const Layout& layout) {
    if (layout.register_count() > most_registers) {
      const Op* op = analysis_.definition(value);
      ir::refuse(
          analysis_.function, op == nullptr ? Location{} : op->location,
          fmt::format("a {} tile would take {} registers in each of {} threads, and the limit is {}; use a smaller "
                      "tile, or more warps",
                      ir::to_string(analysis_.type(value)), layout.register_count(), choice_.block.threads(),
                      most_registers));
    }
    if (std::ranges::count(demands_[value], layout) == 0) demands_[value].push_back(layout);
  }

  void ask_operands(const Op& op, const Layout& layout) {
    for (const Value operand : op.operands) ask(operand, source_layout(analysis_, op, operand, layout));
  }

  bool coalesces_well_enough(const Preference& preference, const Layout& layout) const {
    if (preference.grip != Grip::coalesced || preference.element_bytes == 0 || layout.register_count() <= few_registers)
      return true;
    const int axis = preference.layout.threads()[0].axis;
    if (axis < 0) return true;
    // The cache serves the other half of a sector.
    return reach(layout, axis, choice_.block) >=
           std::min(sector_bytes / 2 / preference.element_bytes, reach(preference.layout, axis, choice_.block));
  }

  void place(Value value, std::vector<Layout> computed) {
    Placement& placement = plan_.values[value];
    placement.computed = std::move(computed);
    for (const Layout& layout : demands_[value]) {
      if (std::ranges::count(placement.computed, layout) == 0) placement.converted.push_back(layout);
    }
  }

  void place_freely(const Op& op) {
    const Value value = op.result();
    Placement& placement = plan_.values[value];
    const Preference& preference = preferences_[value];
    if (placement.in_shared && analysis_.is_view(op)) plan_.values[op.operands[0]].in_shared = true;
    if (choice_.staged_loads.contains(&op)) {
      place(value, {});
      if (!placement.shared) {
        placement.shared = analysis_.is_matrix(op)
                               ? SharedLayout::swizzled(shape(value), analysis_.unit_axis(op), element_bytes(op))
                               : SharedLayout::row_major(shape(value), element_bytes(op));
      }
      const ir::BlockAccess access = ir::BlockAccess::of(op);
      for (const Value operand : op.operands) {
        if (operand != access.mask) ask(operand, blocked({}));
      }
      return;
    }
    if (placement.shared && demands_[value].empty()) ask(value, preferred(value));
    const std::vector<Layout>& demands = demands_[value];
    const auto small = [](const Layout& layout) { return layout.register_count() <= few_registers; };
    // Rearranging costs nothing in any layout, so it leaves the choice to the operation before it.
    const bool free = preference.grip == Grip::none || op.code == Opcode::permute || op.code == Opcode::reshape;
    const bool yields =
        preference.grip < Grip::fixed &&
        (std::ranges::all_of(demands, small) || (demands.size() == 1 && coalesces_well_enough(preference, demands[0])));
    // Another program may write between two reads of an Atomic, and the layouts would then disagree.
    const bool would_repeat =
        op.code == Opcode::gather && demands.size() > 1 && ir::is_atomic_access(analysis_.function, op);
    place(value,
          op.code != Opcode::atomic && !would_repeat && (free || yields) ? demands : std::vector{preferred(value)});
    for (const Layout& layout : placement.computed) demand_operands(op, layout);
  }

  // Shared memory serves every layout that is asked of a resident tile.
  void place_resident(Value value) {
    if (plan_.values[value].shared && demands_[value].empty()) ask(value, preferred(value));
    place(value, demands_[value]);
  }

  void ask_to_enter(Value source, Value target) {
    if (!analysis_.resident.share_buffer(source, target) && !analysis_.constant(source)) ask(source, preferred(source));
  }

  void demand_operands(const Op& op, const Layout& layout) {
    if (op.code != Opcode::extract) return ask_operands(op, layout);
    if (!analysis_.resident.holds(op.operands[0])) ask(op.operands[0], plan_.inputs[&op] = preferred(op.operands[0]));
    for (std::size_t i = 1; i < op.operands.size(); ++i) ask(op.operands[i], layout);
  }

  void demand_insert(const Op& op) {
    place_resident(op.result());
    ask_to_enter(op.operands[0], op.result());
    const Values updates(op.operands.begin() + 1, op.operands.end());
    const Layout& update = plan_.updates[&op] = preferred(strongest(updates, shape(updates[0])), shape(updates[0]));
    for (const Value operand : updates) ask(operand, update);
  }

  Layout layout_for_store(const Op& op) const {
    const Shape& tile = ir::accessed_shape(analysis_.function, op);
    const Preference data = strongest({op.operands.end() - 2, op.operands.end()}, tile);
    const int axis = analysis_.unit_axis(op);
    Layout own = coalesced(op);
    if (data.grip == Grip::none || (data.grip == Grip::guess && axis >= 0)) return own;
    if (axis < 0 || data.layout.register_count() <= few_registers ||
        (op.code == Opcode::store && warp_store_box(analysis_, choice_, op, data.layout))) {
      return data.layout;
    }
    // A store that is narrower than the run leaves gaps between its lanes.
    const int width = std::min(analysis_.vector_width(op), data.layout.run(axis));
    const int covered = width < data.layout.run(axis) ? width : reach(data.layout, axis, choice_.block);
    const bool widest = width * element_bytes(op) == ir::vector_bytes;
    if (widest || covered >= std::min(sector_bytes / element_bytes(op), reach(own, axis, choice_.block)))
      return data.layout;
    return Layout::blocked(tile, axis,
                           std::min(analysis_.vector_width(op), own.register_count() >= 16 ? 16 : own.run(axis)),
                           choice_.block);
  }

  // Whether an A is in its fragments already, or can be computed there: with no warps repeating each other's work.
  bool suits_registers(Value a, const Layout& fragments, const Layout& sum) const {
    const Preference& preference = preferences_[a];
    if (preference.grip == Grip::matrix) return preference.layout == fragments;
    // Both halves of a wave hold a WMMA's A, so the same tile takes twice the registers.
    const int copies = analysis_.target.warp_matrix == MatrixFamily::wmma ? 2 : 1;
    return preference.grip <= Grip::guess &&
           !choice_.staged_loads.contains(analysis_.definition(analysis_.source_of_view(a))) &&
           std::popcount(static_cast<unsigned>(fragments.copy_mask())) <= 1 &&
           fragments.register_count() * size_of(analysis_.type(a).dtype) / word_bytes <=
               copies * most_operand_registers / (sum.register_count() > most_operand_registers ? 2 : 1);
  }

  void demand_product(const Op& op) {
    const Layout sum = preferences_[op.result()].layout;
    const std::optional<MatrixInstruction>& instruction = choice_.instructions.at(&op);
    place(op.result(), {sum});
    ask(op.operands[2], sum);
    for (int i = 0; i < 2; ++i) {
      const Value operand = op.operands[i];
      const Layout fragments = operand_layout(instruction, sum, i, shape(operand));
      const bool needs_registers = instruction && choice_.is_wgmma(op) && instruction->a_transposed;
      if (i == 0 && instruction && (needs_registers || suits_registers(operand, fragments, sum))) {
        ask(operand, plan_.inputs[&op] = fragments);
        continue;
      }
      plan_.values[operand].in_shared = true;
      const OperandOrigin origin = find_origin(analysis_, op, i);
      if (choice_.is_wgmma(op) && origin.is_computed && origin.lies_across &&
          choice_.staged_loads.contains(origin.load)) {
        ask(operand, transposing_layout(shape(operand), i, element_bytes(*origin.load),
                                        size_of(analysis_.type(operand).dtype), choice_.block));
      }
      const Value source = analysis_.source_of_view(operand);
      const Op* load = analysis_.definition(source);
      // Several axes can count the rows of a matrix only if none of them is innermost.
      const bool has_row_axes = std::ranges::count_if(shape(source), [](int extent) { return extent > 1; }) > 2;
      const int fastest = choice_.staged_loads.contains(load) || has_row_axes ? analysis_.unit_axis(*load)
                                                                              : preferred(source).threads()[0].axis;
      plan_.values[source].shared = operand_shared_layout(
          analysis_, source, fastest < 0 ? last_long_axis(shape(source)) : fastest, !choice_.warp_specialized);
    }
  }

  void place_carried(Value value, const Layout& home) {
    if (analysis_.resident.holds(value)) return place_resident(value);
    place(value, {home});
  }

  // A carried value with no preference of its own lives where its first use after the region wants it.
  void demand_control(const Op& op) {
    std::vector<Layout> homes;
    for (const Value result : op.results) {
      const bool follows = preferences_[result].grip == Grip::none && !demands_[result].empty();
      homes.push_back(follows ? demands_[result].front() : preferred(result));
      place_carried(result, homes.back());
    }
    const auto ask_all = [&](const Values& values) {
      const std::size_t steering = values.size() - std::min(values.size(), homes.size());
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (i >= steering && analysis_.resident.holds(op.results[i - steering])) {
          ask_to_enter(values[i], op.results[i - steering]);
        } else {
          ask(values[i], i < steering ? blocked({}) : homes[i - steering]);
        }
      }
    };
    for (const ir::Block& region : op.regions) {
      ask_all(region.yields);
      demand(region);
      for (std::size_t i = 0; op.code != Opcode::branch && i < homes.size(); ++i)
        place_carried(ir::carried_arguments(op)[i], homes[i]);
    }
    if (op.code == Opcode::branch) return ask(op.operands[0], blocked({}));
    ask_all(op.operands);
  }

  void demand_fold(const Op& op) {
    for (const Value result : op.results) place(result, {preferences_[result].layout});
    ask_operands(op, plan_.inputs.at(&op));
    for (const Value yielded : op.regions[0].yields) ask(yielded, blocked({}));
    demand(op.regions[0]);
  }

  void demand(const ir::Block& block) {
    for (auto op = block.ops.rbegin(); op != block.ops.rend(); ++op) {
      const Form form = ir::info(op->code).form;
      if (form == Form::control) {
        demand_control(*op);
      } else if (form == Form::fold) {
        demand_fold(*op);
      } else if (form == Form::product) {
        demand_product(*op);
      } else if (op->code == Opcode::insert) {
        demand_insert(*op);
      } else if (op->results.empty()) {
        const Shape& tile = shape(op->operands.back());
        ask_operands(*op, plan_.inputs[&*op] = op->code == Opcode::store ||
                                                       (op->code == Opcode::scatter && analysis_.unit_axis(*op) >= 0)
                                                   ? layout_for_store(*op)
                                                   : preferred(strongest(op->operands, tile), tile));
      } else {
        place_freely(*op);
      }
    }
  }

  const Analysis& analysis_;
  const ScheduleChoice& choice_;
  std::map<int, int> runs_;
  std::vector<Preference> preferences_;
  std::map<Value, int> revisions_;
  bool whole_rows_ = false;
  bool changed_ = false;
  std::vector<std::vector<Layout>> demands_;
  LayoutPlan plan_;
};

}  // namespace

LayoutPlan assign_layouts(const Analysis& analysis, const ScheduleChoice& choice) {
  return Assigner(analysis, choice).run();
}

Layout source_layout(const Analysis& analysis, const Op& op, Value operand, const Layout& layout) {
  const Shape& shape = analysis.type(operand).shape;
  if (op.code == Opcode::permute) return layout.permuted(inverse_permutation(op.attributes.axes));
  return op.code == Opcode::reshape ? layout.reshaped(shape) : layout.with_shape(shape);
}

std::optional<Shape> warp_store_box(const Analysis& analysis, const ScheduleChoice& choice, const Op& store,
                                    const Layout& layout) {
  const Op* loop = analysis.parent(store);
  while (loop != nullptr && loop->code == Opcode::branch) loop = analysis.parent(*loop);
  if (!choice.warp_specialized || loop != nullptr || !analysis.fits_tensor_map(store) || layout.copy_mask() != 0 ||
      layout.has_padding()) {
    return std::nullopt;
  }
  // The copy engine's stores are ordered against nothing that follows them, so this must be the last access.
  bool passed = false;
  bool is_last = true;
  ir::walk(analysis.function.body, [&](const Op& op) {
    const bool touches =
        op.attributes.parameter == store.attributes.parameter && ir::info(op.code).effect != ir::Effect::none;
    if (touches && &op != &store && (passed || op.code != Opcode::load)) is_last = false;
    passed = passed || &op == &store;
  });

  const int inner = analysis.unit_axis(store);
  const int bytes = size_of(analysis.function.parameters[store.attributes.parameter].dtype);
  constexpr int most_box_bytes = 2048;
  Shape box = layout.shape();
  for (int& extent : box) extent = power_of_two_factor(extent);
  for (int bit = choice.block.lane_bits; bit < choice.block.bits(); ++bit) {
    const Basis warp = layout.threads()[bit];
    box[warp.axis] = std::min(box[warp.axis], warp.step);
  }
  box[inner] = std::min(box[inner], bank_row_bytes / bytes);
  int rows_left = most_box_bytes / bytes / box[inner];
  for (int axis = static_cast<int>(box.size()) - 1; axis >= 0; --axis) {
    if (axis == inner) continue;
    box[axis] = std::min(box[axis], rows_left);
    rows_left /= box[axis];
  }
  const bool holds_lanes = (layout.with_shape(box).copy_mask() & (choice.block.lanes() - 1)) == 0;
  const bool swizzles = box[inner] * bytes >= sector_bytes && ir::element_count(box) / box[inner] >= swizzle_rows;
  return is_last && holds_lanes && swizzles ? std::optional(box) : std::nullopt;
}

}  // namespace safetile::detail::gpu
