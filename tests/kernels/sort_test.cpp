// Sorts and top-k within a tile.
#include <numeric>

#include "tests/kernels/one_tile.hpp"

namespace safetile::test {
namespace {

bool is_below(double a, double b) { return !std::isnan(a) && (std::isnan(b) || a < b); }

LineModel sorted_indices(Order order, std::size_t count = 0) {
  return [=](const Numbers& line) {
    std::vector<int> indices(line.size());
    std::iota(indices.begin(), indices.end(), 0);
    std::ranges::sort(indices, [&](int a, int b) {
      if (!is_below(line[a], line[b]) && !is_below(line[b], line[a])) return a < b;
      return order == Order::ascending ? is_below(line[a], line[b]) : is_below(line[b], line[a]);
    });
    if (count > 0) indices.resize(count);
    return Numbers(indices.begin(), indices.end());
  };
}

LineModel sorted_values(Order order, std::size_t count = 0) {
  return [=](const Numbers& line) {
    Numbers values = sorted_indices(order, count)(line);
    for (double& value : values) value = line[static_cast<std::size_t>(value)];
    return values;
  };
}

template <int Axis, Order Direction, class T, int... S>
void check_sort(const Device& device, int low, int high) {
  OneTile<T, S...>(device, low, high).check(Axis, [](auto x) {
    return sort<Axis>(x, Direction);
  }, sorted_values(Direction));
}

TEST_CASE("sort orders any axis of any extent, in either direction", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_sort<0, Order::ascending, float, 300>(device, -1000, 1000);
  check_sort<0, Order::descending, std::uint8_t, 7, 20>(device, 0, 255);
  check_sort<1, Order::descending, double, 3, 8, 2>(device, -50, 50);
  check_sort<1, Order::ascending, f8e4m3, 2, 13>(device, -16, 16);
  check_sort<1, Order::ascending, std::int64_t, 5, 1>(device, -9, 9);
}

TEST_CASE("a sort is stable in both directions") {
  ON_EACH_DEVICE(device);
  OneTile<float, 3, 48>(device, -3, 3).check(1, [](auto x) { return argsort<1>(x); }, sorted_indices(Order::ascending));
  OneTile<std::uint16_t, 21>(device, 65532, 65535).check(0, [](auto x) {
    return argsort<0>(x, Order::descending);
  }, sorted_indices(Order::descending));
}

TEST_CASE("NaN sorts above infinity, and -0 below +0") {
  ON_EACH_DEVICE(device);
  const Numbers values{-not_a_number, 0.0, infinity, not_a_number, -0.0, -infinity, -1};
  const OneTile<float, 7> floats(device, values);
  CHECK_SAME(floats.run([](auto x) { return argsort<0>(x); }), {5, 6, 4, 1, 2, 0, 3});
  CHECK_SAME(OneTile<f16, 7>(device, values).run([](auto x) { return 1 / sort<0>(x, Order::descending); }),
             {not_a_number, not_a_number, 0, infinity, -infinity, -1, 0});
}

TEST_CASE("sort_by_key carries values of another type, and keys may be bool") {
  ON_EACH_DEVICE(device);
  OneTile<bf16, 2, 24>(device, -100, 100).check(1, [](auto x) {
    return std::get<1>(sort_by_key<1>(x > 0, x));
  }, [](const Numbers& line) {
    Numbers parted;
    std::ranges::copy_if(line, std::back_inserter(parted), [](double value) { return value <= 0; });
    std::ranges::copy_if(line, std::back_inserter(parted), [](double value) { return value > 0; });
    return parted;
  });
}

template <int Axis, int Count, Order Direction, class T, int... S>
void check_top(const Device& device) {
  const LineModel both = [](const Numbers& line) {
    Numbers joined = sorted_values(Direction, Count)(line);
    for (const double index : sorted_indices(Direction, Count)(line)) joined.push_back(index);
    return joined;
  };
  OneTile<T, S...>(device, -20, 20).check(Axis, [](auto x) {
    const auto [values, indices] = top_k<Axis, Count>(x, Direction);
    return concatenate<Axis>(cast<float>(values), cast<float>(indices));
  }, both);
}

TEST_CASE("top_k gives the extremes in order, the earlier of equal ones first", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_top<1, 6, Order::descending, bf16, 5, 100>(device);
  check_top<0, 3, Order::ascending, float, 11, 3>(device);
  check_top<0, 1, Order::descending, std::int8_t, 37>(device);
  check_top<0, 5, Order::descending, std::int32_t, 6>(device);
}

}  // namespace
}  // namespace safetile::test
