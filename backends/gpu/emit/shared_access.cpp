#include "backends/gpu/emit/shared_access.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>

#include "backends/gpu/layout/banks.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int matrix_row_bytes = 16;

}  // namespace

SharedAddress shared_address(ThreadBuilder& builder, const SharedTile& tile, const std::vector<Selector>& selectors,
                             const Point& point) {
  Reg sum = builder.i32(0);
  Reg flip = builder.i32(0);
  int reached = 0;
  for (const Selector& selector : selectors) {
    std::vector<int> strides;
    std::vector<int> flips;
    for (const Basis& basis : selector.bases) {
      const SharedLayout::Bit bit = tile.layout.bit(basis);
      strides.push_back(bit.stride);
      flips.push_back(bit.flip);
      reached |= bit.stride | bit.flip;
    }
    sum = builder.add(sum, builder.select_amounts(selector.index, strides, Opcode::add));
    flip = builder.compute(Opcode::bit_xor, {flip, builder.select_amounts(selector.index, flips, Opcode::bit_xor)});
  }
  // Only the bits that both the thread and the point can set need an operation; the rest is an immediate offset.
  const SharedLayout::Bit fixed = tile.layout.at(point);
  const int offset = fixed.stride ^ fixed.flip;
  const int contested = reached % tile.layout.swizzle_bytes();
  const Reg varying = builder.with(Opcode::bit_xor, builder.compute(Opcode::bit_xor, {sum, flip}), offset & contested);
  return {builder.add(tile.base, builder.cast(varying, DType::u32)), offset & ~contested};
}

SharedAccess::SharedAccess(Context& context, const SharedTile& tile, const Layout& layout, DType dtype,
                           Direction direction, const Selector& origin)
    : context_(context), tile_(tile), layout_(layout), dtype_(dtype), selectors_{{context.thread(), layout.threads()}} {
  const Target& target = context.analysis.target;
  if (target.is_amd()) {
    const AccessPattern pattern = find_pattern(target.architecture, tile.layout, layout, direction == Direction::write);
    group_ = pattern.group;
    selectors_[0].bases = pattern.threads;
    matrices_ = transposed_ = pattern.transposes;
  } else {
    matrices_ = use_matrices(direction);
    if (!matrices_) group_ = tile.layout.vector_group(layout);
  }
  if (origin.index != no_reg) {
    selectors_.push_back(origin);
  } else if (direction == Direction::read && !target.is_amd()) {
    choose_swap();
  }
}

// ldmatrix and stmatrix move 8 rows of 16 bytes, four times over. Each lane names one row, and holds one word of each
// matrix: lanes 0 to 3 a row of it, or transposed, a column.
bool SharedAccess::use_matrices(Direction direction) {
  const Target& target = context_.analysis.target;
  const SharedLayout& shared = tile_.layout;
  const Bases& lanes = layout_.threads();
  if (!(direction == Direction::read ? target.load_matrix : target.store_matrix) || size_of(dtype_) > word_bytes ||
      shared.contiguous_bytes() < matrix_row_bytes || layout_.has_padding() ||
      (layout_.copy_mask() & (target.lanes - 1)) != 0) {
    return false;
  }
  const auto stride = [&](int lane_bit) { return shared.bit(lanes[lane_bit]).stride; };
  Bases rows;
  if (stride(0) == word_bytes && stride(1) == 2 * word_bytes) {
    for (int bytes = size_of(dtype_); bytes < word_bytes; bytes *= 2) group_.push_back(shared.find_stride(bytes));
    rows = {lanes[2], lanes[3], lanes[4]};
  } else if (stride(2) == 2 && stride(3) == 4 && stride(4) == 8 && shared.bit({lanes[0].axis, 1}).stride != 1) {
    // Bytes are transposed in pairs.
    transposed_ = true;
    if (size_of(dtype_) == 1) group_.push_back(shared.find_stride(1));
    group_.push_back({lanes[0].axis, 1});
    rows = {group_.back(), lanes[0], lanes[1]};
  } else {
    return false;
  }
  const auto is_usable = [&](Basis basis) { return layout_.is_register_bit(basis) && shared.bit(basis).stride != 0; };
  if (!std::ranges::all_of(group_, is_usable)) return false;
  for (int step = 1; step < ir::max_tile_elements; step *= 2) {
    for (int axis = 0; axis < std::ssize(layout_.shape()) && std::ssize(rows) < 5; ++axis) {
      if (!is_usable({axis, step}) || std::ranges::count(group_, Basis{axis, step}) > 0) continue;
      group_.push_back({axis, step});
      rows.push_back({axis, step});
    }
  }
  rows.resize(5);
  std::ranges::copy(rows, selectors_[0].bases.begin());
  return true;
}

// The swizzle of a staged tile is fixed by the copy engine, whatever its readers would like.
void SharedAccess::choose_swap() {
  const SharedLayout& shared = tile_.layout;
  const int piece = matrices_ ? matrix_row_bytes : size_of(dtype_) << group_.size();
  if (shared.span() == 0 || piece < 2 * word_bytes || layout_.has_padding()) return;
  const auto bank = [&](Basis basis) {
    return (shared.bit(basis).stride ^ shared.bit(basis).flip) & (bank_row_bytes - piece);
  };
  std::set<int> reached{0};
  Basis clashing;
  // These lanes are served in one cycle.
  for (const Basis& lane : std::span(selectors_[0].bases).first(log2_of(bank_row_bytes / piece))) {
    if (reached.contains(bank(lane)) && !lane.is_copy() && layout_.find_thread_bit(lane) >= 0) clashing = lane;
    for (const int other : std::set(reached)) reached.insert(other ^ bank(lane));
  }
  for (int step = 1; step < bank_row_bytes && !clashing.is_copy(); step *= 2) {
    for (int axis = 0; axis < std::ssize(layout_.shape()); ++axis) {
      if (!layout_.is_register_bit({axis, step}) || reached.contains(bank({axis, step}))) continue;
      swapping_lanes_ = clashing;
      swapped_ = {axis, step};
      return;
    }
  }
}

Point SharedAccess::first_of_group(Point point) const {
  for (const Basis& basis : group_) point[basis.axis] &= ~basis.step;
  return point;
}

Regs SharedAccess::load_group(const Point& first) {
  ThreadBuilder& builder = context_.builder;
  std::vector<Selector> selectors = selectors_;
  Point start = first;
  if (!swapped_.is_copy()) {
    // The swapped bit leaves the point, or the lane that names a matrix's row, for a selector of its own.
    Bases& lanes = selectors[0].bases;
    std::vector<int> toggles;
    for (const Basis& lane : lanes) toggles.push_back(lane == swapping_lanes_ || lane == swapped_ ? 1 : 0);
    std::ranges::replace(lanes, swapped_, Basis{});
    start[swapped_.axis] &= ~swapped_.step;
    const Reg side = builder.select_amounts(context_.thread(), toggles, Opcode::bit_xor);
    selectors.push_back({builder.with(Opcode::bit_xor, side, start == first ? 0 : 1), {swapped_}});
  }
  const SharedAddress address = shared_address(builder, tile_, selectors, start);
  return builder.emit({.code = matrices_ ? Code::load_matrix : Code::load_shared,
                       .inputs = {address.base},
                       .guard = context_.is_inside(layout_, first),
                       .offset = address.offset,
                       .transposed = matrices_ && transposed_},
                      ThreadBuilder::packed_types(dtype_, 1 << group_.size()));
}

Reg SharedAccess::read(const Point& point) {
  if (const auto found = loaded_.find(point); found != loaded_.end()) return found->second;
  ThreadBuilder& builder = context_.builder;
  Point first = first_of_group(point);
  Bases covered = group_;
  if (!swapped_.is_copy()) first[swapped_.axis] &= ~swapped_.step;
  Regs packed = load_group(first);
  if (!swapped_.is_copy() && std::ranges::count(covered, swapped_) == 0) {
    covered.push_back(swapped_);
    std::ranges::copy(load_group(first + swapped_.point()), std::back_inserter(packed));
  }
  const int count = 1 << covered.size();
  if (!swapped_.is_copy()) {
    const Regs loaded = packed;
    const std::size_t partner = (loaded.size() << (std::ranges::find(covered, swapped_) - covered.begin())) / count;
    const Reg keeps = builder.none_set(context_.thread(), 1 << layout_.find_thread_bit(swapping_lanes_));
    for (std::size_t i = 0; i < loaded.size(); ++i) packed[i] = builder.select(keeps, loaded[i], loaded[i ^ partner]);
  }
  const Regs elements = builder.unpack(packed, dtype_, count);
  for (int i = 0; i < count; ++i) loaded_[first + select_bases(covered, i)] = elements[i];
  return loaded_.at(point);
}

void SharedAccess::write(const RegisterTile& source, const Point& point, Reg guard) {
  if (point != first_of_group(point)) return;
  ThreadBuilder& builder = context_.builder;
  Regs elements;
  for (int i = 0; i < 1 << group_.size(); ++i) elements.push_back(source.at(point + select_bases(group_, i)));
  const SharedAddress address = shared_address(builder, tile_, selectors_, point);
  Regs inputs = builder.pack(elements);
  inputs.insert(inputs.begin(), address.base);
  builder.emit({.code = matrices_ ? Code::store_matrix : Code::store_shared,
                .inputs = inputs,
                .guard = builder.both(guard, context_.is_inside(layout_, point)),
                .offset = address.offset,
                .transposed = matrices_ && transposed_});
}

namespace {

void write_round(Context& context, const SharedTile& tile, const RegisterTile& source, const Point& round) {
  context.mark(tile, true);
  SharedAccess access(context, tile, source.layout, context.builder.dtype(source.regs[0]),
                      SharedAccess::Direction::write);
  const Reg first = context.is_first_copy(source.layout);
  for (const Point& point : source.layout.registers()) {
    if (tile.layout.round_of(point) == round) access.write(source, point, first);
  }
}

void read_round(Context& context, const SharedTile& tile, DType dtype, const Point& round, RegisterTile& result) {
  context.mark(tile, false);
  SharedAccess access(context, tile, result.layout, dtype, SharedAccess::Direction::read);
  const std::vector<Point> points = result.layout.registers();
  result.regs.resize(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (tile.layout.round_of(points[i]) == round) result.regs[i] = access.read(points[i]);
  }
}

}  // namespace

void write_shared(Context& context, const SharedTile& tile, const RegisterTile& source) {
  write_round(context, tile, source, {});
}

RegisterTile read_shared(Context& context, const SharedTile& tile, const Layout& layout, DType dtype) {
  RegisterTile result{layout, {}};
  read_round(context, tile, dtype, {}, result);
  return result;
}

std::vector<RegisterTile> exchange(Context& context, const std::vector<RegisterTile>& sources, const Layout& to) {
  const Layout& from = sources.front().layout;
  const auto dtype = [&](std::size_t i) { return context.builder.dtype(sources[i].regs[0]); };
  std::vector<SharedTile> buffers;
  std::set<Point> rounds;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const int budget = context.scratch_bytes / static_cast<int>(sources.size());
    const SharedLayout layout = SharedLayout::between(from, to, size_of(dtype(i)), budget);
    const Target& target = context.analysis.target;
    buffers.push_back(
        context.allocate(target.is_amd() ? solve_swizzle(target.architecture, layout, from, {to}) : layout));
    for (const Point& point : to.registers()) rounds.insert(buffers.back().layout.round_of(point));
  }
  std::vector<RegisterTile> results(sources.size(), {to, {}});
  for (const Point& round : rounds) {
    for (std::size_t i = 0; i < sources.size(); ++i) write_round(context, buffers[i], sources[i], round);
    for (std::size_t i = 0; i < sources.size(); ++i) read_round(context, buffers[i], dtype(i), round, results[i]);
  }
  return results;
}

RegisterTile convert(Context& context, const RegisterTile& source, const Layout& to) {
  // A thread has what it needs if each bit of its number means the same as before, or meant a copy of registers.
  Selector choices{context.thread(), to.threads()};
  for (std::size_t bit = 0; bit < choices.bases.size(); ++bit) {
    const Basis before = source.layout.threads()[bit];
    Basis& after = choices.bases[bit];
    if (before == after) {
      after = {};
    } else if (!before.is_copy() || !source.layout.is_register_bit(after)) {
      return exchange(context, {source}, to).front();
    }
  }
  ThreadBuilder& builder = context.builder;
  const std::function<Reg(const Point&, int)> pick = [&](const Point& point, int bit) {
    if (bit == std::ssize(choices.bases)) return source.at(point);
    const Reg low = pick(point, bit + 1);
    if (choices.bases[bit].is_copy()) return low;
    const Reg high = pick(point + choices.bases[bit].point(), bit + 1);
    return builder.select(builder.none_set(choices.index, 1 << bit), low, high);
  };
  RegisterTile result{to, {}};
  for (const Point& point : to.registers()) result.regs.push_back(pick(point, 0));
  return result;
}

}  // namespace safetile::detail::gpu
