#include <thread>

#include "jit/targets.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

using detail::ir::Specialization;

/// A device that notes what it is asked to compile for, and runs nothing.
struct Recorder {
  explicit Recorder(bool has_clusters = false)
      : device(detail::make_host_device("recorder", [list = seen](const auto& /*traced*/, const Specialization& facts) {
          list->push_back(facts);
          return [](const auto& /*invocation*/) { return detail::ir::Fault(); };
        }, has_clusters)) {}

  std::shared_ptr<std::vector<Specialization>> seen = std::make_shared<std::vector<Specialization>>();
  Device device;
};

TEST_CASE("another size reuses the binary; another alignment, stride or option does not") {
  const Recorder recorder;
  const auto& seen = *recorder.seen;
  auto z = zeros<int>(recorder.device, {400});
  for (const int size : {4, 8, 400}) launch(set, partition(z.slice(0, 0, size)), size).sync();
  REQUIRE(seen.size() == 1);
  CHECK(seen.back().grid_rank == 1);
  CHECK(seen.back().arguments[0].alignment == 16);

  launch(set, partition(z.slice(0, 1, 9)), 0).sync();
  CHECK(seen.back().arguments[0].alignment == 4);
  launch(set, partition(z.slice(0, 0, 16, 2)), 0).sync();
  CHECK(seen.back().arguments[0].unit_axis == -1);
  launch(set, partition(z), 0).with({.warps = 2}).sync();
  CHECK(seen.back().options.warps == 2);
  launch(set, partition(z), 0).sync();
  CHECK(seen.size() == 4);
}

TEST_CASE("a launch is narrow only if its extents and its grid fit 32 bits") {
  const Kernel idle{"idle", [](Ref<int, dyn> /*x*/) {}};
  const Recorder recorder;
  const auto one = zeros<int>(recorder.device, {1});
  launch(idle, one).grid({1 << 15, 1 << 15}).sync();
  CHECK(recorder.seen->back().narrow);
  CHECK(recorder.seen->back().grid_rank == 2);
  launch(idle, one).grid({1 << 16, 1 << 15}).sync();
  CHECK_FALSE(recorder.seen->back().narrow);
  launch(idle, one.broadcast_to({1LL << 31})).grid({1}).sync();
  CHECK_FALSE(recorder.seen->back().narrow);
}

TEST_CASE("an even grid is noted only for an mma on a device with clusters") {
  const Kernel square{"square", [](Mut<float, 2, 2> c) { c.store(mma(c.load(), c.load(), c.load())); }};
  for (const bool has_clusters : {false, true}) {
    const Recorder recorder(has_clusters);
    launch(square, partition(zeros<float>(recorder.device, {6, 4}))).sync();
    CHECK(recorder.seen->back().even_grid_axes == (has_clusters ? 0b10 : 0));
    launch(set, partition(zeros<int>(recorder.device, {8})), 0).sync();
    CHECK(recorder.seen->back().even_grid_axes == 0);
  }
}

TEST_CASE("threads that launch a new kernel together compile it once") {
  const Kernel fresh = set;
  const auto before = stats().compiles;
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 8; ++i) {
      threads.emplace_back([&] { launch(fresh, partition(zeros<int>(Device::reference(), {4})), 1).sync(); });
    }
  }
  CHECK(stats().compiles == before + 1);
}

TEST_CASE("a kernel that cannot be traced is refused each time, and hands back what it was given") {
  const Kernel wrong{"wrong", [](Mut<int, 4> z) { z.index(3); }};
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      launch(wrong, partition(from_host(Device::reference(), counting(4)))).sync();
      FAIL("the launch was not refused");
    } catch (const CompileError& error) {
      CHECK(error.reclaim<int, 1>().to_host() == counting(4));
    }
  }
}

TEST_CASE("options out of range are refused with the range") {
  auto z = zeros<int>(Device::reference(), {4});
  CHECK_REFUSED(launch(set, partition(z), 0).with({.warps = 3}).sync(), CompileError, "kernel 'set'", "warps is 3",
                "power of two");
  CHECK_REFUSED(launch(set, partition(z), 0).with({.stages = -1}).sync(), CompileError, "stages is -1", "1 to 16");
  CHECK_REFUSED(compile(set, "reference", {.cluster = 4}), CompileError, "cluster is 4", "1 or 2");
}

}  // namespace
}  // namespace safetile::testing
