// ptxas keeps products in flight only where it can follow their registers.
#include <safetile/kernels/attention_backward.hpp>

#include "tests/gpu/codegen.hpp"

namespace safetile::test {
namespace {

using OperandRef = Ref<bf16, dyn, dyn>;

// Whether a product is still running at the end of a loop.
bool overlaps(const CompiledKernel& kernel) {
  std::istringstream source(kernel.source());
  bool is_running = false;
  for (std::string line; std::getline(source, line);) {
    if (line.find("wgmma.commit_group") != std::string::npos) is_running = true;
    if (line.find("wgmma.wait_group.sync.aligned 0") != std::string::npos) is_running = false;
    if (is_running && line.ends_with("  }")) return true;
  }
  return false;
}

TEST_CASE("the library's attention takes turns, and leaves products running") {
  using namespace detail::library;
  using Backward = AttentionBackward<bf16, 128, 64, 128>;
  const auto check = [](const CompiledKernel& compiled) {
    CHECK(uses(compiled, "bar.arrive"));
    CHECK(overlaps(compiled));
    CHECK_THAT(compiled.resources().warnings, Catch::Matchers::IsEmpty());
  };
  check(compile_cleanly(Attention<bf16, 128, 128, 128>::causal<NoRule>, "sm_90a"));
  // Its producer may spill, having given all that it can to the consumers.
  check(compile_or_skip(Backward::by_keys_causal, "sm_90a"));
}

TEST_CASE("products stay in flight in loops that follow each other, and with an A that was computed before them") {
  const Kernel kernel{"two_loops", [](Mut<bf16, 128, 64> o, OperandRef q, OperandRef k, OperandRef v) {
    const auto queries = load_tile<128, 64>(q, {o.index(0), 0}) * 0.125;
    Tile<float, 128, 64> sum = 0;
    const auto step = [&](const Index& j) {
      const auto scores = mma(queries, transpose(load_tile<64, 64>(k, {j, 0})), 0);
      sum = mma(cast<bf16>(max(scores, 0)), load_tile<64, 64>(v, {j, 0}), sum * reduce_max<1>(scores));
    };
    for (auto j : range(o.index(0))) step(j);
    for (auto j : range(o.index(0), ceil_div(k.extent(0), 64))) step(j);
    o.store(cast<bf16>(sum));
  }};
  CHECK(overlaps(compile_cleanly(kernel, "sm_90a")));
}

TEST_CASE("weights that are unpacked as B never return to shared memory") {
  const Kernel kernel{"unpacking",
                      [](Mut<bf16, 128, 256> c, OperandRef a, Ref<std::int8_t, dyn, dyn> b, Ref<bf16, dyn> scales) {
    const auto scale = load_tile<256>(scales, {c.index(1)});
    Tile<float, 128, 256> sum = 0;
    for (auto k : range(ceil_div(a.extent(1), 64))) {
      sum =
          mma(load_tile<128, 64>(a, {c.index(0), k}), cast<bf16>(load_tile<64, 256>(b, {k, c.index(1)})) * scale, sum);
    }
    c.store(cast<bf16>(sum));
  }};
  const CompiledKernel compiled = compile_or_skip(kernel, "sm_90a");
  CHECK(overlaps(compiled));
  CHECK_FALSE(uses(compiled, "st.shared"));
}

}  // namespace
}  // namespace safetile::test
