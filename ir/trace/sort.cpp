// Traces a sort as a bitonic network over integer keys, with each element's index to break ties.
//
// Every comparator puts the smaller element first. So an extent that is not a power of two needs no padding: the
// missing elements would be the largest and never move, and their comparators are left out.
#include <safetile/detail/trace_fold.hpp>

#include <algorithm>
#include <bit>
#include <limits>

#include "ir/scalar.hpp"
#include "ir/trace/positions.hpp"
#include "ir/trace/tracer.hpp"

namespace safetile::detail::trace {
namespace {

using ir::Builder;
using ir::Shape;
using ir::Value;
using ir::Values;

DType signed_type(int bytes) {
  return bytes == 1 ? DType::i8 : bytes == 2 ? DType::i16 : bytes == 4 ? DType::i32 : DType::i64;
}

/// Integers of at least 32 bits that ascend in the wanted order, and the way back from them.
class Keys {
 public:
  Keys(Builder& builder, DType element, bool descending)
      : builder_(builder), element_(element), descending_(descending) {}

  Value encode(Value tile) {
    if (is_float(element_)) {
      const Value wide = builder_.cast(tile, compute_type(element_));
      const Value is_nan = builder_.apply(Opcode::ne, {wide, wide});
      const Value nan =
          builder_.constant(bits_type(), encode_float(element_, std::numeric_limits<double>::quiet_NaN()));
      tile = mirror_negatives(widen(builder_.select(is_nan, nan, builder_.bitcast(tile, bits_type()))));
    }
    return turn(widen(tile));
  }

  Value decode(Value keys) {
    if (!is_float(element_)) return builder_.cast(turn(keys), element_);
    return builder_.bitcast(builder_.cast(mirror_negatives(turn(keys)), bits_type()), element_);
  }

 private:
  DType bits_type() const { return signed_type(size_of(element_)); }
  Value widen(Value tile) { return size_of(element_) < 4 ? builder_.cast(tile, DType::i32) : tile; }
  Value turn(Value keys) { return descending_ ? builder_.apply(Opcode::bit_not, {keys}) : keys; }

  /// A float keeps its magnitude apart from its sign, so the bits of negative ones run the wrong way.
  Value mirror_negatives(Value bits) {
    const DType type = builder_.dtype(bits);
    const Value mirrored = builder_.apply(Opcode::bit_xor, {bits, builder_.constant(type, ir::highest(bits_type()))});
    return builder_.select(builder_.less(bits, builder_.constant(type, 0)), mirrored, bits);
  }

  Builder& builder_;
  DType element_;
  bool descending_;
};

/// Sorts keys, or pairs of a key and an index.
class Network {
 public:
  Network(Builder& builder, Values tiles, int axis)
      : builder_(builder), tiles_(std::move(tiles)), shape_(builder.shape(tiles_.front())), axis_(axis) {}

  Values smallest(int count) {
    const int run = static_cast<int>(std::bit_ceil(static_cast<unsigned>(count)));
    for (int length = 2; length <= run; length *= 2) {
      exchange(length - 1);
      finish_merge(length / 2);
    }
    while (extent() > run) {
      keep_smaller_halves(run);
      finish_merge(run);
    }
    if (extent() == count) return tiles_;
    extent() = count;
    return pick(place());
  }

 private:
  int& extent() { return shape_[axis_]; }
  Value place() { return coordinate_along(builder_, shape_, axis_); }
  Value with(Opcode code, Value value, int number) { return builder_.apply(code, {value, builder_.index(number)}); }

  Values pick(Value sources) {
    Values picked;
    for (const Value tile : tiles_) picked.push_back(pick_along(builder_, tile, axis_, sources));
    return picked;
  }

  /// The place that differs by `bits`, or the same place if that is past the end.
  Value partner_of(Value own, int bits, int end) {
    const Value partner = with(Opcode::bit_xor, own, bits);
    return builder_.select(with(Opcode::lt, partner, end), partner, own);
  }

  Values choose(Value wants_smaller, const Values& own, const Values& other) {
    Value other_is_smaller = builder_.less(other[0], own[0]);
    if (own.size() == 2) {
      const Value tied = builder_.apply(Opcode::eq, {other[0], own[0]});
      other_is_smaller = builder_.select(tied, builder_.less(other[1], own[1]), other_is_smaller);
    }
    const Value stays = builder_.apply(Opcode::bit_xor, {wants_smaller, other_is_smaller});
    Values chosen;
    for (std::size_t i = 0; i < own.size(); ++i) chosen.push_back(builder_.select(stays, own[i], other[i]));
    return chosen;
  }

  void exchange(int bits) {
    const Value own = place();
    const Value partner = partner_of(own, bits, extent());
    const Values others = pick(partner);
    tiles_ = choose(builder_.less(own, partner), tiles_, others);
  }

  /// Sorts runs of `length` that are bitonic.
  void finish_merge(int length) {
    for (int distance = length / 2; distance > 0; distance /= 2) exchange(distance);
  }

  /// Makes one bitonic run of the smallest elements of each pair of sorted runs.
  void keep_smaller_halves(int run) {
    const int before = extent();
    extent() = before / (2 * run) * run + std::min(run, before % (2 * run));
    const Value kept = place();
    const Value own = builder_.add(kept, with(Opcode::bit_and, kept, -run));
    const Values firsts = pick(own);
    const Values seconds = pick(partner_of(own, 2 * run - 1, before));
    tiles_ = choose(builder_.boolean(true), firsts, seconds);
  }

  Builder& builder_;
  Values tiles_;
  Shape shape_;
  int axis_;
};

Values sort_with_indices(Builder& builder, const Sort& how, Value keys, DType element) {
  const Shape shape = builder.shape(keys);
  const Value indices = builder.broadcast(builder.cast(coordinate_along(builder, shape, how.axis), DType::i32), shape);
  // A narrow key, with a bit for the sign that widening gave it, leaves room for the index in the same word.
  const int index_bits = 31 - 8 * size_of(element);
  if (index_bits < 0 || shape[how.axis] > 1 << index_bits) {
    return Network(builder, {keys, indices}, how.axis).smallest(how.count);
  }
  const Value shift = builder.constant(DType::i32, index_bits);
  const Value words = builder.apply(Opcode::bit_or, {builder.apply(Opcode::shl, {keys, shift}), indices});
  const Value sorted = Network(builder, {words}, how.axis).smallest(how.count).front();
  return {builder.apply(Opcode::shr, {sorted, shift}),
          builder.both(sorted, builder.constant(DType::i32, (1U << index_bits) - 1))};
}

}  // namespace

Vars sort(const Sort& how, const Var& tile, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const Value elements = tracer.read(tile);
  Keys keys(builder, builder.dtype(elements), how.descending);
  const Value encoded = keys.encode(elements);
  const Values sorted = how.with_indices ? sort_with_indices(builder, how, encoded, builder.dtype(elements))
                                         : Network(builder, {encoded}, how.axis).smallest(how.count);
  Vars results{tracer.declare(keys.decode(sorted[0]))};
  if (how.with_indices) results.push_back(tracer.declare(builder.cast(sorted[1], DType::i64)));
  return results;
}

Var reorder(const Var& tile, const Var& indices, int axis, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(pick_along(tracer.builder(), tracer.read(tile), axis, tracer.read(indices)));
}

}  // namespace safetile::detail::trace
