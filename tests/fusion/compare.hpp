// Runs one pipeline twice on equal data, fused and as it was written.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <safetile/safetile.hpp>

#include <functional>
#include <random>
#include <vector>

#include "tests/support/devices.hpp"

namespace safetile::test {

/// Makes the tensors of a pipeline, and remembers those that are not temporaries.
class Tensors {
 public:
  explicit Tensors(const Device& device) : device_(device) {}

  /// Elements from -2 to 2 with all their digits, so that a rounding that is left out shows.
  template <class T = float, std::size_t Rank>
  View<T, Rank> random(const detail::Integer (&shape)[Rank]) {
    std::vector<T> values(detail::Layout::row_major(detail::to_array(shape)).size());
    for (T& value : values) value = static_cast<T>(std::uniform_real_distribution<float>(-2, 2)(random_));
    return keep(from_host(device_, values, shape));
  }
  template <class T, int Rank>
  View<T, Rank> keep(Tensor<T, Rank> tensor) {
    const View<T, Rank> view = tensor;
    readers_.push_back([view] {
      std::vector<double> values;
      for (const T value : view.to_host()) values.push_back(static_cast<double>(value));
      return values;
    });
    return view;
  }
  template <class T = float, std::size_t Rank>
  View<T, Rank> scratch(const detail::Integer (&shape)[Rank]) {
    auto tensor = temporary<T>(device_, shape);
    return tensor;
  }

  const Device& device() const { return device_; }
  /// Of each tensor that was kept, in order.
  std::vector<std::vector<double>> contents() const;

 private:
  Device device_;
  std::mt19937 random_{1};
  std::vector<std::function<std::vector<double>()>> readers_;
};

using Pipeline = std::function<Op<>(Tensors&)>;

struct Fusion {
  FusionReport report;
  std::int64_t launches = 0;  ///< As st::stats counts them.
  /// The largest difference between the two runs, over the largest element of that tensor.
  double error = 0;
  std::vector<std::vector<double>> contents;

  bool is_declined(FusionReport::Reason reason) const;
};

Fusion compare(const Device& device, const Pipeline& pipeline, const FuseOptions& options = {});

/// Checks the number of launches, and that every tensor ends as it does unfused.
void check_fusion(const Device& device, const Pipeline& pipeline, int launches, double tolerance = 0,
                  const FuseOptions& options = {});

struct Seeds {
  unsigned first;
  unsigned count;
};

/// From SAFETILE_FUZZ_SEED and SAFETILE_FUZZ_COUNT. By default there are `usual`, or 20 times as many in a full run.
Seeds fuzz_seeds(int usual);

/// Sums may be taken in another order.
inline constexpr double summing = 1e-5;

}  // namespace safetile::test
