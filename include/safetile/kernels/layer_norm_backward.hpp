// Each program owns a group of rows of dx, and one row of partial sums for dweight and dbias. A second launch adds
// those up in a fixed order, so no atomics are needed and the bits are the same on every run.
#pragma once

#include <safetile/kernels/layer_norm.hpp>

#include <algorithm>

namespace safetile {
namespace detail::library {

inline constexpr int gradient_group = 32;

template <class T>
Index rows_in_group(const Ref<T, dyn, dyn>& x) {
  return min(x.extent(0) - program_id(0) * gradient_group, gradient_group);
}

template <class T, class W, int Rows, int Width, class C = Computed<T>>
const Kernel layer_norm_backward_kernel{
    "layer_norm_backward", [](Mut<T, gradient_group, dyn> dx, Mut<C, 1, dyn> weight_parts, Mut<C, 1, dyn> bias_parts,
                              Ref<T, dyn, dyn> dy, Ref<T, dyn, dyn> x, Ref<W, dyn> weight, Scalar<C> epsilon) {
  const auto scales = cast<C>(load_tile<Width>(weight, {0}));
  Tile<C, Rows, Width> weight_sums = 0;
  Tile<C, Rows, Width> bias_sums = 0;
  for (const auto turn : range(ceil_div(rows_in_group(x), Rows))) {
    const Index tile = program_id(0) * (gradient_group / Rows) + turn;
    const auto values = cast<C>(load_tile<Rows, Width>(x, {tile, 0}));
    const auto gradients = cast<C>(load_tile<Rows, Width>(dy, {tile, 0}));
    const auto row = moments_of(values, x.extent(1));
    const auto inverse_deviation = rsqrt(row.squares / row.count + epsilon);
    const auto normalized = where(valid_tile<Rows, Width>(x, {tile, 0}), (values - row.mean) * inverse_deviation, 0);
    const auto scaled = gradients * scales;
    const auto offset = reduce_sum<1>(scaled) / row.count;
    const auto slope = reduce_sum<1>(scaled * normalized) / row.count;
    store_tile(dx, {turn, 0}, cast<T>((scaled - offset - slope * normalized) * inverse_deviation));
    weight_sums += gradients * normalized;
    bias_sums += gradients;
  }
  store_tile(weight_parts, {0, 0}, reduce_sum<0>(weight_sums));
  store_tile(bias_parts, {0, 0}, reduce_sum<0>(bias_sums));
}};

// The partial sums of a long row do not fit in registers, so they grow in the workspace.
template <class T, class W, class C = Computed<T>>
const Kernel long_layer_norm_backward_kernel{
    "layer_norm_backward", [](Mut<T, gradient_group, dyn> dx, Mut<C, 1, dyn> weight_parts, Mut<C, 1, dyn> bias_parts,
                              Ref<T, dyn, dyn> dy, Ref<T, dyn, dyn> x, Ref<W, dyn> weight, Scalar<C> epsilon) {
  const Index pieces = ceil_div(x.extent(1), row_piece);
  const auto count = cast<C>(x.extent(1));
  for (const auto turn : range(rows_in_group(x))) {
    const Index index = program_id(0) * gradient_group + turn;
    const auto load = [&](const auto& line, const Index& piece) {
      return cast<C>(load_tile<row_piece>(line, {piece}));
    };
    Tile<C, 1> total = 0;
    for (const auto piece : range(pieces)) total += reduce_sum<0>(load(x[index], piece));
    const auto mean = total / count;
    const auto distances_in = [&](const Index& piece) {
      return where(valid_tile<row_piece>(weight, {piece}), load(x[index], piece) - mean, 0);
    };

    Tile<C, 1> squares = 0;
    Tile<C, 1> offset = 0;
    Tile<C, 1> covariance = 0;
    for (const auto piece : pieces_backward(x.extent(1))) {
      const auto distances = distances_in(piece);
      const auto scaled = load(dy[index], piece) * load(weight, piece);
      squares += reduce_sum<0>(distances * distances);
      offset += reduce_sum<0>(scaled) / count;
      covariance += reduce_sum<0>(scaled * distances) / count;
    }
    const auto inverse_deviation = rsqrt(squares / count + epsilon);
    const auto slope = covariance * inverse_deviation;

    for (const auto piece : range(pieces)) {
      const auto normalized = distances_in(piece) * inverse_deviation;
      const auto gradients = load(dy[index], piece);
      const auto scaled = gradients * load(weight, piece);
      store_tile(dx[turn], {piece}, cast<T>((scaled - offset - slope * normalized) * inverse_deviation));
      const auto add_to = [&](const Mut<C, dyn>& parts, const Tile<C, row_piece>& terms) {
        store_tile(parts, {piece}, load_tile<row_piece>(parts, {piece}, mask(turn > 0)) + terms);
      };
      add_to(weight_parts[0], gradients * normalized);
      add_to(bias_parts[0], gradients);
    }
  }
}};

template <class G, class C, int Rows = 64, int Width = 32>
const Kernel join_gradients_kernel{
    "layer_norm_backward",
    [](Mut<G, Width> dweight, Mut<G, Width> dbias, Ref<C, dyn, dyn> weight_parts, Ref<C, dyn, dyn> bias_parts) {
  Tile<C, Rows, Width> weight_sums = 0;
  Tile<C, Rows, Width> bias_sums = 0;
  for (const auto turn : range(ceil_div(weight_parts.extent(0), Rows))) {
    weight_sums += load_tile<Rows, Width>(weight_parts, {turn, dweight.index(0)});
    bias_sums += load_tile<Rows, Width>(bias_parts, {turn, dbias.index(0)});
  }
  dweight.store(cast<G>(reshape<Width>(reduce_sum<0>(weight_sums))));
  dbias.store(cast<G>(reshape<Width>(reduce_sum<0>(bias_sums))));
}};

}  // namespace detail::library

namespace kernels {

/// The gradients of layer_norm's x, weight and bias, given the gradient dy of its result.
template <class DX, class DWeight, class DBias, class DY, class X, class Weight>
Op<> layer_norm_backward(DX&& dx, DWeight&& dweight, DBias&& dbias, const DY& dy, const X& x, const Weight& weight,
                         double epsilon = 1e-5) {
  using namespace detail::library;
  using T = ElementIn<X>;
  using W = ElementIn<Weight>;
  using C = detail::Computed<T>;
  constexpr const char* name = "layer_norm_backward";
  expect_shape(name, "dx", dx.shape(), x.shape());
  expect_shape(name, "dy", dy.shape(), x.shape());
  const auto to = as_rows(writable(dx));
  const auto gradients = as_rows(readable(dy));
  const auto from = as_rows(readable(x));
  expect_shape(name, "weight", weight.shape(), {from.extent(1)});
  expect_shape(name, "dweight", dweight.shape(), weight.shape());
  expect_shape(name, "dbias", dbias.shape(), weight.shape());

  auto weight_parts = temporary<C>(x.device(), {ceil_div(from.extent(0), gradient_group), from.extent(1)});
  auto bias_parts = temporary<C>(x.device(), weight_parts.shape());
  const auto run = [&](const auto& kernel) {
    return launch(kernel, partition(to), partition(weight_parts), partition(bias_parts), gradients, from, weight,
                  epsilon);
  };
  const auto in_pieces = [&] { return run(long_layer_norm_backward_kernel<T, W>).with({.warps = 16}); };
  const auto whole = [&]<int Rows, int Width> {
    // Five tiles are live at once, so the widest would not fit in registers.
    if constexpr (Width > row_piece) {
      return in_pieces();
    } else {
      return run(layer_norm_backward_kernel<T, W, std::min(Rows, gradient_group), Width>);
    }
  };
  return by_row_width(from.extent(1), whole, in_pieces)
      .then(launch(join_gradients_kernel<ElementIn<DWeight>, C>, partition(writable(dweight)),
                   partition(writable(dbias)), weight_parts, bias_parts));
}

}  // namespace kernels
}  // namespace safetile
