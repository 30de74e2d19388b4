// Every public header that needs no Python, and calls that nvcc's front end resolves in its own way.
#include <safetile/dlpack.hpp>
#include <safetile/export.hpp>
#include <safetile/kernels.hpp>
#include <safetile/ported.hpp>
#include <safetile/safetile.hpp>
#include <safetile/unsafe.hpp>

namespace st = safetile;

template <class T>
void make_tensors(const st::Device& device, std::int64_t count) {
  static_assert(decltype(st::zeros<float>(device, {count}))::rank == 1);
  static_assert(decltype(st::full<float>(device, {count}, 1))::rank == 1);
  static_assert(decltype(st::temporary<float>(device, {count}))::rank == 1);
  static_assert(decltype(st::pinned<float>(device, {count}))::rank == 1);
  static_assert(decltype(st::from_host(device, std::vector<int>(count), {count}))::rank == 1);
  static_assert(decltype(st::zeros<T>(device, {}))::rank == 0);
  static_assert(decltype(st::zeros<T, 0>(device, {}))::rank == 0);
}

template void make_tensors<int>(const st::Device&, std::int64_t);
