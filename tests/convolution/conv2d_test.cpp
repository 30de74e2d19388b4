#include <fmt/ranges.h>
#include <safetile/kernels/conv2d.hpp>

#include <random>

#include "tests/library/suite.hpp"
#include "tests/support/convolution.hpp"

namespace safetile::test {
namespace {

using kernels::Conv2dOptions;

struct Layouts {
  Layout x = Layout::aligned;
  Layout w = Layout::aligned;
  Layout y = Layout::aligned;
};

std::string describe(const Convolution& c) {
  return fmt::format("{} images of {}, {} to {} channels, taps {}, stride {}, padding {}, dilation {}, {} groups",
                     c.images, c.size, c.inputs, c.outputs, c.taps, c.stride, c.padding, c.dilation, c.groups);
}

/// Random operands on a device, and a result with guards around it.
template <class T, class Y = T>
struct Problem {
  Problem(const Device& on, const Convolution& convolution, Layouts chosen = {})
      : device(on),
        c(convolution),
        layouts(chosen),
        x(random_matrix(c.images * c.size[0] * c.size[1], c.inputs, 1, std::is_integral_v<T> ? 15 : 0.25)),
        w(random_matrix(c.outputs * c.taps[0] * c.taps[1], c.inputs / c.groups, 2, std::is_integral_v<T> ? 15 : 0.25)),
        y(device, pixels(), c.outputs, layouts.y) {}

  std::int64_t pixels() const { return c.images * c.positions(0) * c.positions(1); }

  template <class U>
  View<U, 4> like_y(const View<U, 2>& matrix) const {
    return matrix.reshape({c.images, c.positions(0), c.positions(1), c.outputs});
  }

  void run(kernels::GemmTile tile, const auto&... epilogue) {
    kernels::conv2d(like_y(y.view()),
                    Placed<T>(device, x, layouts.x).view().reshape({c.images, c.size[0], c.size[1], c.inputs}),
                    Placed<T>(device, w, layouts.w).view().reshape({c.outputs, c.taps[0], c.taps[1], w.columns}),
                    Conv2dOptions{c.stride, c.padding, c.dilation, c.groups, tile}, epilogue...)
        .sync();
  }

  Device device;
  Convolution c;
  Layouts layouts;
  Matrix x;
  Matrix w;
  Placed<Y> y;
};

template <class T, class Y = T>
void check_conv2d(const Device& device, const Convolution& c, Layouts layouts = {}, kernels::GemmTile tile = {}) {
  CAPTURE(describe(c), layouts.x, layouts.w, layouts.y, tile.rows, tile.columns);
  Problem<T, Y> problem(device, c, layouts);
  problem.run(tile);
  CHECK_HOLDS(problem.y, c.apply(problem.x, problem.w));
}

bool is_hopper_or_real(const Device& device) { return is_cuda(device) || device.name() == "sim:sm_90a"; }

TEST_CASE("conv2d takes a stride, a padding and a dilation for each axis") {
  ON_EACH_DEVICE(device);
  check_conv2d<bf16>(device, {3, {9, 13}, 24, 40, {3, 2}, {2, 3}, {2, 1}, {1, 2}});
  check_conv2d<float>(device, {2, {7, 6}, 12, 9, {2, 3}, {1, 2}, {0, 3}, {3, 1}});
}

TEST_CASE("conv2d packs the taps of few channels into one step") {
  ON_EACH_DEVICE(device);
  check_conv2d<bf16>(device, {1, {15, 21}, 3, 24, {7, 7}, {2, 2}, {3, 3}}, {.x = Layout::dense, .w = Layout::dense});
}

TEST_CASE("conv2d takes wide groups, narrow ones, and one for each channel") {
  ON_EACH_DEVICE(device);
  check_conv2d<bf16>(device, {.size = {5, 6}, .inputs = 48, .outputs = 16, .taps = {1, 3}, .groups = 2});
  check_conv2d<bf16>(device, {.size = {5, 6}, .inputs = 12, .outputs = 15, .groups = 3});
  check_conv2d<bf16>(device, {.size = {9, 7}, .inputs = 48, .outputs = 48, .stride = {1, 2}, .groups = 12});
  check_conv2d<bf16>(device, {.size = {3, 4}, .inputs = 6, .outputs = 40, .groups = 2});
  check_conv2d<bf16>(device,
                     {.images = 2, .size = {9, 6}, .inputs = 40, .outputs = 40, .stride = {2, 1}, .groups = 40});
  check_conv2d<float>(device, {.size = {4, 6}, .inputs = 5, .outputs = 10, .dilation = {1, 2}, .groups = 5});
}

TEST_CASE("conv2d with a single tap, on images that are dense, strided and padded") {
  ON_EACH_DEVICE(device);
  check_conv2d<bf16>(device, {3, {5, 9}, 72, 24, {1, 1}, {1, 1}, {0, 0}});
  check_conv2d<bf16>(device, {3, {5, 9}, 16, 24, {1, 1}, {2, 3}, {0, 0}});
  if (is_hopper_or_real(device)) check_conv2d<bf16>(device, {1, {5, 9}, 16, 24, {1, 1}, {2, 2}, {1, 0}});
}

TEST_CASE("conv2d takes views with channels first, unaligned and strided") {
  ON_EACH_DEVICE(device);
  const Convolution c{2, {4, 8}, 16, 16, {2, 2}};
  check_conv2d<bf16>(device, c, {Layout::transposed, Layout::transposed, Layout::transposed});
  check_conv2d<bf16>(device, c, {Layout::unaligned, Layout::strided, Layout::unaligned});
}

TEST_CASE("a stride that no copy engine takes is still right") {
  ON_EACH_DEVICE(device);
  check_conv2d<bf16>(device, {1, {3, 40}, 16, 8, {1, 2}, {1'000'000'000, 9}});
}

TEST_CASE("a NaN or an infinity reaches only the results whose taps read it") {
  ON_EACH_DEVICE(device);
  const Convolution c = GENERATE(Convolution{.size = {5, 6}, .inputs = 48, .outputs = 16, .taps = {1, 3}, .groups = 2},
                                 Convolution{.size = {5, 6}, .inputs = 12, .outputs = 15, .groups = 3});
  Problem<bf16> problem(device, c);
  problem.x.values[(3 * 6 + 2) * c.inputs + c.inputs / c.groups] = not_a_number;
  problem.x.values[0] = std::numeric_limits<double>::infinity();
  problem.run({});
  CHECK_HOLDS(problem.y, c.apply(problem.x, problem.w));
}

TEMPLATE_TEST_CASE("every tile of conv2d is right in each of its boxes", "", bf16, float) {
  ON_EACH_DEVICE(device);
  const bool tries_all = is_full_run() || is_cuda(device);
  const std::array images{Convolution{1, {1, 250}, 0, 0, {1, 2}, {1, 2}, {0, 1}},
                          Convolution{1, {15, 16}, 0, 0, {2, 1}, {2, 1}, {0, 0}},
                          Convolution{15, {4, 4}, 0, 0, {2, 2}, {1, 1}, {1, 1}, {2, 2}}};
  std::size_t turn = 0;
  for (const kernels::GemmTile tile : kernels::conv2d_tiles<TestType>) {
    for (std::size_t i = 0; i < images.size(); ++i) {
      // Otherwise the tiles share the boxes out, and the other devices take only the last tile.
      const bool is_last = tile == kernels::conv2d_tiles<TestType>.back();
      if (!tries_all && (i != turn % images.size() || !(is_hopper_or_real(device) || is_last))) continue;
      Convolution c = images[i];
      c.inputs = tile.depth + 8;
      c.outputs = tile.columns + 8;
      check_conv2d<TestType>(device, c, {}, tile);
    }
    ++turn;
  }
}

TEST_CASE("the rule wastes at most a quarter of its boxes, whatever the batch") {
  namespace library = detail::library;
  const detail::Rates h100 = detail::rates_for(132, 227 * 1024, detail::DType::bf16);
  const std::int64_t images = GENERATE(1, 2, 7, 64, 100);
  const std::int64_t side = GENERATE(7, 14, 28, 56, 224);
  const library::ConvolutionSize size{{images, side, side}, 1, 256, 256, 9, 2, true};
  const library::ConvolutionPlan plan = library::plan_convolution(h100, size, library::tap_tiles<bf16>);
  std::int64_t covered = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int extent = library::tap_tiles<bf16>[plan.tile].box[axis];
    covered *= ceil_div(size.pixels[plan.axes[axis]], extent) * extent;
  }
  CAPTURE(images, side, plan.tile);
  CHECK(3 * covered <= 4 * images * side * side);
}

TEST_CASE("conv2d of nothing, and sums of no terms") {
  ON_EACH_DEVICE(device);
  check_conv2d<float>(device, {0, {4, 4}, 8, 8});
  check_conv2d<float>(device, {2, {4, 4}, 8, 0});
  check_conv2d<float>(device, {2, {0, 4}, 8, 8, {1, 1}, {2, 2}, {0, 0}});
  check_conv2d<float>(device, {2, {2, 9}, 8, 8, {5, 5}});
  check_conv2d<float>(device, {.size = {4, 4}, .inputs = 0, .outputs = 6, .groups = 2});
  check_conv2d<float>(device, {1, {4, 4}, 8, 8, {0, 2}});
  check_conv2d<float>(device, {1, {0, 4}, 8, 8, {1, 1}});
}

TEST_CASE("conv2d's epilogue gets channels, images, single elements and numbers") {
  ON_EACH_DEVICE(device);
  const Convolution c = GENERATE(Convolution{.images = 2, .size = {3, 5}, .inputs = 32, .outputs = 48, .groups = 2},
                                 Convolution{.size = {3, 5}, .inputs = 3, .outputs = 6, .groups = 3},
                                 Convolution{.size = {3, 5}, .inputs = 16, .outputs = 48, .groups = 4},
                                 Convolution{2, {3, 5}, 16, 8, {1, 1}, {1, 1}, {0, 0}});
  CAPTURE(describe(c));
  Problem<f16, float> problem(device, c);
  const Matrix bias = random_matrix(1, c.outputs, 3);
  const Matrix residual = random_matrix(problem.pixels(), c.outputs, 4);
  const Matrix gains = random_matrix(c.images, 1, 5);
  problem.run({},
              [](auto sum, auto row, auto image, auto gain, auto element, auto number) {
    return max(sum + row, element) * gain + image * number;
  }, Placed<f16>(device, bias).row(), problem.like_y(Placed<float>(device, residual).view()),
              Placed<float>(device, gains).view().reshape({c.images, 1, 1, 1}), full<float>(device, {}, -1), 2.0F);
  const Matrix sums = c.apply(problem.x, problem.w);
  CHECK_HOLDS(problem.y, generate(sums.rows, sums.columns, [&](auto i, auto j) {
    return std::max(sums(i, j) + bias(0, j), -1.0) * gains(i * c.images / sums.rows, 0) + residual(i, j) * 2;
  }));
}

TEST_CASE("conv2d by rule on shapes that fill a device") {
  const Device device = Device::best();
  const int images = is_cuda(device) ? 24 : 1;
  check_conv2d<bf16>(device, {images, {28, 28}, 64, 128});
  check_conv2d<bf16>(device, {images, {27, 30}, 128, 256, {3, 3}, {2, 2}});
  check_conv2d<bf16>(device, {images, {28, 28}, 128, 264, {1, 1}, {1, 1}, {0, 0}});
}

TEST_CASE("conv2d on random shapes") {
  ON_EACH_DEVICE(device);
  std::mt19937 random(GENERATE(Catch::Generators::range(0U, is_full_run() ? 40U : 4U)));
  const auto from = [&](std::initializer_list<int> values) { return std::data(values)[random() % values.size()]; };
  const auto pair = [&](std::initializer_list<int> values) { return std::array{from(values), from(values)}; };
  const auto layout = [&] { return static_cast<Layout>(from({0, 0, 0, 0, 1, 2, 2, 3, 4})); };
  Convolution c{.images = from({1, 2, 7, 18}), .size = {from({1, 4, 7, 17}), from({2, 7, 20})}};
  c.groups = from({1, 1, 1, 2, 5, 12});
  c.inputs = std::int64_t{c.groups} * from({1, 3, 8, 20, 32, 72});
  c.outputs = std::int64_t{c.groups} * from({1, 4, 24, 72});
  c.taps = {from({1, 2, 3}), from({1, 3, 4})};
  c.stride = pair({1, 1, 2, 3});
  c.padding = pair({0, 1, 3});
  c.dilation = pair({1, 1, 2});
  const Layouts layouts{layout(), layout(), layout()};
  check_conv2d<bf16>(device, c, layouts);
  check_conv2d<float>(device, c, layouts);
}

TEST_CASE("conv2d refuses shapes and options that do not fit") {
  const Device device = Device::reference();
  const auto x = zeros<float>(device, {2, 5, 6, 4});
  const auto w = zeros<float>(device, {8, 3, 3, 4});
  auto y = zeros<float>(device, {2, 3, 4, 8});
  CHECK(kernels::conv2d_shape(x.shape(), w.shape()) == y.shape());
  CHECK_FAILS(kernels::conv2d(y, x, w, {.padding = {1, 0}}), ShapeError,
              "conv2d: y has shape [2, 3, 4, 8], and must have [2, 5, 4, 8]");
  CHECK_FAILS(kernels::conv2d(y, x, w, {.groups = 2}), ShapeError,
              "w has shape [8, 3, 3, 4], and must have [8, 3, 3, 2]");
  CHECK_FAILS(kernels::conv2d(y, x, w, {.groups = 8}), ShapeError,
              "groups is 8, and must be a positive divisor of the 4");
  CHECK_FAILS(kernels::conv2d(y, x, w, {.groups = 0}), ShapeError, "groups is 0");
  CHECK_FAILS(kernels::conv2d(y, x, w, {.stride = {1, 0}}), ShapeError, "stride is [1, 0], and both must be 1 or more");
  CHECK_FAILS(kernels::conv2d(y, x, w, {.padding = {-1, 0}}), ShapeError, "padding is [-1, 0], and both must be 0 or");
  CHECK_FAILS(kernels::conv2d(y, x, w, {.dilation = {0, 1}}), ShapeError, "dilation is [0, 1]");
  CHECK_FAILS(kernels::conv2d(y, x, w, {.tile = {8, 8, 8}}), ShapeError, "must be one of [128, 128, 32]");
  CHECK_THROWS_WITH(detail::library::as_extra("conv2d", x, y.shape()),
                    ContainsSubstring("[2, 5, 6, 4], and must broadcast to [2, 3, 4, 8]"));
  CHECK_FAILS(kernels::conv2d(y, y, zeros<float>(device, {8, 1, 1, 8})), OwnershipError, "conv2d");
}

}  // namespace
}  // namespace safetile::test
