// Offsets, narrowing and partitions: none lets a program reach what is not its own.
#include "tests/memory/access.hpp"

namespace safetile::test {
namespace {

constexpr std::array<std::int64_t, 13> offsets{0,
                                               3,
                                               -2,
                                               8,
                                               -8,
                                               0x7FFF'FFFE,
                                               0xFFFF'FFFF,
                                               0x1'0000'0001,
                                               -0x1'0000'0000,
                                               0x4000'0000'0000'0000,
                                               largest - 1,
                                               smallest,
                                               0x5555'5555'5555'5556};  // Three times this wraps to 2.

// index - offset if that is in [0, count), and else -1.
std::int64_t within(std::int64_t index, std::int64_t offset, std::int64_t count) {
  return offset <= index && offset > index - count ? index - offset : -1;
}

TEST_CASE("load_at pads at negative and huge offsets") {
  static const Kernel kernel{
      "load_at", [](Mut<float, 8> z, Ref<float, dyn> x, Index at) { z.store(load_at<8>(x, {at}, pad(-1))); }};
  ON_EACH_DEVICE(device);
  Placed<float> x(device, numbered(1, 10));
  for (const std::int64_t offset : offsets) {
    CAPTURE(offset);
    Placed<float> z(device, 1, 8);
    launch(kernel, partition(z.row()), x.row(), offset).sync();
    CHECK_HOLDS(z, generate(1, 8, [&](auto, auto i) { return offset >= -i && offset < 10 - i ? offset + i : -1; }));
  }
}

TEST_CASE("load_strided skips elements, and pads outside the slice that it reads") {
  static const Kernel kernel{"load_strided", [](Mut<float, 8> z, Ref<float, dyn> x, Index at) {
    z.store(load_strided<8>(x.slice(0, 1, 21), {at}, {3}, pad(-1)));
  }};
  ON_EACH_DEVICE(device);
  const Matrix values = numbered(1, 24);
  Placed<float> x(device, values);
  for (const std::int64_t offset : offsets) {
    CAPTURE(offset);
    Placed<float> z(device, 1, 8);
    launch(kernel, partition(z.row()), x.row(), offset).sync();
    CHECK_HOLDS(z, generate(1, 8, [&](auto, auto i) {
      return offset >= -3 * i && offset < 20 - 3 * i ? values(0, 1 + offset + 3 * i) : -1;
    }));
  }
}

TEST_CASE("load_strided refuses a step below 1") {
  const Kernel kernel{"no_step", [](Mut<float, 8> z, Ref<float, dyn> x) { z.store(load_strided<8>(x, {0}, {0})); }};
  CHECK_THROWS_MATCHES(compile(kernel, "reference"), CompileError,
                       MessageMatches(ContainsSubstring("the step along axis 0 is 0, and must be 1 or more")));
}

TEST_CASE("store_at never reaches a neighbour, in a blocked or a cyclic partition", "[sanitize]") {
  static const Kernel kernel{"store_at", [](Mut<int, 8> z, Index at) {
    if_(z.index(0) == 1, [&] { store_at(z, {at}, cast<int>(iota<4>())); });
  }};
  ON_EACH_DEVICE(device);
  for (const std::int64_t offset : offsets) {
    CAPTURE(offset);
    Placed<int> blocked(device, filled(1, 22, -1));
    Placed<int> cyclic(device, filled(1, 22, -1));
    launch(kernel, partition(blocked.row()), offset).sync();
    launch(kernel, partition(cyclic.row()).cyclic(0), offset).sync();
    CHECK_HOLDS(blocked, generate(1, 22, [&](auto, auto i) { return i / 8 == 1 ? within(i % 8, offset, 4) : -1; }));
    CHECK_HOLDS(cyclic, generate(1, 22, [&](auto, auto i) { return i % 3 == 1 ? within(i / 3, offset, 4) : -1; }));
  }
}

TEST_CASE("a scatter whose index wraps in a cyclic partition is outside") {
  static const Kernel kernel{"wrap", [](Mut<int, 8> z, Index at) { scatter(z, {at}, 1, all); }};
  ON_EACH_DEVICE(device);
  auto z = zeros<int>(device, {24});
  CHECK_THROWS_AS(launch(kernel, partition(z).cyclic(0), offsets.back()).sync(), KernelError);
}

TEST_CASE("a row or slice of a Ref never reaches outside it") {
  static const Kernel kernel{"narrow", [](Mut<float, 8> z, Ref<float, dyn, dyn> x, Index row, Index begin, Index end) {
    const auto part = x.slice(0, 1, 3)[row].slice(0, begin, end);
    z.store(load_at<8>(part, {-1}, pad(-1)) + 100 * cast<float>(part.extent(0)));
  }};
  ON_EACH_DEVICE(device);
  Placed<float> x(device, numbered(4, 6));
  using Case = std::array<std::int64_t, 3>;
  for (const Case& cut :
       {Case{0, 2, 4}, Case{1, -3, 99}, Case{1, 4, 2}, Case{2, 0, 6}, Case{-1, 0, 6}, Case{largest, 0, 6},
        Case{std::int64_t{1} << 32, 0, 6}, Case{0, smallest, largest}, Case{0, largest, smallest}}) {
    CAPTURE(cut);
    const std::int64_t begin = std::clamp<std::int64_t>(cut[1], 0, 6);
    const std::int64_t length = std::clamp<std::int64_t>(cut[2], begin, 6) - begin;
    Placed<float> z(device, 1, 8);
    launch(kernel, partition(z.row()), x.view(), cut[0], cut[1], cut[2]).sync();
    CHECK_HOLDS(z, generate(1, 8, [&](auto, auto i) {
      const bool exists = cut[0] >= 0 && cut[0] < 2 && i >= 1 && i <= length;
      return (exists ? (cut[0] + 1) * 6 + begin + i - 1 : -1) + 100 * length;
    }));
  }
}

TEST_CASE("a row or slice of a Mut never reaches outside the owned rows") {
  static const Kernel kernel{"narrow_mut", [](Mut<int, 2, dyn> z, Index row) {
    const auto part = z[row].slice(0, 3, 21);
    for (auto k : range(5)) store_tile(part, {k - 1}, Tile<int, 8>(cast<int>(z.index(0))));
  }};
  ON_EACH_DEVICE(device);
  for (const std::int64_t row : {std::int64_t{0}, std::int64_t{1}, std::int64_t{2}, std::int64_t{-1}, largest}) {
    CAPTURE(row);
    Placed<int> z(device, filled(5, 30, -1));
    launch(kernel, partition(z.view()), row).sync();
    CHECK_HOLDS(z, generate(5, 30, [&](auto i, auto j) { return i % 2 == row && j >= 3 && j < 21 ? i / 2 : -1; }));
  }
}

TEST_CASE("an index inside the tensor but outside its slice is an error") {
  static const Kernel kernel{"sliced",
                             [](Mut<int, 1> z, Ref<int, dyn> x, Index at) { z.store(x.slice(0, 2, 4).at(at)); }};
  ON_EACH_DEVICE(device);
  const auto x = from_host(device, std::vector{0, 1, 2, 3, 4});
  auto z = zeros<int>(device, {1});
  for (const int outside : {-1, 2}) CHECK_THROWS_AS(launch(kernel, partition(z), x, outside).sync(), KernelError);
  launch(kernel, partition(z), x, 1).sync();
  CHECK(z.to_host().front() == 3);
}

TEST_CASE("load_like, valid, gather and scatter follow a cyclic partition") {
  using Output = Mut<int, 2, 4>;
  static const Kernel kernel{"cyclic", [](Output copy, Output count, Ref<int, dyn, dyn> x, Atomic<int, dyn, dyn> y) {
    const auto row = reshape<2, 1>(iota<2>());
    scatter(copy, {row, iota<4>()}, x.load_like(copy) + y.load_like(copy), mask(copy.valid()));
    const Tile<int, 2, 4> first = gather(copy, {row, 0}, mask(copy.valid()));
    count.store(first * 10 + reduce_sum<1>(cast<int>(count.valid())));
  }};
  ON_EACH_DEVICE(device);
  Placed<int> copy(device, 5, 10);
  Placed<int> count(device, 5, 10, Layout::transposed);
  Placed<int> x(device, numbered(5, 10));
  Placed<int> y(device, numbered(5, 10));
  launch(kernel, partition(copy.view()).cyclic(0).cyclic(1), partition(count.view()).cyclic(0).cyclic(1), x.view(),
         atomic(y.view()))
      .sync();
  CHECK_HOLDS(copy, generate(5, 10, [](auto i, auto j) { return 2 * (10 * i + j); }));
  CHECK_HOLDS(count, generate(5, 10, [](auto i, auto j) { return 20 * (10 * i + j % 3) + (j % 3 == 0 ? 4 : 3); }));
}

TEST_CASE("a permuted partition lets one program write a tile and its transpose") {
  static const Kernel kernel{"both",
                             [](Mut<int, 4, 8> z, Mut<int, 8, 4> flipped, Ref<int, dyn, dyn> x, Ref<int, dyn, dyn> y) {
    z.store(x.load_like(z));
    flipped.store(transpose(z.load()) + y.load_like(flipped));
    scatter(flipped, {0, 0}, cast<int>(-flipped.index(0)) - flipped.at(0, 0), all);
  }};
  ON_EACH_DEVICE(device);
  Placed<int> z(device, 10, 13);
  Placed<int> flipped(device, 13, 10);
  Placed<int> x(device, numbered(10, 13));
  launch(kernel, partition(z.view()), partition(flipped.view()).permuted({1, 0}), x.view(), x.view().transpose())
      .sync();
  CHECK_HOLDS(z, numbered(10, 13));
  CHECK_HOLDS(flipped, generate(13, 10, [](auto i, auto j) {
    return i % 8 == 0 && j % 4 == 0 ? -i / 8 - 2 * (13 * j + i) : 2 * (13 * j + i);
  }));
}

}  // namespace
}  // namespace safetile::test
