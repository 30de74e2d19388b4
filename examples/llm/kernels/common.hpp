#pragma once

#include <safetile/safetile.hpp>

#include <limits>

namespace llm {

namespace st = safetile;
using st::dyn;

inline constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

/// What RMSNorm multiplies a row of `count` elements by.
auto inverse_rms(const auto& sum_of_squares, const st::Index& count, const st::Scalar<float>& epsilon) {
  return st::fast::rsqrt(st::fast::divide(sum_of_squares, st::cast<float>(count)) + epsilon);
}

/// silu(gate) * up
auto gated(const auto& gate, const auto& up) { return gate * st::fast::recip(1 + st::exp(-gate)) * up; }

/// A tile of a vector, as floats. A bias that the model lacks is an empty vector, which reads as zeros.
template <int Size, class T>
st::Tile<float, Size> load_floats(const st::Ref<T, dyn>& vector, const st::Index& tile) {
  return st::cast<float>(st::load_tile<Size>(vector, {tile}));
}

}  // namespace llm
