// Faults that users of other tile languages have hit, at the very sizes that showed them.
#include <safetile/unsafe.hpp>

#include "runtime/storage.hpp"
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

TEST_CASE("a fill of 2^31 + 1024 elements reaches the last") {
  if (!is_full_run()) SKIP("it needs 2 GiB; set SAFETILE_FULL=1");
  static const Kernel kernel{"fill", [](Mut<std::uint8_t, 16384> z) { z.store(7); }};
  ON_EACH_DEVICE(device);
  constexpr std::int64_t count = (std::int64_t{1} << 31) + 1024;
  auto z = full<std::uint8_t>(device, {count}, 3);
  CHECK(z.slice(0, count - 1, count).to_host().front() == 3);
  // The interpreters would take hours.
  if (device.name() != "cpu" && !is_cuda(device)) return;
  launch(kernel, partition(z)).sync();
  CHECK(z.slice(0, count - 2048, count).to_host() == std::vector<std::uint8_t>(2048, 7));
}

TEST_CASE("ones times ones give K, for a ragged K and for one that no copy engine can describe") {
  ON_EACH_DEVICE(device);
  for (const int depth : {33, 511}) {
    Placed<float> c(device, 3, 5);
    launch(gemm_nt<bf16, 64, 64, 64>, partition(c.view()),
           Placed<bf16>(device, filled(3, depth, 1), Layout::dense).view(),
           Placed<bf16>(device, filled(5, depth, 1), Layout::transposed).view())
        .sync();
    CHECK_HOLDS(c, filled(3, 5, depth));
  }
}

TEST_CASE("an operand whose tiles start at element 130 loads rightly") {
  static const Kernel kernel{"offset", [](Mut<float, 64, 64> c, Ref<bf16, dyn, dyn> a, Ref<bf16, dyn, dyn> b) {
    Tile<float, 64, 64> sum = 0;
    for (auto k : range(0, b.extent(0), 64))
      sum = mma(load_at<64, 64>(a, {0, 130 + k}), load_at<64, 64>(b, {k, 0}), sum);
    c.store(sum);
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(8, 264, 1);
  const Matrix b = random_matrix(128, 8, 2);
  Placed<float> c(device, 8, 8);
  launch(kernel, partition(c.view()), Placed<bf16>(device, a).view(), Placed<bf16>(device, b).view()).sync();
  CHECK_HOLDS(c, product(generate(8, 128, [&](auto i, auto k) { return a(i, 130 + k); }), b));
}

TEST_CASE("a resident block keeps its barriers in phase over tiles of 3 steps and 2 stages") {
  ON_EACH_DEVICE(device);
  // More tiles than the device keeps blocks.
  const int rows = 64 * (is_cuda(device) ? 2000 : 8);
  Placed<bf16> c(device, rows, 64);
  launch(gemm<bf16, 64, 64, 32>, partition(c.view()), Placed<bf16>(device, filled(rows, 96, 1)).view(),
         Placed<bf16>(device, filled(96, 64, 1)).view())
      .with({.stages = 2})
      .sync();
  CHECK_HOLDS(c, filled(rows, 64, 96));
}

TEST_CASE("the stride of an axis of extent 1 never matters") {
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(1, 40, 1);
  Placed<float> owner(device, x);
  const View<float, 2> row = owner.view();
  const auto* const data = reinterpret_cast<const float*>(detail::address_of(detail::Access::data(row)));
  for (const std::int64_t stride : {std::int64_t{0}, std::int64_t{1}, std::int64_t{3}, std::int64_t{1} << 40}) {
    Placed<float> z(device, 1, 40);
    launch(add<float, 2, 32>, partition(z.view()), unsafe::borrow(device, data, {1, 40}, {stride, 1}), row).sync();
    CHECK_HOLDS(z, zip(x, x, std::plus{}));
  }
}

TEST_CASE("a tile of 4 x 65536 is refused at once on every target, with its size and the limit") {
  const Kernel kernel{"huge", [](Mut<float, 4, 65536> z) { z.store(z.load() + 1); }};
  for (const char* target : {"reference", "cpu", "sm_90a"}) {
    CHECK_THROWS_MATCHES(compile(kernel, target), CompileError,
                         MessageMatches(ContainsSubstring("'huge'") && ContainsSubstring("hazards_test.cpp:") &&
                                        ContainsSubstring("262144 elements, and the limit is 131072")));
  }
}

}  // namespace
}  // namespace safetile::test
