// How a matrix product is cut into programs.
#pragma once

#include <safetile/options.hpp>

#include <array>
#include <type_traits>

namespace safetile::kernels {

/// The tile of the result that one program computes, and how far along K it goes in one step.
struct GemmTile {
  int rows = 0;
  int columns = 0;
  int depth = 0;

  friend bool operator==(const GemmTile&, const GemmTile&) = default;
};

/// The tiles that `gemm` has for operands of type T.
template <class T>
inline constexpr auto gemm_tiles = [] {
  constexpr int line = 128 / sizeof(T);  // Shorter rows waste cache lines and shared memory's banks.
  if constexpr (std::is_same_v<T, float>) {
    return std::to_array<GemmTile>(
        {{256, 256, 4 * line}, {128, 128, line}, {128, 64, line}, {64, 64, line}, {16, 128, line}});
  } else if constexpr (std::is_same_v<T, double>) {
    return std::to_array<GemmTile>({{256, 128, 8 * line}, {128, 64, line}, {64, 64, line}, {16, 128, line}});
  } else {
    return std::to_array<GemmTile>({{128, 256, line},
                                    {128, 192, line},
                                    {128, 128, line},
                                    {128, 64, 2 * line},
                                    {64, 128, 2 * line},
                                    {64, 64, 2 * line},
                                    {16, 64, 4 * line}});
  }
}();

/// Choices that change a product's speed and the order of its sums. 0 leaves one to the library's rule.
struct GemmOptions {
  GemmTile tile{};    ///< One of `gemm_tiles<T>`.
  int split_k = 0;    ///< The most programs that share the sum of one tile; 1 needs no workspace.
  Options options{};  ///< For the launch that multiplies.

  friend bool operator==(const GemmOptions&, const GemmOptions&) = default;
};

}  // namespace safetile::kernels
