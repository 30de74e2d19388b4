// Kernels that only move elements: transpose and embedding.
#include <safetile/kernels/embedding.hpp>
#include <safetile/kernels/transpose.hpp>

#include "tests/library/suite.hpp"

namespace safetile::test {
namespace {

Matrix with_specials(Matrix x) {
  if (x.values.size() >= 2) {
    x.values.front() = not_a_number;
    x.values.back() = -infinity;
  }
  return x;
}

TEMPLATE_TEST_CASE("transpose is exact for any shape and layout", "[sanitize]", float, bf16, f16) {
  ON_EACH_DEVICE(device);
  for (const auto [rows, columns, layout] : share_of<TestType>({{128, 72},
                                                                {65, 67, Layout::unaligned},
                                                                {3, 70, Layout::strided},
                                                                {0, 8},
                                                                {1, 1},
                                                                {66, 5, Layout::transposed}})) {
    CAPTURE(rows, columns, layout);
    const Matrix x = with_specials(random_matrix(rows, columns, 1));
    Placed<TestType> y(device, columns, rows, layout);
    kernels::transpose(y.view(), Placed<TestType>(device, x, layout).view()).sync();
    CHECK_HOLDS(y, transposed(x));
  }
}

TEMPLATE_TEST_CASE("embedding is exact for any shape and layout", "[sanitize]", float, bf16, f16) {
  ON_EACH_DEVICE(device);
  constexpr int words = 11;
  for (const auto [count, width, layout] : share_of<TestType>({{19, 768},
                                                               {17, 259, Layout::unaligned},
                                                               {70, 9, Layout::strided},
                                                               {0, 768},
                                                               {1, 1},
                                                               {5, 66, Layout::transposed},
                                                               {3, 0}})) {
    CAPTURE(count, width, layout);
    const Matrix table = with_specials(random_matrix(words, width, 1));
    const Matrix ids = generate(1, count, [](auto, std::int64_t i) { return (7 * i + 10) % words; });
    Placed<TestType> y(device, count, width, layout);
    kernels::embedding(y.view(), Placed<TestType>(device, table, layout).view(),
                       Placed<std::int64_t>(device, ids, layout).row())
        .sync();
    CHECK_HOLDS(y, generate(count, width, [&](auto i, auto j) { return table(static_cast<int>(ids(0, i)), j); }));
  }
}

TEST_CASE("embedding takes ids of any rank") {
  const Device device = Device::best();
  const auto table = from_host(device, std::vector<float>{1, 2, 3, 4}, {2, 2});
  auto y = zeros<float>(device, {2, 2, 2});
  kernels::embedding(y, table, from_host(device, std::vector<std::int64_t>{1, 0, 0, 1}, {2, 2})).sync();
  CHECK(y.to_host() == std::vector<float>{3, 4, 1, 2, 1, 2, 3, 4});
}

TEST_CASE("a pinned buffer serves as an input and as an output") {
  const Device device = Device::best();
  auto y = pinned<float>(device, {1, 2});
  kernels::embedding(y, from_host(device, std::vector<float>{1, 2, 3, 4}, {2, 2}), pinned<std::int64_t>(device, {1}))
      .sync();
  CHECK(y.to_host() == std::vector<float>{1, 2});
}

TEST_CASE("an id outside the table raises KernelError, even if its low 32 bits are inside") {
  ON_EACH_DEVICE(device);
  const auto table = zeros<bf16>(device, {11, 768});
  auto y = zeros<bf16>(device, {2, 768});
  for (const std::int64_t id : {std::int64_t{-1}, std::int64_t{11}, std::int64_t{1} << 32}) {
    CAPTURE(id);
    CHECK_FAILS(kernels::embedding(y, table, from_host(device, std::vector<std::int64_t>{0, id})), KernelError,
                "kernel 'embedding'");
  }
}

TEST_CASE("transpose and embedding refuse shapes that do not match") {
  const Device device = Device::reference();
  const auto x = zeros<float>(device, {2, 3});
  auto y = zeros<float>(device, {2, 3});
  CHECK_FAILS(kernels::transpose(y, x), ShapeError, "transpose: y has shape [2, 3], and must have [3, 2]");
  CHECK_FAILS(kernels::transpose(y.transpose(), y), OwnershipError, "overlaps");
  CHECK_FAILS(kernels::embedding(y, x, zeros<std::int64_t>(device, {5})), ShapeError,
              "embedding: y has shape [2, 3], and must have [5, 3]");
}

}  // namespace
}  // namespace safetile::test
