// What the steps that move elements have in common.
#pragma once

#include "runtime/submit.hpp"

namespace safetile::detail {

/// A row-major tensor of unspecified elements, for later steps of `queue`.
TensorData allocate_tensor(Queue& queue, DType dtype, Integers shape, Memory memory = Memory::device);
/// The same in pinned memory that this thread may write at once.
TensorData allocate_idle(Queue& queue, DType dtype, Integers shape);

/// A claim on all of a tensor's storage.
inline Claim claim_whole(const TensorData& tensor, Use use = Use::overwrite) {
  return {tensor.storage.get(), &tensor.storage->whole(), use};
}

inline Strided elements_of(const TensorData& tensor) {
  return {address_of(tensor), tensor.layout, tensor.storage->is_pinned()};
}

}  // namespace safetile::detail
