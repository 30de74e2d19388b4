#include <safetile/errors.hpp>

#include "jit/targets.hpp"

#ifdef SAFETILE_HAS_CUDA
#include "backends/cuda/compile.hpp"
#include "backends/cuda/device.hpp"
#include "backends/gpu/runtime/copy_kernels.hpp"
#include "backends/gpu/runtime/graph.hpp"
#include "jit/cache/disk_cache.hpp"
#endif

namespace safetile {

#ifdef SAFETILE_HAS_CUDA

namespace detail {
namespace {

cuda::Binary compile_and_dump(const ir::Function& optimized, const ir::Specialization& specialization,
                              const gpu::Target& target, cuda::Purpose purpose, const Dump& dump) {
  cuda::Binary binary = cuda::compile(optimized, specialization, target, purpose, dump.stage_writer());
  dump.write_binary("cubin", binary.artifacts, optimized);
  return binary;
}

cuda::Binary load_for_cuda(const ir::Function& traced, const ir::Specialization& specialization,
                           const gpu::Target& target) {
  std::string compiler = cuda::nvrtc_identity();
  cache::encode(target.name, compiler);
  return cache::load_or_compile(traced, specialization, target.name, compiler, [&](const Dump& dump) {
    const cuda::Purpose purpose = dump.is_on() ? cuda::Purpose::inspection : cuda::Purpose::launch;
    cuda::Binary binary =
        compile_and_dump(dump.optimize(traced, specialization), specialization, target, purpose, dump);
    binary.artifacts.source.clear();
    return binary;
  });
}

}  // namespace
}  // namespace detail

Device Device::cuda(int index) { return detail::cuda::open_device(index, detail::load_for_cuda); }

int detail::count_cuda_gpus() { return cuda::count_gpus(); }

detail::gpu::Binary detail::compile_for_cuda(const ir::Function& optimized, const ir::Specialization& specialization,
                                             const gpu::Target& target, const Dump& dump) {
  return compile_and_dump(optimized, specialization, target, cuda::Purpose::inspection, dump);
}

detail::SupportBinaries detail::support_code_for_cuda(const gpu::Target& target) {
  SupportBinaries all;
  for (const char* source : {gpu::copy_kernels_source, gpu::fault_collector_source})
    all[source] = cuda::compile_cubin(source, "support", target.name, cuda::Purpose::support).bytes;
  return all;
}

std::string detail::describe_nvrtc() { return cuda::describe_nvrtc(); }

std::string detail::describe_cuda_driver() { return cuda::describe_driver(); }

#else

namespace {

[[noreturn]] void refuse_without_cuda() {
  throw DeviceError(
      "this build of safetile has no CUDA back end; install the CUDA toolkit, 13.0 or later, and build it again");
}

}  // namespace

Device Device::cuda(int /*index*/) { refuse_without_cuda(); }

int detail::count_cuda_gpus() { return 0; }

detail::gpu::Binary detail::compile_for_cuda(const ir::Function& /*optimized*/,
                                             const ir::Specialization& /*specialization*/,
                                             const gpu::Target& /*target*/, const Dump& /*dump*/) {
  refuse_without_cuda();
}

detail::SupportBinaries detail::support_code_for_cuda(const gpu::Target& /*target*/) { refuse_without_cuda(); }

std::string detail::describe_nvrtc() { refuse_without_cuda(); }

std::string detail::describe_cuda_driver() { refuse_without_cuda(); }

#endif

}  // namespace safetile
