// How a convolution's filters meet its images, and how it is cut into programs.
#pragma once

#include <safetile/kernels/gemm_options.hpp>

#include <array>
#include <type_traits>

namespace safetile::kernels {

/// The tiles that `conv2d` has for operands of type T: pixels, output channels, and input channels of one step.
template <class T>
inline constexpr auto conv2d_tiles = [] {
  constexpr int line = 128 / sizeof(T);
  if constexpr (std::is_floating_point_v<T>) {
    return std::to_array<GemmTile>({{128, 4 * line, line}, {64, 64, line}, {128, 16, line / 2}});
  } else {
    return std::to_array<GemmTile>(
        {{128, 256, line}, {128, 128, line}, {128, 64, line}, {64, 64, 2 * line}, {128, 32, line / 2}});
  }
}();

/// Each pair is for the height, and then the width.
struct Conv2dOptions {
  std::array<int, 2> stride{1, 1};
  std::array<int, 2> padding{0, 0};  ///< The zeros on each side of an image.
  std::array<int, 2> dilation{1, 1};
  int groups = 1;
  GemmTile tile{};    ///< One of `conv2d_tiles<T>`; by default the library's rule chooses.
  Options options{};  ///< For the launch.

  friend bool operator==(const Conv2dOptions&, const Conv2dOptions&) = default;
};

}  // namespace safetile::kernels
