// Element-wise kernels, over every kind of argument.
#include "tests/kernels/suite.hpp"

namespace safetile::test {
namespace {

template <class T, int M, int N>
void check_add(const Device& device, int rows, int columns, Layout inputs = Layout::aligned,
               Layout output = Layout::aligned) {
  CAPTURE(M, N, rows, columns, inputs, output);
  const Matrix x = random_matrix(rows, columns, 1, 1);
  const Matrix y = random_matrix(rows, columns, 2, 1);
  Placed<T> z(device, rows, columns, output);
  launch(add<T, M, N>, partition(z.view()), Placed<T>(device, x, inputs).view(), Placed<T>(device, y, output).view())
      .sync();
  CHECK_HOLDS(z, zip(x, y, std::plus{}));
}

TEMPLATE_TEST_CASE("axpy updates a vector of any length in place", "[sanitize]", float, bf16) {
  ON_EACH_DEVICE(device);
  for (const int length : {0, 1, 3, 1024, 2056, 3001}) {
    CAPTURE(length);
    const Matrix x = random_matrix(1, length, 1);
    const Matrix y = random_matrix(1, length, 2);
    Placed<TestType> out(device, y);
    launch(axpy<TestType, 1024>, partition(out.row()), Placed<TestType>(device, x).row(), TestType(2)).sync();
    CHECK_HOLDS(out, zip(x, y, [](double a, double b) { return 2 * a + b; }));
  }
}

TEMPLATE_TEST_CASE("a ragged edge is neither read nor written", "", std::int8_t, std::int16_t, std::int64_t, f16,
                   f8e4m3, float, double) {
  ON_EACH_DEVICE(device);
  check_add<TestType, 16, 64>(device, 37, 80);
  check_add<TestType, 16, 64>(device, 37, 131);
}

TEMPLATE_TEST_CASE("arguments may be transposed, unaligned or strided", "[sanitize]", bf16, float) {
  ON_EACH_DEVICE(device);
  for (const Layout layout : {Layout::transposed, Layout::dense, Layout::unaligned, Layout::strided}) {
    check_add<TestType, 32, 32>(device, 40, 71, layout, Layout::aligned);
    check_add<TestType, 32, 32>(device, 40, 71, Layout::aligned, layout);
  }
  check_add<TestType, 32, 32>(device, 40, 72, Layout::transposed, Layout::transposed);
}

TEST_CASE("an empty output runs nothing") {
  ON_EACH_DEVICE(device);
  check_add<float, 32, 32>(device, 0, 40);
  check_add<float, 32, 32>(device, 40, 0);
}

TEST_CASE("the padded lanes of an odd tile store nothing", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_add<float, 1, 1>(device, 3, 5);
  check_add<float, 3, 3>(device, 10, 11);
  check_add<float, 3, 100>(device, 10, 252);
  check_add<bf16, 48, 96>(device, 100, 200);
  check_add<bf16, 100, 3>(device, 201, 8);
  check_add<std::int8_t, 5, 48>(device, 11, 112);
}

TEST_CASE("a store to a ragged view leaves the rest of each row alone") {
  ON_EACH_DEVICE(device);
  auto buffer = full<std::int8_t>(device, {32, 512}, 7);
  const auto ones = full<std::int8_t>(device, {32, 512}, 1);
  launch(add<std::int8_t, 32, 128>, partition(buffer.slice(1, 0, 466)), ones.slice(1, 0, 466), ones.slice(1, 0, 466))
      .sync();
  const Matrix expected = generate(32, 512, [](auto, auto column) { return column < 466 ? 2 : 7; });
  CHECK(std::ranges::equal(buffer.to_host(), expected.values));
}

TEST_CASE("one process serves aligned, moved and oddly strided arguments in turn") {
  ON_EACH_DEVICE(device);
  check_add<float, 4, 256>(device, 6, 1184);
  check_add<float, 4, 256>(device, 6, 1184, Layout::unaligned);
  check_add<float, 4, 256>(device, 6, 1185, Layout::dense);
  check_add<float, 4, 256>(device, 6, 1184);
}

template <int M, int N>
void check_broadcast(const Device& device) {
  static const Kernel kernel{"broadcast", [](Mut<float, M, N> z, Ref<float, dyn, dyn> x, Ref<float, dyn> by_column,
                                             Ref<float, dyn, dyn> by_row, Scalar<float> shift) {
    const auto scale = load_tile<M, 1>(by_row, {z.index(0), 0});
    z.store((x.load_like(z) - load_tile<N>(by_column, {z.index(1)})) * scale + shift);
  }};
  CAPTURE(M, N);
  const Matrix x = random_matrix(70, 140, 1);
  const Matrix by_column = random_matrix(1, 140, 2);
  const Matrix by_row = random_matrix(70, 1, 3);
  Placed<float> z(device, 70, 140);
  launch(kernel, partition(z.view()), Placed<float>(device, x).view(), Placed<float>(device, by_column).row(),
         Placed<float>(device, by_row).view(), 0.5F)
      .sync();
  CHECK_HOLDS(z, zip(zip(x, by_column, std::minus{}), by_row, [](double a, double b) { return a * b + 0.5; }));
}

TEST_CASE("rows, columns and scalars broadcast", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_broadcast<32, 64>(device);
  check_broadcast<3, 100>(device);
  check_broadcast<48, 1>(device);
}

TEST_CASE("a short vector that serves as a row and as a column is padded in both", "[sanitize]") {
  const auto body = [](Mut<float, 32, 32> z, Ref<float, dyn, dyn> x, Ref<float, dyn> v, bool row_first) {
    const auto line = load_tile<32>(v, {0}, pad(1));
    const auto tile = x.load_like(z);
    z.store(row_first ? tile + reshape<1, 32>(line) + reshape<32, 1>(line)
                      : tile + reshape<32, 1>(line) + reshape<1, 32>(line));
  };
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(32, 32, 1);
  const Matrix v = random_matrix(1, 20, 2);
  const auto padded = [&](std::int64_t i) { return i < 20 ? v(0, i) : 1; };
  for (const bool row_first : {true, false}) {
    Placed<float> z(device, 32, 32);
    launch(Kernel{"cross", body, row_first}, partition(z.view()), Placed<float>(device, x).view(),
           Placed<float>(device, v).row())
        .with({.warps = 4})
        .sync();
    CHECK_HOLDS(z, generate(32, 32, [&](auto i, auto j) { return x(i, j) + padded(i) + padded(j); }));
  }
}

TEST_CASE("a broadcast view repeats its elements") {
  ON_EACH_DEVICE(device);
  const Matrix row = random_matrix(1, 72, 1);
  const Matrix column = random_matrix(40, 1, 2);
  Placed<float> z(device, 40, 72);
  launch(add<float, 32, 32>, partition(z.view()), Placed<float>(device, row).view().broadcast_to({40, 72}),
         Placed<float>(device, column).view().broadcast_to({40, 72}))
      .sync();
  CHECK_HOLDS(z, generate(40, 72, [&](auto i, auto j) { return row(i, j) + column(i, j); }));
}

TEST_CASE("iota, reshape and the tile's index give each element its position") {
  static const Kernel kernel{"position", [](Mut<std::int32_t, 8, 48> z) {
    const auto row = z.index(0) * 8 + reshape<8, 1>(iota<8>());
    const auto column = z.index(1) * 48 + iota<48>();
    z.store(cast<std::int32_t>(where(column <= row * 5, row * 1000 + column, -1)));
  }};
  ON_EACH_DEVICE(device);
  Placed<std::int32_t> z(device, 21, 100);
  launch(kernel, partition(z.view())).sync();
  CHECK_HOLDS(z, generate(21, 100, [](auto row, auto column) { return column <= row * 5 ? row * 1000 + column : -1; }));
}

TEST_CASE("a load at any offset pads what lies outside") {
  static const Kernel kernel{"shift", [](Mut<bf16, 8, 64> z, Ref<bf16, dyn, dyn> x, Index down, Index right) {
    z.store(load_at<8, 64>(x, {z.index(0) * 8 + down, z.index(1) * 64 + right}, pad(9)));
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(20, 200, 1);
  for (const std::int64_t right : {130, -3, 8, 1000}) {
    CAPTURE(right);
    Placed<bf16> z(device, 24, 128);
    launch(kernel, partition(z.view()), Placed<bf16>(device, x).view(), std::int64_t{-1}, right).sync();
    CHECK_HOLDS(z, generate(24, 128, [&](auto row, auto column) {
      const bool inside = row >= 1 && row <= 20 && column + right >= 0 && column + right < 200;
      return inside ? x(row - 1, column + right) : 9;
    }));
  }
}

TEST_CASE("a tile may have three axes, and its argument any order of them") {
  static const Kernel kernel{"copy",
                             [](Mut<float, 2, 3, 16> z, Ref<float, dyn, dyn, dyn> x) { z.store(x.load_like(z)); }};
  ON_EACH_DEVICE(device);
  const Matrix values = generate(1, 20 * 5 * 7, [](auto, auto index) { return index; });
  Placed<float> z(device, 1, 5 * 7 * 20);
  const auto x = Placed<float>(device, values).row().reshape({20, 5, 7}).permute({1, 2, 0});
  launch(kernel, partition(z.row().reshape({5, 7, 20})), x).sync();
  CHECK_HOLDS(z, generate(1, 5 * 7 * 20, [](auto, std::int64_t index) {
    const std::int64_t source = index % 20 * 35 + index / 20;
    return source;
  }));
}

template <class T, int M, int N>
void check_transpose(const Device& device, int rows, int columns, Layout layout = Layout::aligned) {
  CAPTURE(M, N, rows, columns, layout);
  const Matrix x = random_matrix(columns, rows, 1, 1);
  Placed<T> z(device, rows, columns);
  launch(transpose_tiles<T, M, N>, partition(z.view()), Placed<T>(device, x, layout).view()).sync();
  CHECK_HOLDS(z, transposed(x));
}

TEST_CASE("a transposed tile swaps its axes", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_transpose<float, 64, 64>(device, 100, 136);
  check_transpose<float, 64, 64>(device, 100, 136, Layout::transposed);
  check_transpose<bf16, 32, 128>(device, 72, 200);
  check_transpose<bf16, 48, 100>(device, 99, 201, Layout::unaligned);
  check_transpose<std::int8_t, 64, 32>(device, 80, 48);
  check_transpose<double, 3, 16>(device, 7, 20);
}

TEST_CASE("a tile added to its own transpose is symmetric") {
  static const Kernel kernel{"symmetrise", [](Mut<float, 32, 32> z) {
    const auto tile = z.load();
    z.store(tile + transpose(tile));
  }};
  ON_EACH_DEVICE(device);
  const Matrix x = random_matrix(30, 30, 1);
  Placed<float> z(device, x);
  launch(kernel, partition(z.view())).sync();
  CHECK_HOLDS(z, zip(x, transposed(x), std::plus{}));
}

TEST_CASE("a view and its transpose can be read together") {
  ON_EACH_DEVICE(device);
  Placed<float> x(device, Matrix{2, 2, {1, 2, 3, 4}}, Layout::dense);
  Placed<float> z(device, 2, 2);
  launch(add<float, 32, 32>, partition(z.view()), x.view().transpose(), x.view()).sync();
  CHECK_HOLDS(z, Matrix{2, 2, {2, 5, 5, 8}});
}

TEST_CASE("each of 70000 tiles along either axis runs exactly once") {
  static const Kernel kernel{
      "count", [](Mut<std::int32_t, 1, 1> z) { z.store(z.load() + cast<std::int32_t>(z.index(0) + z.index(1))); }};
  ON_EACH_DEVICE(device);
  for (const int rows : {1, 70000}) {
    const int columns = 70000 / rows;
    Placed<std::int32_t> z(device, filled(rows, columns, 1), Layout::dense);
    launch(kernel, partition(z.view())).sync();
    CHECK_HOLDS(z, generate(rows, columns, [](auto row, auto column) { return 1 + row + column; }));
  }
}

TEST_CASE("offsets beyond 32 bits reach the right bytes") {
  if (!is_full_run()) SKIP("it needs 3 GiB; set SAFETILE_FULL=1");
  ON_EACH_DEVICE(device);
  auto buffer = zeros<std::uint8_t>(device, {3, std::int64_t{1} << 30});
  const Matrix x = generate(3, 4, [](auto row, auto column) { return 10 * row + column; });
  Placed<std::uint8_t> small(device, x);
  launch(add<std::uint8_t, 2, 4>, partition(buffer.slice(1, 0, 4)), small.view(), small.view()).sync();
  const std::int64_t byte = 2147483649;
  CHECK(buffer.reshape({buffer.size()}).slice(0, byte, byte + 1).to_host()[0] == 42);
  Placed<std::uint8_t> z(device, 3, 4);
  launch(add<std::uint8_t, 2, 4>, partition(z.view()), buffer.slice(1, 0, 4), small.view()).sync();
  CHECK_HOLDS(z, map(x, [](double value) { return 3 * value; }));
}

}  // namespace
}  // namespace safetile::test
