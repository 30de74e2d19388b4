// Scans, the less common reductions, combiners of a user's own, and argmax.
#include <numeric>

#include "tests/kernels/one_tile.hpp"

namespace safetile::test {
namespace {

LineModel reduced(const Binary& combine) {
  return [=](Numbers line) { return Numbers{std::accumulate(line.begin() + 1, line.end(), line[0], combine)}; };
}

LineModel scanned(const Binary& combine, ScanOptions options = {}, double identity = 0) {
  return [=](Numbers line) {
    if (options.reverse) std::ranges::reverse(line);
    std::partial_sum(line.begin(), line.end(), line.begin(), combine);
    if (options.exclusive) {
      line.pop_back();
      line.insert(line.begin(), identity);
    }
    if (options.reverse) std::ranges::reverse(line);
    return line;
  };
}

template <class Operation>
double on_bits(double a, double b) {
  return Operation{}(static_cast<int>(a), static_cast<int>(b));
}

double smaller(double a, double b) { return -larger(-a, -b); }

template <int Axis, class T, int... S>
void check_running_sum(const Device& device) {
  OneTile<T, S...>(device, -8, 8).check(Axis, [](auto x) { return scan_sum<Axis>(x); }, scanned(std::plus{}));
}

TEST_CASE("a running sum goes along any axis of any tile", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_running_sum<0, float, 2048>(device);
  check_running_sum<0, std::int32_t, 1>(device);
  check_running_sum<0, float, 48, 20>(device);
  check_running_sum<1, bf16, 3, 100>(device);
  check_running_sum<1, double, 2, 768>(device);
  check_running_sum<1, std::int64_t, 3, 7, 5>(device);
}

TEST_CASE("a scan may leave out each element's own value, and may run backwards") {
  ON_EACH_DEVICE(device);
  const OneTile<float, 5, 100> tile(device, -1000, 1000);
  static constexpr ScanOptions exclusive{.exclusive = true};
  static constexpr ScanOptions reverse{.reverse = true};
  static constexpr ScanOptions both{.exclusive = true, .reverse = true};
  tile.check(1, [](auto x) { return scan_max<1>(x, exclusive); }, scanned(larger, exclusive, -infinity));
  tile.check(0, [](auto x) { return scan_min<0>(x, reverse); }, scanned(smaller, reverse));
  tile.check(1, [](auto x) { return scan_sum<1>(x, both); }, scanned(std::plus{}, both));
  OneTile<f16, 9, 3>(device, -3, 3).check(0, [](auto x) {
    return scan_product<0>(x, exclusive);
  }, scanned(std::multiplies{}, exclusive, 1));
}

TEST_CASE("a running maximum is NaN from the first NaN on") {
  ON_EACH_DEVICE(device);
  const OneTile<f16, 4> tile(device, {6, 8, not_a_number, 9});
  CHECK_SAME(tile.run([](auto x) { return scan_max<0>(x); }), {6, 8, not_a_number, not_a_number});
}

TEST_CASE("the padded lanes of an odd tile never count in a product or a bit reduction") {
  ON_EACH_DEVICE(device);
  OneTile<float, 7, 48>(device, 1, 3).check(0, [](auto x) { return reduce_product<0>(x); }, reduced(std::multiplies{}));
  const OneTile<std::uint8_t, 100, 3> bytes(device, 0, 255);
  bytes.check(1, [](auto x) { return reduce_and<1>(x); }, reduced(on_bits<std::bit_and<>>));
  bytes.check(1, [](auto x) { return reduce_or<1>(x); }, reduced(on_bits<std::bit_or<>>));
  bytes.check(0, [](auto x) { return reduce_xor<0>(x); }, reduced(on_bits<std::bit_xor<>>));
  bytes.check(0, [](auto x) { return reduce_all<0>(x > 1); },
              [](const Numbers& line) { return Numbers{std::ranges::min(line) > 1 ? 1.0 : 0.0}; });
  bytes.check(1, [](auto x) { return reduce_any<1>(x > 200); },
              [](const Numbers& line) { return Numbers{std::ranges::max(line) > 200 ? 1.0 : 0.0}; });
}

TEST_CASE("a user's combiner sees narrow floats as float, and may read scalars from outside") {
  ON_EACH_DEVICE(device);
  const OneTile<bf16, 3, 300> tile(device, 1, 200);
  tile.check(1, [](auto x) {
    const Scalar<float> limit = cast<float>(program_id(0)) + 30001;
    return reduce<1>(x, 0, [&](Scalar<float> a, Scalar<float> b) { return min(a + b, limit); });
  }, reduced([](double a, double b) { return std::min(a + b, 30001.0); }));
}

Scalar<std::int16_t> last_nonzero(const Scalar<std::int16_t>& earlier, const Scalar<std::int16_t>& later) {
  return where(later != 0, later, earlier);
}

TEST_CASE("a scan keeps the order of a combiner that is not commutative", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const auto fill_gaps = [](double earlier, double later) { return later != 0 ? later : earlier; };
  const OneTile<std::int16_t, 2, 700> tile(device, -1, 1);
  tile.check(1, [](auto x) { return scan<1>(x, 0, last_nonzero); }, scanned(fill_gaps));
  tile.check(1, [](auto x) { return scan<1>(x, 0, last_nonzero, {.reverse = true}); },
             scanned(fill_gaps, {.reverse = true}));
}

TEST_CASE("a scan over two tiles solves a linear recurrence", "[sanitize]") {
  ON_EACH_DEVICE(device);
  OneTile<std::int32_t, 300, 3>(device, -8, 8).check(0, [](auto x) {
    const auto compose = [](auto a1, auto b1, auto a2, auto b2) { return std::tuple{a1 * a2, b1 * a2 + b2}; };
    return std::get<1>(scan<0>(std::tuple{where(x < 0, -1, 1), x}, std::tuple{1, 0}, compose));
  }, scanned([](double state, double x) { return (x < 0 ? -state : state) + x; }));
}

TEST_CASE("a reduction over tiles of different types keeps them together", "[sanitize]") {
  ON_EACH_DEVICE(device);
  OneTile<float, 2, 1000>(device, -20, -1).check(1, [](auto x) {
    const auto [top, count, tied] =
        reduce<1>(std::tuple{x, Tile<std::int64_t, 2, 1000>(1), Tile<bool, 2, 1000>(false)},
                  std::tuple{-infinity, 0, false}, [](auto a, auto m, auto a_tied, auto b, auto n, auto b_tied) {
      return std::tuple{max(a, b), where(a >= b, m, 0) + where(b >= a, n, 0), a == b || where(a > b, a_tied, b_tied)};
    });
    return where(tied, top * cast<float>(count), 0);
  }, [](const Numbers& line) {
    const double top = std::ranges::max(line);
    return Numbers{top * static_cast<double>(std::ranges::count(line, top))};
  });
}

Numbers first_largest(const Numbers& line) {
  const auto nan = std::ranges::find_if(line, [](double value) { return std::isnan(value); });
  return {static_cast<double>((nan != line.end() ? nan : std::ranges::max_element(line)) - line.begin())};
}

Numbers first_smallest(Numbers line) {
  for (double& value : line) value = -value;
  return first_largest(line);
}

TEST_CASE("argmax and argmin give the first of equal extremes") {
  ON_EACH_DEVICE(device);
  OneTile<float, 3, 1000>(device, -40, -1).check(1, [](auto x) { return argmax<1>(x); }, first_largest);
  OneTile<std::uint8_t, 3, 48, 5>(device, 120, 135).check(1, [](auto x) { return argmin<1>(x); }, first_smallest);
  const OneTile<float, 3> zeros(device, {-infinity, -0.0, 0.0});
  CHECK_SAME(zeros.run([](auto x) { return argmax<0>(x); }), {1});
}

TEST_CASE("argmax and argmin give the first NaN, wherever it stands") {
  ON_EACH_DEVICE(device);
  const Matrix x = generate(49, 48, [](auto row, auto column) {
    return column == row || column == 2 * row ? not_a_number : static_cast<double>(column % 7);
  });
  const OneTile<bf16, 49, 48> tile(device, x.values);
  tile.check(1, [](auto t) { return argmax<1>(t); }, first_largest);
  tile.check(0, [](auto t) { return argmin<0>(t); }, first_smallest);
}

}  // namespace
}  // namespace safetile::test
