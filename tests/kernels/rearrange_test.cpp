// Moving elements within a tile.
#include "tests/kernels/one_tile.hpp"

namespace safetile::test {
namespace {

TEST_CASE("permute and broadcast work on any rank") {
  ON_EACH_DEVICE(device);
  const OneTile<std::int16_t, 3, 5, 12> tile(device, -999, 999);
  const Matrix rows{15, 12, tile.values()};
  CHECK_SAME(tile.run([](auto x) { return permute<2, 0, 1>(x); }), transposed(rows).values);
  CHECK_SAME(tile.run([](auto x) { return broadcast<2, 15, 3, 12>(reshape<15, 1, 12>(x)); }),
             generate(90, 12, [&](auto row, auto column) { return rows(row / 3 % 15, column); }).values);
}

TEST_CASE("concatenate joins tiles of any extents, and flip turns them round", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const auto joined = [](Numbers line) {
    const Numbers original = line;
    line.push_back(std::ranges::max(original));
    line.insert(line.end(), original.rbegin(), original.rend());
    return line;
  };
  const OneTile<f16, 3, 50, 2> tile(device, -999, 999);
  tile.check(0, [](auto x) { return concatenate<0>(x, reduce_max<0>(x), flip<0>(x)); }, joined);
  tile.check(1, [](auto x) { return concatenate<1>(x, reduce_max<1>(x), flip<1>(x)); }, joined);
  const OneTile<float, 2> pair(device, {1, -1});
  CHECK_SAME(pair.run([](auto x) { return concatenate<0>(x > 0, x < 0); }), {1, 0, 0, 1});
}

TEST_CASE("a slice at a static offset pads what lies outside the tile") {
  ON_EACH_DEVICE(device);
  const OneTile<float, 16, 64> tile(device, -999, 999);
  const Matrix x{16, 64, tile.values()};
  CHECK_SAME(tile.run([](auto t) { return slice<8, 32>(t, {8, 32}); }),
             generate(8, 32, [&](auto row, auto column) { return x(row + 8, column + 32); }).values);
  CHECK_SAME(tile.run([](auto t) { return slice<3, 70>(t, {-1, 1}, pad(0.5)); }),
             generate(3, 70, [&](auto row, auto column) {
    return row > 0 && column < 63 ? x(row - 1, column + 1) : 0.5;
  }).values);
}

TEST_CASE("a slice is read and written back at run-time offsets, however far outside", "[sanitize]") {
  static const Kernel kernel{"move_block", [](Mut<std::int32_t, 7, 48> z, Index row, Index column) {
    const auto tile = z.load();
    z.store(with_slice(tile, {row, column}, slice<3, 10>(tile, {row - 1, column}) + 100));
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(7, 48, 1, 1);
  using Offsets = std::pair<std::int64_t, std::int64_t>;
  for (const Offsets& at : {Offsets{2, 5}, {0, -4}, {6, 45}, {7, 0}, {1, std::int64_t{1} << 32}}) {
    CAPTURE(at.first, at.second);
    Placed<std::int32_t> z(device, x);
    launch(kernel, partition(z.view()), at.first, at.second).sync();
    CHECK_HOLDS(z, generate(7, 48, [&](auto row, auto column) {
      const bool covered = row >= at.first && row < at.first + 3 && column >= at.second && column < at.second + 10;
      return covered ? (row > 0 ? x(row - 1, column) : 0) + 100 : x(row, column);
    }));
  }
}

TEST_CASE("gather reads a tile at indices that come from data", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const OneTile<std::int8_t, 5, 100> tile(device, -20, 120);
  tile.check(1, [](auto x) {
    return gather<5, 100>(x, {reshape<5, 1>(iota<5>()), x}, mask(x >= 0 && x < 100), pad(-7));
  }, [](const Numbers& line) {
    Numbers picked;
    for (const double index : line) picked.push_back(index >= 0 && index < 100 ? line[static_cast<int>(index)] : -7);
    return picked;
  });
  CHECK_SAME(tile.run([](auto x) { return reshape<1>(gather(x, {program_id(0) + 3, program_id(0) + 70})); }),
             {tile.values()[370]});
}

TEST_CASE("scatter writes where its mask allows, and keeps the rest", "[sanitize]") {
  ON_EACH_DEVICE(device);
  OneTile<bf16, 100>(device, -99, 99).check(0, [](auto x) {
    return scatter(x, {iota<100>() * 7 % 100}, -x, mask(x > 0));
  }, [](const Numbers& line) {
    Numbers written = line;
    for (int i = 0; i < 100; ++i) written[i * 7 % 100] = line[i] > 0 ? -line[i] : written[i * 7 % 100];
    return written;
  });
}

template <class Count>
void check_counting(const Device& device) {
  const OneTile<std::int32_t, 3, 100> tile(device, -5, 14);
  Numbers counts(15, 1);
  for (const double value : tile.values()) {
    if (value >= 0) counts[static_cast<int>(value)] += 2;
  }
  CHECK_SAME(tile.run([](auto x) { return scatter_add(Tile<Count, 3, 5>(1), {x / 5, x % 5}, 2, mask(x >= 0)); }),
             counts);
}

TEST_CASE("scatter_add counts each repeated index once, in any type", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_counting<std::int32_t>(device);
  check_counting<std::uint8_t>(device);
  check_counting<std::int64_t>(device);
  check_counting<f16>(device);
  check_counting<double>(device);
}

TEST_CASE("an unmasked index outside a tile raises KernelError, even if its position is inside") {
  ON_EACH_DEVICE(device);
  const OneTile<std::int32_t, 2, 3> tile(device, {0, 1, 2, 3, 0, 1});
  const auto why = ContainsSubstring("an index is outside a [2, 3] tile");
  const auto line = ContainsSubstring("rearrange_test.cpp:");
  CHECK_THROWS_MATCHES(tile.run([](auto x) { return gather<2, 3>(x, {0, x}); }), KernelError,
                       MessageMatches(why && line));
  CHECK_THROWS_MATCHES(tile.run([](auto x) { return scatter_add(x, {1, -x}, x, all); }), KernelError,
                       MessageMatches(why && line));
}

}  // namespace
}  // namespace safetile::test
