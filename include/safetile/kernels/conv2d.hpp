// Two-dimensional convolution, as a product whose left operand is read straight from the images.
#pragma once

#include <safetile/kernels/conv2d_options.hpp>
#include <safetile/kernels/detail/convolution_rule.hpp>
#include <safetile/kernels/detail/convolve.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace safetile {
namespace detail::library {

using ImageShape = std::array<std::int64_t, 4>;

[[noreturn]] inline void refuse_convolution(const std::string& why) { throw ShapeError("st::kernels::conv2d: " + why); }

inline void check_at_least(int least, const std::string& option, const std::array<int, 2>& values) {
  if (std::ranges::min(values) < least)
    refuse_convolution(option + " is " + shape_text(values) + ", and both must be " + std::to_string(least) +
                       " or more");
}

}  // namespace detail::library

namespace kernels {

/// The shape of conv2d's result, for images and filters of these shapes.
inline std::array<std::int64_t, 4> conv2d_shape(const std::array<std::int64_t, 4>& x,
                                                const std::array<std::int64_t, 4>& w,
                                                const Conv2dOptions& options = {}) {
  using namespace detail::library;
  check_at_least(1, "stride", options.stride);
  check_at_least(0, "padding", options.padding);
  check_at_least(1, "dilation", options.dilation);
  const int groups = options.groups;
  if (groups < 1 || x[3] % groups != 0 || w[0] % groups != 0) {
    refuse_convolution("groups is " + std::to_string(groups) + ", and must be a positive divisor of the " +
                       std::to_string(x[3]) + " channels of x and the " + std::to_string(w[0]) + " filters of w");
  }
  expect_shape("conv2d", "w", w, {w[0], w[1], w[2], x[3] / groups});
  const auto positions = [&](int axis) {
    const std::int64_t reach = options.dilation[axis] * (w[axis + 1] - 1) + 1;
    const std::int64_t room = x[axis + 1] + 2 * std::int64_t{options.padding[axis]} - reach;
    return room < 0 ? 0 : room / options.stride[axis] + 1;
  };
  return {x[0], positions(0), positions(1), w[0]};
}

}  // namespace kernels

namespace detail::library {

template <class X>
concept HasPixels = !Element<X> && X::rank == 4;

/// Whether all the pixels of all the images are evenly spaced.
template <class X>
bool lies_in_line(const X& x) {
  if constexpr (HasPixels<X>) {
    std::int64_t pixels = 1;
    std::int64_t spacing = 0;
    for (int axis = pixel_axes - 1; axis >= 0; pixels *= x.extent(axis--)) {
      if (pixels == 1) spacing = x.stride(axis);
      if (x.extent(axis) > 1 && x.stride(axis) != spacing * pixels) return false;
    }
  }
  return true;
}

/// Gives views the axes that the kernels take.
struct Arrangement {
  std::int64_t groups = 1;
  bool in_line = false;  ///< All pixels go along one axis.
  bool depthwise = false;
  std::array<int, pixel_axes> axes{};

  std::array<std::int64_t, pixel_axes> pixels(const ImageShape& shape) const {
    if (in_line) return {1, 1, shape[0] * shape[1] * shape[2]};
    return {shape[0], shape[1], shape[2]};
  }

  template <class X>
  auto operator()(const X& x) const {
    const int swap = depthwise ? 1 : 0;
    if constexpr (HasPixels<X>) {
      const auto [a, b, c] = pixels(x.shape());
      return x.reshape({a, b, c, groups, x.extent(3) / groups})
          .permute({axes[0], axes[1], axes[2], group_axis + swap, channel_axis - swap});
    } else if constexpr (requires { requires X::rank == 1; }) {
      return x.reshape({groups, x.extent(0) / groups}).permute({swap, 1 - swap});
    } else {
      return x;
    }
  }

  template <class T>
  View<const T, 5> filters(const View<const T, 4>& w) const {
    const int swap = depthwise ? 1 : 0;
    return w.reshape({groups, w.extent(0) / groups, w.extent(1), w.extent(2), w.extent(3)})
        .permute({swap, 1 - swap, 2, 3, 4});
  }
};

inline std::array<Sweep, pixel_axes> sweeps_along(const std::array<int, pixel_axes>& axes,
                                                  const kernels::Conv2dOptions& options) {
  const std::array sweeps{Sweep{}, Sweep{options.stride[0], options.padding[0], options.dilation[0], 0},
                          Sweep{options.stride[1], options.padding[1], 0, options.dilation[1]}};
  return {sweeps[axes[0]], sweeps[axes[1]], sweeps[axes[2]]};
}

template <class Method, const auto& Tiles, class Epilogue, std::size_t I = 0, class Y, class T, class... X>
Op<> launch_boxed_tile(std::size_t position, const FilterGeometry& geometry, const View<Y, 5>& y,
                       const View<const T, 5>& x, const View<const T, 5>& w, const X&... extras) {
  if constexpr (I + 1 < Tiles.size()) {
    if (position != I) return launch_boxed_tile<Method, Tiles, Epilogue, I + 1>(position, geometry, y, x, w, extras...);
  }
  constexpr BoxedTile chosen = Tiles[I];
  using Body = Convolve<Method, chosen.box[0], chosen.box[1], chosen.box[2], chosen.tile.columns, chosen.tile.depth,
                        Epilogue, Y, T, typename ImageExtra<X>::Parameter...>;
  return launch(convolution_kernel<Body>(geometry), partition(y), x, w, extras...);
}

template <class T>
inline constexpr auto tap_tiles = in_boxes<3>(kernels::conv2d_tiles<T>);

template <class Epilogue, class Y, class T, class... X>
Op<> launch_convolution(const View<Y, 4>& y, View<const T, 4> x, const View<const T, 4>& w,
                        kernels::Conv2dOptions options, const X&... extras) {
  Arrangement arrange{.groups = options.groups};
  // A single tap with no padding is a plain product on a view of the images, whose edges then mean nothing.
  if (w.extent(1) == 1 && w.extent(2) == 1 && options.padding == std::array{0, 0}) {
    x = x.slice(1, 0, x.extent(1), options.stride[0]).slice(2, 0, x.extent(2), options.stride[1]);
    options.stride = options.dilation = {1, 1};
    arrange.in_line = lies_in_line(y) && lies_in_line(x) && (lies_in_line(extras) && ...);
  }
  ConvolutionSize size{.pixels = arrange.pixels(y.shape()),
                       .groups = options.groups,
                       .outputs = w.extent(0) / options.groups,
                       .inputs = w.extent(3),
                       .taps = w.extent(1) * w.extent(2),
                       .element_bytes = sizeof(T),
                       .has_channels_last = x.extent(3) == 1 || x.stride(3) == 1};
  FilterGeometry geometry{.rows = w.extent(1), .columns = w.extent(2)};
  const auto run = [&]<class Method, const auto & Tiles> {
    const ConvolutionPlan plan = plan_convolution(rates_of(y.device(), dtype_of<T>), size, Tiles, options.tile);
    arrange.axes = plan.axes;
    geometry.sweeps = sweeps_along(plan.axes, options);
    return launch_boxed_tile<Method, Tiles, Epilogue>(plan.tile, geometry, arrange(y), arrange(x), arrange.filters(w),
                                                      arrange(extras)...)
        .with(convolution_options(options.options, size, Tiles[plan.tile].tile));
  };
  const bool by_rule = options.tile == GemmTile{};
  if (by_rule && is_depthwise(size)) {
    arrange.depthwise = true;
    std::swap(size.groups, size.outputs);
    return run.template operator()<Depthwise, depthwise_tiles>();
  }
  if (const std::int64_t count = groups_in_bundle(size); by_rule && count > 1) {
    geometry.inputs = std::exchange(size.inputs, size.inputs * count);
    geometry.outputs = std::exchange(size.outputs, size.outputs * count);
    arrange.groups = size.groups /= count;
    return run.template operator()<Bundled, bundled_tiles>();
  }
  if (by_rule && needs_packing(size)) {
    geometry.inputs = std::exchange(size.inputs, size.inputs * geometry.columns);
    size.taps = geometry.rows;
    return run.template operator()<Packed, packed_tiles<T>>();
  }
  return run.template operator()<ByTaps, tap_tiles<T>>();
}

}  // namespace detail::library

namespace kernels {

/// y = epilogue(x convolved with w, extras...), at any strides. x is [images, height, width, channels], w is [filters,
/// rows, columns, channels / groups], and y has `conv2d_shape`. Filters are not flipped. The epilogue is as gemm's.
template <class Y, class X, class W, class Epilogue = detail::library::Unchanged, class... Extras>
Op<> conv2d(Y&& y, const X& x, const W& w, const Conv2dOptions& options = {}, Epilogue /*epilogue*/ = {},
            const Extras&... extras) {
  using namespace detail::library;
  static_assert(rank_of<Y> == 4 && rank_of<X> == 4 && rank_of<W> == 4,
                "give y, x and w four axes each, with channels last; permute a view of any other order");
  static_assert(std::is_same_v<ElementIn<X>, ElementIn<W>>, "give x and w one element type");
  static_assert(std::is_empty_v<Epilogue> && std::is_default_constructible_v<Epilogue>,
                "give conv2d a lambda that does not capture: pass numbers as further inputs");
  expect_shape("conv2d", "y", y.shape(), conv2d_shape(x.shape(), w.shape(), options));
  check_tile("conv2d", options.tile, conv2d_tiles<ElementIn<X>>);
  return launch_convolution<Epilogue>(writable(y), readable(x), readable(w), options,
                                      as_extra("conv2d", extras, y.shape())...);
}

template <class Y, class X, class W, class Epilogue, class... Extras>
  requires(!std::is_same_v<Epilogue, Conv2dOptions>)
Op<> conv2d(Y&& y, const X& x, const W& w, Epilogue epilogue, const Extras&... extras) {
  return kernels::conv2d(y, x, w, Conv2dOptions{}, epilogue, extras...);
}

}  // namespace kernels
}  // namespace safetile
