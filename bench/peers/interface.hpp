// What the modules that Python loads have in common. Each of their C functions returns null, or the text of an error.
#pragma once

#include <safetile/op.hpp>
#include <safetile/tensor.hpp>
#include <safetile/view.hpp>

#include <stdexcept>
#include <string>
#include <string_view>

#include "examples/llm/error_of.hpp"

namespace safetile::bench {

using detail::TensorData;
using llm::error_of;

detail::DType dtype_named(std::string_view name);

template <class T, int Rank>
View<T, Rank> as(const TensorData* tensor) {
  if (tensor->dtype != detail::dtype_of<T> || tensor->layout.rank != Rank) {
    throw std::invalid_argument("a tensor has the wrong type or rank for this kernel");
  }
  return detail::Access::make<View<T, Rank>>(*tensor);
}

/// peers_wait waits for the last of these.
void queue(Op<> op);

}  // namespace safetile::bench
