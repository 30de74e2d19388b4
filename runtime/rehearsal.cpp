#include "runtime/rehearsal.hpp"

#include <safetile/partition.hpp>

namespace safetile::detail {
namespace {

constinit thread_local Rehearsal* innermost = nullptr;

TensorData give_within(Rehearsal* rehearsal, TensorData& tensor) {
  return rehearsal != nullptr ? rehearsal->give(tensor) : std::move(tensor);
}

}  // namespace

Rehearsal::Rehearsal() : outer_(std::exchange(innermost, this)) {}

Rehearsal::~Rehearsal() { innermost = outer_; }

TensorData Rehearsal::give(TensorData& tensor) {
  const std::size_t place = next_++;
  if (place == given_.size()) given_.emplace_back();
  TensorData& known = given_[place];
  if (tensor.storage || tensor.dtype != known.dtype || tensor.layout != known.layout) known = tensor;
  if (is_last_) give_within(outer_, tensor);
  return known;
}

TensorData give_away(TensorData& tensor) { return give_within(innermost, tensor); }

}  // namespace safetile::detail
