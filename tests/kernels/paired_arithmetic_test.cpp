// Arithmetic on f16 and bf16, which GPUs do two elements at a time.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

constexpr int side = 64;

// Zeros, subnormals, the ends of each type's range, infinities, NaNs and ties, then arbitrary bits; with both signs.
template <class T>
double special_value(std::int64_t index) {
  constexpr std::array edges{0x0000, 0x0001, 0x0003, 0x007F, 0x0080, 0x03FF, 0x0400, 0x1000, 0x3800, 0x3B80, 0x3C00,
                             0x3C01, 0x3F00, 0x3F80, 0x3F81, 0x7BFF, 0x7C00, 0x7C01, 0x7F7F, 0x7F80, 0x7FFF};
  const std::int64_t size = index / 2 < std::ssize(edges) ? edges[index / 2] : index / 2 * 12347 % 0x8000;
  return detail::decode_float(detail::dtype_of<T>, size | index % 2 << 15);
}

template <class T>
const Kernel arithmetic{"arithmetic", [](Mut<T, 8, side, side> z, Ref<T, side, side> x, Ref<T, side, side> y) {
  const auto a = x.load();
  const auto b = y.load();
  const auto column = load_tile<side, 1>(x, {0, 0});
  int row = 0;
  // No 16-bit float is 0.1, so that product cannot be paired.
  for (const Tile<T, side, side>& result : {a + b, a - b, a * b, a * b + a, (3 - b) * column, b * 0.1, b * 0, b + -0.0})
    store_tile(z, {row++, 0, 0}, reshape<1, side, side>(result));
}};

TEMPLATE_TEST_CASE("16-bit arithmetic gives the reference's bits on special values", "[sanitize]", f16, bf16) {
  using T = TestType;
  const Matrix x = generate(side, side, [](auto row, auto /*column*/) { return special_value<T>(row); });
  const auto run = [&](const Device& device) {
    auto z = zeros<T>(device, {8, side, side});
    launch(arithmetic<T>, partition(z), Placed<T>(device, x).view(), Placed<T>(device, transposed(x)).view()).sync();
    std::vector<int> bits;
    for (const T value : z.to_host())
      bits.push_back(std::isnan(static_cast<float>(value)) ? -1 : std::bit_cast<std::uint16_t>(value));
    return bits;
  };
  ON_EACH_DEVICE(device);
  CHECK(run(device) == run(Device::reference()));
}

TEST_CASE("fields of words keep their bits when they are packed again") {
  static const Kernel kernel{
      "fields", [](Mut<std::int16_t, 1024, 2> halves, Mut<std::uint8_t, 1024, 4> bytes, Ref<std::int32_t, 1024, 1> x) {
    halves.store(cast<std::int16_t>(x.load() >> cast<std::int32_t>(iota<2>() * 16 + 8)));
    bytes.store(cast<std::uint8_t>(x.load() >> cast<std::int32_t>(24 - iota<4>() * 8)));
  }};
  ON_EACH_DEVICE(device);
  const auto word = [](std::int64_t row) { return static_cast<std::int32_t>(row * 0x9E3779B9); };
  auto halves = zeros<std::int16_t>(device, {1024, 2});
  auto bytes = zeros<std::uint8_t>(device, {1024, 4});
  launch(kernel, partition(halves), partition(bytes),
         Placed<std::int32_t>(device, generate(1024, 1, [&](auto row, auto /*column*/) { return word(row); })).view())
      .sync();
  std::vector<std::int16_t> expected_halves;
  std::vector<std::uint8_t> expected_bytes;
  for (int row = 0; row < 1024; ++row) {
    for (const int shift : {8, 24}) expected_halves.push_back(static_cast<std::int16_t>(word(row) >> shift));
    for (const int shift : {24, 16, 8, 0}) expected_bytes.push_back(static_cast<std::uint8_t>(word(row) >> shift));
  }
  CHECK(halves.to_host() == expected_halves);
  CHECK(bytes.to_host() == expected_bytes);
}

}  // namespace
}  // namespace safetile::test
