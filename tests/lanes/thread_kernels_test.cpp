#include "tests/lanes/thread_kernels.hpp"

#include <numeric>
#include <span>

#include "tests/gpu/codegen.hpp"

namespace safetile::testing {
namespace {

Tensor<float, 1> as_floats(const Device& device, const Ints& values) {
  return from_host(device, std::vector<float>(values.begin(), values.end()));
}

template <int Rank>
Ints as_ints(const Tensor<float, Rank>& tensor) {
  const std::vector<float> values = tensor.to_host();
  return {values.begin(), values.end()};
}

Ints product_of(const Ints& a, const Ints& b, int m, int n, int k) {
  return tabulate(m * n, [&](int i) {
    int sum = 0;
    for (int depth = 0; depth < k; ++depth) sum += a[i / n * k + depth] * b[depth * n + i % n];
    return sum;
  });
}

int occurrences(const CompiledKernel& kernel, const std::string& text) {
  const std::string& source = kernel.source();
  int count = 0;
  for (auto at = source.find(text); at != std::string::npos; at = source.find(text, at + 1)) ++count;
  return count;
}

CompiledKernel compiled(const detail::KernelBase& kernel, int threads) {
  return test::compile_without_spills(kernel, "sm_90a", warps_for(threads));
}

TEST_CASE("neighbouring accesses are right at any alignment, and checked", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Ints x = random_ints(1210, -99, 99);
  const auto all_of_x = as_floats(device, x);
  for (const int offset : {0, 1, 2}) {
    auto z = zeros<float>(device, {1200});
    const auto part = all_of_x.slice(0, offset, offset + 1200);
    launch(add_fours, partition(z), part, all_of_x.slice(0, 0, 1200), 299).with(warps_for(256)).sync();
    CHECK(as_ints(z) == tabulate(1200, [&](int i) { return i < 1196 ? x[i + offset] + x[i] : 0; }));
  }
  auto z = zeros<float>(device, {1200});
  for (const int length : {1196, 1199}) {
    const auto part = all_of_x.slice(0, 0, length);
    fill(z, 0).sync();
    CHECK_REFUSED(launch(add_fours, partition(z), part, part, 300).with(warps_for(256)).sync(), KernelError, "outside");
  }
}

TEST_CASE("a loop whose checks are made ahead still finds an index outside", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Ints a = random_ints(32 * 9, -9, 9);
  const Ints b = random_ints(9 * 32, -9, 9, 2);
  const auto multiply = [&](int m, int n, int missing) {
    auto c = zeros<float>(device, {m, n});
    launch(direct_product, partition(c), as_floats(device, a).slice(0, 0, m * 9),
           as_floats(device, b).slice(0, 0, 9 * n - missing), m, n, 9)
        .sync();
    return as_ints(c);
  };
  CHECK(multiply(32, 32, 0) == product_of(a, b, 32, 32, 9));
  CHECK(multiply(21, 19, 0) == product_of(a, b, 21, 19, 9));
  CHECK_REFUSED(multiply(32, 32, 1), KernelError, "outside argument 2");
}

TEST_CASE("a binary for aligned strides is not used for others", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Kernel rows{"rows", [](Mut<float, 32> z, Ref<float, dyn> x, Scalar<int> stride) {
    Tile<float, 32> sum;
    for (int i = 0; i < 4; ++i) sum += gather(x, {iota<32>() * stride + i});
    scatter(z, {iota<32>()}, sum, all);
  }};
  const auto x = as_floats(device, counting(512));
  auto z = zeros<float>(device, {32});
  Param<int> varying(16);
  auto graph = capture(launch(rows, partition(z), x, varying));
  for (const int stride : {16, 4, 3, 8}) {
    const Ints expected = tabulate(32, [&](int i) { return 4 * i * stride + 6; });
    launch(rows, partition(z), x, stride).sync();
    CHECK(as_ints(z) == expected);
    varying.set(stride);
    fill(z, 0).then(graph.replay()).sync();
    CHECK(as_ints(z) == expected);
  }
}

TEST_CASE("kernels with shared arrays give the right answers", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Ints a = random_ints(2048, -9, 9);
  const Ints b = random_ints(2048, -9, 9, 2);
  auto c = zeros<float>(device, {128, 128});
  launch(blocked_product, partition(c), as_floats(device, a), as_floats(device, b), 128, 16)
      .with(warps_for(256))
      .sync();
  CHECK(as_ints(c) == product_of(a, b, 128, 128, 16));

  auto sums = zeros<float>(device, {2});
  launch(tree_sum, partition(sums), as_floats(device, a), 300).with(warps_for(256)).sync();
  CHECK(as_ints(sums) == Ints{std::reduce(&a[0], &a[256]), std::reduce(&a[256], &a[300])});

  auto turned = zeros<float>(device, {64, 32});
  launch(padded_transpose, partition(turned), as_floats(device, a), 64).with(warps_for(256)).sync();
  CHECK(as_ints(turned) == tabulate(2048, [&](int i) { return a[i % 32 * 64 + i / 32]; }));

  const Ints wide = random_ints(8 * 70, 0, 1000);
  auto rows = as_floats(device, wide);
  launch(scale_rows, partition(rows.reshape({8, 70})), 70).with(warps_for(128)).sync();
  CHECK(as_ints(rows) == tabulate(8 * 70, [&](int i) {
    return wide[i] - *std::max_element(&wide[i / 70 * 70], &wide[i / 70 * 70] + 70);
  }));
}

const Kernel reverse_some{"reverse_some", [](Mut<int, 1, 1, 64> z, Scalar<int> kept) {
  const auto thread = iota<64>();
  const auto place = cast<int>(10000 * program_id(0) + 100 * program_id(1) + thread);
  Tile<int, 64> staged = -1;
  staged = scatter(staged, {thread}, place, mask(thread < kept));
  scatter(z, {0, 0, thread}, gather(staged, {63 - thread}), all);
}};

TEST_CASE("a masked scatter that has a lane for each element stands in for the fill", "[sanitize]") {
  ON_EACH_DEVICE(device);
  for (const int columns : {1, 7, 8}) {
    auto z = zeros<int>(device, {3, columns, 64});
    launch(reverse_some, partition(z), 40).sync();
    CHECK(z.to_host() == tabulate(3 * columns * 64, [&](int i) {
      return i % 64 < 24 ? -1 : i / 64 / columns * 10000 + i / 64 % columns * 100 + 63 - i % 64;
    }));
  }
}

TEST_CASE("a scatter into a fresh tile does not bring along its neighbour from the last one", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Kernel restart{"restart", [](Mut<int, 64> z, Index turns) {
    const auto even = 2 * iota<32>();
    Tile<int, 64> tile = 0;
    for ([[maybe_unused]] auto turn : range(turns)) {
      tile = scatter(tile, {even}, 100, all);
      tile = scatter(Tile<int, 64>(-1), {even + 1}, gather(tile, {even + 1}) + 1, all);
    }
    scatter(z, {even}, gather(tile, {even}), all);
    scatter(z, {even + 1}, gather(tile, {even + 1}), all);
  }};
  auto z = zeros<int>(device, {64});
  launch(restart, partition(z), 3).sync();
  CHECK(z.to_host() == tabulate(64, [](int i) { return i % 2 == 0 ? -1 : 3; }));
}

/// Only the first `wanted` lanes read a seed and step a generator.
const Kernel uneven_work{"uneven_work", [](Mut<unsigned, 64> z, Ref<unsigned, dyn> seeds, Scalar<int> wanted) {
  const auto thread = iota<64>();
  const auto is_busy = thread < wanted;
  auto state = gather(seeds, {thread}, mask(is_busy));
  for (int i = 0; i < 16; ++i) state = where(is_busy, (state ^ state >> 3) * 77U, state);
  scatter(z, {thread}, state + 1U, all);
}};

TEST_CASE("work that only some lanes want is right behind its branch", "[sanitize]") {
  ON_EACH_DEVICE(device);
  std::vector<unsigned> expected(64, 1);
  for (unsigned& state : std::span(expected).first(20)) {
    state = 5;
    for (int i = 0; i < 16; ++i) state = (state ^ state >> 3) * 77U;
    ++state;
  }
  const auto seeds = full<unsigned>(device, {20}, 5);
  auto z = zeros<unsigned>(device, {64});
  launch(uneven_work, partition(z), seeds, 20).with(warps_for(64)).sync();
  CHECK(z.to_host() == expected);
  CHECK_REFUSED(launch(uneven_work, partition(z), seeds, 21).with(warps_for(64)).sync(), KernelError, "outside");
}

TEST_CASE("a warp skips work that none of its lanes wants") {
  const CompiledKernel kernel = compiled(uneven_work, 64);
  CHECK(test::uses(kernel, "if (", ") {"));
}

TEST_CASE("kernels with a thread for each lane compile for AMD") {
  const auto check_builds = [](const detail::KernelBase& kernel, int threads) {
    const CompiledKernel built = test::compile_or_skip(kernel, "gfx942", warps_for(threads));
    CHECK_FALSE(built.bytes().empty());
  };
  check_builds(add_fours, 256);
  check_builds(tree_sum, 256);
  check_builds(scale_rows, 128);
  check_builds(uneven_work, 64);
}

TEST_CASE("a thread's neighbouring accesses become one") {
  const CompiledKernel kernel = compiled(add_fours, 256);
  CHECK(occurrences(kernel, "ld.global") == 2);
  CHECK(occurrences(kernel, "ld.global.nc.v4") == 2);
  CHECK(occurrences(kernel, "st.global.v4") == 1);
}

TEST_CASE("shared arrays stay in place, with the barriers that CUDA would need") {
  const CompiledKernel product = compiled(blocked_product, 256);
  CHECK(product.resources().shared_bytes == 8192);
  CHECK(occurrences(product, "bar.sync") == 2);
  CHECK(occurrences(product, "ld.shared") == 32);
  CHECK(occurrences(product, "ld.global.nc.v4") == 2);

  const CompiledKernel sum = compiled(tree_sum, 256);
  CHECK(occurrences(sum, "st.shared.v4") == 0);
  CHECK(occurrences(sum, "bar.sync") == 4);

  const CompiledKernel reversal = compiled(reverse_some, 64);
  CHECK(occurrences(reversal, "bar.sync") == 1);
}

TEST_CASE("shuffles, and updates that keep each element with its thread, need no barrier") {
  const CompiledKernel kernel = compiled(scale_rows, 128);
  CHECK(kernel.resources().shared_bytes == 0);
  CHECK(occurrences(kernel, "__shfl") == 6);
  CHECK(occurrences(kernel, "bar.") == 0);
}

TEST_CASE("a kernel that reaches memory by index alone gets a thread for each lane") {
  const CompiledKernel kernel = test::compile_without_spills(direct_product, "sm_90a");
  CHECK(kernel.resources().threads == 256);
}

}  // namespace
}  // namespace safetile::testing
