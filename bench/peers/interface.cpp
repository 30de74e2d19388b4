#include "bench/peers/interface.hpp"

#include <cstdint>
#include <optional>
#include <utility>

#include "runtime/storage.hpp"

namespace safetile::bench {
namespace {

std::optional<Future<>> last_queued;

}  // namespace

detail::DType dtype_named(std::string_view name) {
  for (int i = 0; i < static_cast<int>(detail::DType::none); ++i) {
    if (const auto type = static_cast<detail::DType>(i); name == detail::name_of(type)) return type;
  }
  throw std::invalid_argument("there is no type " + std::string(name));
}

void queue(Op<> op) { last_queued = std::move(op).async(); }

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

const char* peers_wait() {
  return error_of([] {
    if (last_queued) std::exchange(last_queued, std::nullopt)->get();
  });
}

}  // extern "C"

}  // namespace safetile::bench
