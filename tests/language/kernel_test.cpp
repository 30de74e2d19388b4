#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "tests/language/global_kernel.hpp"
#include "tests/language/refusal.hpp"

namespace safetile::testing {
namespace {

template <class AnyKernel>
std::vector<float> run(const AnyKernel& kernel) {
  auto z = zeros<float>(Device::reference(), {2});
  launch(kernel, partition(z)).sync();
  return z.to_host();
}

// The priority puts it before every ordinary initialiser, whatever the order of linking.
[[gnu::init_priority(101)]] const std::vector<float> result_before_main = run(global_kernel);

TEST_CASE("a global kernel can be launched from another file's static initialiser") {
  CHECK(result_before_main == std::vector<float>{7, 7});
  CHECK(run(global_kernel) == result_before_main);
}

TEST_CASE("constants are copied into the kernel, and fill its trailing parameters") {
  std::vector<float> coefficients{1, 2, 3};
  const Kernel polynomial{"polynomial", [](Mut<float, 2> z, const std::vector<float>& terms, int x) {
    Scalar<float> sum = 0;
    for (const float term : terms) sum = sum * x + term;
    z.store(sum);
  }, coefficients, 10};
  coefficients.assign(3, 9);
  CHECK(run(polynomial) == std::vector<float>{123, 123});
}

TEST_CASE("kernels of one lambda with different constants are different kernels") {
  const auto fill = [](Mut<float, 2> z, float value) { z.store(value); };
  CHECK(run(Kernel{"fill", fill, 1.0F}) == std::vector<float>{1, 1});
  CHECK(run(Kernel{"fill", fill, 2.0F}) == std::vector<float>{2, 2});
}

TEST_CASE("a kernel that cannot be traced throws at each use, and leaves the thread able to trace") {
  const Kernel broken{"broken", [](Mut<float, 2> z) { z.store(1e39); }};
  for (int use = 0; use < 2; ++use) CHECK_THROWS_WITH(run(broken), ContainsSubstring("kernel 'broken' at " __FILE__));
  CHECK(run(Kernel{"fine", [](Mut<float, 2> z) { z.store(1); }}) == std::vector<float>{1, 1});
}

constexpr int thread_count = 8;

// What `work` returns on each of several threads that start together.
template <class Work>
auto on_threads(Work work) {
  std::vector<decltype(work())> results(thread_count);
  std::latch start(thread_count);
  {
    std::vector<std::jthread> threads;
    for (auto& result : results) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        result = work();
      });
    }
  }
  return results;
}

void accumulate(Mut<float, 2>& z) {
  Tile<float, 2> sum = 0;
  for (auto k : range(4)) {
    std::this_thread::yield();
    sum += cast<float>(k);
  }
  z.store(sum);
}

TEST_CASE("threads that trace at the same time get the same IR as one alone") {
  const auto trace_it = [] { return printed([](Mut<float, 2> z) { accumulate(z); }); };
  CHECK(on_threads(trace_it) == std::vector(thread_count, trace_it()));
}

TEST_CASE("threads may share the first use of a kernel") {
  const Kernel shared{"shared", [](Mut<float, 2> z) { accumulate(z); }};
  CHECK(on_threads([&] { return run(shared); }) == std::vector(thread_count, std::vector<float>{6, 6}));
}

}  // namespace
}  // namespace safetile::testing
