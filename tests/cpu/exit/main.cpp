// Leaves main with kernels in flight, then launches an old kernel and a new one from the destructor of a static.
#include <safetile/safetile.hpp>

#include <cstdio>

namespace {

namespace st = safetile;

const st::Kernel add_one{"add_one", [](st::Mut<int, 1024> y) { y.store(y.load() + 1); }};
const st::Kernel add_ten{"add_ten", [](st::Mut<int, 1024> y) { y.store(y.load() + 10); }};

st::Tensor<int, 1> make_counters() { return st::zeros<int>(st::Device::cpu(), {1 << 18}); }

// Made before LLVM's statics, and so destroyed after them.
const struct Late {
  ~Late() {  // NOLINT(bugprone-exception-escape): an exception fails the test.
    auto y = make_counters();
    st::launch(add_one, st::partition(y)).sync();
    st::launch(add_ten, st::partition(y)).sync();
    std::printf("counted to %d\n", y.to_host().back());
  }
} late;

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): an exception fails the test.
  auto y = make_counters();
  for (int launch = 0; launch < 20; ++launch) static_cast<void>(st::launch(add_one, st::partition(y)).async());
}
