// The kernels of conv2d. Images have three axes of pixels, then groups, then the channels of a group. Filters are
// [groups, outputs, rows, columns, inputs]. A program owns a box of pixels, which are the rows of its product.
#pragma once

#include <safetile/kernels/detail/products.hpp>

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <mutex>
#include <type_traits>

namespace safetile::detail::library {

inline constexpr int pixel_axes = 3;
inline constexpr int group_axis = 3;
inline constexpr int channel_axis = 4;

/// How filters move along one axis of pixels.
struct Sweep {
  int stride = 1;
  int padding = 0;
  /// The pixels from one row of taps to the next, and from one column. Along the axis of images both are 0.
  int per_row = 0;
  int per_column = 0;

  friend auto operator<=>(const Sweep&, const Sweep&) = default;

  /// The pixel of the input that a tap reads for a pixel of the output. Any start past the end is as good as the end,
  /// and with that bound the compiler can count in 32 bits.
  auto source(const auto& pixel, const Index& extent, const Index& row, const auto& column) const {
    return min(pixel * stride - padding, extent) + column * per_column + row * per_row;
  }
};

/// What a convolution's kernel is compiled for. As constants, these divide cheaply and suit a copy engine.
struct FilterGeometry {
  std::array<Sweep, pixel_axes> sweeps{};
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  /// The channels of one group, for the kernels that put several taps or groups into a step; else 0.
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;

  friend auto operator<=>(const FilterGeometry&, const FilterGeometry&) = default;

  std::int64_t taps() const { return rows * columns; }
};

template <class T>
using Images = Ref<T, dyn, dyn, dyn, dyn, dyn>;
template <class T>
using Filters = Ref<T, dyn, dyn, dyn, dyn, dyn>;

/// The kernel's parameter for what an epilogue takes: a number, one element, one for each channel, or one for each
/// element of the result.
template <class X>
struct ImageExtra : Extra<X> {};
template <class T>
struct ImageExtra<View<const T, 5>> {
  using Parameter = Images<T>;
};

template <class X, class Y, int A, int B, int C, int Columns>
auto read_image_extra(const X& x, const Mut<Y, A, B, C, 1, Columns>& y) {
  if constexpr (AnyTile<X>) {
    return x;
  } else if constexpr (X::rank == 0) {
    return x.at();
  } else if constexpr (X::rank == 2) {
    return load_tile<Columns>(x[y.index(group_axis)], {y.index(channel_axis)});
  } else {
    return reshape<A * B * C, Columns>(x.load_like(y));
  }
}

template <class Epilogue, class Y, int A, int B, int C, int Columns, class Sum, class... X>
void store_pixels(const Mut<Y, A, B, C, 1, Columns>& y, const Sum& sum, const X&... extras) {
  const Tile<Y, A * B * C, Columns> result = cast<Y>(Epilogue{}(sum, read_image_extra(extras, y)...));
  y.store(reshape<A, B, C, 1, Columns>(result));
}

/// What one tap reads for this program's pixels: `Channels` of a group, from `first` on. Outside an image lie zeros.
template <int A, int B, int C, int Channels, class T>
Tile<T, A * B * C, Channels> load_tap(const Images<T>& x, const FilterGeometry& geometry, const Index& tap,
                                      const Index& group, const Index& first) {
  const auto corner = [&](int axis, int extent) {
    return geometry.sweeps[axis].source(program_id(axis) * extent, x.extent(axis), tap / geometry.columns,
                                        tap % geometry.columns);
  };
  const auto& [a, b, c] = geometry.sweeps;
  return reshape<A * B * C, Channels>(load_strided<A, B, C, 1, Channels>(
      x, {corner(0, A), corner(1, B), corner(2, C), group, first}, {a.stride, b.stride, c.stride, 1, 1}));
}

/// The weights of one tap, for this program's outputs and `Depth` inputs from `first` on.
template <int Columns, int Depth, class T>
Tile<T, Depth, Columns> load_weights(const Filters<T>& w, const FilterGeometry& geometry, const Index& tap,
                                     const Index& first) {
  return transpose(reshape<Columns, Depth>(
      load_at<1, Columns, 1, 1, Depth>(w, {program_id(group_axis), program_id(channel_axis) * Columns,
                                           tap / geometry.columns, tap % geometry.columns, first})));
}

/// Each step multiplies one tap of some channels, which is a box of the input.
struct ByTaps {
  template <int A, int B, int C, int Columns, int Depth, class T>
  static auto sum(const Images<T>& x, const Filters<T>& w, const FilterGeometry& geometry) {
    Tile<Accumulator<T>, A * B * C, Columns> sum = 0;
    // Taps change fastest, since they read nearly the same pixels.
    for (const auto step : range(ceil_div(w.extent(4), Depth) * geometry.taps())) {
      const Index tap = step % geometry.taps();
      const Index first = step / geometry.taps() * Depth;
      const auto pixels = load_tap<A, B, C, Depth>(x, geometry, tap, program_id(group_axis), first);
      sum = mma(pixels, load_weights<Columns, Depth>(w, geometry, tap, first), sum);
    }
    return sum;
  }
};

/// The elements at five tiles of indices, with zeros for those that are outside `x` or not `wanted`.
template <int Rows, int Columns, class T>
Tile<T, Rows, Columns> gather_or_zero(const Images<T>& x, const Tile<std::int64_t, Rows, Columns> (&indices)[5],
                                      Tile<bool, Rows, Columns> wanted) {
  // The last axes change least often, so most of the mask can be kept from step to step.
  for (int axis = 4; axis >= 0; --axis) wanted = wanted && (0 <= indices[axis] && indices[axis] < x.extent(axis));
  return gather(x, indices, mask(wanted));
}

/// For too few channels to fill a step: the terms of a row of taps are numbered together, and gathered.
struct Packed {
  template <int A, int B, int C, int Columns, int Depth, class T>
  static auto sum(const Images<T>& x, const Filters<T>& w, const FilterGeometry& geometry) {
    using Numbers = Tile<std::int64_t, A * B * C, 1>;
    const Numbers number = reshape<A * B * C, 1>(iota<A * B * C>());
    const auto pixel = [&](int axis, int extent, int later) {
      return program_id(axis) * extent + (extent == 1 ? Numbers(0) : number / later % extent);
    };
    const std::array pixels{pixel(0, A, B * C), pixel(1, B, C), pixel(2, C, 1)};
    const auto output = program_id(channel_axis) * Columns + reshape<Columns, 1>(iota<Columns>());
    const Index group = program_id(group_axis);
    const std::int64_t terms = geometry.columns * geometry.inputs;

    Tile<Accumulator<T>, A * B * C, Columns> sum = 0;
    for (const auto first : range(0, terms, Depth)) {
      const auto term = first + reshape<1, Depth>(iota<Depth>());
      const auto column = term / geometry.inputs;
      const auto input = term % geometry.inputs;
      for (const auto row : range(geometry.rows)) {
        const auto source = [&](int axis) {
          return geometry.sweeps[axis].source(pixels[axis], x.extent(axis), row, column);
        };
        const auto of_x =
            gather_or_zero<A * B * C, Depth>(x, {source(0), source(1), source(2), group, input}, term < terms);
        const auto of_w = gather_or_zero<Columns, Depth>(w, {group, output, row, column, input}, true);
        sum = mma(of_x, transpose(of_w), sum);
      }
    }
    return sum;
  }
};

/// For narrow groups. Neighbours pass for one group that fits a step, whose weights are zeros from each to the others.
struct Bundled {
  template <int A, int B, int C, int Columns, int Depth, class T>
  static auto sum(const Images<T>& x, const Filters<T>& w, const FilterGeometry& geometry) {
    using Sum = Tile<Accumulator<T>, A * B * C, Columns>;
    const Index bundle = program_id(group_axis);
    const auto input = iota<Depth>();
    const auto output = reshape<Columns, 1>(iota<Columns>());
    const auto multiply = [&](const auto& change_pixels) {
      Sum sum = 0;
      for (const auto tap : range(geometry.taps())) {
        const auto pixels = load_tap<A, B, C, Depth>(x, geometry, tap, bundle, 0);
        const auto weights = gather_or_zero<Columns, Depth>(
            w, {bundle, output, tap / geometry.columns, tap % geometry.columns, input % geometry.inputs},
            input / geometry.inputs == output / geometry.outputs);
        sum = mma(change_pixels(pixels), transpose(weights), sum);
      }
      return sum;
    };
    Sum sum = multiply(Unchanged{});
    if constexpr (!std::is_integral_v<T>) {
      // Those zeros times a neighbour's infinity or NaN make a NaN. So if there is any, each group is computed alone.
      if_(reshape<>(reduce_any<0>(reduce_any<1>(isnan(sum)))), [&] {
        for (const auto group : range(x.extent(channel_axis) / geometry.inputs)) {
          const Sum own =
              multiply([&](const auto& pixels) { return where(input / geometry.inputs == group, pixels, 0); });
          sum = where(iota<Columns>() / geometry.outputs == group, own, sum);
        }
      });
    }
    return sum;
  }
};

/// For groups of one input, which make no product. The axes of groups and of outputs have changed places, so that a
/// tile's columns are groups.
struct Depthwise {
  template <int A, int B, int C, int Columns, int Depth, class T>
  static auto sum(const Images<T>& x, const Filters<T>& w, const FilterGeometry& geometry) {
    using Sum = Accumulator<T>;
    Tile<Sum, A * B * C, Columns> sum = 0;
    for (const auto tap : range(geometry.taps())) {
      const auto pixels = load_tap<A, B, C, Columns>(x, geometry, tap, 0, program_id(channel_axis) * Columns);
      sum += cast<Sum>(pixels) * cast<Sum>(load_weights<Columns, Depth>(w, geometry, tap, 0));
    }
    return sum;
  }
};

template <class Method, int A, int B, int C, int Columns, int Depth, class Epilogue, class Y, class T, class... X>
struct Convolve {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
  void operator()(Mut<Y, A, B, C, 1, Columns> y, Images<T> x, Filters<T> w, X... extras,
                  const FilterGeometry& geometry) const {
    store_pixels<Epilogue>(y, Method::template sum<A, B, C, Columns, Depth>(x, w, geometry), extras...);
  }
};

/// Each geometry has a kernel of its own, which is kept for later calls.
template <class Body>
const Kernel<Body, FilterGeometry>& convolution_kernel(const FilterGeometry& geometry) {
  static std::mutex mutex;
  static std::map<FilterGeometry, Kernel<Body, FilterGeometry>> kernels;
  const std::scoped_lock lock(mutex);
  return kernels.try_emplace(geometry, KernelName("conv2d"), Body{}, geometry).first->second;
}

}  // namespace safetile::detail::library
