// Runs a function of one tile in a kernel, and its model on the host, line by line along an axis.
#pragma once

#include <safetile/safetile.hpp>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "ir/diagnostics.hpp"
#include "tests/kernels/suite.hpp"

namespace safetile::test {

using Numbers = std::vector<double>;
using LineModel = std::function<Numbers(Numbers)>;

/// Whole numbers from `low` to `high`.
inline Numbers random_numbers(int count, int low, int high) {
  std::minstd_rand engine(count);
  Numbers numbers(count);
  for (double& number : numbers) number = low + static_cast<int>(engine() % (high - low + 1));
  return numbers;
}

/// Applies `model` to each line along `axis` of a row-major array. It may change the length of the lines.
inline Numbers along(const Numbers& values, const std::vector<int>& shape, int axis, const LineModel& model) {
  const std::size_t inner = detail::ir::row_major_strides(shape)[axis];
  const std::size_t length = shape[axis];
  const std::size_t lines = values.size() / length;
  Numbers result;
  for (std::size_t i = 0; i < lines; ++i) {
    Numbers line;
    for (std::size_t k = 0; k < length; ++k) line.push_back(values[(i / inner * length + k) * inner + i % inner]);
    line = model(line);
    result.resize(lines * line.size());
    for (std::size_t k = 0; k < line.size(); ++k) result[(i / inner * line.size() + k) * inner + i % inner] = line[k];
  }
  return result;
}

/// Empty if the two are equal, taking NaN for equal to NaN.
inline std::string difference(const Numbers& actual, const Numbers& expected) {
  if (actual.size() != expected.size()) return "the sizes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    return "element " + std::to_string(i) + " is " + std::to_string(actual[i]) + ", not " + std::to_string(expected[i]);
  }
  return "";
}

#define CHECK_SAME(...) CHECK_THAT(difference(__VA_ARGS__), Catch::Matchers::IsEmpty())

template <class T, int... S>
class OneTile {
 public:
  using Input = Tile<T, S...>;

  OneTile(Device device, Numbers values) : device_(device), values_(std::move(values)) {}
  /// Whole numbers from `low` to `high`.
  OneTile(Device device, int low, int high) : OneTile(device, random_numbers((S * ...), low, high)) {}

  const Numbers& values() const { return values_; }

  /// The elements of the tile that a captureless lambda makes of this one.
  template <class Function>
  Numbers run(Function /*function*/) const {
    return run_into<Function>(std::type_identity<std::invoke_result_t<Function, Input>>{});
  }

  template <class Function>
  void check(int axis, Function function, const LineModel& model,
             detail::Location location = detail::Location::here()) const {
    INFO("line " << location.line << ": axis " << axis << " of "
                 << detail::ir::to_string(detail::ir::Type{detail::dtype_of<T>, {S...}}));
    CHECK_SAME(run(function), along(values_, {S...}, axis, model));
  }

 private:
  template <class Function, class U, int... R>
  Numbers run_into(std::type_identity<Tile<U, R...>> /*result*/) const {
    static const Kernel kernel{
        "one_tile", [](Mut<double, R...> z, Ref<T, S...> x) { z.store(cast<double>(Function{}(x.load()))); }};
    std::vector<T> elements;
    elements.reserve(values_.size());
    for (const double value : values_) elements.push_back(static_cast<T>(value));
    auto z = zeros<double>(device_, {R...});
    launch(kernel, partition(z), from_host(device_, elements, {S...})).sync();
    return z.to_host();
  }

  Device device_;
  Numbers values_;
};

}  // namespace safetile::test
