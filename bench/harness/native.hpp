#pragma once

#include <safetile/tensor.hpp>

#include "runtime/storage.hpp"

namespace safetile::bench {

/// The device address of a tensor, for a peer. The queue does not see such accesses: wait before and after them.
template <class T, int Rank>
T* address(const Tensor<T, Rank>& tensor) {
  return reinterpret_cast<T*>(detail::address_of(detail::Access::data(tensor)));
}

}  // namespace safetile::bench
