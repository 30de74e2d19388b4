// Runs a function of two tiles over lists of values.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <safetile/safetile.hpp>

#include <vector>

#include "tests/support/devices.hpp"

namespace safetile::test {

template <class T>
using Values = Tile<T, 128>;
/// A pointer, so that all functions of one type share one C++ instantiation of the kernel.
template <class T, class Result = T>
using Function = Values<Result> (*)(const Values<T>&, const Values<T>&);

template <class T, class Result = T>
std::vector<Result> evaluate(const Device& device, std::type_identity_t<Function<T, Result>> function,
                             const std::vector<T>& x, const std::vector<T>& y) {
  const Kernel kernel{"evaluate", [](Mut<Result, 128> z, Ref<T, dyn> a, Ref<T, dyn> b, Function<T, Result> apply) {
    z.store(apply(a.load_like(z), b.load_like(z)));
  }, function};
  auto z = zeros<Result>(device, {std::ssize(x)});
  launch(kernel, partition(z), from_host(device, x), from_host(device, y)).sync();
  return z.to_host();
}

}  // namespace safetile::test

/// A function of `x` and `y`, both of the given type.
#define OF_XY(Type, ...) []([[maybe_unused]] const Type& x, [[maybe_unused]] const Type& y) { return __VA_ARGS__; }
