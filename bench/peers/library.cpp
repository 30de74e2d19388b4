// The kernel library behind a C interface, for library.py. Each function returns null, or the text of an error.
#include <safetile/kernels.hpp>
#include <safetile/unsafe.hpp>

#include <cstdint>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "bench/kernels.hpp"
#include "runtime/storage.hpp"

namespace safetile::bench {
namespace {

using detail::TensorData;

std::optional<Future<>> last_queued;

template <class Action>
const char* error_of(const Action& action) {
  static std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

detail::DType dtype_named(std::string_view name) {
  if (name == "bf16") return detail::dtype_of<bf16>;
  if (name == "f32") return detail::dtype_of<float>;
  if (name == "i32") return detail::dtype_of<std::int32_t>;
  if (name == "i64") return detail::dtype_of<std::int64_t>;
  throw std::invalid_argument("there is no type " + std::string(name));
}

template <class T, int Rank>
View<T, Rank> as(const TensorData* tensor) {
  if (tensor->dtype != detail::dtype_of<T> || tensor->layout.rank != Rank) {
    throw std::invalid_argument("a tensor has the wrong type or rank for this kernel");
  }
  return detail::Access::make<View<T, Rank>>(*tensor);
}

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

const char* peers_stream(void** stream) {
  return error_of([&] { *stream = detail::backend_of(Device::best()).default_queue().native_handle(); });
}

const char* peers_allocate(const char* type, const std::int64_t* shape, int rank, TensorData** tensor, void** address) {
  return error_of([&] {
    *tensor = new TensorData(detail::make_filled(Device::best(), dtype_named(type), {shape, shape + rank}, 0));
    *address = detail::address_of(**tensor);
  });
}

const char* peers_free(TensorData* tensor) {
  return error_of([&] { delete tensor; });
}

const char* peers_queue(const char* kernel, const TensorData* const* tensors, float epsilon, bool checked) {
  return error_of([&] {
    Op<> op = operation(kernel, tensors, epsilon);
    last_queued = checked ? std::move(op).async() : unsafe::without_checks(std::move(op)).async();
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

const char* peers_wait() {
  return error_of([] {
    if (last_queued) std::exchange(last_queued, std::nullopt)->get();
  });
}

}  // extern "C"

}  // namespace safetile::bench
