// Usage: deployed_library FILE cpu|cuda write|run
// One process exports the library's kernels from an example, and another, with no compiler, runs them.
#include <safetile/export.hpp>
#include <safetile/kernels/attention.hpp>
#include <safetile/kernels/gemm.hpp>
#include <safetile/kernels/softmax.hpp>
#include <safetile/safetile.hpp>

#include <cmath>
#include <random>
#include <string_view>
#include <vector>

#include "backends/gpu/runtime/device.hpp"
#include "jit/targets.hpp"
#include "tests/export/deployed/expect.hpp"

namespace safetile::testing {
namespace {

Tensor<bf16, 2> random_matrix(const Device& device, int rows, int columns) {
  std::mt19937 random(rows + columns);
  std::normal_distribution<float> normal(0, 0.5f);
  std::vector<bf16> values(static_cast<std::size_t>(rows) * columns);
  for (bf16& value : values) value = bf16(normal(random));
  return from_host(device, values, {rows, columns});
}

/// Each step reads the one before, so that the last shows an error in any.
Op<> steps_into(Tensor<bf16, 2>& result) {
  const Device device = result.device();
  const View<bf16, 2> wide = zeros<bf16>(device, {256, 512}).view();
  const View<bf16, 2> weights = zeros<bf16>(device, {256, 512}).view();
  const View<bf16, 2> narrow = zeros<bf16>(device, {256, 64}).view();
  const auto as_head = [](const View<bf16, 2>& matrix) { return matrix.reshape({1, 1, 256, 64}); };
  const auto keys = as_head(random_matrix(device, 256, 64).view());
  return kernels::gemm(wide, random_matrix(device, 256, 128), random_matrix(device, 512, 128).transpose())
      .then(kernels::softmax(weights, wide))
      .then(kernels::gemm(narrow, weights, random_matrix(device, 512, 64), {.split_k = 2}))
      .then(kernels::attention(as_head(result.view()), as_head(narrow), keys, as_head(narrow), {.causal = true}));
}

std::vector<bf16> result_on(const Device& device) {
  auto result = zeros<bf16>(device, {256, 64});
  steps_into(result).sync();
  return result.to_host();
}

double relative_error(const std::vector<bf16>& got, const std::vector<bf16>& wanted) {
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    error += std::pow(static_cast<float>(got[i]) - static_cast<float>(wanted[i]), 2);
    norm += std::pow(static_cast<float>(wanted[i]), 2);
  }
  return std::sqrt(error / norm);
}

std::string target_of(const Device& device) {
  const auto* const gpu = dynamic_cast<const detail::gpu::GpuBackend*>(&detail::backend_of(device));
  return gpu != nullptr ? std::string(gpu->chip().target.name) : "cpu";
}

int run_on(const char* path, std::string_view name, std::string_view mode) {
  if (name == "cpu" ? detail::cpu_levels_here().empty() : detail::count_cuda_gpus() == 0) {
    std::puts("skipped: this machine has no such device");
    return 77;
  }
  if (mode == "write") {
    const Device device = detail::named_device(name);
    auto result = zeros<bf16>(device, {256, 64});
    KernelExport exported({target_of(device)});
    exported.add(steps_into(result));
    exported.save(path);
    return 0;
  }
  load_kernels(path);
  const std::vector<bf16> got = result_on(detail::named_device(name));
  finish();  // Before the interpreter, whose kernels count as compiled.
  expect(relative_error(got, result_on(Device::reference())) < 1e-2, "the result is the interpreter's");
  return failures;
}

}  // namespace
}  // namespace safetile::testing

int main(int /*count*/, char** words) {  // NOLINT(bugprone-exception-escape): an exception fails the test.
  return safetile::testing::run_on(words[1], words[2], words[3]);
}
