#include "backends/gpu/passes/lay_out_operands.hpp"

#include <algorithm>
#include <map>

#include "backends/gpu/layout/banks.hpp"
#include "backends/gpu/layout/matrix_layout.hpp"

namespace safetile::detail::gpu {
namespace {

// How a product reads a tile, in the axes of that tile.
struct Reader {
  Layout fragments;
  int depth_axis = -1;  // None where K is 1.
};

Layout through_views(const Analysis& analysis, Value value, Layout layout) {
  while (value != analysis.source_of_view(value)) {
    const Op& view = *analysis.definition(value);
    value = view.operands[0];
    layout = source_layout(analysis, view, value, layout);
  }
  return layout;
}

std::map<Value, std::vector<Reader>> find_readers(const Analysis& analysis, const ScheduleChoice& choice,
                                                  const LayoutPlan& plan) {
  std::map<Value, std::vector<Reader>> readers;
  ir::walk(analysis.function.body, [&](const Op& op) {
    for (int i = plan.inputs.contains(&op) ? 1 : 0; op.code == Opcode::mma && i < 2; ++i) {
      const Value operand = op.operands[i];
      const Shape& shape = analysis.type(operand).shape;
      const Layout& sum = plan.values[op.result()].computed.front();
      readers[analysis.source_of_view(operand)].push_back(
          {through_views(analysis, operand, operand_layout(choice.instructions.at(&op), sum, i, shape)),
           through_views(analysis, operand, {shape, {{depth_axis(i), 1}}}).threads().front().axis});
    }
  });
  return readers;
}

// The axis along which a thread holds the most neighbours, or else its first lanes do.
int axis_of_runs(const Layout& layout) {
  int best = std::max(layout.threads().front().axis, 0);
  for (int axis = 0; axis < std::ssize(layout.shape()); ++axis) {
    if (layout.run(axis) > layout.run(best) || layout.shape()[best] == 1) best = axis;
  }
  return best;
}

// `given` is the axis along which the writer has runs.
SharedLayout choose_strips(const Analysis& analysis, Value tile, const std::vector<Reader>& readers, int given,
                           bool may_be_copied) {
  const Architecture architecture = analysis.target.architecture;
  const Shape& shape = analysis.type(tile).shape;
  const int bytes = size_of(analysis.type(tile).dtype);
  const auto strips = [&](int axis, int span) {
    return SharedLayout::strips(shape, axis, bytes, span, bank_row_of(architecture));
  };
  // A direct copy fills a strip in order, so each of its rows should be a whole cache line.
  SharedLayout as_given = strips(given, bank_row_bytes);
  auto served = std::ranges::find(readers, given, &Reader::depth_axis);
  if (served == readers.end()) {
    served = std::ranges::find_if(readers, [&](const Reader& reader) {
      return reader.depth_axis >= 0 && !find_pattern(architecture, as_given, reader.fragments, false).transposes;
    });
  }
  if (served == readers.end() || (may_be_copied && served->depth_axis == given)) return as_given;
  // Strips as narrow as one read leave the readers little swizzle, and so few address registers.
  return strips(served->depth_axis,
                std::clamp(served->fragments.run(served->depth_axis) * bytes, 2 * word_bytes, ir::vector_bytes));
}

}  // namespace

void lay_out_operands(const Analysis& analysis, const ScheduleChoice& choice, LayoutPlan& plan) {
  std::map<Value, std::vector<Reader>> tiles = find_readers(analysis, choice, plan);
  for (const Op* load : choice.staged_loads) tiles.try_emplace(load->result());
  for (const auto& [tile, readers] : tiles) {
    Placement& placement = plan.values[tile];
    const Op* load = analysis.definition(tile);
    const bool is_staged = choice.staged_loads.contains(load);
    const int given = is_staged ? analysis.unit_axis(*load) : axis_of_runs(placement.computed.front());
    const SharedLayout strips = choose_strips(analysis, tile, readers, given, is_staged && analysis.target.copy_direct);
    std::vector<Layout> read_in = is_staged ? placement.converted : std::vector<Layout>{};
    for (const Reader& reader : readers) read_in.push_back(reader.fragments);
    const Layout writer = is_staged ? fetch_layout(analysis, *load, strips, choice.block) : placement.computed.front();
    placement.shared = solve_swizzle(analysis.target.architecture, strips, writer, read_in);
  }
}

Layout fetch_layout(const Analysis& analysis, const Op& load, const SharedLayout& shared, BlockShape block) {
  const Shape& shape = ir::accessed_shape(analysis.function, load);
  const int unit = analysis.unit_axis(load);
  const int inner = shared.inner_axis();
  int run = analysis.vector_width(load);
  if (inner == unit || inner < 0) return Layout::blocked(shape, unit, run, block);
  const int strip = shared.span() / shared.element_bytes();
  int rows = std::min(strip, power_of_two_factor(shape[inner]));
  // Smaller pieces let every thread take part, but neither side goes below a word.
  while (std::int64_t{rows} * run * block.threads() > ir::element_count(shape) &&
         std::max(rows, run) * shared.element_bytes() > word_bytes) {
    (rows >= run ? rows : run) /= 2;
  }
  Shape groups = shape;
  groups[inner] /= rows;
  Bases threads = Layout::blocked(groups, unit, run, block).threads();
  for (Basis& basis : threads) basis.step *= basis.axis == inner ? rows : 1;
  // Past the 8 lanes that fetch a line together come those that complete a strip's rows, or a phase would leave gaps.
  constexpr int line_lane_bits = 3;
  const Bases rest = nearest_first({threads.begin() + line_lane_bits, threads.end()}, inner, strip);
  std::ranges::copy(rest, threads.begin() + line_lane_bits);
  return {shape, threads};
}

}  // namespace safetile::detail::gpu
