#include <safetile/unsafe.hpp>

#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

TEST_CASE("without_checks drops checks, and keeps the author's masks and the ragged edge") {
  static const Kernel kernel{"odd_reversed", [](Mut<float, 64> z, Ref<float, dyn> x) {
    const auto at = z.index(0) * 64 + iota<64>();
    check(x.at(0) < 0, "never true");
    z.store(gather(x, {x.extent(0) - 1 - at}, mask(z.valid() && at % 2 == 1), pad(-1)));
  }};
  ON_EACH_DEVICE(device);
  Placed<float> x(device, generate(1, 100, [](auto, auto i) { return i; }));
  Placed<float> z(device, 1, 100);
  CHECK_THROWS_AS(launch(kernel, partition(z.row()), x.row()).sync(), KernelError);
  auto unchecked = unsafe::without_checks(launch(kernel, partition(z.row()), x.row()));
  if (device.name() == "reference") {
    CHECK_THROWS_AS(std::move(unchecked).sync(), KernelError);
    return;
  }
  std::move(unchecked).sync();
  CHECK_HOLDS(z, generate(1, 100, [](auto, auto i) { return i % 2 == 1 ? 99 - i : -1; }));
}

}  // namespace
}  // namespace safetile::test
