// What a decode step asks of a GPU's driver. The driver is a fake, so no kernel runs.
#include <catch2/catch_test_macros.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "examples/llm/model.hpp"
#include "tests/runtime/gpu/fake/driver.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("a decode step is one launch of an unchanged CUDA graph, whose kernels form a chain") {
  FakeDriver& driver = fake_driver();
  int kernels = 0;
  driver.on_launch = [&](const FakeLaunch& /*launch*/) { return [&] { ++kernels; }; };
  constexpr int size = 16;
  constexpr int layers = 2;
  llm::NamedTensors<bf16> tensors;
  const auto add = [&](const std::string& name, int rows) {
    tensors.emplace(name, zeros<bf16>(Device::cuda(), {rows * size}));
  };
  add("embedding", size);
  add("final_norm", 1);
  for (const std::string layer : {"0.", "1."}) {
    for (const char* norm : {"attention_norm", "mlp_norm"}) add(layer + norm, 1);
    for (const char* square : {"output", "down"}) add(layer + square, size);
    add(layer + "qkv", 3 * size);
    add(layer + "gate_up", 2 * size);
  }
  const llm::Shape shape{size, size, size, layers, 1, 1, size, 8, 1e-6};
  const auto model = llm::make_model(std::move(tensors), shape, std::array<double, size / 2>{});
  constexpr int nodes = 6 * layers + 4;
  REQUIRE(std::ssize(driver.edges) == nodes - 1);
  for (const FakeEdge& edge : driver.edges) CHECK(edge.to == edge.from + 1);

  model->start(std::array{1}, 0, 0);
  model->step();
  Device::cuda().sync();
  const FakeDriver before = driver;
  const std::int64_t compiles = stats().compiles;
  kernels = 0;
  for (int i = 0; i < 5; ++i) model->step();
  Device::cuda().sync();
  CHECK(driver.graphs_launched == before.graphs_launched + 5);
  CHECK(kernels == 5 * nodes);
  CHECK(driver.graphs_instantiated == before.graphs_instantiated);
  CHECK(driver.nodes_updated == before.nodes_updated);
  CHECK(driver.copies == before.copies);
  CHECK(stats().compiles == compiles);
}

}  // namespace
}  // namespace safetile::testing
