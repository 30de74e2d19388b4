#pragma once

#include <safetile/detail/host_call.hpp>
#include <safetile/op.hpp>
#include <safetile/tensor.hpp>
#include <safetile/view.hpp>

#include <type_traits>

namespace safetile {

SAFETILE_LENDING_BEGIN

/// The operation that copies `source` to `target`: tensors, views or pinned buffers of one type and shape, on any
/// devices. It does not read `target`, so it also cures poison there.
template <class Target, class Source>
Op<> copy(SAFETILE_STAYS_LIVE Target&& target, const Source& source)
  requires requires {
    target.view();
    source.view();
  }
{
  using Written = decltype(target.view());
  static_assert(!std::is_const_v<typename Written::element_type>,
                "a const tensor cannot be written: the target of st::copy comes first, and must not be const");
  static_assert(std::is_same_v<typename Written::value_type, typename Source::value_type>,
                "st::copy needs one element type on both sides: convert in a kernel");
  static_assert(Written::rank == Source::rank, "st::copy needs one rank on both sides: reshape one of them");
  return detail::Access::make<Op<>>(detail::make_copy(detail::Access::data(target), detail::Access::data(source)));
}

SAFETILE_LENDING_END

}  // namespace safetile
