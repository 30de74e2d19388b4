// What a launch costs beyond the driver's call.
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "backends/cuda/driver.hpp"
#include "bench/cuda/data.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

namespace cuda = detail::cuda;

/// While it lives, safetile's launches end here and not in the driver, and the last one's arguments are kept.
class LaunchTrap {
 public:
  using Arguments = std::tuple<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                               CUstream, void**, void**>;

  LaunchTrap() {
    entry() = [](auto... arguments) {
      last = {arguments...};
      return CUDA_SUCCESS;
    };
  }
  LaunchTrap(const LaunchTrap&) = delete;
  LaunchTrap& operator=(const LaunchTrap&) = delete;
  ~LaunchTrap() { entry() = real_; }

  static inline Arguments last;

 private:
  static decltype(&::cuLaunchKernel)& entry() { return const_cast<cuda::Driver&>(cuda::driver()).cuLaunchKernel; }

  decltype(&::cuLaunchKernel) real_ = entry();
};

/// An add of one tile, through safetile and as the very call that safetile makes for it.
class TinyAdd {
 public:
  explicit TinyAdd(Comparison& comparison) {
    {
      const LaunchTrap trap;
      ours();
    }
    if (std::get<CUfunction>(LaunchTrap::last) == nullptr) throw std::logic_error("cuLaunchKernel was not called");
    call_ = LaunchTrap::last;
    const auto expected = full<float>(gpu(), {size}, 3);
    bare();
    comparison.check(relative_error(z_, expected), 0);
    fill(z_, NAN).sync();
    ours();
    comparison.check(relative_error(z_, expected), 0);
  }

  void ours() { launch(kernels::add<float, size>, partition(z_), x_, y_).async(); }
  /// Its parameters are those that the loaded kernel holds from its last launch.
  void bare() const { cuda::check(std::apply(launch_kernel_, call_), "launch the peer"); }

 private:
  static constexpr int size = 1024;

  decltype(&::cuLaunchKernel) launch_kernel_ = cuda::driver().cuLaunchKernel;
  LaunchTrap::Arguments call_;
  Tensor<float, 1> x_ = full<float>(gpu(), {size}, 1);
  Tensor<float, 1> y_ = full<float>(gpu(), {size}, 2);
  Tensor<float, 1> z_ = poisoned<float>(size);
};

constexpr int launches_per_round = 4000;

double time_to_the_end(const Work& round) {
  wait_for_gpu();
  const double seconds = time_on_host([&] {
    round();
    wait_for_gpu();
  });
  return seconds / launches_per_round;
}

template <class Launch>
void repeat(int count, const Launch& once) {
  for (int i = 0; i < count; ++i) once();
}

void compare_launch(Comparison& comparison) {
  TinyAdd add(comparison);
  comparison.race({"driver", {}, [&] { repeat(launches_per_round, [&] { add.ours(); }); }, [&] {
    repeat(launches_per_round, [&] { add.bare(); });
  }, time_to_the_end});
}

void compare_host_share(Comparison& comparison) {
  TinyAdd add(comparison);
  const auto without_the_driver = [&] {
    const LaunchTrap trap;
    repeat(launches_per_round, [&] { add.ours(); });
  };
  comparison.race(
      {"driver", {}, without_the_driver, [&] { repeat(launches_per_round, [&] { add.bare(); }); }, time_to_the_end});
}

void check_flat_memory(Comparison& comparison) {
  TinyAdd add(comparison);
  const auto hundred = [&] {
    repeat(99, [&] { add.ours(); });
    auto scratch = temporary<float>(gpu(), {1024});
    launch(kernels::axpy<float, 1024>, partition(scratch), temporary<float>(gpu(), {1024}), 2).async();
  };
  repeat(100, hundred);
  const MemoryInUse before = memory_in_use();
  // Nothing waits, so records that only a wait would drop show as growth.
  comparison.race_against(5, [&] { repeat(10'000, hundred); });
  const MemoryInUse after = memory_in_use();
  wait_for_gpu();
  constexpr std::int64_t most_growth = 1 << 20;
  if (std::max(after.host - before.host, after.device - before.device) > most_growth) {
    throw std::runtime_error(fmt::format("memory grew by {} bytes on the host, and {} on the device",
                                         after.host - before.host, after.device - before.device));
  }
}

const bool registered = add({.name = "cuda/launch/warm", .goal = 0.87, .needs = gpu, .body = compare_launch}) &&
                        add({.name = "cuda/launch/host_share", .needs = gpu, .body = compare_host_share}) &&
                        add({.name = "cuda/launch/million", .needs = gpu, .rounds = 1, .body = check_flat_memory});

}  // namespace
}  // namespace safetile::bench
