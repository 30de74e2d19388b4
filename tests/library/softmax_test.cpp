// Softmax, and cross-entropy, which shares its sums.
#include <safetile/kernels/cross_entropy.hpp>
#include <safetile/kernels/softmax.hpp>

#include "tests/library/rows.hpp"

namespace safetile::test {
namespace {

template <class T>
void check_softmax(const Device& device, const Matrix& x, Layout layout) {
  CAPTURE(x.rows, x.columns, layout);
  Placed<T> y(device, x.rows, x.columns, layout);
  kernels::softmax(y.view(), Placed<T>(device, x, layout).view()).sync();
  CHECK_HOLDS(y, x.columns == 0 ? x : row_softmax(x), {rounding_of<T>, std::is_same_v<T, f16> ? 0x1p-24 : 0});
}

/// Row i has the label i from the end.
template <class T>
void check_cross_entropy(const Device& device, const Matrix& logits, Layout layout) {
  CAPTURE(logits.rows, logits.columns, layout);
  const Matrix labels = generate(1, logits.rows, [&](auto, auto i) { return logits.columns - 1 - i % logits.columns; });
  const Matrix chances = row_softmax(logits);
  Placed<float> losses(device, 1, logits.rows, layout);
  kernels::cross_entropy(losses.row(), Placed<T>(device, logits, layout).view(), Placed<int>(device, labels).row())
      .sync();
  const auto loss = [&](auto, std::int64_t i) { return -std::log(chances(i, static_cast<int>(labels(0, i)))); };
  CHECK_HOLDS(losses, generate(1, logits.rows, loss), {1e-5, 1e-5});
}

TEMPLATE_TEST_CASE("softmax agrees with float64 for any shape and layout", "[sanitize]", float, bf16, f16) {
  ON_EACH_DEVICE(device);
  for (const auto [rows, columns, layout] : row_cases<TestType>()) {
    check_softmax<TestType>(device, random_matrix(rows, columns, 1), layout);
  }
}

TEMPLATE_TEST_CASE("cross-entropy agrees with float64 for any shape and layout", "", float, bf16, f16) {
  ON_EACH_DEVICE(device);
  for (const auto [rows, columns, layout] : row_cases<TestType>()) {
    if (columns > 0) check_cross_entropy<TestType>(device, random_matrix(rows, columns, 2), layout);
  }
}

TEST_CASE("softmax and cross-entropy give -inf no weight, and keep NaN within its row") {
  ON_EACH_DEVICE(device);
  check_softmax<bf16>(device, special_rows(768), Layout::aligned);
  check_softmax<bf16>(device, special_rows(looped_width), Layout::dense);
  check_cross_entropy<bf16>(device, special_rows(768), Layout::aligned);
  check_cross_entropy<bf16>(device, special_rows(looped_width), Layout::dense);
}

TEST_CASE("softmax neither overflows nor counts padding, when every element is far from 0") {
  ON_EACH_DEVICE(device);
  const Matrix x = zip(random_matrix(2, 131, 3), Matrix{2, 1, {1000, -1000}}, std::plus{});
  check_softmax<float>(device, x, Layout::unaligned);
}

TEST_CASE("softmax works along the last axis of any rank") {
  const Device device = Device::best();
  auto y = zeros<float>(device, {2, 3, 4});
  kernels::softmax(y, full<float>(device, {2, 3, 4}, 7)).sync();
  CHECK(y.to_host() == std::vector<float>(24, 0.25F));
}

TEST_CASE("a label that is not a class raises KernelError") {
  ON_EACH_DEVICE(device);
  const auto logits = zeros<bf16>(device, {2, 768});
  auto losses = zeros<float>(device, {2});
  for (const int label : {-1, 768}) {
    CHECK_FAILS(kernels::cross_entropy(losses, logits, from_host(device, std::vector{0, label})), KernelError,
                "kernel 'cross_entropy'");
  }
}

TEST_CASE("softmax and cross-entropy refuse shapes that do not match") {
  const Device device = Device::reference();
  auto x = zeros<float>(device, {2, 3});
  auto y = zeros<float>(device, {2, 4});
  auto losses = zeros<float>(device, {3});
  CHECK_FAILS(kernels::softmax(y, x), ShapeError, "softmax: y has shape [2, 4], and must have [2, 3]");
  CHECK_FAILS(kernels::softmax(x, x), OwnershipError, "overlaps");
  CHECK_FAILS(kernels::cross_entropy(losses, x, zeros<int>(device, {2})), ShapeError,
              "cross_entropy: losses has shape [3], and must have [2]");
  CHECK_FAILS(kernels::cross_entropy(losses.slice(0, 0, 2), x, zeros<int>(device, {5})), ShapeError,
              "cross_entropy: labels has shape [5], and must have [2]");
}

TEST_CASE("softmax of doubles computes in double") {
  ON_EACH_DEVICE(device);
  check_softmax<double>(device, random_matrix(3, 131, 4), Layout::aligned);
}

TEST_CASE("with no classes, every label raises KernelError") {
  ON_EACH_DEVICE(device);
  auto losses = zeros<float>(device, {2});
  CHECK_FAILS(kernels::cross_entropy(losses, zeros<float>(device, {2, 0}), zeros<int>(device, {2})), KernelError,
              "kernel 'cross_entropy'");
}

}  // namespace
}  // namespace safetile::test
