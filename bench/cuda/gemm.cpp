// The first program's matrix product, against cuBLAS.
#include <cublas_v2.h>
#include <fmt/core.h>

#include <stdexcept>

#include "bench/cuda/data.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

// A few roundings to bf16. One wrong tile of the largest product would be five times this.
constexpr double tolerance = 4e-3;

void check_cublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(fmt::format("cuBLAS: {}", cublasGetStatusName(status)));
}

cublasHandle_t make_cublas() {
  cublasHandle_t handle = nullptr;
  check_cublas(cublasCreate(&handle));
  return handle;
}

/// How B is stored: as [K, N], or as [N, K] behind a transposed view.
enum class Stored { kn, nk };

// Square operands, and their product by cuBLAS.
template <class T>
struct Product {
  Product(int n, Stored stored) : n(n), stored(stored) { cublas_into(expected); }

  View<const T, 2> b_view() const { return stored == Stored::kn ? b.view() : b.transpose(); }
  Amount amount() const { return flops(2.0 * n * n * n); }

  // cuBLAS is column-major, so it is asked for the transpose of each side: C' = B' A'.
  void cublas_into(const Tensor<T, 2>& output) const {
    static cublasHandle_t handle = make_cublas();
    constexpr cudaDataType type = std::is_same_v<T, f16> ? CUDA_R_16F : CUDA_R_16BF;
    const float one = 1;
    const float zero = 0;
    check_cublas(cublasGemmEx(handle, stored == Stored::kn ? CUBLAS_OP_N : CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one,
                              address(b), type, n, address(a), type, n, &zero, address(output), type, n,
                              CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  }

  int n;
  Stored stored;
  Tensor<T, 2> a = normal<T>(1, n, n);
  Tensor<T, 2> b = normal<T>(2, n, n);
  Tensor<T, 2> c = poisoned<T>(n, n);
  Tensor<T, 2> expected = poisoned<T>(n, n);
};

template <class T, int BM, int BN, int BK>
void compare_gemm(Comparison& comparison, int n, Stored stored, Schedule schedule) {
  Product<T> p(n, stored);
  const auto ours = [&] {
    return launch(kernels::gemm<T, BM, BN, BK>, partition(p.c), p.a, p.b_view()).with({.schedule = schedule});
  };
  wait_for_gpu();
  ours().sync();
  comparison.check(relative_error(p.c, p.expected), tolerance);
  comparison.race({"cuBLAS", p.amount(), [&] { ours().async(); }, [&] { p.cublas_into(p.c); }, time_on_gpu});
}

void compare_bias_relu(Comparison& comparison, int n) {
  Product<bf16> p(n, Stored::kn);
  const auto bias = normal<bf16>(3, n);
  const auto fused = [&] {
    return launch(kernels::gemm_bias_relu<bf16, 128, 256, 64>, partition(p.c), p.a, p.b, bias);
  };
  const auto plain = [&] { return launch(kernels::gemm<bf16, 128, 256, 64>, partition(p.c), p.a, p.b); };
  fused().sync();
  PeerKernel("bias_relu").launch(p.c.size(), 256, address(p.expected), address(bias), p.c.size(), n, peer_type<bf16>);
  comparison.check(relative_error(p.c, p.expected), tolerance);
  comparison.race({"plain gemm", p.amount(), [&] { fused().async(); }, [&] { plain().async(); }, time_on_gpu});
}

template <class T, int BM = 128, int BN = 256, int BK = 64>
void add_gemm(int n, Stored stored, Schedule schedule, std::optional<double> goal) {
  const std::string variant = schedule == Schedule::multistage ? fmt::format("/multistage_{}x{}x{}", BM, BN, BK) : "";
  add({.name = fmt::format("cuda/gemm/{}/{}/{}{}", detail::name_of(T::dtype), n, stored == Stored::kn ? "kn" : "nk",
                           variant),
       .goal = goal,
       .needs = gpu,
       .body = [=](Comparison& comparison) { compare_gemm<T, BM, BN, BK>(comparison, n, stored, schedule); }});
}

bool add_all() {
  // The plainest schedule comes first, since a fault in any kernel ends all later work on the GPU.
  add_gemm<bf16>(4096, Stored::kn, Schedule::multistage, 0.55);
  add_gemm<bf16, 128, 128, 64>(4096, Stored::kn, Schedule::multistage, {});
  add_gemm<bf16, 128, 128, 32>(4096, Stored::kn, Schedule::multistage, {});
  for (const int n : {4096, 8192}) {
    for (const Stored stored : {Stored::kn, Stored::nk}) {
      add_gemm<bf16>(n, stored, Schedule::automatic, 0.97);
      add_gemm<f16>(n, stored, Schedule::automatic, 0.97);
    }
    add({.name = fmt::format("cuda/gemm/bf16/{}/kn/bias_relu", n),
         .goal = 1 / 1.04,
         .needs = gpu,
         .body = [=](Comparison& comparison) { compare_bias_relu(comparison, n); }});
  }
  return true;
}

const bool registered = add_all();

}  // namespace
}  // namespace safetile::bench
