#include <safetile/kernels/softmax.hpp>

#include <cmath>

#include "tests/fusion/compare.hpp"
#include "tests/fusion/kernels.hpp"
#include "tests/support/matrix.hpp"

namespace safetile::test {
namespace {

constexpr FuseOptions online{.online_reductions = true};

template <class T>
using Heads = Ref<T, dyn, dyn, dyn>;

/// With a window above 0, a query sees only so many keys, up to its own.
template <class T>
const Kernel scores{"scores", [](Mut<T, 1, 64, 32> s, Heads<T> q, Heads<T> k, Scalar<float> gain, Index window) {
  Tile<float, 64, 32> sum = 0;
  for (const auto d : range(ceil_div(q.extent(2), 32))) {
    sum = mma(load_tile<64, 32>(q[s.index(0)], {s.index(1), d}),
              transpose(load_tile<32, 32>(k[s.index(0)], {s.index(2), d})), sum);
  }
  const auto age = reshape<64, 1>(s.origin(1) + iota<64>()) - (s.origin(2) + iota<32>());
  s[0].store(cast<T>(where(window == 0 || (age >= 0 && age < window), sum * gain, minus_infinity)));
}};

template <class T>
const Kernel weigh{"weigh", [](Mut<T, 1, 32, 32> o, Heads<T> p, Heads<T> v) {
  Tile<float, 32, 32> sum = 0;
  for (const auto k : range(ceil_div(p.extent(2), 32)))
    sum =
        mma(load_tile<32, 32>(p[o.index(0)], {o.index(1), k}), load_tile<32, 32>(v[o.index(0)], {k, o.index(2)}), sum);
  o[0].store(cast<T>(sum));
}};

const Kernel softmax_in_passes{"softmax", [](Mut<float, 1, 1, dyn> y, Heads<float> x) {
  const auto row = x[y.index(0)][y.index(1)];
  const auto pieces = [&] { return range(ceil_div(row.extent(0), 64)); };
  const auto load = [&](const Index& piece) { return load_tile<64>(row, {piece}, pad(minus_infinity)); };
  Tile<float, 1> top = minus_infinity;
  for (const auto piece : pieces()) top = max(top, reduce_max<0>(load(piece)));
  Tile<float, 64> totals = 0;
  for (const auto piece : pieces()) totals += exp(load(piece) - top);
  const auto total = reduce_sum<0>(totals);
  for (const auto piece : pieces()) store_tile(y[0][0], {piece}, exp(load(piece) - top) / total);
}};

template <class T>
Op<> attention(Tensors& make, int queries, int keys, int head, int window) {
  const auto q = make.random<T>({2, queries, head});
  const auto k = make.random<T>({2, keys, head});
  const auto v = make.random<T>({2, keys, head});
  const auto s = make.scratch<T>({2, queries, keys});
  const auto p = make.scratch<T>({2, queries, keys});
  Op<> weights = launch(scores<T>, partition(s), q, k, 0.25F, window);
  if constexpr (std::is_same_v<T, float>) {
    weights = std::move(weights).then(launch(softmax_in_passes, partition(p), s));
  } else {
    weights = std::move(weights).then(kernels::softmax(p, s));
  }
  return std::move(weights).then(launch(weigh<T>, partition(make.random<T>({2, queries, head})), p, v));
}

TEST_CASE("attention in three launches is one, stores no scores, and agrees with float64", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Fusion fusion = compare(device, [](Tensors& make) { return attention<f16>(make, 70, 200, 48, 0); }, online);
  INFO(fusion.report.text());
  CHECK(fusion.launches == 1);
  CHECK(fusion.report.temporaries_removed == 2);
  const auto first_batch = [&](int tensor, int rows) {
    return generate(rows, 48, [&](auto row, auto column) { return fusion.contents[tensor][row * 48 + column]; });
  };
  const Matrix weights =
      row_softmax(map(product(first_batch(0, 70), transposed(first_batch(1, 200))), [](double s) { return s / 4; }));
  const Matrix errors = zip(product(weights, first_batch(2, 200)), first_batch(3, 70),
                            [](double a, double b) { return std::abs(a - b); });
  CHECK(reduce(reduce(errors, 0, larger), 1, larger)(0, 0) < 4e-3);
}

TEST_CASE("a softmax in three passes goes online too, where whole pieces of a row are masked") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) { return attention<float>(make, 150, 150, 16, 9); }, 1, summing, online);
}

TEST_CASE("without the option attention keeps its rounding, and the report names the option") {
  const Fusion fusion =
      compare(Device::reference(), [](Tensors& make) { return attention<f16>(make, 200, 512, 64, 0); });
  INFO(fusion.report.text());
  CHECK(fusion.error <= 1e-3);
  CHECK(fusion.is_declined(FusionReport::Reason::rounding));
}

/// Reduces `term(x, centre)` over each row, padding left out.
template <class Term, bool Maximum = false>
const Kernel over_rows{"over_rows", [](Mut<float, 2, 1> y, OperandRef<> x, OperandRef<> centre) {
  constexpr float identity = Maximum ? minus_infinity : 0;
  Tile<float, 2, 256> totals = identity;
  for (const auto k : range(ceil_div(x.extent(1), 256))) {
    const auto terms = where(valid_tile<2, 256>(x, {y.index(0), k}),
                             Term{}(load_tile<2, 256>(x, {y.index(0), k}), centre.load_like(y)), identity);
    totals = Maximum ? max(totals, terms) : totals + terms;
  }
  y.store(Maximum ? reduce_max<1>(totals) : reduce_sum<1>(totals));
}};

using Itself = decltype([](auto x, auto) { return x; });
using Power = decltype([](auto x, auto top) { return exp(x - top); });
using Square = decltype([](auto x, auto mean) { return (x - mean) * (x - mean); });

/// Rows that rise steeply from far above 0, so that each piece moves the maximum and the mean.
View<float, 2> rising_rows(Tensors& make, int columns) {
  std::vector<float> values(3 * columns);
  for (int i = 0; i < std::ssize(values); ++i)
    values[i] = 1e4F + static_cast<float>(i % columns) / 32 + static_cast<float>(i * i % 7);
  return make.keep(from_host(make.device(), values, {3, columns}));
}

TEST_CASE("log-sum-exp in three launches is one pass, which does not overflow") {
  ON_EACH_DEVICE(device);
  static const Kernel finish{"finish", [](Mut<float, 64, 1> y, OperandRef<> top, OperandRef<> total) {
    y.store(top.load_like(y) + log(total.load_like(y)));
  }};
  check_fusion(device, [](Tensors& make) {
    const auto x = rising_rows(make, 9001);
    const auto top = make.scratch({3, 1});
    const auto total = make.random({3, 1});
    return launch(over_rows<Itself, true>, partition(top), x, x.slice(1, 0, 1))
        .then(launch(over_rows<Power>, partition(total), x, top))
        .then(launch(finish, partition(make.random({3, 1})), top, total));
  }, 1, summing, online);
}

TEST_CASE("variance in three launches is one pass, which loses nothing to a large mean") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto x = rising_rows(make, 9001);
    const auto total = make.scratch({3, 1});
    const auto mean = make.random({3, 1});
    return launch(over_rows<Itself>, partition(total), x, x.slice(1, 0, 1))
        .then(launch(scale<>, partition(mean), total, 1.0F / 9001))
        .then(launch(over_rows<Square>, partition(make.random({3, 1})), x, mean));
  }, 1, 1e-4, online);
}

}  // namespace
}  // namespace safetile::test
