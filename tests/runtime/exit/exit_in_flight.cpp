// Returns from main with two slow launches queued, of which one fails.
#include <safetile/safetile.hpp>

#include <chrono>
#include <cstdio>
#include <thread>

#include "jit/targets.hpp"

namespace st = safetile;

namespace {

/// Stands for a library's static that running kernels need, and that is made after the device.
struct LateStatic {
  ~LateStatic() { std::fputs("statics destroyed\n", stderr); }
};

st::detail::HostCode compile_slow(const st::detail::ir::Function& traced, const st::detail::ir::Specialization& facts) {
  static const LateStatic needed;
  return [run = st::detail::compile_for_reference(traced, facts)](const st::detail::ir::Invocation& invocation) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    std::fputs("ran\n", stderr);
    return run(invocation);
  };
}

st::Future<>* volatile leaked = nullptr;

}  // namespace

int main() {
  const st::Kernel pick{"pick", [](st::Mut<int, 4> z, st::Ref<int, st::dyn> x, st::Index i) { z.store(x.at(i)); }};
  const st::Device device = st::detail::make_host_device("slow", compile_slow);
  const auto x = st::zeros<int>(device, {4});
  auto z = st::zeros<int>(device, {4});
  st::launch(pick, st::partition(z), x, 0).async();
  leaked = new st::Future<>(st::launch(pick, st::partition(z), x, 4).async());
}
