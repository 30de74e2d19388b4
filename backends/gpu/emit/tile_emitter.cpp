#include "backends/gpu/emit/tile_emitter.hpp"

#include <algorithm>

#include "backends/gpu/emit/block_access.hpp"
#include "backends/gpu/emit/fold.hpp"
#include "backends/gpu/emit/indexed_access.hpp"
#include "backends/gpu/emit/lookup.hpp"
#include "backends/gpu/emit/print.hpp"
#include "backends/gpu/emit/product.hpp"
#include "backends/gpu/emit/resident.hpp"
#include "backends/gpu/emit/shared_access.hpp"
#include "backends/gpu/lanes/sites.hpp"
#include "backends/gpu/passes/split_for_interior.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::Form;
using Kind = KernelParameter::Kind;

// The type in which a 64-bit operation gives the same answer at half the cost, or its own.
DType working_type(const Analysis& analysis, const Op& op) {
  const DType dtype = analysis.type(op.operands.back()).dtype;
  if (dtype != DType::i64 || ir::info(op.code).form == Form::conversion || !analysis.fits_32_bits(op.result()))
    return dtype;
  if (op.code == Opcode::add || op.code == Opcode::sub || op.code == Opcode::mul || op.code == Opcode::neg ||
      op.code == Opcode::bit_and) {
    return DType::i32;  // The low bits of these depend on the low bits alone.
  }
  if (!std::ranges::all_of(op.operands, [&](Value operand) { return analysis.fits_32_bits(operand); })) return dtype;
  const bool natural =
      std::ranges::all_of(op.operands, [&](Value operand) { return analysis.facts.interval(operand).min >= 0; });
  return natural && (op.code == Opcode::div || op.code == Opcode::rem) ? DType::u32 : DType::i32;
}

// `0 <= index && index < extent` is one comparison without signs.
std::optional<RegisterTile> emit_bounds_test(Context& context, const Op& op, const Layout& layout) {
  const Analysis& analysis = context.analysis;
  if (!context.lanes || op.code != Opcode::bit_and) return std::nullopt;
  const Op* above = analysis.definition(op.operands[0]);
  const Op* below = analysis.definition(op.operands[1]);
  if (above == nullptr || below == nullptr || above->code != Opcode::le || below->code != Opcode::lt ||
      above->operands[1] != below->operands[0] || analysis.type(above->operands[0]).dtype != DType::i64 ||
      analysis.constant(above->operands[0]) != Bits{0}) {
    return std::nullopt;
  }
  const RegisterTile* index = context.values.find(below->operands[0], layout);
  const RegisterTile* extent = context.values.find(below->operands[1], layout);
  if (index == nullptr || extent == nullptr) return std::nullopt;
  ThreadBuilder& builder = context.builder;
  const bool is_short = working_type(analysis, *below) == DType::i32;
  const bool is_natural = analysis.facts.interval(below->operands[1]).min >= 0;
  RegisterTile inside{layout, {}};
  for (std::size_t i = 0; i < index->regs.size(); ++i) {
    const Reg end = builder.cast(extent->regs[i], is_short ? DType::i32 : DType::i64);
    const DType compared = is_short ? DType::u32 : DType::u64;
    inside.regs.push_back(builder.less(builder.cast(index->regs[i], compared),
                                       builder.cast(is_natural ? end : builder.with(Opcode::max, end, 0), compared)));
  }
  return inside;
}

}  // namespace

void TileEmitter::emit_program(const ProgramId& id) {
  program_id = id;
  if (context.lanes) fault_ = builder.variable_from(builder.i32(no_fault));
  fill_ahead(context);
  emit_block(context.analysis.function.body);
  if (fault_ == no_reg || !ir::contains(context.analysis.function.body, Opcode::check)) return;
  const Reg fault = builder.read(fault_);
  builder.emit({.code = Code::raise,
                .inputs = {builder.parameter({Kind::fault_flag}), fault},
                .guard = builder.with(Opcode::ne, fault, no_fault)});
}

void TileEmitter::emit_block(const ir::Block& block) {
  const auto emit_all = [&](const std::vector<const Op*>& ops) {
    for (const Op* op : ops) {
      builder.set_location(op->location);
      emit(*op);
    }
  };
  const InteriorSplit split = split_for_interior(context.analysis, context.choice, block);
  emit_all(split.before);
  Reg interior = builder.boolean(true);
  int tests = 0;
  // A load that needs no test in its first layout may need one in another, and then makes its own.
  std::vector<const Op*> covered;
  for (const Op* op : split.rest) {
    if (ir::info(op->code).form != Form::block_access) continue;
    const Layout& layout = op->code == Opcode::store ? context.layouts.inputs.at(op)
                                                     : context.layouts.values[op->result()].computed.front();
    const Reg own = interior_condition(context, *op, layout);
    if (own == no_reg) continue;
    covered.push_back(op);
    if (builder.is_true(own)) continue;
    interior = builder.both(interior, own);
    ++tests;
  }
  if (tests < 2) {
    emit_all(split.rest);
    return end_block(block);
  }
  const auto version = [&](bool is_interior) {
    for (const Op* access : covered) context.interior[access] = is_interior;
    emit_all(split.rest);
    context.interior.clear();
  };
  builder.branch(interior, [&] { version(true); }, [&] { version(false); });
}

void TileEmitter::emit(const Op& op) {
  switch (op.code) {
    case Opcode::for_loop:
    case Opcode::do_while: return emit_loop(op, {});
    case Opcode::branch: return emit_branch(op);
    case Opcode::check: return emit_check(op);
    case Opcode::print: return emit_print(context, op, context.layouts.inputs.at(&op));
    case Opcode::reduce:
    case Opcode::scan: return emit_fold_results(op);
    case Opcode::load: return emit_load_group(op);
    case Opcode::store: return emit_store(context, op, context.layouts.inputs.at(&op));
    case Opcode::scatter: emit_indexed_access(context, op, context.layouts.inputs.at(&op)); return;
    case Opcode::mma: return define(op.result(), {emit_product(context, op)});
    case Opcode::extract:
      if (context.analysis.resident.holds(op.operands[0])) return emit_value(op);
      return define(op.result(), emit_extract(context, op));
    case Opcode::insert: emit_insert(context, op); return define(op.result(), read_whole(context, op.result()));
    default: return emit_value(op);
  }
}

void TileEmitter::emit_load_group(const Op& first) {
  if (loaded_early_.erase(&first) > 0) return;
  if (read_ahead.contains(&first)) return define(first.result(), {read_ahead.at(&first)});
  std::vector<const Op*> group{&first};
  const auto joins = [&](const Op* op) {
    const auto feeds = [&](const Op* earlier) { return std::ranges::count(op->operands, earlier->result()) > 0; };
    return op != nullptr && op->code == Opcode::load && !context.choice.staged_loads.contains(op) &&
           !read_ahead.contains(op) && std::ranges::none_of(group, feeds);
  };
  while (joins(context.analysis.next(*group.back()))) group.push_back(context.analysis.next(*group.back()));
  loaded_early_.insert(group.begin() + 1, group.end());

  std::vector<std::pair<const Op*, Layout>> loads;
  for (const Op* op : group) {
    for (const Layout& layout : context.layouts.values[op->result()].computed) loads.emplace_back(op, layout);
  }
  const std::vector<RegisterTile> tiles = emit_loads(context, loads);
  auto next = tiles.begin();
  for (const Op* op : group) {
    const auto own = std::exchange(next, next + std::ssize(context.layouts.values[op->result()].computed));
    define(op->result(), {own, next});
  }
}

void TileEmitter::emit_value(const Op& op) {
  const Placement& placement = context.layouts.values[op.result()];
  std::vector<RegisterTile> tiles;
  for (const Layout& layout : placement.computed) tiles.push_back(emit_in_layout(op, layout));
  define(op.result(), tiles);
  if (!placement.in_shared || !context.analysis.is_view(op)) return;
  SharedTile view = context.values.shared.at(op.operands[0]);
  view.layout = op.code == Opcode::permute ? view.layout.permuted(op.attributes.axes)
                                           : view.layout.reshaped(context.analysis.type(op.operands[0]).shape,
                                                                  context.analysis.type(op.result()).shape);
  context.values.shared.insert_or_assign(op.result(), view);
}

RegisterTile TileEmitter::emit_in_layout(const Op& op, const Layout& layout) {
  switch (ir::info(op.code).form) {
    case Form::leaf: return emit_leaf(op, layout);
    case Form::rearrange:
      return op.code == Opcode::extract ? emit_lookup(context, op, layout) : emit_rearrange(op, layout);
    case Form::block_access: return emit_loads(context, {{&op, layout}}).front();
    case Form::indexed_access: return emit_indexed_access(context, op, layout);
    default: return emit_elementwise(op, layout);
  }
}

void TileEmitter::define(Value value, const std::vector<RegisterTile>& tiles) {
  const Placement& placement = context.layouts.values[value];
  context.values.take(value);
  for (const RegisterTile& tile : tiles) context.values.add(value, tile);
  for (const Layout& layout : placement.converted) context.values.add(value, convert(context, tiles.front(), layout));
  if (!placement.shared) return;
  const SharedTile tile = context.allocate(*placement.shared);
  write_shared(context, tile, tiles.front());
  if (context.choice.warp_specialized) builder.emit({.code = Code::proxy_fence});
  context.values.shared.insert_or_assign(value, tile);
}

void TileEmitter::define(Value value, const SharedTile& tile) {
  context.values.take(value);
  context.values.shared.insert_or_assign(value, tile);
  for (const Layout& layout : context.layouts.values[value].converted) {
    context.values.add(value, read_shared(context, tile, layout, context.analysis.type(value).dtype));
  }
}

RegisterTile TileEmitter::emit_leaf(const Op& op, const Layout& layout) {
  const ir::Attributes& attributes = op.attributes;
  const DType dtype = context.analysis.type(op.result()).dtype;
  const auto scalar = [&](Reg reg) { return RegisterTile{layout, {builder.cast(reg, dtype)}}; };
  switch (op.code) {
    case Opcode::constant: return scalar(builder.constant(dtype, attributes.bits));
    case Opcode::program_id: return scalar(program_id[attributes.axis]);
    case Opcode::grid_extent:
      return scalar(builder.parameter({Kind::grid_extent, -1, attributes.axis, context.offset_type()}));
    case Opcode::extent:
      return scalar(builder.parameter({Kind::extent, attributes.parameter, attributes.axis, context.offset_type()}));
    case Opcode::argument: return scalar(builder.parameter({Kind::scalar, attributes.parameter, -1, dtype}));
    default: break;
  }
  ir::expect(op.code == Opcode::iota, "a partition reached the GPU passes unbound");
  RegisterTile tile{layout, {}};
  for (const Point& point : layout.registers()) {
    tile.regs.push_back(builder.cast(
        builder.with(Opcode::add, context.thread_offset(layout, attributes.axis), point[attributes.axis]), dtype));
  }
  return tile;
}

RegisterTile TileEmitter::emit_elementwise(const Op& op, const Layout& layout) {
  if (std::optional<RegisterTile> inside = emit_bounds_test(context, op, layout)) return std::move(*inside);
  const DType declared = context.analysis.type(op.operands.back()).dtype;
  const DType working = working_type(context.analysis, op);
  const DType result = context.analysis.type(op.result()).dtype;
  std::vector<const RegisterTile*> operands;
  for (const Value operand : op.operands) operands.push_back(&context.values.get(operand, layout));
  RegisterTile paired{layout, {}};
  if (op.code == Opcode::cast && result == DType::f32) {
    paired.regs = builder.round_in_pairs(operands[0]->regs);
    operands[0] = &paired;
  }
  RegisterTile tile{layout, {}};
  for (Point point : layout.registers()) {
    // Where a run has one value, its first element stands for all.
    for (int axis = 0; axis < std::ssize(layout.shape()); ++axis) {
      point[axis] &= -context.analysis.index_run(op.result(), axis).constant;
    }
    const int index = layout.find_register(point);
    Regs inputs;
    for (const RegisterTile* operand : operands) {
      const Reg input = operand->regs[index];
      inputs.push_back(builder.dtype(input) == declared ? builder.cast(input, working) : input);
    }
    if (working == declared) {
      tile.regs.push_back(builder.compute(op.code, result, inputs));
      continue;
    }
    const Reg narrow = builder.compute(op.code, inputs);
    tile.regs.push_back(result == declared ? builder.cast(builder.cast(narrow, DType::i32), result) : narrow);
  }
  return tile;
}

RegisterTile TileEmitter::emit_rearrange(const Op& op, const Layout& layout) {
  const RegisterTile& source =
      context.values.get(op.operands[0], source_layout(context.analysis, op, op.operands[0], layout));
  if (op.code == Opcode::reshape) return {layout, source.regs};
  RegisterTile tile{layout, {}};
  for (const Point& point : layout.registers()) {
    Point from{};
    for (int axis = 0; axis < std::ssize(source.layout.shape()); ++axis) {
      const int source_axis = op.code == Opcode::permute ? op.attributes.axes[axis] : axis;
      from[source_axis] = source.layout.shape()[source_axis] == 1 ? 0 : point[axis];
    }
    tile.regs.push_back(source.at(from));
  }
  return tile;
}

void TileEmitter::emit_check(const Op& op) {
  const RegisterTile& conditions = context.values.get(op.operands[0], context.layouts.inputs.at(&op));
  Reg holds = builder.boolean(true);
  for (const Point& point : conditions.layout.registers()) {
    const Reg is_padding = builder.negate(context.is_inside(conditions.layout, point));
    holds = builder.both(holds, builder.compute(Opcode::bit_or, {conditions.at(point), is_padding}));
  }
  if (fault_ != no_reg) {
    const Reg number = builder.i32(static_cast<int>(op.attributes.bits));
    return builder.emit(
        {.code = Code::move, .inputs = {number}, .outputs = {fault_}, .guard = builder.negate_parts(holds)});
  }
  builder.emit({.code = Code::raise,
                .inputs = {builder.parameter({Kind::fault_flag})},
                .guard = builder.negate(holds),
                .index = static_cast<int>(op.attributes.bits)});
}

void TileEmitter::emit_fold_results(const Op& op) {
  const ir::Block& combiner = op.regions[0];
  const std::vector<RegisterTile> results = emit_fold(context, op, [&](const Regs& left, const Regs& right) {
    for (std::size_t i = 0; i < left.size(); ++i) {
      define(combiner.arguments[i], {{context.scalar_layout(), {left[i]}}});
      define(combiner.arguments[left.size() + i], {{context.scalar_layout(), {right[i]}}});
    }
    for (const Op& inner : combiner.ops) emit_value(inner);
    Regs joined;
    for (const Value value : combiner.yields) joined.push_back(context.values.scalar(value));
    return joined;
  });
  for (std::size_t i = 0; i < results.size(); ++i) define(op.results[i], {results[i]});
}

std::vector<RegisterTile> TileEmitter::declare(const ir::Values& values) {
  std::vector<RegisterTile> variables;
  for (const Value value : values) {
    if (context.analysis.resident.holds(value)) {
      variables.emplace_back();
      continue;
    }
    RegisterTile& tile = variables.emplace_back(RegisterTile{context.layouts.values[value].computed.front(), {}});
    for (int i = tile.layout.register_count(); i > 0; --i)
      tile.regs.push_back(builder.variable(context.analysis.type(value).dtype));
  }
  return variables;
}

void TileEmitter::assign(const Op& control, std::size_t result, const RegisterTile& variables, Value value) {
  const Value target = control.results[result];
  if (context.analysis.resident.holds(target)) return enter(context, control, value, target);
  builder.write(variables.regs, context.values.get(value, variables.layout).regs);
}

void TileEmitter::define_from(const ir::Values& values, const std::vector<RegisterTile>& variables) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (context.analysis.resident.holds(values[i])) {
      define(values[i], read_whole(context, values[i]));
    } else {
      define(values[i], {{variables[i].layout, builder.read(variables[i].regs)}});
    }
  }
}

void TileEmitter::emit_branch(const Op& op) {
  const std::vector<RegisterTile> variables = declare(op.results);
  const auto arm = [&](int index) {
    return [&, index] {
      emit_block(op.regions[index]);
      for (std::size_t i = 0; i < variables.size(); ++i) assign(op, i, variables[i], op.regions[index].yields[i]);
    };
  };
  builder.branch(context.values.scalar(op.operands[0]), arm(0), arm(1));
  define_from(op.results, variables);
}

Reg TileEmitter::trips(const Op& loop) {
  // Room is left to count a ring's stages past the end.
  bool fits = context.analysis.facts.interval(loop.operands[0]).is_within({-ir::narrow_limit, ir::narrow_limit + 1024});
  if (context.lanes)
    fits = context.analysis.fits_32_bits(loop.operands[0]) && !has_long_offsets(context.analysis, loop);
  return builder.cast(context.values.scalar(loop.operands[0]), fits ? DType::i32 : DType::i64);
}

void TileEmitter::set_index(const Op& loop, Reg index) {
  define(loop.regions[0].arguments[0], {{context.scalar_layout(), {builder.cast(index, DType::i64)}}});
}

void TileEmitter::in_other_turn(const Op& loop, Reg index, const std::vector<const Op*>& ops,
                                const std::function<void()>& use) {
  std::vector<std::pair<Value, std::vector<RegisterTile>>> saved;
  const Value counter = loop.regions[0].arguments[0];
  saved.emplace_back(counter, context.values.take(counter));
  set_index(loop, index);
  for (const Op* op : ops) {
    const Value value = op->result();
    saved.emplace_back(value, context.values.take(value));
    const Shape& shape = context.analysis.type(value).shape;
    const std::vector everywhere{context.scalar_layout().with_shape(shape)};
    for (const Layout& layout : ir::element_count(shape) == 1 ? everywhere : context.layouts.values[value].computed)
      context.values.add(value, emit_in_layout(*op, layout));
  }
  use();
  for (auto& [value, tiles] : saved) {
    context.values.take(value);
    for (RegisterTile& tile : tiles) context.values.add(value, std::move(tile));
  }
}

void TileEmitter::emit_loop(const Op& loop, const LoopHooks& hooks) {
  const ir::Block& body = loop.regions[0];
  const ir::Values arguments = ir::carried_arguments(loop);
  const std::vector<RegisterTile> variables = declare(loop.results);
  const ir::Values initial = ir::carried_initial(loop);
  for (std::size_t i = 0; i < initial.size(); ++i) assign(loop, i, variables[i], initial[i]);
  for (std::size_t i = 0; i < arguments.size(); ++i) carriers.insert_or_assign(arguments[i], variables[i]);
  const auto turn = [&] {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!hooks.untouched.contains(arguments[i])) define_from({arguments[i]}, {variables[i]});
    }
    emit_block(body);
    const ir::Values yields = ir::carried_yields(loop);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!hooks.untouched.contains(arguments[i])) assign(loop, i, variables[i], yields[i]);
    }
    builder.set_location(loop.location);
  };
  if (loop.code == Opcode::do_while) {
    builder.loop([&] {
      turn();
      builder.exit_unless(context.values.scalar(body.yields[0]));
    });
  } else {
    const Reg count = trips(loop);
    const auto run = [&] {
      builder.counted_loop(builder.like(count, 0), count, builder.like(count, 1), [&](Reg index) {
        if (hooks.begin_turn) hooks.begin_turn(index);
        set_index(loop, index);
        turn();
        if (hooks.end_turn) hooks.end_turn(index);
      });
      if (hooks.finish) hooks.finish();
    };
    builder.branch(hooks.if_empty ? builder.less(builder.like(count, 0), count) : builder.boolean(true), run,
                   hooks.if_empty);
  }
  define_from(loop.results, variables);
}

}  // namespace safetile::detail::gpu
