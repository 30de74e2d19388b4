#include "backends/cuda/loaded_kernel.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

namespace safetile::detail::cuda {
namespace {

[[gnu::noinline]] CUresult launch_early(gpu::KernelCall call, CUstream stream) {
  CUlaunchAttribute early{};
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{call.blocks, 1, 1, call.threads, 1, 1, call.shared_bytes, stream, &early, 1};
  return driver().cuLaunchKernelEx(&config, static_cast<CUfunction>(call.function), call.parameters, nullptr);
}

}  // namespace

LoadedKernel::LoadedKernel(const gpu::Chip& chip, const std::shared_ptr<const ir::Function>& traced, Binary binary)
    : gpu::LoadedKernel(chip, traced, binary.plan, binary.entry, std::move(binary.artifacts.bytes),
                        std::numeric_limits<std::int32_t>::max()),
      tensor_maps_(plan().tensor_maps.size()) {
  const gpu::ChipScope scope(chip);
  if (const int bytes = plan().shared_bytes; bytes > 0) {
    check(driver().cuFuncSetAttribute(static_cast<CUfunction>(function()),
                                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes),
          fmt::format("give kernel '{}' {} bytes of shared memory", name(), bytes));
  }
  if (plan().persistent) set_resident_blocks(*traced, count_resident_blocks());
}

std::int64_t LoadedKernel::count_resident_blocks() const {
  auto* const kernel = static_cast<CUfunction>(function());
  int count = 0;
  if (plan().cluster == 1) {
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, plan().threads, plan().shared_bytes),
          "count the resident blocks");
    return count * chip().multiprocessors;
  }
  CUlaunchAttribute cluster{};
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {static_cast<unsigned>(plan().cluster), 1, 1};
  CUlaunchConfig config{};
  config.gridDimX = chip().multiprocessors * plan().cluster;
  config.blockDimX = plan().threads;
  config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
  config.sharedMemBytes = plan().shared_bytes;
  config.attrs = &cluster;
  config.numAttrs = 1;
  check(driver().cuOccupancyMaxActiveClusters(&count, kernel, &config), "count the resident clusters");
  return count * plan().cluster;
}

gpu::KernelCall LoadedKernel::bind(const ir::Invocation& invocation, const std::uint32_t* fault_flag) const {
  const gpu::KernelCall call = gpu::LoadedKernel::bind(invocation, fault_flag);
  for (std::size_t i = 0; i < tensor_maps_.size(); ++i) {
    const gpu::TensorMap& map = plan().tensor_maps[i];
    set_tensor_map(i, tensor_maps_[i].find_or_encode(map, invocation.arguments[map.argument]));
  }
  return call;
}

CUresult LoadedKernel::send(const gpu::KernelCall& call, gpu::StreamHandle stream) const {
  if (starts_early()) return launch_early(call, static_cast<CUstream>(stream));
  return driver_.cuLaunchKernel(static_cast<CUfunction>(call.function), call.blocks, 1, 1, call.threads, 1, 1,
                                call.shared_bytes, static_cast<CUstream>(stream), call.parameters, nullptr);
}

[[gnu::noinline]] void LoadedKernel::launch_in_context(gpu::StreamHandle stream, const ir::Invocation& invocation,
                                                       const std::uint32_t* fault_flag) const {
  const gpu::ChipScope scope(chip());
  check_launch(send(bind(invocation, fault_flag), stream));
}

// The context is nearly always current, and a launch that the driver refuses for want of it has done nothing. Encoding
// a tensor map needs it beforehand.
[[gnu::flatten]] void LoadedKernel::launch(gpu::StreamHandle stream, const ir::Invocation& invocation,
                                           const std::uint32_t* fault_flag) const {
  if (!tensor_maps_.empty() || send(gpu::LoadedKernel::bind(invocation, fault_flag), stream) != CUDA_SUCCESS)
    launch_in_context(stream, invocation, fault_flag);
}

}  // namespace safetile::detail::cuda
