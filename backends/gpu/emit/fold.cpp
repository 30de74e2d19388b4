#include "backends/gpu/emit/fold.hpp"

#include <algorithm>

#include "backends/gpu/emit/shared_access.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu {
namespace {

// Up to this many partial results in a thread, reading them all is quicker than shuffling.
constexpr int few_partials = 16;

// Tiles of one layout that are folded together.
struct Tuples {
  Layout layout;
  std::vector<Regs> elements;  // By register, then by tile.

  const Regs& at(const Point& point) const { return elements[layout.find_register(point)]; }

  std::vector<RegisterTile> tiles() const {
    std::vector<RegisterTile> split(elements.front().size(), {layout, {}});
    for (const Regs& element : elements) {
      for (std::size_t tile = 0; tile < split.size(); ++tile) split[tile].regs.push_back(element[tile]);
    }
    return split;
  }

  static Tuples of(const std::vector<RegisterTile>& tiles) {
    Tuples joined{tiles.front().layout, std::vector<Regs>(tiles.front().regs.size())};
    for (const RegisterTile& tile : tiles) {
      for (std::size_t i = 0; i < tile.regs.size(); ++i) joined.elements[i].push_back(tile.regs[i]);
    }
    return joined;
  }
};

class Folder {
 public:
  Folder(Context& context, const Op& op, const Combiner& combine)
      : context_(context), builder_(context.builder), op_(op), combine_(combine), axis_(op.attributes.axis) {
    const ir::Block& combiner = op.regions[0];
    is_symmetric_ = combiner.ops.size() == 1 && op.results.size() == 1 && ir::is_commutative(combiner.ops.front().code);
  }

  Tuples input() const {
    std::vector<RegisterTile> tiles;
    for (std::size_t i = 0; i < op_.results.size(); ++i)
      tiles.push_back(context_.values.get(op_.operands[i], context_.layouts.inputs.at(&op_)));
    return Tuples::of(tiles);
  }

  Tuples reduce(Tuples tuples) {
    const Layout result = with_extent(tuples.layout, 1, tuples.layout.threads());
    hide_padding(tuples);
    const Bases threads = tuples.layout.threads();
    tuples = reduce_within_warps(tuples);

    // One partial result from each warp makes a small tile, which every warp then reduces for itself.
    Bases written = result.threads();
    int partials = 1;
    for (int bit = lane_bits(); bit < std::ssize(threads); ++bit) {
      if (threads[bit].axis != axis_) continue;
      written[bit] = {axis_, partials};
      partials *= 2;
    }
    if (partials == 1) return tuples;
    tuples.layout = with_extent(result, partials, written);
    Bases read = result.threads();
    for (int bit = 0, step = 1; bit < lane_bits() && partials * result.register_count() > few_partials * step; ++bit) {
      if (!read[bit].is_copy()) continue;
      read[bit] = {axis_, step};
      step *= 2;
    }
    return reduce_within_warps(Tuples::of(exchange(context_, tuples.tiles(), with_extent(result, partials, read))));
  }

  // Doubles the length of finished stretches. `totals` has one element for each stretch, so it halves each time.
  // Padding lies after all real elements, so it never reaches them.
  Tuples scan(Tuples prefixes) {
    const std::vector<Point> points = prefixes.layout.registers();
    Tuples totals = prefixes;
    for (int length = 1; length < prefixes.layout.shape()[axis_]; length *= 2) {
      const int bit = totals.layout.find_thread_bit({axis_, 1});
      if (bit >= 0) totals = with_neighbours(totals, bit);
      for (std::size_t i = 0; i < points.size(); ++i) {
        if (bit < 0 && (points[i][axis_] & length) == 0) continue;
        Point earlier = points[i];
        earlier[axis_] = earlier[axis_] / length & ~1;
        const Regs joined = combine_(totals.at(earlier), prefixes.elements[i]);
        prefixes.elements[i] = bit < 0 ? joined : select(is_lower(bit), prefixes.elements[i], joined);
      }
      totals = join_pairs(totals);
    }
    return prefixes;
  }

 private:
  int lane_bits() const { return context_.choice.block.lane_bits; }
  Reg is_lower(int thread_bit) { return builder_.none_set(context_.thread(), 1 << thread_bit); }

  Layout with_extent(const Layout& layout, int extent, const Bases& threads) const {
    Shape shape = layout.shape();
    shape[axis_] = extent;
    return {shape, threads};
  }

  Regs select(Reg condition, Regs a, const Regs& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = builder_.select(condition, a[i], b[i]);
    return a;
  }

  Regs from_other_lane(Regs element, int bit) {
    for (Reg& reg : element) reg = builder_.shuffle_xor(reg, 1 << bit);
    return element;
  }

  void hide_padding(Tuples& tuples) {
    Regs identities;
    for (std::size_t i = op_.results.size(); i < op_.operands.size(); ++i)
      identities.push_back(context_.values.scalar(op_.operands[i]));
    const std::vector<Point> points = tuples.layout.registers();
    for (std::size_t i = 0; i < points.size(); ++i) {
      tuples.elements[i] = select(context_.is_inside(tuples.layout, points[i]), tuples.elements[i], identities);
    }
  }

  // Leaves each warp's result in all of its lanes, in a layout that takes warps along the axis for copies.
  Tuples reduce_within_warps(const Tuples& tuples) {
    Tuples result{with_extent(tuples.layout, 1, tuples.layout.threads()), {}};
    std::vector<std::vector<Regs>> lines(result.layout.register_count());
    for (Point point : tuples.layout.registers()) {
      const Regs& element = tuples.at(point);
      point[axis_] = 0;
      lines[result.layout.find_register(point)].push_back(element);
    }
    for (std::vector<Regs>& line : lines) {
      for (std::size_t gap = 1; gap < line.size(); gap *= 2) {
        for (std::size_t i = 0; i + gap < line.size(); i += 2 * gap) line[i] = combine_(line[i], line[i + gap]);
      }
      result.elements.push_back(line.front());
    }
    for (int bit = 0; bit < lane_bits(); ++bit) {
      if (tuples.layout.threads()[bit].axis != axis_) continue;
      for (Regs& own : result.elements) {
        const Regs other = from_other_lane(own, bit);
        if (is_symmetric_) {
          own = combine_(own, other);
          continue;
        }
        // Both lanes must round alike, or the copies of the result would differ.
        const Regs left = select(is_lower(bit), own, other);
        own = combine_(left, select(is_lower(bit), other, own));
      }
    }
    return result;
  }

  // Gives both threads that differ in `bit` both of their elements.
  Tuples with_neighbours(const Tuples& tuples, int bit) {
    Bases threads = tuples.layout.threads();
    threads[bit] = {};
    Tuples result{{tuples.layout.shape(), threads}, {}};
    if (bit >= lane_bits()) return Tuples::of(exchange(context_, tuples.tiles(), result.layout));
    for (Point point : result.layout.registers()) {
      const bool is_first = point[axis_] % 2 == 0;
      point[axis_] &= ~1;
      const Regs& own = tuples.at(point);
      const Regs other = from_other_lane(own, bit);
      result.elements.push_back(is_first ? select(is_lower(bit), own, other) : select(is_lower(bit), other, own));
    }
    return result;
  }

  Tuples join_pairs(const Tuples& tuples) {
    Bases threads = tuples.layout.threads();
    for (Basis& basis : threads) basis.step /= basis.axis == axis_ ? 2 : 1;
    Tuples result{with_extent(tuples.layout, (tuples.layout.shape()[axis_] + 1) / 2, threads), {}};
    for (Point first : result.layout.registers()) {
      first[axis_] *= 2;
      const Point second = first + Basis{axis_, 1}.point();
      result.elements.push_back(
          tuples.layout.find_register(second) < 0 ? tuples.at(first) : combine_(tuples.at(first), tuples.at(second)));
    }
    return result;
  }

  Context& context_;
  ThreadBuilder& builder_;
  const Op& op_;
  const Combiner& combine_;
  int axis_;
  bool is_symmetric_;
};

// Whether a condition holds in any lane of the block, or in all, takes one instruction.
std::optional<RegisterTile> vote(Context& context, const Op& op) {
  const ir::Block& combiner = op.regions[0];
  if (!context.lanes || context.analysis.target.is_amd() || op.code != Opcode::reduce || op.results.size() != 1 ||
      combiner.ops.size() != 1 || context.analysis.type(op.result()).dtype != DType::boolean ||
      ir::element_count(context.analysis.type(op.result()).shape) != 1) {
    return std::nullopt;
  }
  const Op& join = combiner.ops.front();
  const bool wants_all = join.code == Opcode::bit_and;
  if ((!wants_all && join.code != Opcode::bit_or) || join.operands != combiner.arguments ||
      combiner.yields != join.results)
    return std::nullopt;
  ThreadBuilder& builder = context.builder;
  const auto flipped = [&](Reg truth) { return wants_all ? builder.negate(truth) : truth; };
  const RegisterTile& tile = context.values.get(op.operands[0], context.layouts.inputs.at(&op));
  Reg own = builder.boolean(false);
  for (const Point& point : tile.layout.registers()) {
    own = builder.compute(Opcode::bit_or,
                          {own, builder.both(context.is_inside(tile.layout, point), flipped(tile.at(point)))});
  }
  const Regs any = builder.emit({.code = Code::barrier_any, .inputs = {own}, .count = context.choice.block.threads()},
                                {DType::boolean});
  return RegisterTile{context.layouts.values[op.result()].computed.front(), {flipped(any.front())}};
}

}  // namespace

std::vector<RegisterTile> emit_fold(Context& context, const Op& op, const Combiner& combine) {
  if (std::optional<RegisterTile> voted = vote(context, op)) return {std::move(*voted)};
  Folder folder(context, op, combine);
  return (op.code == Opcode::reduce ? folder.reduce(folder.input()) : folder.scan(folder.input())).tiles();
}

}  // namespace safetile::detail::gpu
