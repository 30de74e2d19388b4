#include <safetile/kernels/map.hpp>
#include <safetile/kernels/rms_norm.hpp>

#include "tests/fusion/compare.hpp"
#include "tests/fusion/kernels.hpp"

namespace safetile::test {
namespace {

TEST_CASE("a producer goes into a reduction, whose padding it does not change") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto t = make.scratch({10, 75});
    return kernels::map(t, [](auto x) { return exp(x); }, make.random({10, 75}))
        .then(launch(row_sum, partition(make.random({10, 1})), t));
  }, 1, summing);
}

TEST_CASE("a residual that is kept is stored by the norm that reads it", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto stream = make.random({70, 90});
    const auto normed = make.scratch({70, 90});
    return launch(accumulate, partition(stream), make.random({70, 90}))
        .then(kernels::rms_norm(normed, stream, make.random({90})))
        .then(launch(scale<>, partition(make.random({70, 90})), normed, 0.7F));
  }, 1, summing);
}

TEST_CASE("a reduction is computed where a broadcast of it is read") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto x = make.random({9, 60});
    const auto sums = make.scratch({9, 1});
    return launch(row_sum, partition(sums), x)
        .then(launch(add<>, partition(make.random({9, 60})), x, sums.broadcast_to({9, 60})));
  }, 1, summing);
}

TEST_CASE("a loop that a Scalar counts is planned anew for each count") {
  static const Kernel first_columns{"first_columns", [](Mut<float, 4, 1> y, OperandRef<> x, Scalar<int> count) {
    Tile<float, 4, 1> sums = 0;
    for (const auto k : range(count)) sums += load_tile<4, 1>(x, {y.index(0), k});
    y.store(sums);
  }};
  const int count = GENERATE(7, 3, 1, 0, -2, 7);
  check_fusion(Device::reference(), [&](Tensors& make) {
    const auto x = make.random({9, 60});
    const auto sums = make.scratch({9, 1});
    return launch(first_columns, partition(sums), x, count)
        .then(launch(add<>, partition(make.random({9, 60})), x, sums.broadcast_to({9, 60})));
  }, 1, summing);
}

TEST_CASE("a producer is repeated in each of its consumers") {
  ON_EACH_DEVICE(device);
  const Fusion fusion = compare(device, [](Tensors& make) {
    const auto t = make.scratch({40, 40});
    return launch(scale<>, partition(t), make.random({40, 40}), 3)
        .then(launch(matmul<>, partition(make.random({40, 70})), t, make.random({40, 70})))
        .then(launch(matmul<>, partition(make.random({70, 40})), make.random({70, 40}), t));
  });
  INFO(fusion.report.text());
  CHECK(fusion.launches <= 2);
  CHECK(fusion.report.temporaries_removed == 1);
  CHECK(fusion.error <= summing);
}

TEST_CASE("kernels with no formula fuse where one loads the very tile that the other stores") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto t = make.scratch({7, 100});
    const auto u = make.scratch({7, 100});
    return launch(running_sum, partition(t), make.random({7, 100}))
        .then(launch(running_sum, partition(u), t))
        .then(launch(softmax<>, partition(make.random({7, 100})), u));
  }, 1, summing);
}

TEST_CASE("bias, activation and residual become a product's epilogue", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto t = make.scratch<f16>({72, 80});
    const auto u = make.scratch<f16>({72, 80});
    const auto y = make.random<f16>({72, 80});
    return launch(matmul<f16, 64>, partition(t), make.random<f16>({72, 56}), make.random<f16>({56, 80}))
        .then(launch(add<f16>, partition(u), t, make.random<f16>({80}).broadcast_to({72, 80})))
        .then(kernels::map(t, [](auto x) { return max(x, x * 0.1); }, u))
        .then(launch(add<f16>, partition(y), t, make.random<f16>({72, 80})));
  }, 1);
}

TEST_CASE("both operands of a product may be computed in its loop, with a ragged depth", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_fusion(device, [](Tensors& make) {
    const auto a = make.scratch<f16>({72, 56});
    const auto b = make.scratch<f16>({80, 56});
    return kernels::map(a, [](auto x) { return x + 1; }, make.random<f16>({72, 56}))
        .then(launch(scale<f16>, partition(b), make.random<f16>({80, 56}), 0.3F))
        .then(launch(matmul<f16, 64>, partition(make.random<f16>({72, 80})), a, b.transpose()));
  }, 1, 1e-3);
}

TEST_CASE("a loop that multiplies its 64-bit total is not taken for a sum") {
  using Word = std::int64_t;
  static const Kernel hash{"hash", [](Mut<Word, 4, 1> y, OperandRef<Word> x) {
    Tile<Word, 4, 1> total = 0;
    for (const auto k : range(x.extent(1))) {
      total *= 31;
      total += load_tile<4, 1>(x, {y.index(0), k});
    }
    y.store(total);
  }};
  const Fusion fusion = compare(Device::reference(), [](Tensors& make) {
    const auto x = make.keep(full<Word>(make.device(), {9, 5}, 1));
    const auto hashes = make.scratch<Word>({9, 1});
    return launch(hash, partition(hashes), x)
        .then(launch(add<Word>, partition(make.keep(zeros<Word>(make.device(), {9, 5}))), x,
                     hashes.broadcast_to({9, 5})));
  }, {.ignore_costs = true});
  CHECK(fusion.error == 0);
}

TEST_CASE("a loop that a Param counts does not become a sum over all that its type can count") {
  static const Kernel first_tiles{"first_tiles", [](Mut<float, 4, 1> y, OperandRef<> x, Scalar<int> length) {
    Tile<float, 4, 32> sums = 0;
    for (const auto k : range(ceil_div(length, 32))) sums += load_tile<4, 32>(x, {y.index(0), k});
    y.store(reduce_sum<1>(sums));
  }};
  Tensors make(Device::reference());
  const auto sums = make.scratch({8, 1});
  Op<> fused = fuse(launch(first_tiles, partition(sums), make.random({8, 60}), Param<int>(40))
                        .then(launch(running_sum, partition(make.random({1, 8})), sums.transpose())),
                    {.ignore_costs = true});
  const FusionReport report = fusion_report(fused);
  INFO(report.text());
  REQUIRE(report.launches.size() == 2);
  std::move(fused).sync();
}

TEST_CASE("a sum along a broadcast axis has no more terms than the axis") {
  static const Kernel sum_of_five{"sum_of_five", [](Mut<float, 4, 1> y, Ref<float, dyn, 5> x) {
    y.store(reduce_sum<1>(load_tile<4, 5>(x, {y.index(0), 0})));
  }};
  check_fusion(Device::reference(), [](Tensors& make) {
    const auto sums = make.scratch({24, 1});
    return launch(sum_of_five, partition(sums), make.random({24, 1}).broadcast_to({24, 5}))
        .then(launch(running_sum, partition(make.random({4, 6})), sums.reshape({4, 6})));
  }, 1, summing, {.ignore_costs = true});
}

TEST_CASE("an epilogue finds its rows where a cyclic partition stores them one by one") {
  static const Kernel row_by_row{"row_by_row", [](Mut<float, 4, 32> y, OperandRef<> x) {
    for (const auto row : range(4)) store_tile(y, {row, 0}, scan_sum<1>(load_tile<1, 32>(x, {row, 0})));
  }};
  check_fusion(Device::reference(), [](Tensors& make) {
    const auto t = make.scratch({12, 32});
    return launch(row_by_row, partition(t).cyclic(0), make.random({4, 32}))
        .then(launch(add<>, partition(make.random({12, 32})), t, make.random({12, 32})));
  }, 1);
}

}  // namespace
}  // namespace safetile::test
