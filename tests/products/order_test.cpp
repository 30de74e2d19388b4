// On Hopper a product may start before the kernel ahead of it in its stream has ended.
#include <safetile/kernels/gemm.hpp>

#include "tests/products/suite.hpp"

namespace safetile::test {
namespace {

const Kernel fill_slowly{"fill_slowly", [](Mut<bf16, 64, 64> z, Scalar<float> value, Index turns) {
  Scalar<float> last = 0;
  for (const auto turn : range(turns)) last = (last + value) / 2 + cast<float>(turn / turns);
  z.store(cast<bf16>(last));
}};

TEST_CASE("a product waits for a slow writer of its operand, in its own stream or another") {
  ON_EACH_DEVICE(device);
  const Stream own(device);
  const Stream other(device);
  const auto ones = full<bf16>(device, {64, 64}, 1);
  auto a = zeros<bf16>(device, {64, 64});
  auto earlier = zeros<float>(device, {64, 64});
  auto c = zeros<float>(device, {64, 64});
  for (int round = 1; round <= 6; ++round) {
    CAPTURE(round);
    auto before = kernels::gemm(earlier, ones, ones).on(own).async();
    auto writer = launch(fill_slowly, partition(a), round, is_cuda(device) ? 200000 : 40)
                      .on(round % 2 == 0 ? own : other)
                      .async();
    kernels::gemm(c, a, ones).on(own).sync();
    CHECK(c.to_host() == std::vector(std::size_t{64} * 64, 64.0F * static_cast<float>(round)));
  }
}

}  // namespace
}  // namespace safetile::test
