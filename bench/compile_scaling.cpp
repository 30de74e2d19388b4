// Whether compile time grows in proportion to a kernel: ten times the IR may take at most fifteen times as long.
#include <safetile/safetile.hpp>

#include <algorithm>
#include <cmath>
#include <string>

#include "bench/harness/comparison.hpp"

namespace safetile::bench {
namespace {

constexpr int growth = 10;
constexpr double allowed_growth = 15;
constexpr int small_steps = 6;

// Each step has what the passes work hardest on: accesses, a reduction, a change of layout and a loop.
CompiledKernel compile_steps(int steps, const std::string& target) {
  const Kernel kernel{"steps", [](Mut<float, 16, 16> z, Ref<float, dyn, dyn> x, Index turns, int count) {
    Tile<float, 16, 16> tile = z.load();
    for (int step = 0; step < count; ++step) {
      tile = tile * load_tile<16, 16>(x, {z.index(0), step});
      tile = transpose(tile - reduce_max<1>(tile)) + tile;
      for (auto turn : range(turns)) tile = tile * tile + cast<float>(turn);
    }
    z.store(tile);
  }, steps};
  return compile(kernel, target);
}

double lines_of_ir(int steps, const std::string& target) {
  const std::string text(compile_steps(steps, target).ir());
  return static_cast<double>(std::ranges::count(text, '\n'));
}

bool add_target(const std::string& target) {
  const auto body = [target](Comparison& comparison) {
    // What all steps share, such as the store, is paid for with a few more steps.
    const double small = lines_of_ir(small_steps, target);
    const double each_step = lines_of_ir(small_steps + 1, target) - small;
    const int large_steps = small_steps + static_cast<int>(std::lround((growth - 1) * small / each_step));
    comparison.check(std::abs(lines_of_ir(large_steps, target) / small / growth - 1), 0.05);
    comparison.race(
        {.peer_name = "10 x a tenth", .amount = {}, .ours = [&] { compile_steps(large_steps, target); }, .peer = [&] {
      for (int i = 0; i < growth; ++i) compile_steps(small_steps, target);
    }, .timer = time_on_host});
  };
  return add({.name = "host/compile_scaling/" + target, .goal = growth / allowed_growth, .needs = [target] {
    compile_steps(0, target);
  }, .rounds = 3, .body = body});
}

const bool registered = add_target("sm_90a") && add_target("cpu");

}  // namespace
}  // namespace safetile::bench
