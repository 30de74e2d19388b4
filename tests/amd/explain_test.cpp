#include <numeric>
#include <sstream>
#include <vector>

#include "backends/gpu/occupancy.hpp"
#include "tests/amd/compiler.hpp"
#include "tests/gpu/codegen.hpp"
#include "tests/support/host.hpp"

namespace safetile::test {
namespace {

using testing::ContainsAll;

// The matrix instructions in each column of the rows that have this label.
std::vector<int> products_by_cluster(const std::string& explanation, const std::string& label) {
  std::vector<int> counts;
  std::istringstream lines(explanation);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("| " + label)) continue;
    std::istringstream cells(line.substr(line.find('|', 1) + 1));
    for (std::string cell; std::getline(cells, cell, '|');)
      counts.push_back(cell.find(" mma") == std::string::npos ? 0 : std::stoi(cell));
  }
  return counts;
}

TEST_CASE("the timeline of ping-pong has two rows, of which exactly one multiplies in each cluster") {
  skip_without_compiler("gfx942");
  const CompiledKernel compiled = compile(readme_gemm<bf16, 128, 128, 64>, "gfx942", {.warps = 8});
  const std::string& text = compiled.explain();
  INFO(text);
  const std::vector<int> first = products_by_cluster(text, "waves 0-3");
  const std::vector<int> second = products_by_cluster(text, "waves 4-7");
  REQUIRE(first.size() == second.size());
  for (std::size_t i = 0; i < first.size(); ++i) CHECK((first[i] == 0) != (second[i] == 0));
  CHECK(std::reduce(first.begin(), first.end()) == 128 * 128 * 64 / (8 * 16 * 16 * 16));
  CHECK_THAT(text, ContainsAll({"gemm on gfx942: ping_pong, 8 waves of 64 lanes", "at raised priority",
                                std::to_string(compiled.resources().registers) + " a thread", "on a compute unit"}));
}

TEST_CASE("on Hopper the timeline has a row for the consumers and one for the producer") {
  const std::string text = compile_or_skip(readme_gemm<bf16, 128, 128, 64>, "sm_90a", {.warps = 8}).explain();
  INFO(text);
  const std::vector<int> consumers = products_by_cluster(text, "warps 0-7");
  CHECK(std::reduce(consumers.begin(), consumers.end()) == 64 / 16);
  CHECK(products_by_cluster(text, "warps 8-11") == std::vector(consumers.size(), 0));
  CHECK_THAT(text, ContainsAll({"consumers", "producer", " copy ", "wait stage", "on an SM"}));
}

TEST_CASE("a kernel with no loop is explained whole, and only on a GPU") {
  const Kernel twice{"twice", [](Mut<float, 1024> y, Ref<float, dyn> x) { y.store(x.load_like(y) * 2); }};
  CHECK(compile(twice, "reference").explain().empty());
  skip_without_compiler("gfx1100");
  CHECK_THAT(compile(twice, "gfx1100", {.warps = 4}).explain(),
             ContainsAll({"the whole kernel", "| waves 0-3", " load ", " store ", "4 waves of 32 lanes"}));
}

TEST_CASE("occupancy names the scarcest resource") {
  const auto fits = [](std::string_view name, int threads, int registers, int shared_bytes) {
    namespace gpu = detail::gpu;
    Resources resources;
    resources.threads = threads;
    resources.registers = registers;
    resources.shared_bytes = shared_bytes;
    const gpu::Target target = gpu::amd_target(name).value_or(gpu::nvidia_target(name).value_or(gpu::Target{}));
    const gpu::Occupancy found = gpu::occupancy(target, resources);
    return std::to_string(found.blocks) + " by " + std::string(found.limit);
  };
  CHECK(fits("gfx942", 256, 64, 0) == "8 by the number of warps");
  CHECK(fits("gfx942", 256, 65, 0) == "7 by registers");
  CHECK(fits("gfx942", 256, 64, 32768) == "2 by shared memory");
  CHECK(fits("gfx950", 256, 64, 32768) == "5 by shared memory");
  CHECK(fits("gfx1100", 128, 256, 0) == "5 by registers");
  CHECK(fits("sm_90a", 32, 32, 0) == "32 by the number of blocks");
  CHECK(fits("sm_90a", 256, 128, 0) == "2 by registers");
  CHECK(fits("sm_80", 128, 32, 82 * 1024) == "1 by shared memory");
}

}  // namespace
}  // namespace safetile::test
