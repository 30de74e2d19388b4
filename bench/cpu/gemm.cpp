#include <cblas.h>

#include <chrono>
#include <cmath>
#include <string>
#include <thread>

#include "bench/harness/comparison.hpp"
#include "bench/harness/native.hpp"
#include "bench/harness/random.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

constexpr int side = 1024;

Tensor<float, 2> random_matrix(unsigned seed) {
  return from_host(Device::cpu(), random_values<float>(seed, std::size_t{side} * side), {side, side});
}

// Each side's idle threads spin for a while. So the other side's get time to sleep, and one run wakes this side's.
double time_alone(const Work& work) {
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
  work();
  return time_on_host(work);
}

template <bool Transposed>
void compare_gemm(Comparison& comparison) {
  const auto a = random_matrix(1);
  const auto b = random_matrix(2);
  auto c = full<float>(Device::cpu(), {side, side}, NAN);
  const auto ours = [&] {
    launch(kernels::gemm<float, 256, 256, 128>, partition(c), a, Transposed ? b.transpose() : b.slice(0, 0, side))
        .sync();
  };
  const auto peer = [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, Transposed ? CblasTrans : CblasNoTrans, side, side, side, 1, address(a),
                side, address(b), side, 0, address(c), side);
  };
  ours();
  const std::vector<float> our_product = c.to_host();
  peer();
  comparison.check(relative_error(our_product, c.to_host()), 1e-5);
  comparison.race(
      {std::string("OpenBLAS ") + openblas_get_corename(), flops(2.0 * side * side * side), ours, peer, time_alone});
}

const bool registered =
    add({.name = "cpu/gemm/f32/1024/kn", .goal = 0.75, .needs = Device::cpu, .body = compare_gemm<false>}) &&
    add({.name = "cpu/gemm/f32/1024/nk", .needs = Device::cpu, .body = compare_gemm<true>});

}  // namespace
}  // namespace safetile::bench
