// Seeded random pipelines over a few matrices and their views.
#include <safetile/kernels/map.hpp>

#include "tests/fusion/compare.hpp"
#include "tests/fusion/kernels.hpp"

namespace safetile::test {
namespace {

using Matrix = View<float, 2>;

const Kernel shifted{"shifted", [](Mut<float, 5, 16> y, OperandRef<> x, Index down) {
  y.store(load_at<5, 16>(x, {y.origin(0) + down, y.origin(1) - 3}, pad(0.5F)) - y.load());
}};
const Kernel reversed_pieces{"reversed_pieces", [](Mut<float, 3, dyn> y, OperandRef<> x) {
  for (const auto piece : range(ceil_div(y.extent(1), 16) - 1, -1, -1))
    store_tile(y, {0, piece}, load_tile<3, 16>(y, {0, piece}) * 0.5F + load_tile<3, 16>(x, {y.index(0), piece}));
}};
const Kernel two_outputs{"two_outputs", [](Mut<float, 8, 8> y, Mut<float, 8, 8> z, OperandRef<> x) {
  y.store(abs(x.load_like(y)));
  store_tile(z, {0, 0}, x.load_like(y) + 1, mask(x.load_like(y) > 0.123F));
}};
const Kernel softmax_in_place{"softmax_in_place", [](Mut<float, 1, dyn> y) {
  const auto values = load_tile<1, 64>(y, {0, 0}, pad(minus_infinity));
  const auto powers = exp(values - reduce_max<1>(values));
  store_tile(y, {0, 0}, powers / reduce_sum<1>(powers));
}};

class Generator {
 public:
  Generator(Tensors& make, unsigned seed) : random_(seed), size_(std::array{8, 16, 20, 33, 48}[below(5)]) {
    for (int i = 0; i < count; ++i)
      matrices_.push_back(i < 3 ? make.random({size_, size_}) : make.scratch({size_, size_}));
  }

  Op<> pipeline() {
    std::vector<Op<>> steps;
    for (int left = 2 + below(5); left > 0; --left) steps.push_back(step());
    return sequence(std::move(steps));
  }

 private:
  static constexpr int count = 6;

  int below(int limit) { return static_cast<int>(random_() % limit); }
  int other_than(int first, int second = -1) {
    const int chosen = below(2) == 0 ? last_ : below(count);
    return chosen == first || chosen == second ? (last_ = below(count), other_than(first, second)) : chosen;
  }
  Matrix source(int matrix) {
    const Matrix& whole = matrices_[matrix];
    switch (below(8)) {
      case 0: return whole.transpose();
      case 1: return whole.slice(0, 1, 2).broadcast_to({size_, size_});
      case 2: return whole.slice(1, 0, 1).broadcast_to({size_, size_});
      default: return whole;
    }
  }

  Op<> step() {
    const int target = (last_ + 1 + below(count - 1)) % count;
    const int second = other_than(target);
    const Matrix y = below(6) == 0 ? matrices_[target].transpose() : matrices_[target];
    const Matrix a = source(other_than(target, second));
    const Matrix b = source(second);
    last_ = target;
    switch (below(17)) {
      case 0: return launch(scale<>, partition(y), b, 0.7F);
      case 1: return launch(scale<>, partition(y).cyclic(1), b, 1.3F);
      case 2: return launch(scale<>, partition(y.slice(0, 0, 5)), b.slice(0, 2, 7), 0.9F);
      case 3: return launch(add<>, partition(y), a, b);
      case 4: return launch(bump, partition(matrices_[last_ = second]));
      case 5: return launch(accumulate, partition(y), b);
      case 6: return launch(blur, partition(y), b);
      case 7: return launch(row_sum, partition(y.slice(1, 0, 1)), b);
      case 8: return launch(softmax<float, 64>, partition(y), b);
      case 9: return launch(running_sum, partition(y), b);
      case 10: return launch(matmul<float, 16>, partition(y), b, a);
      case 11: return launch(shifted, partition(y), b, below(5) - 2);
      case 12: return launch(reversed_pieces, partition(y), b);
      case 13: return launch(two_outputs, partition(y), partition(matrices_[second]), a);
      case 14: return launch(softmax_in_place, partition(matrices_[last_ = second]));
      case 15: return kernels::map(y, [](auto x) { return x * 0.5F - 1; }, b);
      default: return below(2) == 0 ? copy(y, b) : fill(y, 0.25F);
    }
  }

  std::mt19937 random_;
  int size_;
  std::vector<Matrix> matrices_;
  int last_ = 0;
};

TEST_CASE("random pipelines leave every tensor as they do unfused") {
  ON_EACH_DEVICE(device);
  const Seeds seeds = fuzz_seeds(device == Device::reference() ? 150 : 6);
  std::size_t saved = 0;
  for (unsigned seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    INFO("SAFETILE_FUZZ_SEED=" << seed);
    const Fusion fusion = compare(device, [&](Tensors& make) { return Generator(make, seed).pipeline(); },
                                  {.online_reductions = seed % 4 == 3, .ignore_costs = seed % 2 == 1});
    INFO(fusion.report.text());
    // A softmax of large sums magnifies their rounding.
    CHECK(fusion.error <= 1e-3);
    saved += fusion.report.steps.size() - fusion.report.launches.size();
  }
  CHECK(saved >= seeds.count / 2);
}

}  // namespace
}  // namespace safetile::test
