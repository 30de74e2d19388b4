#include <safetile/errors.hpp>

#include "jit/targets.hpp"

#ifdef SAFETILE_HAS_CUDA
#include "backends/cuda/compile.hpp"
#include "backends/cuda/device.hpp"
#endif

namespace safetile {

#ifdef SAFETILE_HAS_CUDA

Device Device::cuda(int index) { return detail::cuda::open_device(index); }

bool detail::has_cuda_gpu() { return cuda::has_gpu(); }

detail::Artifacts detail::compile_for_cuda(const ir::Function& optimized, const ir::Specialization& specialization,
                                           const gpu::Target& target) {
  return cuda::compile(optimized, specialization, target, cuda::Purpose::inspection).artifacts;
}

#else

namespace {

[[noreturn]] void refuse_without_cuda() {
  throw DeviceError(
      "this build of safetile has no CUDA back end; install the CUDA toolkit, 13.0 or later, and build it again");
}

}  // namespace

Device Device::cuda(int /*index*/) { refuse_without_cuda(); }

bool detail::has_cuda_gpu() { return false; }

detail::Artifacts detail::compile_for_cuda(const ir::Function& /*optimized*/,
                                           const ir::Specialization& /*specialization*/,
                                           const gpu::Target& /*target*/) {
  refuse_without_cuda();
}

#endif

}  // namespace safetile
