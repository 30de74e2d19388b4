// What NVRTC makes of the kernel library, at the tile sizes that its benchmarks use.
#include <safetile/kernels.hpp>

#include "tests/gpu/codegen.hpp"

namespace safetile::test {
namespace {

namespace library = detail::library;

template <int Width>
void check_row_kernels(const std::string& target) {
  constexpr int rows = library::rows_per_program(Width);
  CAPTURE(Width);
  check_wide_accesses(library::softmax_kernel<bf16, rows, Width>, target);
  check_wide_accesses(library::rms_norm_kernel<bf16, bf16, rows, Width>, target);
  check_wide_accesses(library::layer_norm_kernel<bf16, bf16, rows, Width>, target);
}

TEST_CASE("the library's row kernels move 16 bytes at a time, with no spill") {
  const std::string target = GENERATE(from_range(targets({"sm_90a"})));
  CAPTURE(target);
  check_row_kernels<1024>(target);
  check_row_kernels<8192>(target);
  check_wide_accesses(library::long_softmax_kernel<bf16>, target, library::long_row_options);
  check_wide_accesses(library::long_rms_norm_kernel<bf16, bf16>, target, library::long_row_options);
  check_wide_accesses(library::long_layer_norm_kernel<bf16, bf16>, target, library::long_row_options);
}

TEST_CASE("the library's transpose and sum read 16 bytes at a time, with no spill") {
  const std::string target = GENERATE(from_range(targets({"sm_90a"})));
  CAPTURE(target);
  check_wide_accesses(library::transpose_kernel<bf16>, target);
  const auto& sum = library::reduction_kernel<library::Summing, float, float, dyn>;
  CHECK(uses(compile_cleanly(sum, target, {.warps = 8}), "ld.global", ".v4"));
}

TEST_CASE("the library's kernels that take indices from data keep their checks, and still read 16 bytes at a time") {
  const std::string target = GENERATE(from_range(targets({"sm_90a"})));
  const auto check = [&](const detail::KernelBase& kernel, const Options& options) {
    CAPTURE(target, kernel.name());
    const CompiledKernel compiled = compile_without_spills(kernel, target, options);
    CHECK_FALSE(compiled.resources().checks.empty());
    CHECK(uses(compiled, "ld.global", ".v4"));
  };
  check(library::embedding_kernel<bf16, std::int64_t, 16, 256>, {.warps = 4});
  check(library::long_cross_entropy_kernel<bf16, std::int64_t>, library::long_row_options);
  check(library::histogram_kernel<int, int, 4096>, {});
}

}  // namespace
}  // namespace safetile::test
