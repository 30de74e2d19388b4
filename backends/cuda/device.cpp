#include "backends/cuda/device.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <array>
#include <map>
#include <mutex>

#include "backends/cuda/graph.hpp"
#include "backends/cuda/loaded_kernel.hpp"
#include "backends/cuda/stream_queue.hpp"

namespace safetile::detail::cuda {
namespace {

std::string model_of(int index) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, index), "open the GPU");
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), static_cast<int>(name.size()) - 1, device), "describe the GPU");
  return name.data();
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int index, Compiler compiler)
      : Backend(fmt::format("cuda:{}", index)), compiler_(compiler), chip_(open_chip(index)), model_(model_of(index)) {
    require_nvrtc();
  }

  std::shared_ptr<const Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                         const ir::Specialization& specialization) override {
    const Binary binary = compiler_(*traced, specialization, chip_.target);
    return std::make_shared<LoadedKernel>(chip_, traced, binary);
  }
  std::shared_ptr<const Executable> link(KernelGraph kernels, const Executable* previous) override {
    return graphs_.link(std::move(kernels), previous);
  }
  int processors() const override { return chip_.multiprocessors; }
  int shared_bytes() const override { return chip_.target.shared_bytes; }
  const std::string& model() const override { return model_; }
  // Blocks that wait hold their place, so those of a larger kernel could crowd out work that is able to run.
  std::int64_t most_early_programs() const override {
    return chip_.target.dependent_launch ? chip_.multiprocessors : 0;
  }
  bool has_clusters() const override { return chip_.target.warpgroup_matrix; }
  // The pool reuses memory at once, and with no event, only on the stream that freed it.
  Queue& allocation_queue() override { return default_queue(); }

  std::byte* allocate_pinned(std::int64_t bytes) override {
    const ContextScope scope(chip_.context);
    void* data = nullptr;
    const CUresult result = driver().cuMemHostAlloc(&data, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result != CUDA_SUCCESS) fail(result, fmt::format("allocate {} bytes of pinned memory", bytes));
    return static_cast<std::byte*>(data);
  }
  void free_pinned(std::byte* data) override {
    const ContextScope scope(chip_.context);
    check(driver().cuMemFreeHost(data), "free pinned memory");
  }

 private:
  std::unique_ptr<Queue> make_queue() override { return make_stream_queue(*this, chip_, copies_); }

  Compiler compiler_;
  Chip chip_;
  std::string model_;
  CopyKernels copies_{chip_};
  GraphLinker graphs_{chip_, mutex()};
};

}  // namespace

bool has_gpu() {
  try {
    int count = 0;
    return driver().cuDeviceGetCount(&count) == CUDA_SUCCESS && count > 0;
  } catch (const DeviceError&) {
    return false;
  }
}

Device open_device(int index, Compiler compiler) {
  static std::mutex mutex;
  static auto* const devices = new std::map<int, Device>;
  const std::lock_guard lock(mutex);
  if (!devices->contains(index))
    devices->emplace(index, Backend::install(std::make_unique<CudaBackend>(index, compiler)));
  return devices->at(index);
}

}  // namespace safetile::detail::cuda
