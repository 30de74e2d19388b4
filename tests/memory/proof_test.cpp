// Which checks the compiler proves away, and which it must keep.
#include "ir/passes/optimize.hpp"
#include "jit/kernel_state.hpp"
#include "tests/memory/access.hpp"

namespace safetile::test {
namespace {

using Indices = Tile<int, 64>;
using Table = Ref<float, dyn>;
using Lookup = Tile<float, 64> (*)(const Table&, const Indices&);

auto kernel_of(Lookup lookup) {
  return Kernel{"lookup", [](Mut<float, 64> z, const Table& x, Ref<int, dyn> at, Lookup read) {
    z.store(read(x, at.load_like(z)));
  }, lookup};
}

bool is_checked(Lookup lookup) {
  const detail::ir::Function traced = kernel_of(lookup).state()->function();
  const auto optimized = detail::ir::optimize(traced, detail::ir::assume_dense(traced.parameters, {}));
  return detail::ir::contains(optimized.body, detail::Opcode::check);
}

// Each macro argument is an expression in the table `x`, its length `n` and the indices `i`.
#define IS_CHECKED(...)                                                                 \
  is_checked([](const Table& x, [[maybe_unused]] const Indices& i) -> Tile<float, 64> { \
    [[maybe_unused]] const Index n = x.extent(0);                                       \
    return __VA_ARGS__;                                                                 \
  })

TEST_CASE("an index that is masked by its bounds, wrapped or clamped needs no check") {
  CHECK_FALSE(IS_CHECKED(gather(x, {i}, mask(i >= 0 && i < n))));
  CHECK_FALSE(IS_CHECKED(gather(x, {i}, mask(i <= n - 1 && i % 2 == 0 && i > 0))));
  CHECK_FALSE(IS_CHECKED(gather(x, {iota<64>()}, mask(iota<64>() < n))));
  CHECK_FALSE(IS_CHECKED(gather(x, {iota<64>()}, mask(valid_tile<64>(x, {0})))));
  CHECK_FALSE(IS_CHECKED(gather(x, {max(i, 0) % n})));
  CHECK_FALSE(IS_CHECKED(gather(x, {min(max(i, 0), n - 1)})));
  CHECK_FALSE(IS_CHECKED(gather(x, {max(min(i, n - 1), 0)})));
  CHECK_FALSE(IS_CHECKED(gather(x, {i & (n - 1)})));
}

TEST_CASE("an index that is off by one, or bounded on one side, keeps its check") {
  CHECK(IS_CHECKED(gather(x, {i})));
  CHECK(IS_CHECKED(gather(x, {i}, mask(i < n))));
  CHECK(IS_CHECKED(gather(x, {i}, mask(i >= 0 && i <= n))));
  CHECK(IS_CHECKED(gather(x, {i}, mask(i >= -1 && i < n))));
  CHECK(IS_CHECKED(gather(x, {i}, mask(i >= 0 || i < n))));
  CHECK(IS_CHECKED(gather(x, {i + 1}, mask(i >= 0 && i < n))));
  CHECK(IS_CHECKED(gather(x, {i}, mask(i >= 0 && cast<std::int8_t>(i) < n))));
  CHECK(IS_CHECKED(gather(x, {i % n})));
  CHECK(IS_CHECKED(gather(x, {max(i, 0) % (n + 1)})));
  CHECK(IS_CHECKED(gather(x, {min(max(i, 0), n)})));
  CHECK(IS_CHECKED(gather(x, {max(min(i, n - 1), 1)})));
}

TEST_CASE("a loop over an extent, and a byte that indexes 256 elements, need no check") {
  CHECK_FALSE(is_checked([](const Table& x, const Indices& /*i*/) {
    Tile<float, 64> sum = 0;
    for (auto k : range(x.extent(0))) sum = sum + x.at(k);
    return sum;
  }));
  const Kernel histogram{"histogram",
                         [](Atomic<int, 256> bins, Ref<std::uint8_t, 64> x) { atomic_add(bins, {x.load()}, 1, all); }};
  const detail::ir::Function& traced = histogram.state()->function();
  CHECK_FALSE(detail::ir::contains(detail::ir::optimize(traced, detail::ir::assume_dense(traced.parameters, {})).body,
                                   detail::Opcode::check));
}

TEST_CASE("resources lists each check that remains, with its file and line") {
  constexpr int line = __LINE__ + 3;
  const Kernel kernel{"two", [](Mut<float, 64> z, const Table& x, Index i) {
    z.store(x.at(0));
    z.store(z.load() + x.at(i));
  }};
  try {
    const std::vector<std::string> checks = compile(kernel, "sm_90a").resources().checks;
    REQUIRE(checks.size() == 1);
    CHECK_THAT(checks[0], ContainsSubstring(at_line(__FILE__, line)) && ContainsSubstring("outside argument 1"));
  } catch (const DeviceError& error) {
    SKIP(error.what());
  }
}

}  // namespace
}  // namespace safetile::test
