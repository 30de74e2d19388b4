#include "tests/runtime/random_pipeline.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <future>

#include "tests/support/devices.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("random pipelines from several threads give the results of running them in order") {
  ON_EACH_DEVICE(device);
  const int turns = test::is_full_run() ? 5000 : 150;
  World shared(device);
  const auto run = [&](unsigned seed) {
    World own(device);
    PipelineGenerator generator(seed, device, true);
    for (int turn = 0; turn < turns; ++turn) generator.take_turn(turn % 2 == 0 ? shared : own);
    for (int tensor = 0; tensor < World::tensor_count; ++tensor) own.check(tensor);
  };
  std::vector<std::future<void>> threads;
  for (const unsigned seed : {1, 2, 3}) threads.push_back(std::async(std::launch::async, run, seed));
  for (auto& thread : threads) CHECK_NOTHROW(thread.get());
  for (int tensor = 0; tensor < World::tensor_count; ++tensor)
    CHECK(shared.tensors[tensor].to_host() == shared.expected[tensor]);
}

}  // namespace
}  // namespace safetile::testing
