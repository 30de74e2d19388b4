// map, dropout and rotary_embedding.
#include <safetile/kernels/dropout.hpp>
#include <safetile/kernels/map.hpp>
#include <safetile/kernels/rotary_embedding.hpp>

#include "tests/library/suite.hpp"

namespace safetile::test {
namespace {

TEST_CASE("map applies a lambda to tensors and numbers, in any layout") {
  ON_EACH_DEVICE(device);
  const Layout layout = GENERATE(Layout::dense, Layout::transposed);
  const Matrix a = random_matrix(35, 70, 1);
  const Matrix b = random_matrix(35, 70, 2);
  Placed<float> y(device, 35, 70, Layout::dense);
  kernels::map(y.view(), [](const auto& x, const auto& factor, const auto& z) { return x * factor + cast<float>(z); },
               Placed<float>(device, a, layout).view(), 3.0F, Placed<bf16>(device, b, Layout::dense).view())
      .sync();
  CHECK_HOLDS(y, zip(a, b, [](double x, double z) { return 3 * x + z; }));
}

TEST_CASE("map takes any rank, and any number of inputs") {
  ON_EACH_DEVICE(device);
  const auto negate = [](const auto& x) { return -x; };
  const auto x = from_host(device, std::vector{0, 1, 2, 3, 4, 5, 6, 7}, {2, 2, 2});
  auto y = zeros<int>(device, {2, 2, 2});
  kernels::map(y, negate, x.permute({2, 1, 0})).sync();
  CHECK(y.to_host() == std::vector{0, -4, -2, -6, -1, -5, -3, -7});
  kernels::map(y.slice(0, 0, 0), negate, x.slice(0, 0, 0)).sync();
  auto line = zeros<int>(device, {4});
  kernels::map(line.slice(0, 1, 4, 2), [] { return Scalar<int>(9); }).sync();
  CHECK(line.to_host() == std::vector{0, 9, 0, 9});
  CHECK_THROWS_MATCHES(kernels::map(y, negate, x.slice(1, 0, 1)), ShapeError,
                       MessageMatches(ContainsSubstring("an input has shape [2, 1, 2], and must have [2, 2, 2]")));
}

TEST_CASE("dropout drops the same elements on every device and in every layout") {
  const Matrix x = generate(21, 131, [](auto row, auto column) { return 1 + (row + column) % 8; });
  const auto on_reference = [&](int seed) {
    auto y = zeros<float>(Device::reference(), {x.rows, x.columns});
    kernels::dropout(y, Placed<float>(y.device(), x, Layout::dense).view(), 0.75, seed).sync();
    return y.to_host();
  };
  static const std::vector<float> kept = on_reference(5);
  static const bool follows_seed = kept != on_reference(6);
  CHECK(follows_seed);
  const double share = static_cast<double>(std::ranges::count(kept, 0)) / static_cast<double>(kept.size());
  CHECK(std::abs(share - 0.75) < 0.03);

  ON_EACH_DEVICE(device);
  const Layout layout = GENERATE(Layout::dense, Layout::transposed);
  Placed<bf16> y(device, x.rows, x.columns, layout);
  kernels::dropout(y.view(), Placed<bf16>(device, x, Layout::dense).view(), 0.75, 5).sync();
  CHECK_HOLDS(y, generate(x.rows, x.columns, [&](auto row, auto column) {
    return kept[row * x.columns + column] == 0 ? 0 : 4 * x(row, column);
  }));
}

TEST_CASE("dropout keeps all at probability 0, drops all at 1, and refuses what is no probability") {
  ON_EACH_DEVICE(device);
  const std::vector<float> values{1, -2, std::numeric_limits<float>::infinity()};
  const auto x = from_host(device, values);
  auto y = zeros<float>(device, {3});
  kernels::dropout(y, x, 0, 1).sync();
  CHECK(y.to_host() == values);
  kernels::dropout(y, x, 1, 1).sync();
  CHECK(y.to_host() == std::vector<float>(3));
  CHECK_THROWS_MATCHES(kernels::dropout(y, x, 1.5, 1), Error, MessageMatches(ContainsSubstring("must be from 0 to 1")));
}

TEST_CASE("rotary_embedding turns each pair by its token's angle") {
  ON_EACH_DEVICE(device);
  const auto pairing = GENERATE(kernels::Pairing::halves, kernels::Pairing::interleaved);
  constexpr int batch = 2;
  constexpr int tokens = 5;
  constexpr int heads = 3;
  const int pairs = pairing == kernels::Pairing::halves ? 72 : 5;
  const Matrix x = random_matrix(batch * tokens * heads, 2 * pairs, 1);
  const Matrix cosines = random_matrix(tokens, pairs, 2);
  const Matrix sines = random_matrix(tokens, pairs, 3);
  Placed<bf16> y(device, x.rows, x.columns);
  kernels::rotary_embedding(y.view().reshape({batch, tokens, heads, 2 * pairs}),
                            Placed<bf16>(device, x).view().reshape({batch, tokens, heads, 2 * pairs}),
                            Placed<float>(device, cosines).view(), Placed<float>(device, sines).view(), pairing)
      .sync();
  CHECK_HOLDS(y, generate(x.rows, x.columns, [&](auto row, auto column) {
    const bool halves = pairing == kernels::Pairing::halves;
    const auto pair = halves ? column % pairs : column / 2;
    const auto partner = halves ? (column + pairs) % x.columns : column ^ 1;
    const auto token = row / heads % tokens;
    const double sine = partner > column ? -sines(token, pair) : sines(token, pair);
    return x(row, column) * cosines(token, pair) + x(row, partner) * sine;
  }));
}

TEST_CASE("rotary_embedding needs no batch axis, and refuses an odd head or a short table") {
  const Device device = Device::reference();
  const auto x = from_host(device, std::vector<float>{1, 2, 3}, {1, 1, 3});
  auto y = zeros<float>(device, {1, 1, 3});
  const auto zero = zeros<float>(device, {1, 1});
  const auto one = full<float>(device, {1, 1}, 1);
  kernels::rotary_embedding(y.slice(2, 0, 2), x.slice(2, 0, 2), zero, one).sync();
  CHECK(y.to_host() == std::vector<float>{-2, 1, 0});
  CHECK_THROWS_MATCHES(kernels::rotary_embedding(y, x, zero, one), ShapeError,
                       MessageMatches(ContainsSubstring("its last extent must be even")));
  CHECK_THROWS_MATCHES(kernels::rotary_embedding(y.slice(2, 0, 2), x.slice(2, 0, 2), zero, one.slice(0, 0, 0)),
                       ShapeError, MessageMatches(ContainsSubstring("sines has shape [0, 1], and must have [1, 1]")));
}

}  // namespace
}  // namespace safetile::test
