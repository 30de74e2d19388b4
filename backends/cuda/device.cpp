#include "backends/cuda/device.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include "backends/cuda/chip.hpp"
#include "backends/cuda/loaded_kernel.hpp"
#include "backends/gpu/runtime/device.hpp"

namespace safetile::detail::cuda {
namespace {

class CudaBackend final : public gpu::GpuBackend {
 public:
  CudaBackend(int index, Compiler compiler) : GpuBackend(open_chip(index)), compiler_(compiler) { require_nvrtc(); }

  std::shared_ptr<const Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                         const ir::Specialization& specialization) override {
    return std::make_shared<LoadedKernel>(chip(), traced, compiler_(*traced, specialization, chip().target));
  }

 private:
  Compiler compiler_;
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
  return gpu::open_once(fmt::format("cuda:{}", index), [&] { return std::make_unique<CudaBackend>(index, compiler); });
}

}  // namespace safetile::detail::cuda
