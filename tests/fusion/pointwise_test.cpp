#include <safetile/kernels/map.hpp>

#include "tests/fusion/compare.hpp"
#include "tests/fusion/kernels.hpp"

namespace safetile::test {
namespace {

TEST_CASE("a chain of element-wise launches is one launch, which rounds wherever they stored", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const auto chain = [&]<class T>(Tensors& make) {
    const auto x = make.random<T>({37, 70});
    const auto t = make.scratch<T>({37, 70});
    const auto u = make.scratch<T>({37, 70});
    return launch(scale<T>, partition(t), x, 1.7F)
        .then(launch(add<T>, partition(u), t, x))
        .then(launch(scale<T, 3, 100>, partition(t), u, 0.3F))
        .then(launch(add<T>, partition(make.random<T>({37, 70})), t, u));
  };
  check_fusion(device, [&](Tensors& make) { return chain.operator()<float>(make); }, 1);
  check_fusion(device, [&](Tensors& make) { return chain.operator()<bf16>(make); }, 1);
}

TEST_CASE("tensors between the launches are written too, in place or not") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto x = make.random({21, 50});
    const auto y = make.random({21, 50});
    const auto z = make.random({21, 50});
    return launch(bump, partition(x))
        .then(launch(scale<>, partition(y), x, 1.3F))
        .then(launch(accumulate, partition(z), y))
        .then(launch(accumulate, partition(x), z))
        .then(launch(bump, partition(y)));
  }, 1);
}

TEST_CASE("a consumer may read its producer's output through another view") {
  ON_EACH_DEVICE(device);
  const auto through = [&](std::int64_t rows, std::int64_t columns,
                           const std::function<View<float, 2>(View<float, 2>)>& view) {
    check_fusion(device, [&](Tensors& make) {
      const auto t = make.scratch({24, 40});
      return launch(scale<>, partition(t), make.random({24, 40}), 3.1F)
          .then(launch(accumulate, partition(make.random({rows, columns})), view(t)));
    }, 1);
  };
  through(40, 24, [](const auto& t) { return t.transpose(); });
  through(10, 96, [](const auto& t) { return t.reshape({10, 96}); });
  through(7, 13, [](const auto& t) { return t.slice(0, 3, 10).slice(1, 1, 40, 3); });
  through(9, 40, [](const auto& t) { return t.slice(0, 5, 6).broadcast_to({9, 40}); });
}

TEST_CASE("stencils recompute their halos, and keep the padding at the edges", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto t = make.scratch({19, 45});
    const auto u = make.scratch({19, 45});
    const auto v = make.scratch({19, 45});
    return kernels::map(t, [](auto x) { return tanh(x) + 2; }, make.random({19, 45}))
        .then(launch(blur, partition(u), t))
        .then(launch(blur, partition(v), u))
        .then(kernels::map(make.random({19, 45}), [](auto x) { return x * x; }, v));
  }, 1);
}

TEST_CASE("a cyclic partition, a gather and a masked store fuse") {
  ON_EACH_DEVICE(device);
  static const Kernel odd_only{"odd_only", [](Mut<float, 64> y, Ref<float, dyn> x) {
    store_tile(y, {0}, x.load_like(y) * 3, mask(x.load_like(y) > 0));
  }};
  static const Kernel pick{"pick", [](Mut<float, 32> y, Ref<float, dyn> x) {
    const auto from = (y.origin(0) + iota<32>()) * 7 % x.extent(0);
    y.store(gather(x, {from}));
  }};
  static const Kernel twice{"twice", [](Mut<float, 16> y, Ref<float, dyn> x) { y.store(x.load_like(y) * 2); }};
  check_fusion(device, [](Tensors& make) {
    const auto t = make.scratch({150});
    const auto u = make.scratch({150});
    return launch(twice, partition(t).cyclic(0), make.random({150}))
        .then(launch(odd_only, partition(u), t))
        .then(launch(pick, partition(make.random({90})), u));
  }, 1);
}

TEST_CASE("small launches that share nothing run side by side, whatever their grids", "[sanitize]") {
  ON_EACH_DEVICE(device);
  static const Kernel count{"count", [](Atomic<int, dyn> total, OperandRef<> x) {
    atomic_add(total, {iota<1>() * 0}, cast<int>(reshape<1>(load_tile<1, 1>(x, {program_id(0), 0}) > 0)), all);
  }};
  check_fusion(device, [](Tensors& make) {
    const auto x = make.random({20, 70});
    return when_all(launch(scale<>, partition(make.random({20, 70})), x, 2),
                    launch(row_sum, partition(make.random({20, 1})), x), launch(bump, partition(make.random({5, 5}))))
        .then(launch(count, atomic(make.keep(zeros<int>(make.device(), {1}))), x).grid({3}));
  }, 1);
}

TEST_CASE("a 64-bit difference wraps before its sign is tested") {
  using Word = std::int64_t;
  static const Kernel precedes{"precedes", [](Mut<Word, 4, 64> y, OperandRef<Word> a, OperandRef<Word> b) {
    y.store(cast<Word>(a.load_like(y) - b.load_like(y) < 0));
  }};
  check_fusion(Device::reference(), [](Tensors& make) {
    const auto filled = [&](Word value) { return make.keep(full<Word>(make.device(), {3, 5}, value)); };
    const auto t = make.scratch<Word>({3, 5});
    const auto u = make.scratch<Word>({3, 5});
    return launch(add<Word>, partition(t), filled(std::numeric_limits<Word>::max() - 1), filled(1))
        .then(launch(precedes, partition(u), t, filled(-1)))
        .then(launch(add<Word>, partition(filled(0)), u, u));
  }, 1);
}

}  // namespace
}  // namespace safetile::test
