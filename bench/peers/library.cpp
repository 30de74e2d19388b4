// The kernel library behind a C interface, for compare.py.
#include <safetile/kernels.hpp>
#include <safetile/unsafe.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "bench/kernels.hpp"
#include "bench/peers/interface.hpp"

namespace safetile::bench {
namespace {

/// The output is the first tensor.
Op<> operation(std::string_view kernel, const TensorData* const* tensors, double epsilon) {
  const auto matrix = [&](int i) { return as<bf16, 2>(tensors[i]); };
  const auto vector = [&](int i) { return as<bf16, 1>(tensors[i]); };
  const auto floats = [&](int i) { return as<float, 1>(tensors[i]); };
  const auto integers = [&](int i) { return as<std::int32_t, 1>(tensors[i]); };
  const auto indices = [&](int i) { return as<std::int64_t, 1>(tensors[i]); };
  if (kernel == "softmax") return safetile::kernels::softmax(matrix(0), matrix(1));
  if (kernel == "rms_norm") return safetile::kernels::rms_norm(matrix(0), matrix(1), vector(2), epsilon);
  if (kernel == "layer_norm") return safetile::kernels::layer_norm(matrix(0), matrix(1), vector(2), vector(3), epsilon);
  if (kernel == "transpose") return safetile::kernels::transpose(matrix(0), matrix(1));
  if (kernel == "sum") return safetile::kernels::sum(floats(0), floats(1));
  if (kernel == "embedding") return safetile::kernels::embedding(matrix(0), matrix(1), indices(2));
  if (kernel == "cross_entropy") return safetile::kernels::cross_entropy(floats(0), matrix(1), indices(2));
  if (kernel == "histogram") return safetile::kernels::histogram(integers(0), integers(1));
  throw std::invalid_argument("there is no kernel " + std::string(kernel));
}

}  // namespace

extern "C" {

const char* peers_queue(const char* kernel, const TensorData* const* tensors, float epsilon, bool checked) {
  return error_of([&] {
    Op<> op = operation(kernel, tensors, epsilon);
    queue(checked ? std::move(op) : unsafe::without_checks(std::move(op)));
  });
}

/// Traces, compiles, loads and runs a new copy of the kernel.
const char* peers_add_anew(const TensorData* const* tensors) {
  return error_of([&] {
    const auto compiles = stats().compiles;
    const Kernel add = kernels::add<float, 1024>;
    launch(add, partition(as<float, 1>(tensors[0])), as<float, 1>(tensors[1]), as<float, 1>(tensors[2])).sync();
    if (stats().compiles == compiles) throw std::runtime_error("the kernel came from a cache");
  });
}

}  // extern "C"

}  // namespace safetile::bench
