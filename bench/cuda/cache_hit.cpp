// From a kernel that was never traced to the end of its first launch, when its binary is on disk.
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "bench/cuda/gpu.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

class TemporaryCache {
 public:
  TemporaryCache() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
    setenv("SAFETILE_CACHE_DIR", path_.c_str(), /*replace=*/1);
    setenv("SAFETILE_CACHE", "on", /*replace=*/1);
  }
  TemporaryCache(const TemporaryCache&) = delete;
  TemporaryCache& operator=(const TemporaryCache&) = delete;
  ~TemporaryCache() {
    setenv("SAFETILE_CACHE", "off", /*replace=*/1);
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "safetile-bench-XXXXXX";
};

/// The inputs are ones, and each element of the result should be `expected`.
template <class Kernel, class T, int Rank>
void race_hits(Comparison& comparison, const Kernel& kernel, Tensor<T, Rank> z, const Tensor<T, Rank>& ones,
               float expected) {
  const TemporaryCache cache;
  // A copy starts with no trace and no binary. They are kept, so that unloading is not timed.
  std::deque<Kernel> copies;
  const auto first_launch = [&] { launch(copies.emplace_back(kernel), partition(z), ones, ones).sync(); };
  launch(copies.emplace_back(kernel), partition(z.clone()), ones, ones).sync();
  const auto compiles = stats().compiles;
  first_launch();
  int wrong = 0;
  for (const T value : z.to_host()) wrong += static_cast<float>(value) == expected ? 0 : 1;
  comparison.check(wrong, 0);
  comparison.race_against(5e-3, first_launch);
  if (stats().compiles != compiles) throw std::runtime_error("the disk cache missed");
}

void hit_add(Comparison& comparison) {
  race_hits(comparison, kernels::add<float, 1024>, zeros<float>(gpu(), {4096}), full<float>(gpu(), {4096}, 1), 2);
}

void hit_gemm(Comparison& comparison) {
  race_hits(comparison, kernels::gemm<bf16, 128, 256, 64>, zeros<bf16>(gpu(), {256, 256}),
            full<bf16>(gpu(), {256, 256}, bf16(1.0F)), 256);
}

const bool registered = add({.name = "cuda/cache_hit/add", .goal = 1, .needs = gpu, .body = hit_add}) &&
                        add({.name = "cuda/cache_hit/gemm", .goal = 1, .needs = gpu, .body = hit_gemm});

}  // namespace
}  // namespace safetile::bench
