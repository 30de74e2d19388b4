// What the modules that Python loads have in common. Each of their C functions returns null, or the text of an error.
#pragma once

#include <safetile/op.hpp>
#include <safetile/tensor.hpp>
#include <safetile/view.hpp>

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

namespace safetile::bench {

using detail::TensorData;

template <class Action>
const char* error_of(const Action& action) {
  thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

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
