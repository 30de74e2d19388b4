// Products of tf32 and of the 8-bit types, which tensor cores cannot transpose.
#include <bit>

#include "tests/kernels/suite.hpp"
#include "tests/support/typed_gemm.hpp"

namespace safetile::test {
namespace {

constexpr Layout by_rows = Layout::aligned;
constexpr Layout by_columns = Layout::transposed;

// Integers take most of their range. Floats are small, so that even a sum of 14 bits is exact.
template <class T>
Matrix operand(int rows, int columns, unsigned seed) {
  if (!std::is_integral_v<T>) return random_matrix(rows, columns, seed);
  return map(random_matrix(rows, columns, seed, 15),
             [](double value) { return value + (std::is_signed_v<T> ? 0 : 128); });
}

template <class T, int BM, int BN, int BK>
void check_gemm(const Device& device, Layout a_layout, Layout b_layout, const Options& options = {}) {
  CAPTURE(BM, BN, BK, a_layout, b_layout, options.schedule);
  const int scale = is_cuda(device) ? 3 : 1;
  const Matrix a = operand<T>(scale * BM + 5, 2 * scale * BK + 3, 1);
  const Matrix b = operand<T>(2 * scale * BK + 3, scale * BN + 9, 2);
  Placed<SumOf<T>> c(device, a.rows, b.columns);
  launch(typed_gemm<T, BM, BN, BK>, partition(c.view()), Placed<T>(device, a, a_layout).view(),
         Placed<T>(device, b, b_layout).view())
      .with(options)
      .sync();
  CHECK_HOLDS(c, product(a, b));
}

TEMPLATE_TEST_CASE("tf32 and 8-bit operands may each lie either way round", "[sanitize]", tf32, f8e4m3, f8e5m2,
                   std::int8_t, std::uint8_t) {
  ON_EACH_DEVICE(device);
  constexpr int depth = 128 / sizeof(TestType);
  for (const Layout a : {by_rows, by_columns}) {
    for (const Layout b : {by_rows, by_columns}) check_gemm<TestType, 128, 64, depth>(device, a, b);
  }
  check_gemm<TestType, 128, 64, depth>(device, by_rows, by_columns, {.schedule = Schedule::multistage});
  check_gemm<TestType, 128, 64, depth>(device, Layout::unaligned, Layout::strided);
}

TEMPLATE_TEST_CASE("operands across K reach wgmma in tiles of any proportions", "", tf32, f8e4m3, std::int8_t) {
  ON_EACH_DEVICE(device);
  const bool has_wgmma = device.name() == "sim:sm_90a" || is_cuda(device);
  constexpr int depth = 128 / sizeof(TestType);
  check_gemm<TestType, 16, 64, depth / 2>(device, by_rows, by_rows);
  if (!has_wgmma && !is_full_run()) return;
  check_gemm<TestType, 128, 256, depth>(device, by_rows, by_rows);
  check_gemm<TestType, 256, 128, depth>(device, by_columns, by_rows);
  check_gemm<TestType, 128, 192, depth>(device, by_rows, by_rows);
  check_gemm<TestType, 48, 192, depth / 4>(device, by_rows, by_rows);
  check_gemm<TestType, 64, 64, depth>(device, by_rows, by_rows, {.warps = 8});
}

TEMPLATE_TEST_CASE("nested loops carry two sums whose B lies across K", "", tf32, f8e4m3, std::int8_t) {
  using T = TestType;
  using Sums = Tile<SumOf<T>, 64, 128>;
  static const Kernel kernel{"gated",
                             [](Mut<SumOf<T>, 64, 128> z, Ref<T, dyn, dyn> x, Ref<T, dyn, dyn> u, Ref<T, dyn, dyn> v) {
    Sums first = z.load();
    Sums second = 0;
    for (auto outer : range(ceil_div(x.extent(1), 64))) {
      for (auto k : range(2 * outer, 2 * outer + 2)) {
        const auto rows = load_tile<64, 32>(x, {z.index(0), k});
        first = mma(rows, load_tile<32, 128>(u, {k, z.index(1)}), first);
        second = mma(rows, load_tile<32, 128>(v, {k, z.index(1)}), second);
      }
      second += 1;
    }
    z.store(first - 2 * second);
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = operand<T>(70, 100, 1);
  const Matrix u = operand<T>(100, 136, 2);
  const Matrix v = operand<T>(100, 136, 3);
  const Matrix start = operand<T>(70, 136, 4);
  Placed<SumOf<T>> z(device, start);
  launch(kernel, partition(z.view()), Placed<T>(device, x).view(), Placed<T>(device, u).view(),
         Placed<T>(device, v).view())
      .sync();
  CHECK_HOLDS(z, zip(zip(start, product(x, u), std::plus{}), product(x, v),
                     [](double first, double second) { return first - 2 * (second + 2); }));
}

TEMPLATE_TEST_CASE("operands that are cast from floats may each lie either way round", "", tf32, f8e4m3) {
  using T = TestType;
  static const Kernel kernel{"casts", [](Mut<float, 64, 128> c, Ref<float, dyn, dyn> a, Ref<float, dyn, dyn> b) {
    Tile<float, 64, 128> sum = 0;
    for (auto k : range(ceil_div(a.extent(1), 32)))
      sum = mma(cast<T>(load_tile<64, 32>(a, {c.index(0), k})), cast<T>(load_tile<32, 128>(b, {k, c.index(1)})), sum);
    c.store(sum);
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(70, 67, 1);
  const Matrix b = random_matrix(67, 120, 2);
  for (const Layout left : {by_rows, by_columns}) {
    for (const Layout right : {by_rows, by_columns}) {
      CAPTURE(left, right);
      Placed<float> c(device, 70, 120);
      launch(kernel, partition(c.view()), Placed<float>(device, a, left).view(), Placed<float>(device, b, right).view())
          .sync();
      CHECK_HOLDS(c, product(a, b));
    }
  }
}

TEST_CASE("floats that are cast to tf32 on their way to a product round as any cast does") {
  static const Kernel kernel{"rounding", [](Mut<float, 64, 32> c, Ref<float, dyn, dyn> a, Ref<float, dyn, dyn> b) {
    c.store(
        mma(cast<tf32>(load_tile<64, 32>(a, {c.index(0), 0})), transpose(cast<tf32>(load_tile<32, 32>(b, {0, 0}))), 0));
  }};
  // Each row has one: ties to either side and their neighbours, overflow, subnormals, and NaNs with low bits alone.
  std::vector<float> values;
  for (const std::uint32_t high :
       {0x3F800000U, 0xBF802000U, 0x7F7FE000U, 0x007FE000U, 0x00002000U, 0x7F800000U, 0xFFFFE000U}) {
    for (const std::uint32_t low : {0U, 1U, 0xFFFU, 0x1000U, 0x1001U, 0x1FFFU})
      values.push_back(std::bit_cast<float>(high | low));
  }
  const auto rows = std::ssize(values);
  std::vector<float> first_column(rows * 32);
  for (int row = 0; row < rows; ++row) first_column[row * std::size_t{32}] = values[row];
  ON_EACH_DEVICE(device);
  auto c = zeros<float>(device, {rows, 32});
  launch(kernel, partition(c), from_host(device, first_column, {rows, 32}), full<float>(device, {32, 32}, 1)).sync();
  const std::vector<float> found = c.to_host();
  for (int row = 0; row < rows; ++row) {
    CAPTURE(std::bit_cast<std::uint32_t>(values[row]));
    const float expected = tf32(values[row]);
    const float result = found[row * std::size_t{32}];
    CAPTURE(std::bit_cast<std::uint32_t>(result));
    CHECK((std::isnan(expected) ? std::isnan(result) : result == expected));
  }
}

TEMPLATE_TEST_CASE("tf32 and 8-bit tiles may be shallow, narrow or odd", "", tf32, f8e4m3, std::int8_t) {
  ON_EACH_DEVICE(device);
  constexpr int step = 32 / sizeof(TestType);
  for (const Layout b : {by_rows, by_columns}) {
    check_gemm<TestType, 64, 40, step>(device, by_rows, b);  // No wgmma on integers has 40 columns.
    check_gemm<TestType, 64, 48, step + step / 2>(device, by_rows, b);
    check_gemm<TestType, 3, 5, 7>(device, by_columns, b);
  }
}

TEMPLATE_TEST_CASE("a tf32 or 8-bit product may feed the next, on either side or both", "", tf32, f8e4m3, std::int8_t) {
  using T = TestType;
  static const Kernel kernel{"chain", [](Mut<SumOf<T>, 64, 64> z, Ref<T, 64, 64> a, Ref<T, 64, 64> b) {
    const auto left = a.load();
    const auto right = transpose(b.load());
    const auto first = cast<T>(clamp(mma(left, right, 0), -3, 3));
    z.store(mma(first, right, mma(left, first, mma(first, first, 1))));
  }};
  ON_EACH_DEVICE(device);
  const Matrix a = random_matrix(64, 64, 1, 1);
  const Matrix b = random_matrix(64, 64, 2, 1);
  const Matrix first = map(product(a, b), [](double value) { return std::clamp(value, -3.0, 3.0); });
  const Matrix expected =
      zip(product(first, zip(b, first, std::plus{})), product(a, first), [](double x, double y) { return x + y + 1; });
  for (const Layout layout : {by_rows, by_columns}) {
    Placed<SumOf<T>> z(device, 64, 64);
    launch(kernel, partition(z.view()), Placed<T>(device, a).view(), Placed<T>(device, transposed(b), layout).view())
        .sync();
    CHECK_HOLDS(z, expected);
  }
}

TEST_CASE("an outer product of floats may take its operands from vectors") {
  static const Kernel kernel{"outer", [](Mut<float, 32, 32> z, Ref<float, 32> x) {
    z.store(mma(reshape<32, 1>(x.load()), reshape<1, 32>(x.load()), 0));
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(1, 32, 1);
  Placed<float> z(device, 32, 32);
  launch(kernel, partition(z.view()), Placed<float>(device, x).row()).sync();
  CHECK_HOLDS(z, product(transposed(x), x));
}

TEST_CASE("the sum of an 8-bit integer product wraps") {
  static const Kernel kernel{"wraps", [](Mut<std::int32_t, 64, 64> z, Ref<std::int8_t, 64, 32> a) {
    z.store(mma(a.load(), transpose(a.load()), std::numeric_limits<std::int32_t>::max()));
  }};
  ON_EACH_DEVICE(device);
  Placed<std::int32_t> z(device, 64, 64);
  launch(kernel, partition(z.view()), Placed<std::int8_t>(device, filled(64, 32, -128)).view()).sync();
  CHECK_HOLDS(z, filled(64, 64, 32 * 128 * 128 - 1 - 0x1p31));
}

TEST_CASE("8-bit floats sum in true f32, unless fast accumulation is asked for") {
  ON_EACH_DEVICE(device);
  // The first tile along K brings each sum to 2^17, and each later element adds 2^-4.
  const Matrix a = generate(64, 512, [](auto /*row*/, auto k) { return k < 128 ? 32 : 0.25; });
  const auto run = [&](const Options& options) {
    Placed<float> c(device, 64, 64);
    launch(typed_gemm<f8e4m3, 64, 64, 128>, partition(c.view()), Placed<f8e4m3>(device, a).view(),
           Placed<f8e4m3>(device, transposed(a), by_columns).view())
        .with(options)
        .sync();
    return c;
  };
  const Matrix exact = filled(64, 64, 0x1p17 + 384 * 0x1p-4);
  CHECK_HOLDS(run({}), exact);
  const Placed<float> fast = run({.fast_accumulation = true});
  CHECK_HOLDS(fast, exact, {.relative = 0x1p-11});
  if (device.name() == "sim:sm_90a") CHECK_HOLDS(fast, filled(64, 64, 0x1p17));
}

TEMPLATE_TEST_CASE("every 8-bit float keeps its value through a product, and through wide conversions", "", f8e4m3,
                   f8e5m2) {
  using T = TestType;
  static const Kernel convert{"convert", [](Mut<f16, 16, 256> wide, Mut<T, 16, 256> narrow, Ref<T, 16, 256> x) {
    wide.store(cast<f16>(x.load()));
    narrow.store(cast<T>(cast<float>(x.load()) * 1.3125F));
  }};
  ON_EACH_DEVICE(device);
  const auto value = [](std::int64_t bits) { return detail::decode_float(detail::dtype_of<T>, bits); };
  const Matrix x = generate(16, 256, [&](auto row, auto column) { return value((row + column) % 256); });
  const auto saturated = [](double number) { return static_cast<double>(static_cast<float>(T(number))); };
  const Matrix stored = map(x, saturated);
  Placed<f16> wide(device, 16, 256);
  Placed<T> narrow(device, 16, 256);
  launch(convert, partition(wide.view()), partition(narrow.view()), Placed<T>(device, x).view()).sync();
  CHECK_HOLDS(wide, stored);
  CHECK_HOLDS(narrow, map(stored, [](double number) { return number * 1.3125; }));

  const Matrix a = generate(256, 32, [&](auto row, auto k) { return k == row % 32 ? saturated(value(row)) : 0; });
  const Matrix ones = filled(32, 8, 1);
  Placed<float> c(device, 256, 8);
  launch(typed_gemm<T, 64, 8, 32>, partition(c.view()), Placed<T>(device, a).view(),
         Placed<T>(device, ones, by_columns).view())
      .sync();
  CHECK_HOLDS(c, product(a, ones));
}

TEMPLATE_TEST_CASE("every pair of 8-bit floats multiplies exactly, NaN, infinity and -0 included", "", f8e4m3, f8e5m2) {
  using OperandRef = Ref<std::uint8_t, dyn, dyn>;
  // They come as bits, since a cast would saturate an infinity.
  static const Kernel kernel{"pairs", [](Mut<float, 64, 64> c, OperandRef a, OperandRef b) {
    c.store(mma(bitcast<TestType>(load_tile<64, 32>(a, {c.index(0), 0})),
                bitcast<TestType>(load_tile<32, 64>(b, {0, c.index(1)})), 0));
  }};
  ON_EACH_DEVICE(device);
  const int step = GENERATE(3, 21);
  // At every other step of K, one side has a zero of either sign and the other a finite number.
  const auto operand_bits = [&](int side) {
    return generate(256, 32, [&](auto outer, auto k) {
      return k == step ? outer : (outer + k) / 2 % 2 * 0x80 + (k % 2 == side ? 0 : (7 * outer + k) % 0x7C);
    });
  };
  const Matrix a = operand_bits(0);
  const Matrix b = transposed(operand_bits(1));
  const auto value = [](double bits) {
    return detail::decode_float(detail::dtype_of<TestType>, static_cast<detail::Bits>(bits));
  };
  Placed<float> c(device, 256, 256);
  launch(kernel, partition(c.view()), Placed<std::uint8_t>(device, a).view(), Placed<std::uint8_t>(device, b).view())
      .sync();
  CHECK_HOLDS(c, product(map(a, value), map(b, value)));
}

}  // namespace
}  // namespace safetile::test
