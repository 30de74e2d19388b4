#include <set>

#include "tests/lanes/suite.hpp"

namespace safetile::testing {
namespace {

using Longs = std::vector<std::int64_t>;

template <class AnyView>
Longs shape_of(const AnyView& view) {
  const auto shape = view.shape();
  return {shape.begin(), shape.end()};
}

/// The program's position on a grid of up to three axes, as decimal digits after a 1.
Scalar<int> signature() { return cast<int>(1000 + 100 * program_id(0) + 10 * program_id(1) + program_id(2)); }

const Kernel sign_chunks{"sign_chunks", [](Mut<int, dyn> z) { store_at(z, {-4}, load_at<32>(z, {-4}) + signature()); }};
const Kernel sign_rows{"sign_rows", [](Mut<int, 1, 4> z, Atomic<int, 1> runs) {
  z.store(z.load() + signature());
  atomic_add(runs, {0}, 1, all);
}};

TEST_CASE("a Grid takes one to three integers of any type") {
  static_assert(Grid(3U) == Grid(3, 1, 1) && Grid::enough.z == 2147483647);
  const Grid grid{std::size_t{2}, short{5}};
  CHECK(Longs{grid.x, grid.y, grid.z} == Longs{2, 5, 1});
  CHECK_REFUSED(Grid(1, -2), ShapeError, "-2 blocks");
}

TEST_CASE("a strided view has the elements that its index arithmetic names") {
  ON_EACH_DEVICE(device);
  const auto line = from_host(device, counting(40));
  const View<const int, 2> rows = strided(line, {2U, 3L}, {10, 2}, std::size_t{5});
  CHECK(rows.to_host() == Ints{5, 7, 9, 15, 17, 19});
  CHECK(strided(line.slice(0, 1, 40, 2), {3, 2}, {1, 1}, 2).to_host() == Ints{5, 7, 7, 9, 9, 11});
  CHECK(shape_of(strided(line, {-1, 7}, {-5, 1000}, -3)) == Longs{0, 7});
  CHECK(strided(line, {0, as_many_as_fit, as_many_as_fit}, {1, 1, 1}).size() == 0);
  CHECK_REFUSED(strided(line, {4, 10}, {10, 1}, 1), ShapeError, "[4, 10]", "[10, 1]", "40 elements", "outside");
  CHECK_REFUSED(strided(line, {2}, {1}, -1), ShapeError, "outside");
  CHECK_REFUSED(strided(line, {5, 5}, {INT64_MAX, INT64_MAX}), ShapeError, "outside");
  CHECK_REFUSED(strided(line, {2}, {-1}, 5), ShapeError, "negative stride");
}

TEST_CASE("strided_within cuts each axis to one step of the one outside it") {
  auto line = zeros<int>(Device::reference(), {100});
  CHECK(shape_of(strided_within(line, {as_many_as_fit, 64}, {16, 1})) == Longs{6, 16});
  CHECK(shape_of(strided_within(line, {as_many_as_fit, 4}, {16, 1})) == Longs{7, 4});
  CHECK(shape_of(strided_within(line, {1, 64}, {16, 1})) == Longs{1, 64});
  CHECK(shape_of(strided_within(line, {4, 256}, {256, 1}, 10)) == Longs{1, 90});
  CHECK(shape_of(strided_within(line, {9, as_many_as_fit, 3}, {30, 8, 2})) == Longs{3, 4, 3});
  CHECK(shape_of(strided_within(line, {as_many_as_fit}, {3}, 1)) == Longs{33});
  for (const int offset : {-1, 100, 1000}) CHECK(strided_within(line, {as_many_as_fit, 4}, {4, 1}, offset).size() == 0);
  CHECK(strided_within(line, {5, as_many_as_fit}, {0, 1}).size() == 0);
}

TEST_CASE("a launch refuses every strided view that repeats an element, and none that was cut") {
  const Kernel count{"count", [](Mut<int, 1, 1, 1> z) { z.store(z.load() + 1); }};
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Ints e = random_ints(3, 1, 4, seed);
    const Ints s = random_ints(3, 0, 12, seed + 1000);
    CAPTURE(e, s);
    std::set<int> reached;
    for (int i = 0; i < e[0] * e[1] * e[2]; ++i)
      reached.insert(i / e[2] / e[1] * s[0] + i / e[2] % e[1] * s[1] + i % e[2] * s[2]);
    auto line = zeros<int>(Device::reference(), {110});
    const auto view = strided(line, {e[0], e[1], e[2]}, {s[0], s[1], s[2]});
    if (std::ssize(reached) < view.size()) CHECK_THROWS_AS(launch(count, partition(view)).sync(), OwnershipError);
    const auto cut = strided_within(line.slice(0, 0, 20), {e[0], e[1], e[2]}, {s[0], s[1], s[2]});
    launch(count, partition(cut)).sync();
    CHECK(std::ranges::count(line.to_host(), 1) == cut.size());
  }
}

TEST_CASE("a program owns one chunk of a length that the launch gives", "[sanitize]") {
  ON_EACH_DEVICE(device);
  for (const std::int64_t length : Longs{3, 4, 5, 11, INT64_MAX}) {
    auto line = zeros<int>(device, {13});
    launch(sign_chunks, partition(line.slice(0, 0, 11)).chunks(0, length)).sync();
    CHECK(line.to_host() ==
          tabulate(13, [&](int i) { return i < 11 ? 1000 + 100 * static_cast<int>(i / length) : 0; }));
  }
  auto z = zeros<int>(device, {10});
  launch(sign_chunks, partition(z).chunks(0, 4).along({1})).programs({2, 5}).sync();
  CHECK(z.to_host() == tabulate(10, [](int i) { return 1000 + i / 4 * 10; }));

  const Kernel poke{"poke", [](Mut<int, dyn> out, Index at) { scatter(out, {at}, cast<int>(out.origin(0)), all); }};
  launch(poke, partition(z).chunks(0, 8), 1).sync();
  CHECK(z.slice(0, 1, 10, 8).to_host() == Ints{0, 8});
  CHECK_REFUSED(launch(poke, partition(z).chunks(0, 8), 2).sync(), KernelError, "outside argument 0");
}

TEST_CASE("programs beyond a Mut's tiles run, and own nothing of it", "[sanitize]") {
  ON_EACH_DEVICE(device);
  auto buffer = zeros<int>(device, {3, 8});
  auto runs = zeros<int>(device, {1});
  const auto part = buffer.slice(0, 0, 2).slice(1, 0, 6);
  launch(sign_rows, partition(part).along({2, 0}), atomic(runs)).programs({4, 2, 3}).sync();
  CHECK(buffer.to_host() ==
        tabulate(24, [](int i) { return i < 16 && i % 8 < 6 ? 1000 + i % 8 / 4 * 100 + i / 8 : 0; }));
  launch(sign_rows, partition(part.slice(1, 0, 0)).along({0, -1}), atomic(runs)).programs({2}).sync();
  launch(sign_rows, partition(part), atomic(runs)).programs({-1, 7}).sync();
  CHECK(runs.to_host() == Ints{26});

  auto column = zeros<int>(device, {2, 3});
  launch(sign_rows, partition(column).along({1, -1}), atomic(runs)).programs({2, 3}).sync();
  CHECK(column.to_host() == Ints{1000, 1000, 1000, 1010, 1010, 1010});
}

TEST_CASE("a program that owns nothing reads padding, and its unmasked scatter is an error", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Kernel peek{"peek", [](Mut<int, 1> seen, Mut<int, dyn> whole, Mut<int> one, Scalar<bool> pokes) {
    seen.store(load_at<1>(whole, {0}, pad(-1)) + one.load());
    one.store(signature());
    scatter(whole, {1}, signature(), mask(pokes || program_id(0) == 0));
  }};
  auto seen = zeros<int>(device, {3});
  auto whole = full<int>(device, {2}, 5);
  auto one = full<int>(device, {}, 20);
  launch(peek, partition(seen), partition(whole), partition(one), false).programs({3}).sync();
  CHECK(seen.to_host() == Ints{25, -1, -1});
  CHECK(whole.to_host() == Ints{5, 1000});
  CHECK(one.to_host() == Ints{1000});
  CHECK_REFUSED(launch(peek, partition(seen), partition(whole), partition(one), true).programs({3}).sync(), KernelError,
                "outside argument 1");
}

TEST_CASE("graphs, host stages and temporaries keep to the grid that programs sets") {
  ON_EACH_DEVICE(device);
  auto z = zeros<int>(device, {6});
  auto graph = capture(launch(sign_chunks, partition(z).chunks(0, 4)).programs({3}));
  for (int turn = 0; turn < 2; ++turn) graph.replay().sync();
  const Ints twice{2000, 2000, 2000, 2000, 2200, 2200};
  CHECK(z.to_host() == twice);
  on_host(set, partition(z.slice(0, 0, 6, 2)), 1).programs({0}).sync();
  CHECK(z.to_host() == twice);
  for (const int count : {0, 5}) {
    auto scratch = temporary<int>(device, {6});
    launch(set, partition(scratch), 7).programs({count}).sync();
    CHECK(scratch.to_host() == Ints(6, count == 0 ? 0 : 7));
  }
}

TEST_CASE("a partition that the grid cannot serve is refused") {
  const Device device = Device::reference();
  auto z = zeros<int>(device, {10});
  auto rows = zeros<int>(device, {2, 8});
  CHECK_REFUSED(launch(set, partition(z), 1).programs({2}).sync(), ShapeError, "[3] tiles", "[2] programs");
  CHECK_REFUSED(launch(set, partition(z).along({1}), 1).programs({3}).sync(), ShapeError, "[1, 3] tiles");
  CHECK_REFUSED(launch(set, partition(z).along({-1}), 1).programs({3}).sync(), ShapeError, "3 tiles along axis 0");
  CHECK_REFUSED(launch(set, partition(z).along({6}), 1).sync(), ShapeError, "distinct axes below 6");
  CHECK_REFUSED(launch(set, partition(z), 1).programs({as_many_as_fit}).sync(), ShapeError, "2^62");
  CHECK_REFUSED(launch(sign_rows, partition(rows).along({1, 1}), atomic(z.slice(0, 0, 1))).sync(), ShapeError,
                "repeats");
  CHECK_REFUSED(launch(set, partition(z).chunks(0, 4), 1).sync(), ShapeError, "st::dyn");
  CHECK_REFUSED(launch(sign_chunks, partition(z).chunks(1, 4)).sync(), ShapeError, "one axis");
  CHECK_REFUSED(launch(sign_chunks, partition(z).chunks(0, 0)).sync(), ShapeError, "length 0");
  CHECK_REFUSED(launch(sign_chunks, partition(z).chunks(0, 2).window(0, 1, 4)).sync(), ShapeError, "do not go with");
  CHECK_REFUSED(launch(set, partition(z).window(0, 1, 4), 1).programs({2}).sync(), ShapeError, "must be equal");
  CHECK(z.to_host() == Ints(10, 0));
}

}  // namespace
}  // namespace safetile::testing
