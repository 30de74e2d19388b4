// safetile's own rates on an AMD GPU. No library of ROCm's is needed to build them, so the add runs against HIP's copy,
// and the product's two schedules against each other.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/gpu/runtime/device.hpp"
#include "bench/harness/comparison.hpp"
#include "bench/harness/random.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

Device gpu() { return Device::amd(0); }

void require_cdna() {
  const Device device = gpu();
  const auto& backend = static_cast<const detail::gpu::GpuBackend&>(detail::backend_of(device));
  if (backend.chip().target.architecture == detail::gpu::Architecture::rdna3)
    throw DeviceError("tiles of 256 x 256 need a CDNA GPU");
}

double time_on_gpu(const Work& work) {
  return time_queued(work, [] { gpu().sync(); });
}

void compare_add(Comparison& comparison) {
  constexpr std::int64_t count = 1 << 27;
  const std::vector<float> values = random_values<float>(1, count);
  const auto x = from_host(gpu(), values);
  const auto y = full<float>(gpu(), {count}, 1);
  auto z = full<float>(gpu(), {count}, NAN);
  const auto ours = [&] { launch(kernels::add<float, 1024>, partition(z), x, y).async(); };
  ours();
  comparison.check(std::ranges::equal(z.to_host(), values, {}, {}, [](float value) { return value + 1; }) ? 0 : 1, 0);
  // A copy of half as many elements again moves the same bytes.
  const auto source = full<float>(gpu(), {count / 2 * 3}, 1);
  auto target = source.clone();
  comparison.race(
      {"HIP copy", bytes(3.0 * sizeof(float) * count), ours, [&] { copy(target, source).async(); }, time_on_gpu});
}

/// A square matrix, or its transpose, times a vector.
std::vector<double> times(const std::vector<bf16>& matrix, bool transposed, const std::vector<double>& vector) {
  const std::size_t n = vector.size();
  std::vector<double> product(n);
  for (std::size_t row = 0; row < n; ++row) {
    for (std::size_t column = 0; column < n; ++column) {
      product[transposed ? column : row] +=
          static_cast<float>(matrix[row * n + column]) * vector[transposed ? row : column];
    }
  }
  return product;
}

/// With `transposed`, B is stored as [N, K].
template <int BM, int BN, int BK>
void compare_schedules(Comparison& comparison, int n, bool transposed) {
  // A few roundings to bf16. One wrong tile of the largest product would be four times this.
  constexpr double tolerance = 4e-3;
  const auto a_values = random_values<bf16>(1, std::size_t{1} * n * n);
  const auto b_values = random_values<bf16>(2, a_values.size());
  const auto a = from_host(gpu(), a_values, {n, n});
  const auto b = from_host(gpu(), b_values, {n, n});
  auto c = zeros<bf16>(gpu(), {n, n});
  const auto run = [&](Schedule schedule) {
    launch(kernels::gemm<bf16, BM, BN, BK>, partition(c), a, transposed ? b.transpose() : b.view())
        .with({.schedule = schedule})
        .async();
  };
  // C v = A (B v) for a random v tests every element, in time that the host can afford.
  const std::vector<double> probe = random_values<double>(3, n);
  const std::vector<double> expected = times(a_values, false, times(b_values, transposed, probe));
  for (const Schedule schedule : {Schedule::multistage, Schedule::ping_pong}) {
    fill(c, NAN).async();
    run(schedule);
    comparison.check(relative_error(times(c.to_host(), false, probe), expected), tolerance);
  }
  comparison.race({"multistage", flops(2.0 * n * n * n), [&] { run(Schedule::ping_pong); },
                   [&] { run(Schedule::multistage); }, time_on_gpu});
}

template <int BM, int BN, int BK>
void add_gemm(int n, bool transposed, const std::function<void()>& needs) {
  add({.name = fmt::format("amd/gemm/bf16/{}/{}/ping_pong_{}x{}x{}", n, transposed ? "nk" : "kn", BM, BN, BK),
       .needs = needs,
       .body = [=](Comparison& comparison) { compare_schedules<BM, BN, BK>(comparison, n, transposed); }});
}

bool add_all() {
  add({.name = "amd/add/f32", .needs = gpu, .body = compare_add});
  add_gemm<128, 128, 32>(4096, true, gpu);
  for (const int n : {4096, 8192}) {
    for (const bool transposed : {true, false}) add_gemm<256, 256, 64>(n, transposed, require_cdna);
  }
  return true;
}

const bool registered = add_all();

}  // namespace
}  // namespace safetile::bench
