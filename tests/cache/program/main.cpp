// A user's program, for the tests of the disk cache. Usage: cache_program STEP [killed|full|late]
// It adds STEP to a tensor on Device::best(), and prints how many kernels it compiled. Its GPUs are the fakes.
#include <dlfcn.h>
#include <sys/resource.h>
#include <safetile/safetile.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/runtime/gpu/fake/driver.hpp"

namespace st = safetile;

namespace {

st::Tile<int, 256> helper(const st::Tile<int, 256>& x, int step) { return x + step; }

/// A write past 500 bytes kills the process, or else fails as on a full disk.
void limit_files(bool kills) {
  const rlimit no_core{0, 0};
  const rlimit short_files{500, 500};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_FSIZE, &short_files);
  std::signal(SIGXFSZ, kills ? SIG_DFL : SIG_IGN);
}

bool runs_rightly(int step) {
  unsigned fake_threads = 0;
  st::testing::fake_driver().on_launch = [&](const st::testing::FakeLaunch& launch) {
    fake_threads = launch.threads;
    return [] {};
  };
  const st::Kernel advance{"advance", [](st::Mut<int, 256> z, int by) { z.store(helper(z.load(), by)); }, step};
  auto z = st::from_host(st::Device::best(), std::vector{10});
  st::launch(advance, st::partition(z)).with({.warps = 2}).sync();
  // The fake runs no code, but shows that the plan of the launch is whole.
  const unsigned lanes = z.device().name() == "amd:0" ? 64 : 32;
  return fake_threads == 2 * lanes || z.to_host() == std::vector{10 + step};
}

void run_another_at_exit() {
  st::Device::best();
  std::atexit([] {
    try {
      std::puts(runs_rightly(99) ? "ran at exit" : "wrong at exit");
    } catch (const st::CompileError& error) {
      std::puts(error.what());
    }
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc > 2 ? argv[2] : "";
  if (mode == "killed" || mode == "full") limit_files(mode == "killed");
  if (mode == "late") run_another_at_exit();
  if (argc < 2 || !runs_rightly(std::stoi(argv[1]))) return 1;
  if (st::stats().compiles == 0 && dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD) != nullptr)
    std::puts("NVRTC is loaded");
  std::printf("compiled %d\n", static_cast<int>(st::stats().compiles));
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
