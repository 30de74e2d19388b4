#pragma once

#include <safetile/op.hpp>

#include <array>
#include <type_traits>

namespace safetile {
namespace detail {

void precompile_task(TaskHandle work);

}  // namespace detail

/// Checks the operations, and compiles what they need on all cores. It consumes them and runs nothing.
template <class... Results>
void precompile(Op<Results>... operations) {
  static_assert((std::is_void_v<Results> && ...),
                "precompile discards its operations: lend it tensors with st::partition(t), without std::move");
  const std::array<detail::TaskHandle*, sizeof...(Results)> tasks{&detail::Access::data(operations)...};
  detail::precompile_task(detail::make_sequence(tasks));
}

}  // namespace safetile
