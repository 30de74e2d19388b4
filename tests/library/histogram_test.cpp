#include <safetile/kernels/histogram.hpp>

#include <random>

#include "tests/library/suite.hpp"

namespace safetile::test {
namespace {

template <class Value>
void check_histogram(const Device& device, int bins, int count, Layout layout = Layout::aligned) {
  CAPTURE(bins, count, layout);
  std::mt19937 random(1);
  Matrix expected = filled(1, bins, 0);
  const Matrix values = generate(1, count, [&](auto, std::int64_t i) {
    // One bin is crowded, so that neighbours collide on it.
    const auto bin = i % 3 == 0 ? bins - 1 : static_cast<int>(random() % bins);
    ++expected.values[bin];
    return bin;
  });
  Placed<int> counts(device, 1, bins, layout);
  kernels::histogram(counts.row(), Placed<Value>(device, values, layout).row()).sync();
  CHECK_HOLDS(counts, expected);
}

TEST_CASE("a histogram counts each value once, and no padding, for any number of bins", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_histogram<int>(device, 256, 0);
  check_histogram<int>(device, 1, 1);
  check_histogram<int>(device, 256, 2 * 8192 + 5);
  check_histogram<std::uint8_t>(device, 256, 300, Layout::unaligned);
  check_histogram<int>(device, 3000, 1000, Layout::strided);
  check_histogram<int>(device, 5000, 1500);
}

TEST_CASE("a value that has no bin raises KernelError, and the next histogram is sound") {
  ON_EACH_DEVICE(device);
  for (const int bins : {10, 5000}) {
    auto counts = zeros<int>(device, {bins});
    for (const int value : {-1, bins, 1 << 20}) {
      CAPTURE(bins, value);
      CHECK_FAILS(kernels::histogram(counts, from_host(device, std::vector{0, value})), KernelError,
                  "kernel 'histogram'");
    }
    kernels::histogram(counts, from_host(device, std::vector{1, 1})).sync();
    CHECK(counts.slice(0, 0, 3).to_host() == std::vector{0, 2, 0});
  }
}

TEST_CASE("a histogram compares all 64 bits of a value, and may count in 64 bits") {
  ON_EACH_DEVICE(device);
  auto counts = zeros<std::int64_t>(device, {3});
  CHECK_FAILS(kernels::histogram(counts, full<std::int64_t>(device, {1}, std::int64_t{1} << 32)), KernelError,
              "kernel 'histogram'");
  kernels::histogram(counts, full<std::int64_t>(device, {2, 2}, 2)).sync();
  CHECK(counts.to_host() == std::vector<std::int64_t>{0, 0, 4});
}

TEST_CASE("a histogram refuses a view whose axes do not merge") {
  const auto values = zeros<int>(Device::reference(), {2, 3});
  auto counts = zeros<int>(Device::reference(), {3});
  CHECK_FAILS(kernels::histogram(counts, values.slice(1, 0, 2)), ShapeError, "clone()");
}

TEST_CASE("a histogram with no bins takes no values") {
  ON_EACH_DEVICE(device);
  auto counts = zeros<int>(device, {0});
  CHECK_NOTHROW(kernels::histogram(counts, zeros<int>(device, {0})).sync());
  CHECK_FAILS(kernels::histogram(counts, zeros<int>(device, {1})), KernelError, "kernel 'histogram'");
}

}  // namespace
}  // namespace safetile::test
