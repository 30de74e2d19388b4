// Seeded random pipelines of random kernels, on random partitions and views.
#include "tests/fusion/random_kernels.hpp"

#include <array>

#include "tests/fusion/compare.hpp"

namespace safetile::test {
namespace {

using Matrix = View<Word, 2>;

class Generator {
 public:
  Generator(Tensors& make, unsigned seed) : dice_(seed), size_(std::array{4, 6, 8, 9, 12}[dice_.below(5)]) {
    for (int i = 0; i < kept; ++i) {
      std::vector<Word> values(size_ * size_);
      for (Word& value : values) value = dice_.below(19) - 9;
      matrices_.push_back(make.keep(from_host(make.device(), values, {size_, size_})));
    }
    for (int i = kept; i < count; ++i) matrices_.push_back(make.scratch<Word>({size_, size_}));
  }

  Op<> pipeline() {
    std::vector<Op<>> steps;
    for (int i = kept; i < count; ++i) steps.push_back(fill(matrices_[i], 7));
    for (int left = 2 + dice_.below(3); left > 0; --left) steps.push_back(step(left == 1 ? kept : count));
    return sequence(std::move(steps));
  }

 private:
  static constexpr int kept = 3;
  static constexpr int count = 5;

  int other_than(int matrix) { return (matrix + 1 + dice_.below(count - 1)) % count; }

  Matrix source(const Matrix& whole) {
    switch (dice_.below(14)) {
      case 0: return whole.transpose();
      case 1: return whole.slice(0, 1, 2).broadcast_to({size_, size_});
      case 2: return whole.slice(1, 1, 2).broadcast_to({size_, size_});
      case 3: return whole.slice(1, 0, size_, 2);
      case 4: return size_ % 2 == 0 ? whole.reshape({size_ / 2, size_ * 2}) : whole;
      default: return whole;
    }
  }

  Matrix target(const Matrix& whole) {
    switch (dice_.below(14)) {
      case 0: return whole.transpose();
      case 1: return whole.slice(0, 1, size_);
      case 2: return size_ % 2 == 0 ? whole.reshape({size_ * 2, size_ / 2}) : whole;
      default: return whole;
    }
  }

  template <int Rows, int Columns, int OwnedRows, int OwnedColumns>
  Op<> one_output(const Matrix& y, const Matrix& a, const Matrix& b) {
    const Kernel kernel{
        "one", [](Mut<Word, OwnedRows, OwnedColumns> z, const Words& p, const Words& q, Index number, unsigned seed) {
      write_randomly<Rows, Columns>(z, p, q, number, seed);
    }, dice_.seed()};
    constexpr bool owns_rows = OwnedColumns == dyn;
    const int map = dice_.below(12);
    const auto parts = [&] {
      switch (map) {
        case 0: return partition(y).cyclic(0);
        case 1: return owns_rows ? partition(y).chunks(1, 8) : partition(y).cyclic(1);
        case 2: return partition(y).permuted({1, 0});
        case 3: return partition(y).along({1, 2});
        default: return partition(y);
      }
    };
    Op<> operation = launch(kernel, parts(), a, b, dice_.below(4));
    if (map != 4) return operation;
    return std::move(operation).programs({ceil_div(y.extent(0), OwnedRows) + dice_.below(2),
                                          (owns_rows ? 1 : ceil_div(y.extent(1), OwnedColumns)) + dice_.below(2)});
  }

  Op<> two_outputs(const Matrix& y, const Matrix& z, const Matrix& x) {
    const Kernel kernel{"two",
                        [](Mut<Word, 2, 4> first, Mut<Word, 2, 4> second, const Words& p, Index number, unsigned seed) {
      write_randomly<2, 4>(first, p, p, number, seed);
      write_randomly<2, 4>(second, p, p, number, seed + 1);
    }, dice_.seed()};
    return launch(kernel, partition(y), partition(z), x, 1);
  }

  /// Writes one of the first `choices` matrices, and mostly reads the one that was written last.
  Op<> step(int choices) {
    const int written = dice_.one_in(5) ? last_ : dice_.below(choices);
    const int first = written != last_ ? last_ : other_than(written);
    const int second = other_than(written);
    last_ = written;
    const Matrix y = target(matrices_[written]);
    const Matrix a = source(matrices_[first]);
    const Matrix b = source(matrices_[second]);
    switch (dice_.below(second != first ? 7 : 6)) {
      case 0: return one_output<1, 4, 2, 4>(y, a, b);
      case 1: return one_output<2, 4, 2, dyn>(y, a, b);
      case 2: return one_output<3, 3, 3, 3>(y, a, b);
      case 3: return one_output<2, 4, 4, 8>(y, a, b);
      case 6: return two_outputs(matrices_[written], matrices_[second], a);
      default: return one_output<2, 4, 2, 4>(y, a, b);
    }
  }

  Dice dice_;
  int size_;
  std::vector<Matrix> matrices_;
  int last_ = 0;
};

TEST_CASE("random integer kernels give exactly the reference's unfused values when fused") {
  ON_EACH_DEVICE(device);
  const Seeds seeds = fuzz_seeds(device == Device::reference() ? 400 : 16);
  std::size_t saved = 0;
  for (unsigned seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    INFO("SAFETILE_FUZZ_SEED=" << seed);
    const auto pipeline = [&](Tensors& make) { return Generator(make, seed).pipeline(); };
    const Fusion fusion =
        compare(device, pipeline, {.online_reductions = seed % 4 == 3, .ignore_costs = seed % 4 != 0});
    INFO(fusion.report.text());
    Tensors expected(Device::reference());
    pipeline(expected).sync();
    CHECK(fusion.error == 0);
    CHECK(fusion.contents == expected.contents());
    saved += fusion.report.steps.size() - fusion.report.launches.size();
  }
  CHECK(saved >= seeds.count / 8);
}

}  // namespace
}  // namespace safetile::test
