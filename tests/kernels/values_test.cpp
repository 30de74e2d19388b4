// What operations mean at the edges of their types, and what a launch refuses.
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

Matrix row_of(const std::vector<double>& values) { return {1, std::ssize(values), values}; }

template <class To, class From>
void check_cast(const Device& device, const std::vector<double>& values, const std::vector<double>& expected) {
  static const Kernel kernel{"cast", [](Mut<To, 1024> z, Ref<From, dyn> x) { z.store(cast<To>(x.load_like(z))); }};
  CAPTURE(values);
  // Repeated to fill whole vectors, which GPUs convert in pairs.
  const auto repeat = [](const std::vector<double>& some) {
    return generate(1, 48, [&](auto, auto index) { return some[index % some.size()]; });
  };
  Placed<To> z(device, 1, 48);
  launch(kernel, partition(z.row()), Placed<From>(device, repeat(values)).row()).sync();
  CHECK_HOLDS(z, repeat(expected));
}

TEST_CASE("narrowing a float rounds once, to nearest even") {
  ON_EACH_DEVICE(device);
  check_cast<bf16, float>(device, {1.00390625, 1.01171875, not_a_number}, {1, 1.015625, not_a_number});
  check_cast<f16, float>(device, {2049, 2051, 65520, 0x1p-25, 0x1.8p-24}, {2048, 2052, infinity, 0, 0x1p-23});
  check_cast<bf16, double>(device, {1.00390625 + 0x1p-40, -1.00390625}, {1.0078125, -1});
  check_cast<bf16, std::int32_t>(device, {(1 << 30) + (1 << 22) + 1, 257}, {(1 << 30) + (1 << 23), 256});
  check_cast<f8e5m2, float>(device, {9, 11, 1e9}, {8, 12, 57344});
  check_cast<f8e4m3, float>(device, {17, -1e9, not_a_number}, {16, -448, not_a_number});
}

TEST_CASE("widening keeps every value") {
  ON_EACH_DEVICE(device);
  const std::vector<double> values{-448, 0x1p-9, 1.125, 0, not_a_number};
  check_cast<float, f8e4m3>(device, values, values);
  check_cast<float, f16>(device, values, values);
  check_cast<double, bf16>(device, values, values);
  check_cast<std::int64_t, std::int8_t>(device, {-128, -1, 127}, {-128, -1, 127});
  check_cast<float, std::uint8_t>(device, {0, 200, 255}, {0, 200, 255});
}

TEST_CASE("a float saturates to an integer, and an integer wraps") {
  ON_EACH_DEVICE(device);
  check_cast<std::int32_t, float>(device, {-2.9, 2.9, 1e20, -infinity, not_a_number}, {-2, 2, 0x1p31 - 1, -0x1p31, 0});
  check_cast<std::uint8_t, float>(device, {-5, 300, not_a_number}, {0, 255, 0});
  check_cast<std::int8_t, std::int32_t>(device, {200, -129, 256}, {-56, 127, 0});
}

TEST_CASE("the absolute value of the lowest integer stays negative when it is widened") {
  static const Kernel kernel{"abs", [](Mut<std::int64_t, 32> z, Ref<std::int16_t, dyn> x) {
    z.store(cast<std::int64_t>(abs(x.load_like(z))));
  }};
  ON_EACH_DEVICE(device);
  Placed<std::int64_t> z(device, 1, 3);
  launch(kernel, partition(z.row()), Placed<std::int16_t>(device, row_of({-32768, -5, 7})).row()).sync();
  CHECK_HOLDS(z, row_of({-32768, 5, 7}));
}

TEST_CASE("the bits of 0 or 1, read as a float, convert as a subnormal does") {
  static const Kernel kernel{"bits", [](Mut<std::int32_t, 32> z, Ref<float, dyn> x) {
    const auto tiny = bitcast<float>(cast<std::int32_t>(x.load_like(z) != 0));
    z.store(10 * cast<std::int32_t>(ceil(cast<double>(tiny))) + cast<std::int32_t>(tiny));
  }};
  ON_EACH_DEVICE(device);
  Placed<std::int32_t> z(device, 1, 2);
  launch(kernel, partition(z.row()), Placed<float>(device, row_of({3, 0})).row()).sync();
  CHECK_HOLDS(z, row_of({10, 0}));
}

TEST_CASE("integer division truncates, and gives 0 for a zero divisor") {
  using Row = Mut<std::int32_t, 8>;
  static const Kernel kernel{"divide", [](Row quotient, Row remainder, Row by_two, Row folded, Ref<std::int32_t, dyn> x,
                                          Ref<std::int32_t, dyn> y) {
    const auto dividend = x.load_like(quotient);
    quotient.store(dividend / y.load_like(quotient));
    remainder.store(dividend % y.load_like(quotient));
    by_two.store(dividend / 2);
    folded.store(Scalar<std::int32_t>(-7) / 2 * 10 + Scalar<std::int32_t>(-7) % 2);
  }};
  ON_EACH_DEVICE(device);
  using Output = Placed<std::int32_t>;
  Output quotient(device, 1, 4);
  Output remainder(device, 1, 4);
  Output by_two(device, 1, 4);
  Output folded(device, 1, 4);
  launch(kernel, partition(quotient.row()), partition(remainder.row()), partition(by_two.row()),
         partition(folded.row()), Output(device, row_of({-7, 7, 5, -0x1p31})).row(),
         Output(device, row_of({2, -2, 0, -1})).row())
      .sync();
  CHECK_HOLDS(quotient, row_of({-3, -3, 0, -0x1p31}));
  CHECK_HOLDS(remainder, row_of({-1, 1, 0, 0}));
  CHECK_HOLDS(by_two, row_of({-3, 3, 2, -0x1p30}));
  CHECK_HOLDS(folded, filled(1, 4, -31));
}

TEST_CASE("bytes compare as unsigned, and bools can be stored and loaded") {
  static const Kernel kernel{
      "compare", [](Mut<bool, 256> z, Ref<std::uint8_t, dyn> x) { z.store((x.load_like(z) > 100) != z.load()); }};
  ON_EACH_DEVICE(device);
  auto z = from_host(device, std::vector<bool>{false, false, false, true, true});
  launch(kernel, partition(z), from_host(device, std::vector<std::uint8_t>{200, 100, 101, 255, 0})).sync();
  CHECK(z.to_host() == std::vector<bool>{true, false, true, false, true});
}

TEMPLATE_TEST_CASE("exp is close over its whole range", "", float, double) {
  static const Kernel kernel{"exp", [](Mut<TestType, 256> z, Ref<TestType, dyn> x) { z.store(exp(x.load_like(z))); }};
  ON_EACH_DEVICE(device);
  Matrix x = generate(1, 1400, [](auto, auto index) { return static_cast<double>(index - 696) / 8; });
  x.values[0] = -infinity;
  x.values[1] = infinity;
  x.values[2] = not_a_number;
  x.values[3] = -1000;
  x.values[4] = 1000;
  Placed<TestType> z(device, 1, x.columns);
  launch(kernel, partition(z.row()), Placed<TestType>(device, x).row()).sync();
  CHECK_HOLDS(z, map(x, [](double value) { return std::exp(value); }),
              {.relative = 8 * std::numeric_limits<TestType>::epsilon()});
}

TEST_CASE("a launch that breaks a require is refused, and changes nothing") {
  ON_EACH_DEVICE(device);
  Placed<float> z(device, filled(4, 129, 5));
  CHECK_THROWS_MATCHES(
      launch(softmax<float, 4, 128>, partition(z.view()), Placed<float>(device, filled(4, 129, 1)).view()).sync(),
      ShapeError, MessageMatches(ContainsSubstring("a row must fit one tile") && ContainsSubstring("kernels.hpp:")));
  CHECK_HOLDS(z, filled(4, 129, 5));
}

TEST_CASE("an input shorter than the output that it is loaded like is refused") {
  ON_EACH_DEVICE(device);
  auto y = zeros<float>(device, {10});
  CHECK_THROWS_MATCHES(launch(axpy<float, 1024>, partition(y), zeros<float>(device, {9}), 1.0F).sync(), ShapeError,
                       MessageMatches(ContainsSubstring("'axpy'") && ContainsSubstring("load_like")));
}

TEST_CASE("a failed check names its line, and leaves the device usable", "[sanitize]") {
  static const Kernel kernel{"checked", [](Mut<float, 100> z, Ref<float, dyn> x) {
    check(x.load_like(z) >= 0, "no element may be negative");
    z.store(sqrt(x.load_like(z)));
  }};
  ON_EACH_DEVICE(device);
  Matrix x = filled(1, 250, 4);
  const auto run = [&] {
    Placed<float> z(device, 1, 250);
    launch(kernel, partition(z.row()), Placed<float>(device, x).row()).sync();
    CHECK_HOLDS(z, filled(1, 250, 2));
  };
  x.values[199] = -1;
  CHECK_THROWS_MATCHES(
      run(), KernelError,
      MessageMatches(ContainsSubstring("no element may be negative") && ContainsSubstring("values_test.cpp:")));
  x.values[199] = 4;
  run();
}

TEST_CASE("a pad that the element type cannot hold is an error with the line") {
  static const Kernel kernel{"bad_pad",
                             [](Mut<f8e4m3, 16> z, Ref<f8e4m3, dyn> x) { z.store(x.load_like(z, pad(-infinity))); }};
  CHECK_THROWS_MATCHES(compile(kernel, "reference"), CompileError,
                       MessageMatches(ContainsSubstring("f8e4m3") && ContainsSubstring("values_test.cpp:")));
}

}  // namespace
}  // namespace safetile::test
