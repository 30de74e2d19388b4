#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/fusion/compare.hpp"
#include "tests/fusion/kernels.hpp"

namespace safetile::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Reason = FusionReport::Reason;

constexpr FuseOptions eager{.online_reductions = true, .ignore_costs = true};

void check_declined(const Pipeline& pipeline, Reason reason, const FuseOptions& options = eager) {
  const Fusion fusion = compare(Device::reference(), pipeline, options);
  INFO(fusion.report.text());
  CHECK(fusion.report.launches.size() == fusion.report.steps.size());
  CHECK(fusion.is_declined(reason));
  CHECK(fusion.error == 0);
}

TEST_CASE("a stencil and the update of its input stay apart, since they would race") {
  const bool is_temporary = GENERATE(false, true);
  check_declined([&](Tensors& make) {
    const auto a = make.random({40, 70});
    const auto b = is_temporary ? make.scratch({40, 70}) : make.random({40, 70});
    return launch(blur, partition(b), a).then(launch(scale<>, partition(a), b, 2));
  }, Reason::race);
}

TEST_CASE("an update in place by a transpose stays apart") {
  check_declined([](Tensors& make) {
    const auto a = make.random({40, 40});
    const auto b = make.scratch({40, 40});
    return launch(scale<>, partition(b), a, 2).then(launch(accumulate, partition(a), b.transpose()));
  }, Reason::race);
}

const Kernel counted_copy{"counted_copy", [](Mut<float, 8, 32> y, OperandRef<> x, Atomic<int, dyn> programs) {
  atomic_add(programs, {iota<1>()}, 1, all);
  y.store(x.load_like(y));
}};
const Kernel checked_copy{"checked_copy", [](Mut<float, 8, 32> y, OperandRef<> x, Scalar<float> limit) {
  check(x.load_like(y) < limit, "too large");
  y.store(x.load_like(y));
}};

TEST_CASE("an atomic or a check is not repeated for a halo, nor dropped with a slice") {
  check_declined([](Tensors& make) {
    const auto t = make.scratch({40, 70});
    return launch(counted_copy, partition(t), make.random({40, 70}), atomic(make.keep(zeros<int>(make.device(), {1}))))
        .then(launch(blur, partition(make.random({40, 70})), t));
  }, Reason::effect);
  check_declined([](Tensors& make) {
    const auto t = make.scratch({40, 70});
    return launch(checked_copy, partition(t), make.random({40, 70}), 9)
        .then(launch(scale<>, partition(make.random({3, 70})), t.slice(0, 0, 3), 2));
  }, Reason::effect);
}

TEST_CASE("a kernel with an atomic or a check takes an epilogue, and still does its part once") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto t = make.scratch({40, 70});
    return launch(counted_copy, partition(t), make.random({40, 70}), atomic(make.keep(zeros<int>(make.device(), {1}))))
        .then(launch(accumulate, partition(make.random({40, 70})), t));
  }, 1);
  Tensors make(device);
  const auto t = make.scratch({40, 70});
  const auto y = make.random({40, 70});
  CHECK_THROWS_WITH(
      fuse(launch(checked_copy, partition(t), make.random({40, 70}), 0).then(launch(accumulate, partition(y), t)))
          .sync(),
      ContainsSubstring("too large") && ContainsSubstring("declined_test.cpp"));
  CHECK_THROWS_AS(y.to_host(), KernelError);
}

TEST_CASE("a failed check does not poison what was written before it") {
  Tensors make(Device::reference());
  const auto t = make.random({16, 32});
  CHECK_THROWS_AS(
      fuse(launch(bump, partition(t)).then(launch(checked_copy, partition(make.random({16, 32})), t, 0)), eager).sync(),
      KernelError);
  CHECK_NOTHROW(t.to_host());
}

TEST_CASE("a product is not computed again for each tile of the next") {
  check_declined([](Tensors& make) {
    const auto t = make.scratch({64, 256});
    return launch(matmul<>, partition(t), make.random({64, 256}), make.random({256, 256}))
        .then(launch(matmul<>, partition(make.random({64, 256})), t, make.random({256, 256})));
  }, Reason::cost, {});
}

TEST_CASE("launches stay on their sides of a step that changes their tensors") {
  const Fusion fusion = compare(Device::reference(), [](Tensors& make) {
    const auto x = make.random({8, 8});
    const auto t = make.scratch({8, 8});
    return launch(scale<>, partition(t), x, 2)
        .then(fill(x, 1))
        .then(launch(add<>, partition(make.random({8, 8})), t, x));
  }, eager);
  CHECK(fusion.error == 0);
  CHECK(fusion.is_declined(Reason::order));
  CHECK_THAT(fusion.report.text(), ContainsSubstring("apart: 0 scale and 2 add: step 1 must run between them"));
}

TEST_CASE("a tile that each turn of a loop loads and stores is not computed from its producer in each") {
  static const Kernel thrice{"thrice", [](Mut<float, 16, 16> y) {
    Tile<float, 16, 16> last = 0;
    for ([[maybe_unused]] const auto turn : range(3)) {
      last = y.load() + 1;
      y.store(last);
    }
    y.store(last * 2);
  }};
  check_declined([](Tensors& make) {
    const auto y = make.random({20, 20});
    return launch(scale<>, partition(y), make.random({20, 20}), 2).then(launch(thrice, partition(y)));
  }, Reason::form);
}

}  // namespace
}  // namespace safetile::test
