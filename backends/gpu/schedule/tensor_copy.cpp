#include "backends/gpu/schedule/tensor_copy.hpp"

#include <algorithm>
#include <span>

#include "backends/gpu/emit/program_order.hpp"
#include "backends/gpu/emit/shared_access.hpp"

namespace safetile::detail::gpu {
namespace {

// The first of the other long axes of a tile.
int outer_axis(const Shape& shape, int inner) {
  int axis = 0;
  while (axis == inner || shape[axis] == 1) ++axis;
  return axis;
}

// fits_tensor_map has found it to be a constant.
int step_along(const Analysis& analysis, const Op& access, int axis) {
  return static_cast<int>(analysis.constant(ir::BlockAccess::of(access).axes[axis].step).value_or(1));
}

// The tensor map of one access, and the coordinates of its boxes.
class Boxes {
 public:
  Boxes(Context& context, const Op& access, const Shape& box, int span) : context_(context), access_(access) {
    const int inner = context.analysis.unit_axis(access);
    const int argument = access.attributes.parameter;
    map_ = {argument, context.analysis.function.parameters[argument].dtype, {inner}, {}, span};
    for (int axis = static_cast<int>(box.size()) - 1; axis >= 0; --axis) {
      if (axis != inner) map_.axes.push_back(axis);
    }
    for (const int axis : map_.axes) {
      map_.box.push_back(box[axis]);
      map_.steps.push_back(step_along(context.analysis, access, axis));
      if (context.analysis.has_own_bounds(access, axis) && !is_single(axis)) map_.clipped_axis = axis;
    }
    if (map_.clipped_axis >= 0) {
      map_.axes.push_back(static_cast<int>(box.size()));
      map_.box.push_back(1);
      map_.steps.push_back(1);
    }
    if (std::ranges::max(map_.steps) == 1) map_.steps.clear();
  }

  int map_index() const {
    std::vector<TensorMap>& maps = context_.builder.program().plan.tensor_maps;
    const auto index = static_cast<int>(std::ranges::find(maps, map_) - maps.begin());
    if (index == std::ssize(maps)) maps.push_back(map_);
    return index;
  }

  /// Appends the coordinates of the box at `point`, moved by what `moved` selects.
  void append_coordinates(Regs& inputs, const Point& point, const std::function<Reg(int)>& moved) const {
    ThreadBuilder& builder = context_.builder;
    const std::vector<ir::AxisMap> axes = ir::BlockAccess::of(access_).axes;
    for (const int axis : std::span(map_.axes).first(axes.size())) {
      const Reg origin = builder.cast(first_coordinate(axis, axes[axis]), DType::i32);
      const std::int64_t step = step_along(context_.analysis, access_, axis);
      const Reg start = builder.add(origin, builder.with(Opcode::mul, moved(axis), step));
      inputs.push_back(builder.with(Opcode::add, start, point[axis] * step));
    }
    if (map_.clipped_axis >= 0) inputs.push_back(builder.cast(clipped_end(), DType::i32));
  }

 private:
  bool is_single(int axis) const { return ir::accessed_shape(context_.analysis.function, access_)[axis] == 1; }

  Reg clipped_extent() const {
    const KernelParameter extent{KernelParameter::Kind::extent, map_.argument, map_.clipped_axis, DType::i32};
    return context_.builder.cast(context_.builder.parameter(extent), DType::i64);
  }

  Reg clipped_end() const {
    const Reg high = context_.values.scalar(ir::BlockAccess::of(access_).axes[map_.clipped_axis].high);
    return context_.builder.clamp(high, context_.builder.like(high, 0), clipped_extent());
  }

  Reg first_coordinate(int axis, const ir::AxisMap& map) const {
    ThreadBuilder& builder = context_.builder;
    const Reg origin = context_.values.scalar(map.origin);
    if (axis == map_.clipped_axis) {
      const Reg end = clipped_end();
      return builder.add(builder.sub(clipped_extent(), end), builder.compute(Opcode::min, {origin, end}));
    }
    // A tile that starts beyond these limits is all padding, wherever it starts.
    const ir::Interval limits{-2 * ir::max_tile_elements * step_along(context_.analysis, access_, axis),
                              ir::narrow_limit + 2 * ir::max_tile_elements};
    const Reg beyond = builder.like(origin, static_cast<std::int64_t>(limits.max));
    if (context_.analysis.has_own_bounds(access_, axis)) {
      const Reg exists = builder.both(builder.compute(Opcode::le, {context_.values.scalar(map.low), origin}),
                                      builder.less(origin, context_.values.scalar(map.high)));
      return builder.select(exists, origin, beyond);
    }
    if (context_.analysis.facts.interval(map.origin).is_within(limits)) return origin;
    return builder.clamp(origin, builder.like(origin, static_cast<std::int64_t>(limits.min)), beyond);
  }

  Context& context_;
  const Op& access_;
  TensorMap map_;
};

}  // namespace

void emit_tensor_load(Context& context, const Op& load, Reg destination, Reg mbarrier, bool multicast) {
  ThreadBuilder& builder = context.builder;
  const SharedLayout& layout = *context.layouts.values[load.result()].shared;
  const Shape& shape = context.analysis.type(load.result()).shape;
  if (!context.analysis.is_matrix(load)) {
    const Boxes row(context, load, shape, 0);
    Regs inputs{destination, mbarrier};
    row.append_coordinates(inputs, {}, [&](int /*axis*/) { return builder.i32(0); });
    return builder.emit({.code = Code::tensor_load, .inputs = inputs, .index = row.map_index(), .count = 1});
  }
  const int inner = context.analysis.unit_axis(load);
  const int outer = outer_axis(shape, inner);
  const int strip_elements = layout.span() / layout.element_bytes();
  const int strips = (shape[inner] + strip_elements - 1) / strip_elements;
  const int rows = layout.bytes() / layout.span() / strips;

  // The second block of a cluster takes the later strips, or failing that the later rows.
  const bool by_strips = multicast && strips % 2 == 0;
  const int own_strips = by_strips ? strips / 2 : strips;
  const int own_rows = multicast && !by_strips ? rows / 2 : rows;
  // The rows of one position along the outer axis.
  const int layer = static_cast<int>(ir::element_count(shape)) / shape[inner] / shape[outer];
  const int own_layers = own_rows / layer;
  const Reg rank = multicast ? cluster_rank(context) : builder.i32(0);
  const int half_bytes = layout.span() * (by_strips ? own_strips * rows : own_rows);
  const Reg start = builder.add(destination, builder.cast(builder.with(Opcode::mul, rank, half_bytes), DType::u32));
  const auto moved = [&](int axis) {
    return builder.with(Opcode::mul, rank,
                        axis != (by_strips ? inner : outer) ? 0
                        : by_strips                         ? own_strips * strip_elements
                                                            : own_layers);
  };

  Shape box = shape;
  box[inner] = strip_elements;
  const int longest = largest_box_extent / step_along(context.analysis, load, outer) / swizzle_rows * swizzle_rows;
  box[outer] = std::min(own_layers, longest);
  while (own_layers % box[outer] != 0) box[outer] -= swizzle_rows;
  const Boxes boxes(context, load, box, layout.span());
  for (int strip = 0; strip < own_strips; ++strip) {
    for (int first = 0; first < own_layers; first += box[outer]) {
      Regs inputs{builder.with(Opcode::add, start, (strip * rows + first * layer) * layout.span()), mbarrier};
      const Point corner = Basis{inner, strip * strip_elements}.point() + Basis{outer, first}.point();
      boxes.append_coordinates(inputs, corner, moved);
      builder.emit(
          {.code = Code::tensor_load, .inputs = inputs, .index = boxes.map_index(), .count = multicast ? 2 : 1});
    }
  }
}

void emit_tensor_store(Context& context, const Op& store, const Layout& layout, const Shape& box, StoreBuffers& known) {
  ThreadBuilder& builder = context.builder;
  const BlockShape block = context.choice.block;
  const RegisterTile& data = context.values.get(ir::BlockAccess::of(store).data, layout);
  const DType dtype = builder.dtype(data.regs[0]);
  const SharedLayout staging = SharedLayout::swizzled(box, context.analysis.unit_axis(store), size_of(dtype));
  const Boxes boxes(context, store, box, staging.span());
  std::vector<Point> origins = layout.registers();
  std::erase_if(origins, [&](const Point& point) {
    return !std::ranges::equal(box, std::span(point).first(box.size()),
                               [](int extent, int at) { return at % extent == 0; });
  });

  // Buffers take turns in the same order in every program.
  const int buffers = origins.size() % 2 == 0 ? 2 : 1;
  const auto [resource, is_new] = known.try_emplace({buffers, staging.bytes(), staging.alignment()});
  if (is_new)
    resource->second = context.add_resource({block.warps() * buffers * staging.bytes(), staging.alignment(), true});
  const Reg own =
      builder.add(context.address_of(resource->second),
                  builder.cast(builder.with(Opcode::mul, context.warp(), buffers * staging.bytes()), DType::u32));
  const Bases warps(layout.threads().begin() + block.lane_bits, layout.threads().end());
  const Layout part = layout.with_shape(box);
  const Reg leader = builder.with(Opcode::eq, context.lane(), 0);
  // It follows the loads of this tensor; one pattern for itself, since each program stores elsewhere.
  builder.emit(hazard(store.attributes.parameter, true, context.pattern_number({})));

  for (std::size_t i = 0; i < origins.size(); ++i) {
    const SharedTile buffer{staging, builder.with(Opcode::add, own, static_cast<int>(i) % buffers * staging.bytes())};
    RegisterTile piece{part, {}};
    for (const Point& point : part.registers()) piece.regs.push_back(data.at(origins[i] + point));
    builder.emit({.code = Code::store_wait, .guard = leader, .count = buffers - 1, .read_only = true});
    builder.emit({.code = Code::warp_barrier});
    SharedAccess access(context, buffer, part, dtype, SharedAccess::Direction::write);
    for (const Point& point : part.registers()) access.write(piece, point, builder.boolean(true));
    builder.emit({.code = Code::proxy_fence});
    builder.emit({.code = Code::warp_barrier});
    Regs inputs{buffer.base};
    boxes.append_coordinates(inputs, origins[i],
                             [&](int axis) { return context.offset_along(context.warp(), warps, axis); });
    builder.branch(leader, [&] {
      builder.emit({.code = Code::tensor_store, .inputs = inputs, .index = boxes.map_index()});
      builder.emit({.code = Code::store_commit});
    });
  }
}

}  // namespace safetile::detail::gpu
