// Runs a vector add and a matrix product on the best device, and prints the error and the speed of each.
#include <safetile/safetile.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

namespace {

namespace st = safetile;
using st::bf16;
using st::dyn;

const st::Kernel add{"add", [](st::Mut<float, 1024> z, st::Ref<float, dyn> x, st::Ref<float, dyn> y) {
  z.store(x.load_like(z) + y.load_like(z));
}};

const st::Kernel gemm{"gemm", [](st::Mut<bf16, 128, 256> c, st::Ref<bf16, dyn, dyn> a, st::Ref<bf16, dyn, dyn> b) {
  st::require(a.extent(1) == b.extent(0), "inner extents must agree");
  st::Tile<float, 128, 256> sum = 0;
  for (auto k : st::range(st::ceil_div(a.extent(1), 64))) {
    sum = st::mma(st::load_tile<128, 64>(a, {c.index(0), k}), st::load_tile<64, 256>(b, {k, c.index(1)}), sum);
  }
  c.store(st::cast<bf16>(sum));
}};

template <class T>
std::vector<T> random_values(std::int64_t count, unsigned seed) {
  std::minstd_rand engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<T> values(count);
  std::ranges::generate(values, [&] { return uniform(engine); });
  return values;
}

// The seconds that one run takes. The first run compiles the kernel, and is left out.
template <class MakeOperation>
double seconds_of(const st::Device& device, MakeOperation make) {
  constexpr int runs = 10;
  make().sync();
  const auto start = std::chrono::steady_clock::now();
  for (int run = 0; run < runs; ++run) make().async();
  device.sync();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
}

// The norm of the differences over the norm of the exact values.
class RelativeError {
 public:
  void add(double got, double exact) {
    differences_ += (got - exact) * (got - exact);
    values_ += exact * exact;
  }
  double value() const { return std::sqrt(differences_ / values_); }

 private:
  double differences_ = 0;
  double values_ = 0;
};

bool run_add(const st::Device& device, std::int64_t count) {
  const auto host_x = random_values<float>(count, 1);
  const auto host_y = random_values<float>(count, 2);
  const auto x = st::from_host(device, host_x);
  const auto y = st::from_host(device, host_y);
  auto z = st::zeros<float>(device, {count});
  const double seconds = seconds_of(device, [&] { return st::launch(add, st::partition(z), x, y); });

  const std::vector<float> host_z = z.to_host();
  RelativeError error;
  for (std::int64_t i = 0; i < count; ++i) error.add(host_z[i], double{host_x[i]} + host_y[i]);
  std::printf("add, f32, %lld elements: relative error %.1e, %.1f GB/s\n", static_cast<long long>(count), error.value(),
              3e-9 * sizeof(float) * count / seconds);
  return error.value() < 1e-7;
}

bool run_gemm(const st::Device& device, int n) {
  const auto host_a = random_values<bf16>(n * n, 3);
  const auto host_b = random_values<bf16>(n * n, 4);
  const auto a = st::from_host(device, host_a, {n, n});
  const auto b = st::from_host(device, host_b, {n, n});
  auto c = st::zeros<bf16>(device, {n, n});
  const double seconds = seconds_of(device, [&] { return st::launch(gemm, st::partition(c), a, b); });

  // One element of every row and every column, since the host would take minutes over all of them.
  const std::vector<bf16> host_c = c.to_host();
  RelativeError error;
  for (int row = 0; row < n; ++row) {
    const int column = row * 37 % n;
    double exact = 0;
    for (int k = 0; k < n; ++k) exact += double{host_a[row * n + k]} * host_b[k * n + column];
    error.add(host_c[row * n + column], exact);
  }
  std::printf("gemm, bf16, %d x %d x %d: relative error %.1e, %.1f GFLOP/s\n", n, n, n, error.value(),
              2e-9 * n * n * n / seconds);
  return error.value() < 4e-3;  // Rounding the result to bf16 alone gives about 1.7e-3.
}

}  // namespace

int main() try {
  const st::Device device = st::Device::best();
  std::printf("device: %s\n", device.name().c_str());
  const int side = device.name() == "reference" ? 256 : device.name() == "cpu" ? 1024 : 4096;
  const bool add_is_right = run_add(device, std::int64_t{4} * side * side);
  const bool gemm_is_right = run_gemm(device, side);
  std::puts(add_is_right && gemm_is_right ? "ok" : "wrong");
  return add_is_right && gemm_is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
