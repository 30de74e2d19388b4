// Kernels and matchers that the tests of the host API share.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <safetile/safetile.hpp>

#include <numeric>
#include <vector>

namespace st = safetile;

namespace safetile::testing {

using Ints = std::vector<int>;

/// Checks that an expression throws `Type` with each of the texts in its message.
#define CHECK_REFUSED(expression, Type, ...) \
  CHECK_THROWS_MATCHES(expression, Type, Catch::Matchers::MessageMatches(safetile::testing::ContainsAll{__VA_ARGS__}))

struct ContainsAll : Catch::Matchers::MatcherBase<std::string> {
  explicit ContainsAll(std::initializer_list<std::string> texts) : parts(texts) {}

  bool match(const std::string& message) const override {
    for (const std::string& part : parts) {
      if (message.find(part) == std::string::npos) return false;
    }
    return true;
  }
  std::string describe() const override { return "contains all of " + Catch::Detail::stringify(parts); }

  std::vector<std::string> parts;
};

/// 0, 1, 2, ...
inline Ints counting(int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

inline const Kernel add{
    "add", [](Mut<int, 4> z, Ref<int, dyn> x, Ref<int, dyn> y) { z.store(x.load_like(z) + y.load_like(z)); }};
inline const Kernel set{"set", [](Mut<int, 4> z, Scalar<int> value) { z.store(value); }};
inline const Kernel increment{"increment", [](Mut<int, 4> z) { z.store(z.load() + 1); }};
/// Fails if `index` is outside `x`.
inline const Kernel pick{"pick", [](Mut<int, 4> z, Ref<int, dyn> x, Index index) { z.store(x.at(index)); }};

}  // namespace safetile::testing
