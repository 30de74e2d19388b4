// A fused pipeline as an operation: its temporaries, refusals, caches and graphs.
#include <catch2/matchers/catch_matchers_string.hpp>

#include <array>

#include "tests/fusion/compare.hpp"

namespace safetile::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;
using Line = View<float, 1>;

const Kernel times{"times", [](Mut<float, 64> y, Ref<float, dyn> x, Scalar<float> a) {
  require(a != 0, "the factor must not be 0");
  y.store(x.load_like(y) * a);
}};

template <class Factor = float>
Op<> twice_then(const Line& y, const Line& t, const Line& x, const Factor& factor = 3) {
  return launch(times, partition(t), x, factor).then(launch(times, partition(y), t, 2));
}

struct Chain {
  explicit Chain(const Device& device = Device::reference(), int size = 3)
      : x(full<float>(device, {size}, 1)), t(temporary<float>(device, {size})), y(zeros<float>(device, {size})) {}

  Op<> fused() { return fuse(twice_then(y, t, x)); }

  Tensor<float, 1> x;
  Tensor<float, 1> t;
  Tensor<float, 1> y;
};

TEST_CASE("a temporary that is fused away gets no memory, though it be larger than any device") {
  ON_EACH_DEVICE(device);
  static const Kernel positions{"positions",
                                [](Mut<float, 1024> y) { y.store(cast<float>((y.origin(0) + iota<1024>()) % 5)); }};
  auto huge = temporary<float>(device, {std::int64_t{1} << 50});
  auto y = zeros<float>(device, {3});
  const std::int64_t first = std::int64_t{5} << 45;
  fuse(launch(positions, partition(huge)).then(launch(times, partition(y), huge.slice(0, first + 1, first + 4), 2)))
      .sync();
  CHECK(y.to_host() == Floats{2, 4, 6});
}

TEST_CASE("reading a temporary that was fused away is an error, until it is written again") {
  Chain chain;
  const bool has_memory = GENERATE(false, true);
  if (has_memory) twice_then(chain.y, chain.t, chain.x).sync();
  chain.fused().sync();
  CHECK_THROWS_WITH(chain.t.to_host(), ContainsSubstring("fused away"));
  twice_then(chain.y, chain.t, chain.x).sync();
  CHECK(chain.t.to_host() == Floats(3, 3));
}

TEST_CASE("a temporary is kept for a later step of the same operation") {
  Chain chain;
  auto z = zeros<float>(chain.x.device(), {3});
  chain.fused().then(launch(times, partition(z), chain.t, 5)).sync();
  CHECK(chain.y.to_host() == Floats(3, 6));
  CHECK(z.to_host() == Floats(3, 15));
}

TEST_CASE("a fused pipeline is refused where the plain one is, and hands back what it was given") {
  Chain chain;
  CHECK_THROWS_WITH(fuse(twice_then(chain.y, chain.t, chain.x, 0)).sync(), ContainsSubstring("must not be 0"));
  CHECK_THROWS_AS(fuse(twice_then(chain.y, chain.t.slice(0, 0, 2), chain.x)).sync(), ShapeError);
  CHECK_THROWS_AS(fuse(twice_then(chain.t, chain.t, chain.x)).sync(), OwnershipError);
  CHECK_THROWS_AS(
      fuse(when_all(launch(times, partition(chain.t), chain.x, 2), launch(times, partition(chain.y), chain.t, 2)))
          .sync(),
      OwnershipError);
  CHECK_THROWS_AS(fuse(when_all(launch(times, partition(chain.t), chain.x, 2), copy(chain.y, chain.t))).sync(),
                  OwnershipError);
  const auto giving = [&](float factor) {
    return fuse(launch(times, partition(chain.t), chain.x, factor)
                    .then(launch(times, partition(std::move(chain.y)), chain.t, 2)));
  };
  try {
    giving(0).sync();
  } catch (const ShapeError& refusal) {
    chain.y = refusal.reclaim<float, 1>();
  }
  CHECK(chain.y.to_host() == Floats(3, 0));
  CHECK(giving(4).sync().to_host() == Floats(3, 8));
}

TEST_CASE("another pipeline of the same kernels compiles nothing, on other tensors, sizes and numbers") {
  Chain(Device::reference(), 256).fused().sync();
  const std::int64_t compiles = stats().compiles;
  Chain chain(Device::reference(), 1024);
  fuse(twice_then(chain.y, chain.t, chain.x, 7)).sync();
  CHECK(stats().compiles == compiles);
  CHECK(chain.y.to_host() == Floats(1024, 14));
}

TEST_CASE("a fused pipeline is captured as one node, which follows Params and rebinding") {
  ON_EACH_DEVICE(device);
  Chain chain(device);
  Param<float> factor(3);
  Graph graph = capture(fuse(twice_then(chain.y, chain.t, chain.x, factor)));
  const std::int64_t launches = stats().launches;
  graph.replay().sync();
  CHECK(stats().launches == launches + 1);
  CHECK(chain.y.to_host() == Floats(3, 6));
  auto other = full<float>(device, {3}, 10);
  graph.rebind(chain.x, other);
  factor.set(4);
  graph.replay().sync();
  CHECK(chain.y.to_host() == Floats(3, 80));
  factor.set(0);
  CHECK_THROWS_WITH(graph.replay().sync(), ContainsSubstring("must not be 0"));
}

TEST_CASE("a fused pipeline may be empty, nested, precompiled and tuned") {
  Chain empty(Device::reference(), 0);
  empty.fused().sync();
  fuse(sequence({})).sync();
  Chain chain;
  auto z = zeros<float>(chain.x.device(), {3});
  precompile(chain.fused());
  fuse(chain.fused().then(launch(times, partition(z), chain.t, 5))).sync();
  CHECK(z.to_host() == Floats(3, 15));
  Chain tuned;
  tune("fused chain", std::array{1, 2}, [&](int warps) { return tuned.fused().with({.warps = warps}); }).sync();
  CHECK(tuned.y.to_host() == Floats(3, 6));
}

TEST_CASE("only a fused operation has a report") {
  Chain chain;
  Op<> plain = twice_then(chain.y, chain.t, chain.x);
  CHECK_THROWS_WITH(fusion_report(plain), ContainsSubstring("pass the result of st::fuse"));
  Op<> fused = fuse(std::move(plain));
  CHECK(fusion_report(fused).text() == "steps: 2, launches: 1, temporaries removed: 1\n  fused: 0 times, 1 times\n");
  std::move(fused).sync();
}

}  // namespace
}  // namespace safetile::test
