#include <span>
#include <stdexcept>

#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

const Kernel untraceable{"untraceable", [](Mut<int, 4> z) {
  for ([[maybe_unused]] auto k : range(z.index(0))) break;
}};

TEST_CASE("a step that cannot be traced hands back the tensors of the steps before it") {
  const Device device = Device::best();
  try {
    launch(increment, partition(full<int>(device, {4}, 1)))
        .then(launch(increment, partition(full<int>(device, {4}, 2))))
        .then(launch(untraceable, partition(full<int>(device, {4}, 3))))
        .sync();
    FAIL("it was traced");
  } catch (const CompileError& error) {
    for (int i = 0; i < 3; ++i) CHECK(error.reclaim<int, 1>(i).to_host() == Ints(4, i + 1));
  }
}

template <class Thrown>
void check_reclaimed_from() {
  const Device device = Device::best();
  const auto raise = [](std::span<int> /*values*/) { throw Thrown("no tour"); };
  try {
    launch(increment, partition(full<int>(device, {4}, 1)))
        .then(on_host(raise, partition(zeros<int>(device, {3}))))
        .sync();
    FAIL("it did not throw");
  } catch (const Thrown& error) {
    CHECK(error.what() == std::string("no tour"));
    CHECK(reclaim<int, 1>().to_host() == Ints(4, 2));
    auto written = reclaim<int, 1>(1);
    fill(written, 7).sync();
    CHECK(written.to_host() == Ints(3, 7));
    CHECK_REFUSED((reclaim<int, 1>(1)), OwnershipError, "holds no tensor 1");
  }
}

TEST_CASE("whatever a host stage throws keeps its type, and hands back the tensors") {
  struct Derived : KernelError {
    using KernelError::KernelError;
  };
  check_reclaimed_from<std::domain_error>();
  check_reclaimed_from<ShapeError>();
  check_reclaimed_from<Derived>();
  CHECK_REFUSED((reclaim<int, 1>()), OwnershipError, "no exception is being handled");
}

}  // namespace
}  // namespace safetile::testing
