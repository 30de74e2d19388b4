#include <safetile/unsafe.hpp>

#include <random>

#include "tests/ownership/suite.hpp"

namespace safetile::testing {
namespace {

// Each element tells its segment and its place there.
const Kernel label_whole{"label_whole", [](Mut<int, dyn> z) {
  for (auto k : range(ceil_div(z.extent(0), 4))) store_tile(z, {k}, cast<int>(z.index(0) * 1000 + k * 4 + iota<4>()));
  // Neither lands in a neighbour.
  store_at(z, {-4}, Tile<int, 4>(-7));
  store_at(z, {z.extent(0)}, Tile<int, 4>(-7));
}};
const Kernel label_tiles{"label_tiles",
                         [](Mut<int, 4> z) { z.store(cast<int>(z.segment() * 1000 + z.index(0) * 4 + iota<4>())); }};

Ints labels(int extent, const Ints& offsets) {
  Ints expected(extent, -1);
  for (int s = 0; s + 1 < std::ssize(offsets); ++s) {
    for (int i = offsets[s]; i < offsets[s + 1]; ++i) expected[i] = s * 1000 + i - offsets[s];
  }
  return expected;
}

template <class Target, class Offsets>
Op<> label(bool tiled, Target& z, const Offsets& offsets) {
  return tiled ? launch(label_tiles, partition(z).segments(0, offsets))
               : launch(label_whole, partition(z).segments(0, offsets));
}

Ints random_offsets(int count) {
  std::mt19937 random(count);
  Ints offsets{3};
  for (int s = 0; s < count; ++s) offsets.push_back(offsets.back() + (random() % 3 == 0 ? 0 : random() % 10));
  return offsets;
}

TEST_CASE("segments may be empty or ragged, and leave a head and a tail alone", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const bool tiled = GENERATE(false, true);
  for (const Ints& offsets :
       {Ints{2, 2, 7, 8, 8, 8, 20, 29, 29}, Ints{0, 32}, Ints{5}, Ints{32, 32}, counting(33), Ints{0, 1, 2, 3, 32}}) {
    CAPTURE(tiled, offsets);
    auto z = full<int>(device, {32}, -1);
    label(tiled, z, from_host(device, offsets)).sync();
    CHECK(z.to_host() == labels(32, offsets));
  }
  auto empty = zeros<int>(device, {0});
  CHECK_NOTHROW(label(tiled, empty, from_host(device, Ints{0, 0, 0})).sync());
  CHECK_REFUSED(label(tiled, empty, from_host(device, Ints{0, 1})).sync(), KernelError, "outside");
}

TEST_CASE("segments take tiles of any extent, and a tuner's trials leave the data alone") {
  ON_EACH_DEVICE(device);
  const Kernel add_origin{"add_origin", [](Mut<int, 3> z) { z.store(z.load() + cast<int>(z.origin(0))); }};
  auto z = full<int>(device, {9}, 100);
  const auto offsets = from_host(device, Ints{1, 5, 9});
  tune("add_origin", std::vector{1, 2}, [&](int warps) {
    return launch(add_origin, partition(z).segments(0, offsets)).with({.warps = warps});
  }).sync();
  CHECK(z.to_host() == Ints{100, 101, 101, 101, 104, 105, 105, 105, 108});
}

TEST_CASE("long lists of offsets are checked whole, as int64 and through a strided view") {
  ON_EACH_DEVICE(device);
  const bool tiled = GENERATE(false, true);
  for (const int count : {511, 512, test::is_cuda(device) ? 1'000'000 : device.name() == "cpu" ? 9000 : 600}) {
    CAPTURE(tiled, count);
    const Ints offsets = random_offsets(count);
    Longs spaced(2 * offsets.size(), -5);
    for (std::size_t i = 0; i < offsets.size(); ++i) spaced[2 * i] = offsets[i];
    const auto on_device = [&] { return from_host(device, spaced).slice(0, 0, std::ssize(spaced), 2); };
    const int extent = offsets.back() + 2;
    auto z = full<int>(device, {extent}, -1);
    std::swap(spaced[2 * count - 2], spaced[2 * count - 1]);
    spaced[2 * count - 2] = extent;
    CHECK_REFUSED(label(tiled, z, on_device()).sync(), KernelError, "descend");
    CHECK(z.to_host() == Ints(extent, -1));
    spaced[2 * count - 2] = offsets[count - 1];
    label(tiled, z, on_device()).sync();
    CHECK(z.to_host() == labels(extent, offsets));
  }
}

TEST_CASE("bad offsets write nothing and poison nothing, even without checks", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const bool tiled = GENERATE(false, true);
  auto buffer = full<int>(device, {48}, -1);
  auto z = buffer.slice(0, 8, 40);
  const auto run = [&](const Longs& offsets) {
    unsafe::without_checks(label(tiled, z, from_host(device, offsets))).sync();
  };
  CHECK_REFUSED(run({0, 9, 8, 32}), KernelError, "kernel 'label_", "argument 0", "descend", "nothing was written");
  CHECK_REFUSED(run({0, 9, 33}), KernelError, "outside the tensor along axis 0");
  CHECK_REFUSED(run({-1, 9, 32}), KernelError, "outside");
  CHECK_REFUSED(run({0, INT64_MAX, INT64_MIN}), KernelError, "outside");
  CHECK_REFUSED(run({0, (std::int64_t{1} << 32) + 4}), KernelError, "outside");
  CHECK(buffer.to_host() == Ints(48, -1));
  run({0, 9, 32});
  CHECK(z.to_host() == labels(32, {0, 9, 32}));
}

TEST_CASE("load_like reads a tile's own rows and pads past its segment, and Muts share one segmentation") {
  ON_EACH_DEVICE(device);
  const Kernel kernel{"share", [](Mut<int, 4, 2> z, Mut<int, 1, 4> sums, Ref<int, dyn, dyn> x) {
    const auto tile = x.load_like(z);
    z.store(tile + cast<int>(100 * z.origin(0) + 10000 * (z.segment_end() - z.segment_begin())));
    sums.store(reduce_sum<0>(reduce_sum<1>(tile)));
  }};
  const auto x = from_host(device, counting(20), {10, 2});
  const auto offsets = from_host(device, Ints{1, 7, 9});
  auto z = zeros<int>(device, {10, 2});
  auto sums = zeros<int>(device, {1, 10});
  launch(kernel, partition(z).segments(0, offsets), partition(sums).segments(1, offsets).permuted({1, 0}), x).sync();
  CHECK(z.to_host() == Ints{0,     0,     60102, 60103, 60104, 60105, 60106, 60107, 60108, 60109,
                            60510, 60511, 60512, 60513, 20714, 20715, 20716, 20717, 0,     0});
  CHECK(sums.to_host() == Ints{0, 44, 44, 44, 44, 46, 46, 62, 62, 0});

  CHECK_REFUSED(launch(kernel, partition(z).segments(0, offsets), partition(sums).segments(1, offsets), x).sync(),
                ShapeError, "argument 1", "not cut alike");
  CHECK_REFUSED(launch(kernel, partition(z).segments(0, offsets),
                       partition(sums).permuted({1, 0}).segments(1, offsets.clone()), x)
                    .sync(),
                ShapeError, "same offsets");
}

TEST_CASE("a program that owns a whole segment may own one tile of an ordinary Mut too") {
  ON_EACH_DEVICE(device);
  const Kernel kernel{"total", [](Mut<int, dyn> z, Mut<int, 1> totals) {
    require(z.extent(0) <= 8, "a segment must fit one tile");
    const auto values = load_tile<8>(z, {0});
    store_tile(z, {0}, scan_sum<0>(values));
    totals.store(reduce_sum<0>(values));
  }};
  auto z = from_host(device, counting(10));
  auto totals = full<int>(device, {3}, -1);
  const auto run = [&](const Ints& offsets) {
    launch(kernel, partition(z).segments(0, from_host(device, offsets)), partition(totals)).sync();
  };
  CHECK_REFUSED(run({0, 5, 4, 9}), KernelError, "descend");
  CHECK(totals.to_host() == Ints(3, -1));
  CHECK_REFUSED(run({0, 5, 9}), ShapeError, "grid");
  run({0, 4, 4, 9});
  CHECK(z.to_host() == Ints{0, 1, 3, 6, 4, 9, 15, 22, 30, 9});
  CHECK(totals.to_host() == Ints{6, 0, 30});
  CHECK_REFUSED(run({0, 0, 0, 9}), KernelError, "a segment must fit one tile");
}

TEST_CASE("the host refuses segments that cannot be right, and hands a given tensor back") {
  ON_EACH_DEVICE(device);
  auto z = full<int>(device, {8}, 1);
  auto offsets = from_host(device, Ints{0, 3, 8});
  CHECK_REFUSED(launch(label_tiles, partition(z)).sync(), ShapeError, "argument 0 has no segments");
  CHECK_REFUSED(launch(label_tiles, partition(z).segments(1, offsets)).sync(), ShapeError, "[8]", "no axis 1");
  CHECK_REFUSED(label(true, z, offsets.slice(0, 0, 0)).sync(), ShapeError, "no offsets");
  CHECK_REFUSED(launch(label_tiles, partition(z).segments(0, offsets).cyclic(0)).sync(), ShapeError, "cyclic");
  CHECK_REFUSED(label(true, z, z.slice(0, 0, 2)).sync(), OwnershipError, "overlaps", "the offsets of argument 0");
  CHECK_REFUSED(when_all(label(true, z, offsets), launch(set, partition(offsets), 0)).sync(), OwnershipError,
                "when_all");
  if (device != Device::reference())
    CHECK_REFUSED(label(true, z, offsets.to(Device::reference())).sync(), DeviceError, "the offsets of argument 0");

  for (const int axis : {0, 1}) {
    try {
      launch(label_tiles, partition(z.clone()).segments(axis, from_host(device, Ints{3, 0}))).sync();
      FAIL("it ran");
    } catch (const Error& error) {
      CHECK(error.reclaim<int, 1>().to_host() == Ints(8, 1));
    }
  }
  z = launch(label_tiles, partition(std::move(z)).segments(0, offsets)).sync();
  CHECK(z.to_host() == labels(8, {0, 3, 8}));
}

TEST_CASE("a replay follows offsets that change, survives bad ones, and can be rebound") {
  ON_EACH_DEVICE(device);
  const bool tiled = GENERATE(false, true);
  auto z = full<int>(device, {16}, -1);
  auto after = zeros<int>(device, {16});
  auto offsets = zeros<int>(device, {3});
  Graph graph = capture(label(tiled, z, offsets).then(launch(copy_ints<4>, partition(after), z)));
  const auto replay_with = [&](const Ints& values) {
    const auto next = from_host(device, values);
    const auto transfers = stats().transfers;
    copy(offsets, next).then(fill(z, -1)).then(graph.replay()).sync();
    CHECK(stats().transfers <= transfers + 1);
  };
  replay_with({0, 5, 16});
  CHECK(after.to_host() == labels(16, {0, 5, 16}));
  CHECK_REFUSED(replay_with({0, 17, 16}), KernelError, "outside");
  CHECK(after.to_host() == Ints(16, -1));
  replay_with({1, 10, 11});
  CHECK(after.to_host() == labels(16, {1, 10, 11}));

  auto other = full<int>(device, {16}, -1);
  graph.rebind(z, other);
  const auto fixed = from_host(device, Ints{4, 4, 13});
  graph.rebind(offsets, fixed);
  graph.replay().sync();
  CHECK(other.to_host() == labels(16, {4, 4, 13}));
  CHECK_REFUSED(graph.rebind(fixed, other.slice(0, 0, 3)), OwnershipError, "overlaps");
}

TEST_CASE("poisoned offsets poison the result, and a replay recovers once both are overwritten") {
  ON_EACH_DEVICE(device);
  const bool tiled = GENERATE(false, true);
  auto z = zeros<int>(device, {8});
  auto offsets = zeros<int>(device, {2});
  const auto table = from_host(device, Ints{3});
  Param<std::int64_t> index(1);
  const Graph graph = capture(launch(pick, partition(offsets), table, index).then(label(tiled, z, offsets)));
  CHECK_REFUSED(graph.replay().sync(), KernelError, "outside argument 1");
  CHECK_THROWS_AS(z.to_host(), KernelError);
  fill(z, 0).sync();
  CHECK_REFUSED(label(tiled, z, offsets).sync(), KernelError, "skipped");
  CHECK_THROWS_AS(z.to_host(), KernelError);
  index.set(0);
  fill(z, 0).then(graph.replay()).sync();
  CHECK(z.to_host() == Ints(8, 0));
}

}  // namespace
}  // namespace safetile::testing
