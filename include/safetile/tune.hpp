// Choosing the fastest of several ways to do one thing, by measurement.
#pragma once

#include <safetile/detail/describe_config.hpp>
#include <safetile/op.hpp>

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace safetile {
namespace detail {

/// The configs and the function of a call of st::tune, with their types erased.
class Candidates {
 public:
  virtual std::size_t size() const = 0;
  virtual TaskHandle make(std::size_t index) const = 0;
  virtual void describe(std::size_t index, ConfigWriter& out) const = 0;

 protected:
  ~Candidates() = default;
};

TaskHandle make_tuned(std::string_view key, Integers shape, const Candidates& candidates);

/// The sizes that a caller adds to a key: a braced list, or any range of integers.
struct TuningShape {
  TuningShape(std::initializer_list<Integer> list) {
    for (const Integer extent : list) extents.push_back(extent.value);
  }
  template <class Range>
    requires std::is_integral_v<std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>>
  TuningShape(const Range& range) : extents(std::begin(range), std::end(range)) {}

  std::vector<std::int64_t> extents;
};

template <class X>
inline constexpr bool is_operation = false;
template <class Result>
inline constexpr bool is_operation<Op<Result>> = true;

/// `with_config(index, use)` calls `use` with that config. `First` is the type of the first.
template <class First, class WithConfig, class Make>
auto tune_among(std::string_view key, Integers shape, std::size_t count, const WithConfig& with_config, Make& make) {
  static_assert(std::is_invocable_v<Make&, First&>, "the last argument of st::tune must take one config");
  using Operation = std::invoke_result_t<Make&, First&>;
  static_assert(is_operation<Operation>, "the function of st::tune must return an operation: leave out .sync()");

  struct Erased final : Candidates {
    Erased(std::size_t count, const WithConfig& with_config, Make& make)
        : count_(count), with_config_(with_config), make_(make) {}

    std::size_t size() const override { return count_; }
    TaskHandle make(std::size_t index) const override {
      TaskHandle task(nullptr);
      with_config_(index, [&](auto& config) {
        static_assert(std::is_same_v<decltype(make_(config)), Operation>,
                      "every config must give an operation with the same result");
        Operation operation = make_(config);
        task = std::move(Access::data(operation));
      });
      return task;
    }
    void describe(std::size_t index, ConfigWriter& out) const override {
      with_config_(index, [&](const auto& config) { describe_config(config, out); });
    }

   private:
    std::size_t count_;
    const WithConfig& with_config_;
    Make& make_;
  };
  return Access::make<Operation>(make_tuned(key, shape, Erased(count, with_config, make)));
}

template <class Configs, class Make>
auto tune_over(std::string_view key, Integers shape, Configs& configs, Make& make) {
  if constexpr (requires {
                  { std::begin(configs) } -> std::contiguous_iterator;
                  std::size(configs);
                }) {
    const auto with_config = [&](std::size_t index, const auto& use) { use(*(std::begin(configs) + index)); };
    return tune_among<decltype(*std::begin(configs))>(key, shape, std::size(configs), with_config, make);
  } else if constexpr (requires { std::begin(configs) != std::end(configs); }) {
    using Config = std::iter_value_t<decltype(std::begin(configs))>;
    // In a tuple, so that bools too are objects.
    std::vector<std::tuple<Config>> copies;
    for (auto&& config : configs) copies.emplace_back(config);
    const auto with_config = [&](std::size_t index, const auto& use) { use(std::get<0>(copies[index])); };
    return tune_among<Config>(key, shape, copies.size(), with_config, make);
  } else {
    static_assert(requires { std::get<0>(configs); },
                  "give st::tune its configs as a braced list, a range or a std::tuple");
    const auto with_config = [&](std::size_t index, const auto& use) {
      std::size_t place = 0;
      std::apply([&](auto&... config) { ((place++ == index ? use(config) : void()), ...); }, configs);
    };
    return tune_among<decltype(std::get<0>(configs))>(key, shape, std::tuple_size_v<Configs>, with_config, make);
  }
}

// The type of the configs in a list that does not say: that of the function's parameter, or else Options.
template <class Result, class Function, class Config>
std::remove_cvref_t<Config> parameter_of(Result (Function::*)(Config) const);
template <class Result, class Function, class Config>
std::remove_cvref_t<Config> parameter_of(Result (Function::*)(Config));
template <class Function>
auto config_for(const Function&, int) -> decltype(parameter_of(&Function::operator()));
template <class Result, class Config>
std::remove_cvref_t<Config> config_for(Result (*)(Config), int);
template <class Function>
Options config_for(const Function&, long);
template <class Make>
using ConfigFor = decltype(config_for(std::declval<Make&>(), 0));

}  // namespace detail

/// The operation `make(config)` for the fastest of `configs`: a range, a braced list, or a tuple of different types.
/// The first run for a key, model of device and class of shapes times them all on copies of what they write.
/// `make` is called several times, and only before this returns.
template <class Configs, class Make>
auto tune(std::string_view key, Configs&& configs, Make&& make) {
  return detail::tune_over(key, {}, configs, make);
}
template <class Make, class Config = detail::ConfigFor<Make>>
auto tune(std::string_view key, std::initializer_list<Config> configs, Make&& make) {
  return detail::tune_over(key, {}, configs, make);
}

/// The same, with sizes that the tensors do not show added to the class of shapes.
template <class Configs, class Make>
auto tune(std::string_view key, const detail::TuningShape& shape, Configs&& configs, Make&& make) {
  return detail::tune_over(key, shape.extents, configs, make);
}
template <class Make, class Config = detail::ConfigFor<Make>>
auto tune(std::string_view key, const detail::TuningShape& shape, std::initializer_list<Config> configs, Make&& make) {
  return detail::tune_over(key, shape.extents, configs, make);
}

/// Names the file of results, in place of SAFETILE_TUNE_FILE and the default; "" goes back to those. Results that are
/// only in memory are forgotten.
void set_tuning_file(const std::string& path);
/// With false, st::tune runs no trials: it uses the recorded config, or else the first. It overrides SAFETILE_TUNE.
void allow_tuning_trials(bool are_allowed);

}  // namespace safetile
