// A launch runs code that was compiled for fewer facts than it has. The simulator shows that such GPU code is right.
#include "jit/export/variants.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <random>
#include <set>

#include "backends/gpu/lower.hpp"
#include "backends/gpu/simulator/simulator.hpp"
#include "jit/kernel_state.hpp"
#include "jit/targets.hpp"
#include "tests/export/kernels.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

namespace ir = detail::ir;

/// Runs each launch with the code that an export of `kernel` would have for it, and notes which that was.
Device exported_simulator(const std::string& name, const detail::KernelBase& kernel, std::set<std::size_t>& used) {
  const detail::gpu::Target target = detail::find_real_gpu_target(name).value();
  const std::vector<detail::Parameter>& parameters = kernel.state()->function().parameters;
  const std::vector<ir::Specialization> variants =
      variants_of(best_facts_for(target, *kernel.state(), ir::assume_dense(parameters, {})), parameters);
  const auto compile = [=, &used](const ir::Function& traced, const ir::Specialization& facts) -> detail::HostCode {
    const auto chosen = std::ranges::find_if(variants, [&](const auto& one) { return serves(one, facts, parameters); });
    REQUIRE(chosen != variants.end());
    used.insert(variants.end() - chosen);
    return [program = detail::gpu::lower(detail::Dump().optimize(traced, *chosen), *chosen, target)](
               const auto& launch) { return detail::gpu::simulate(program, launch); };
  };
  return detail::make_host_device("exported", compile, target.warpgroup_matrix, {2, target.shared_bytes});
}

struct Shape {
  int rows, columns, depth;
  int padding;  ///< Elements that each stored row has to spare.
  bool is_transposed;
};

/// Small whole numbers, whose products and sums are exact.
std::vector<float> multiply(const Device& device, const auto& kernel, const Shape& shape) {
  std::mt19937 random(1);
  const auto operand = [&](int rows, int columns) {
    if (shape.is_transposed) std::swap(rows, columns);
    std::vector<bf16> values(static_cast<std::size_t>(rows) * (columns + shape.padding));
    for (bf16& value : values) value = bf16(static_cast<int>(random() % 9) - 4);
    const auto stored = from_host(device, values, {rows, columns + shape.padding}).slice(1, 0, columns);
    return shape.is_transposed ? stored.transpose() : stored;
  };
  const auto a = operand(shape.rows, shape.depth);
  const auto b = operand(shape.depth, shape.columns);
  auto c = zeros<float>(device, {shape.rows, shape.columns});
  launch(kernel, partition(c), a, b).sync();
  return c.to_host();
}

constexpr std::array<Shape, 6> shapes{{{256, 128, 64, 0, false},
                                       {100, 64, 72, 0, false},
                                       {9, 12, 12, 4, false},
                                       {5, 7, 33, 0, false},
                                       {8, 16, 24, 0, true},
                                       {4, 8, 0, 0, false}}};

TEST_CASE("every variant that is exported for a GPU is chosen by some launch, and is right") {
  const std::string target = GENERATE("sm_90a", "sm_80", "gfx942");
  INFO(target);
  std::set<std::size_t> used;
  const Device device = exported_simulator(target, product, used);
  for (const Shape& shape : shapes)
    CHECK(multiply(device, product, shape) == multiply(Device::reference(), product, shape));
  CHECK(used.size() == (target == "sm_90a" ? 5 : 4));
}

TEST_CASE("a product that is exported for each level of CPU that runs here is right for any strides") {
  const std::string level = GENERATE(from_range(detail::cpu_levels_here()));
  INFO(level);
  KernelExport exported({level});
  exported.add(product);
  const std::filesystem::path path = "variants for " + level + ".kernels";
  exported.save(path);
  const auto kernel = load_product(load_kernels(path));
  std::filesystem::remove(path);
  for (const Shape& shape : shapes)
    CHECK(multiply(Device::cpu(), kernel, shape) == multiply(Device::reference(), product, shape));
}

TEST_CASE("code never serves a launch that lacks one of its facts") {
  const std::vector<detail::Parameter>& parameters = product.state()->function().parameters;
  ir::Specialization best = ir::assume_dense(parameters, {});
  best.most_programs = 1000;
  best.arguments[0].scalar_divisor = 4;
  CHECK(detail::serves(best, best, parameters));
  const std::vector<void (*)(ir::Specialization&)> changes{[](auto& facts) { facts.narrow = false; }, [](auto& facts) {
    facts.grid_rank = 3;
  }, [](auto& facts) { facts.even_grid_axes = 1; }, [](auto& facts) { facts.most_programs = 1001; }, [](auto& facts) {
    facts.arguments[1].unit_axis = 0;
  }, [](auto& facts) { facts.arguments[1].unit_axis = -1; }, [](auto& facts) {
    facts.arguments[1].alignment = 8;
  }, [](auto& facts) { facts.arguments[1].whole_vectors = false; }, [](auto& facts) {
    facts.arguments[1].regular = false;
  }, [](auto& facts) { facts.arguments[0].has_spare_programs = true; }, [](auto& facts) {
    facts.arguments[0].scalar_divisor = 2;
  }, [](auto& facts) { facts.arguments[0].partition.cyclic_axes = 1; }};
  for (const auto change : changes) {
    ir::Specialization launch = best;
    change(launch);
    CHECK_FALSE(detail::serves(best, launch, parameters));
  }
  ir::Specialization unchecked = best;
  unchecked.checked = false;
  CHECK_FALSE(detail::serves(unchecked, best, parameters));
}

}  // namespace
}  // namespace safetile::testing
