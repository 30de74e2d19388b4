// Seeded random kernels on 64-bit integers. These wrap, so no order of evaluation excuses a difference.
#pragma once

#include <safetile/safetile.hpp>

#include <cstdint>
#include <random>

namespace safetile::test {

using Word = std::int64_t;
using Words = Ref<Word, dyn, dyn>;

/// A loop's body is traced twice, so it draws from a copy.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int below(int limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int count) { return below(count) == 0; }
  unsigned seed() { return engine_(); }

 private:
  std::mt19937 engine_;
};

/// Makes tiles for the place (`down`, `across`) of what `y` owns.
template <int Rows, int Columns, class Output>
struct RandomTiles {
  using Value = Tile<Word, Rows, Columns>;

  const Output& y;
  const Words& a;
  const Words& b;
  const Index& number;
  Index down;
  Index across;
  bool reads_output;
  Index turn = 0;

  Value rows() const { return Value(reshape<Rows, 1>(iota<Rows>()) + y.origin(0) + down); }
  Value columns() const { return Value(iota<Columns>() + y.origin(1) + across); }

  Value leaf(Dice& dice) const {
    const Words& x = dice.one_in(3) ? b : a;
    const Index row = y.origin(0) + down;
    const Index column = y.origin(1) + across;
    const Word outside = dice.below(3) - 1;
    const int small = dice.below(3);
    switch (dice.below(20)) {
      case 0: return load_at<Rows, Columns>(x, {row + small - 1, column + dice.below(3) - 1}, pad(outside));
      case 1: return transpose(load_at<Columns, Rows>(x, {column, row}, pad(outside)));
      case 2:
      case 3: return reads_output ? load_at<Rows, Columns>(y, {down, across}, pad(outside)) : Value(outside);
      case 4: return rows() * 3 - columns();
      case 5: return Value(program_id(small % 2) + turn + number);
      case 6: {
        const Value i = rows() * small + turn;
        const Value j = (columns() * 3 + 1) % x.extent(1);
        return gather(x, {i, j}, mask(i < x.extent(0)), pad(outside));
      }
      case 7: return load_strided<Rows, Columns>(x, {row, turn}, {1, 2}, pad(outside));
      case 8: return load_at<Rows, Columns>(x.slice(1, 1, x.extent(1) - small), {row, column}, pad(outside));
      case 9: return Value(load_at<Rows, 1>(x, {row, turn}, pad(outside)));
      case 10: return load_at<Rows, Columns>(x, {row, turn * Columns}, pad(outside));
      case 11: return load_at<Rows, Columns>(x, {row + number, column}, pad(outside), mask(columns() % 2 == 0));
      case 12: return Value(load_at<1, Columns>(x, {turn, column}, pad(outside)));
      default: return load_at<Rows, Columns>(x, {row, column}, pad(outside));
    }
  }

  Value expression(Dice& dice, int depth) const {
    if (depth == 0) return leaf(dice);
    Value value = expression(dice, depth - 1);
    const bool either = dice.one_in(2);
    switch (dice.below(20)) {
      case 0: return value * expression(dice, depth - 1);
      case 1: return value * (either ? Word{-3} : Word{0x1E3779B97F4A7C15}) - leaf(dice);
      case 2: return either ? max(value, expression(dice, depth - 1)) : min(value, 2);
      case 3: {
        const Value other = leaf(dice);
        return where(value - other < 0, value, other + 1);
      }
      case 4: return either ? value / 3 : value % 4;
      case 5: return either ? flip<1>(value) : flip<0>(value);
      case 6: return either ? Value(reduce_sum<1>(value)) : Value(reduce_max<0>(value));
      case 7: return scan_sum<1>(value);
      case 8:
      case 9:
      case 10: return loop(dice, depth - 1, either ? value : Value(0));
      case 11:
        if_(program_id(0) % 2 == 0, [&, seed = dice.seed()] {
          Dice inner(seed);
          value += expression(inner, depth - 1);
        });
        return value;
      case 12: return cast<Word>(cast<std::int8_t>(value));
      case 13: {
        const auto right = load_at<Columns, Columns>(b, {turn, y.origin(1) + across});
        return cast<Word>(mma(cast<std::int8_t>(value), cast<std::int8_t>(right), Tile<int, Rows, Columns>(0)));
      }
      case 14: return reshape<Rows, Columns>(transpose(value));
      default: return value + expression(dice, depth - 1);
    }
  }

  /// Some are reductions, and some only look like one.
  Value loop(Dice& dice, int depth, Value carried) const {
    const int form = dice.below(8);
    const int length = dice.below(5);
    const unsigned seed = dice.seed();
    const Index turns = length == 0   ? Index(ceil_div(a.extent(1), Columns))
                        : length == 1 ? Index(y.index(0) + 1)
                        : length == 2 ? number
                                      : Index(length - 1);
    for (const auto i : range(turns)) {
      Dice inner(seed);
      const Value term = RandomTiles{y, a, b, number, down, across, reads_output, i}.expression(inner, depth);
      switch (form) {
        case 0: carried = carried * 2 + term; break;
        case 1: carried = max(carried, term); break;
        case 2: carried -= term; break;
        case 3: carried = where(term > 0, carried + term, carried); break;
        case 4: carried = term - carried; break;
        case 5: if_(i % 2 == 0, [&] { carried += term; }); break;
        default: carried += term;
      }
    }
    return carried;
  }

  void store(Dice& dice) const {
    const int depth = dice.below(3);
    Value value = expression(dice, depth);
    const auto put = [&](const Value& tile) { store_at(y, {down, across}, tile); };
    switch (dice.below(14)) {
      case 0: return store_at(y, {down, across}, value, mask(leaf(dice) > 0));
      case 1: return if_(program_id(0) != 1, [&] { put(value); });
      case 2: put(value); return put(expression(dice, 1));
      case 3:
        for (const auto i : range(2)) {
          value = load_at<Rows, Columns>(y, {down, across}) + i + 1;
          put(value);
        }
        return put(value * 2);
      default: return put(value);
    }
  }
};

/// Writes what `y` owns in tiles of Rows x Columns, with loops where it owns more than one.
template <int Rows, int Columns, int OwnedRows, int OwnedColumns>
void write_randomly(const Mut<Word, OwnedRows, OwnedColumns>& y, const Words& a, const Words& b, const Index& number,
                    unsigned seed) {
  const auto write_tile = [&](Index down, Index across) {
    Dice dice(seed);
    RandomTiles<Rows, Columns, Mut<Word, OwnedRows, OwnedColumns>>{y, a, b, number, down, across, dice.one_in(3)}.store(
        dice);
  };
  const auto write_rows = [&](Index down) {
    if (OwnedColumns == Columns) return write_tile(down, 0);
    const Index tiles = OwnedColumns == dyn ? Index(ceil_div(y.extent(1), Columns)) : Index(OwnedColumns / Columns);
    for (const auto j : range(tiles)) write_tile(down, j * Columns);
  };
  if (OwnedRows == Rows) return write_rows(0);
  for (const auto i : range(OwnedRows / Rows)) write_rows(i * Rows);
}

}  // namespace safetile::test
