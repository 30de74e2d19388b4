// Everything that can break safetile's guarantees. safetile.hpp does not include it, so a search finds each use.
#pragma once

#include <safetile/op.hpp>

#include <utility>

namespace safetile::unsafe {

/// Compiles out each st::check, and the bounds of each gather, scatter, `at` and atomic, in every launch of `op`.
/// An index that is outside and not masked is then undefined behaviour. The reference device keeps its checks.
template <class Result>
Op<Result> without_checks(Op<Result> op) {
  detail::Access::data(op).drop_checks();
  return op;
}

}  // namespace safetile::unsafe
