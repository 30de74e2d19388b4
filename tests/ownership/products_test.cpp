// Products whose bounds come from data: their results, and that they keep the copy engine.
#include <catch2/matchers/catch_matchers_container_properties.hpp>
#include <safetile/kernels/grouped_gemm.hpp>

#include <algorithm>

#include "backends/gpu/lower.hpp"
#include "backends/gpu/simulator/simulator.hpp"
#include "ir/passes/optimize.hpp"
#include "jit/targets.hpp"
#include "tests/ownership/suite.hpp"
#include "tests/support/placed.hpp"

namespace safetile::testing {
namespace {

namespace gpu = detail::gpu;
using test::Matrix;
using test::Placed;

gpu::Program& last_program() {
  static gpu::Program program;
  return program;
}

/// A simulated sm_90a that keeps the last program that it compiled.
Device watched_hopper() {
  static const Device device =
      detail::make_host_device("watched", [](const auto& traced, const auto& specialization) -> detail::HostCode {
    last_program() =
        gpu::lower(detail::ir::optimize(traced, specialization), specialization, *gpu::nvidia_target("sm_90a"));
    last_program().signature = traced.parameters;
    return [program = last_program()](const auto& invocation) { return gpu::simulate(program, invocation); };
  }, true);
  return device;
}

/// For the last launch to be prepared, which is not a check of its data.
void check_copy_engine(const std::vector<int>& arguments) {
  CHECK(last_program().schedule == "warp_specialized");
  for (const int argument : arguments) {
    CAPTURE(argument);
    CHECK(std::ranges::count(last_program().plan.tensor_maps, argument, &gpu::TensorMap::argument) == 1);
  }
}

struct Grouped {
  Ints offsets;
  std::int64_t tokens;
  std::int64_t depth;
  std::int64_t columns;
  test::Layout layout = test::Layout::aligned;

  /// `multiply` takes c, a, b and the offsets.
  void check(const Device& device, const auto& multiply) const {
    const auto experts = std::ssize(offsets) - 1;
    const Matrix a = test::random_matrix(tokens, depth, 1);
    const Matrix b = test::random_matrix(experts * depth, columns, 2);
    const Matrix expected = test::generate(tokens, columns, [&](auto row, auto column) {
      const auto expert = std::ranges::upper_bound(offsets, row) - offsets.begin() - 1;
      if (expert < 0 || expert == experts) return 7.0;
      double sum = 0;
      for (std::int64_t k = 0; k < depth; ++k) sum += a(row, k) * b(expert * depth + k, column);
      return sum;
    });
    Placed<bf16> c(device, test::filled(tokens, columns, 7));
    multiply(c.view(), Placed<bf16>(device, a).view(),
             Placed<bf16>(device, b, layout).view().reshape({experts, depth, columns}), from_host(device, offsets))
        .sync();
    CHECK_THAT(c.difference(expected), Catch::Matchers::IsEmpty());
  }
};

const auto by_library = [](const auto& c, const auto& a, const auto& b, const auto& offsets) {
  return kernels::grouped_gemm(c, a, b, offsets);
};

TEST_CASE("grouped_gemm multiplies each segment by its own matrix") {
  ON_EACH_DEVICE(device);
  Grouped{{3, 3, 80, 81, 90}, 95, 72, 40}.check(device, by_library);
  Grouped{{0, 9, 20}, 20, 24, 40, test::Layout::transposed}.check(device, by_library);
  Grouped{{0, 1, 5}, 5, 7, 9, test::Layout::unaligned}.check(device, by_library);
  if (test::is_cuda(device)) {
    Grouped{{0, 700, 701, 701, 1725, 3000, 3100, 5000}, 5003, 72, 520}.check(device, by_library);
    Grouped{{1, 2000, 4090}, 4096, 72, 1024, test::Layout::transposed}.check(device, by_library);
  }
  auto c = zeros<bf16>(device, {4, 8});
  const auto a = zeros<bf16>(device, {4, 8});
  const auto b = zeros<bf16>(device, {2, 8, 8});
  CHECK_REFUSED(kernels::grouped_gemm(c, a, b, zeros<int>(device, {2})).sync(), ShapeError, "grouped_gemm", "[3]");
  CHECK_REFUSED(kernels::grouped_gemm(c, a, b, from_host(device, Ints{0, 3, 2})).sync(), KernelError, "descend");
}

TEST_CASE("a grouped product loads and stores through the copy engine, also in clusters") {
  const auto by_large_tiles = [](const auto& c, const auto& a, const auto& b, const auto& offsets) {
    const auto make = [&] {
      return launch(detail::library::grouped_gemm_kernel<bf16, bf16, 128, 256, 64>, partition(c).segments(0, offsets),
                    a, b);
    };
    // The first run compiles the check too, so that the second compiles the product alone.
    make().with({.schedule = Schedule::multistage}).then(fill(c, bf16(7))).sync();
    return make();
  };
  Grouped{{2, 133, 133, 140}, 150, 72, 264}.check(watched_hopper(), by_large_tiles);
  check_copy_engine({0, 1, 2});
  CHECK(last_program().plan.cluster == 2);
}

const Kernel sliced{"sliced", [](Mut<float, 64, 64> c, Ref<f16, dyn, dyn, dyn> x, Ref<int, dyn> bounds) {
  const auto rows = x.slice(0, 1, 3)[bounds.at(0)].slice(0, bounds.at(1), bounds.at(2));
  Tile<float, 64, 64> sum = 0;
  for (auto k : range(ceil_div(rows.extent(0), 32) + 1)) {
    sum = mma(transpose(load_tile<32, 64>(rows, {k, 0})), load_tile<32, 64>(x[bounds.at(3)], {k, 0}), sum);
  }
  c.store(sum);
}};

void check_sliced(const Device& device, int rows, const Ints& bounds) {
  CAPTURE(rows, bounds);
  const Matrix x = test::random_matrix(4 * std::int64_t{rows}, 64, 3);
  const int begin = std::clamp(bounds[1], 0, rows);
  const int count = bounds[0] == 0 || bounds[0] == 1 ? std::min(bounds[2], rows) - begin : 0;
  Placed<float> c(device, 64, 64);
  launch(sliced, partition(c.view()), Placed<f16>(device, x).view().reshape({4, rows, 64}), from_host(device, bounds))
      .sync();
  const Matrix expected = test::generate(64, 64, [&](auto row, auto column) {
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += x((1 + bounds[0]) * rows + begin + k, row) * x(bounds[3] * rows + k, column);
    return sum;
  });
  CHECK_THAT(c.difference(expected), Catch::Matchers::IsEmpty());
}

TEST_CASE("slices and positions that are read from memory keep the copy engine, which ends where they do") {
  std::vector<Device> devices = test::devices();
  devices.push_back(watched_hopper());
  for (const Device& device : devices) {
    INFO("on " << device.name());
    for (const Ints& bounds : {Ints{0, 5, 42, 3}, Ints{1, -9, 900, 0}, Ints{1, 30, 20, 1}, Ints{2, 0, 70, 1},
                               Ints{-1, 0, 70, 1}, Ints{0, 69, 70, 2}}) {
      check_sliced(device, 70, bounds);
    }
    check_sliced(device, 1, {1, 0, 1, 0});
  }
  check_copy_engine({0});
  CHECK(std::ranges::count(last_program().plan.tensor_maps, 1, &gpu::TensorMap::argument) == 2);
}

}  // namespace
}  // namespace safetile::testing
