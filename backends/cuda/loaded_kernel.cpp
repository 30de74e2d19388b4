#include "backends/cuda/loaded_kernel.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <limits>
#include <optional>

#include "ir/diagnostics.hpp"

namespace safetile::detail::cuda {
namespace {

bool reports_faults(const gpu::LaunchPlan& plan) {
  return std::ranges::count(plan.parameters, gpu::KernelParameter::Kind::fault_flag, &gpu::KernelParameter::kind) > 0;
}

std::optional<std::size_t> offset_in_arguments(const gpu::KernelParameter& parameter) {
  using Kind = gpu::KernelParameter::Kind;
  static_assert(sizeof(std::byte*) == sizeof(Bits));
  const std::size_t start = parameter.argument * sizeof(ir::Argument);
  switch (parameter.kind) {
    case Kind::address: return start + offsetof(ir::Argument, data);
    case Kind::extent: return start + offsetof(ir::Argument, extents) + parameter.axis * sizeof(std::int64_t);
    case Kind::scalar: return start + offsetof(ir::Argument, scalar);
    default: return std::nullopt;
  }
}

[[gnu::noinline]] CUresult launch_early(const CUDA_KERNEL_NODE_PARAMS& call, CUstream stream) {
  CUlaunchAttribute early{};
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{call.gridDimX, 1, 1, call.blockDimX, 1, 1, call.sharedMemBytes, stream, &early, 1};
  return driver().cuLaunchKernelEx(&config, call.func, call.kernelParams, nullptr);
}

[[noreturn, gnu::noinline]] void refuse_grid(const std::string& kernel, std::int64_t blocks) {
  throw ShapeError(
      fmt::format("kernel '{}': {} programs are more than a CUDA grid holds; use larger tiles", kernel, blocks));
}

}  // namespace

LoadedKernel::LoadedKernel(const Chip& chip, const std::shared_ptr<const ir::Function>& traced, const Binary& binary)
    : Launchable(traced, reports_faults(binary.plan), ir::contains(traced->body, Opcode::print)),
      context_(chip.context),
      name_(traced->name),
      plan_(binary.plan),
      module_(chip.context, binary.artifacts.bytes),
      function_(module_.function(binary.entry.c_str())),
      tensor_maps_(plan_.tensor_maps.size()),
      values_(plan_.parameters.size()),
      addresses_(plan_.tensor_maps.size()) {
  static_assert(std::endian::native == std::endian::little, "a narrow parameter is read from the start of its Bits");
  for (std::size_t i = 0; i < values_.size(); ++i) {
    addresses_.push_back(&values_[i]);
    if (const auto offset = offset_in_arguments(plan_.parameters[i])) {
      copied_.push_back({*offset, &values_[i]});
    } else {
      computed_.push_back({plan_.parameters[i], &values_[i]});
    }
  }

  const ContextScope scope(chip.context);
  if (plan_.shared_bytes > 0) {
    check(driver().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, plan_.shared_bytes),
          fmt::format("give kernel '{}' {} bytes of shared memory", name_, plan_.shared_bytes));
  }
  if (!plan_.persistent) return;
  resident_blocks_ = count_resident_blocks(chip);
  if (resident_blocks_ == 0)
    ir::refuse(*traced, {}, "this GPU has no room for one block; use smaller tiles or fewer stages");
}

std::int64_t LoadedKernel::count_resident_blocks(const Chip& chip) const {
  int count = 0;
  if (plan_.cluster == 1) {
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, function_, plan_.threads, plan_.shared_bytes),
          "count the resident blocks");
    return count * chip.multiprocessors;
  }
  CUlaunchAttribute cluster{};
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {static_cast<unsigned>(plan_.cluster), 1, 1};
  CUlaunchConfig config{};
  config.gridDimX = chip.multiprocessors * plan_.cluster;
  config.blockDimX = plan_.threads;
  config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
  config.sharedMemBytes = plan_.shared_bytes;
  config.attrs = &cluster;
  config.numAttrs = 1;
  check(driver().cuOccupancyMaxActiveClusters(&count, function_, &config), "count the resident clusters");
  return count * plan_.cluster;
}

CUDA_KERNEL_NODE_PARAMS LoadedKernel::bind(const ir::Invocation& invocation, const std::uint32_t* fault_flag) const {
  std::int64_t blocks = ir::program_count(invocation.grid);
  if (plan_.persistent)
    blocks = std::min(resident_blocks_, (blocks + plan_.cluster - 1) / plan_.cluster * plan_.cluster);
  if (blocks > std::numeric_limits<std::int32_t>::max()) refuse_grid(name_, blocks);
  for (std::size_t i = 0; i < tensor_maps_.size(); ++i) {
    const gpu::TensorMap& map = plan_.tensor_maps[i];
    addresses_[i] = tensor_maps_[i].find_or_encode(map, invocation.arguments[map.argument]);
  }
  const std::byte* const arguments = std::as_bytes(invocation.arguments).data();
  for (const Copied& word : copied_) std::memcpy(word.value, arguments + word.offset, sizeof(Bits));
  for (const Computed& word : computed_) *word.value = gpu::parameter_value(word.parameter, invocation, fault_flag);
  CUDA_KERNEL_NODE_PARAMS call{};
  call.func = function_;
  call.gridDimX = static_cast<unsigned>(blocks);
  call.blockDimX = plan_.threads;
  call.gridDimY = call.gridDimZ = call.blockDimY = call.blockDimZ = 1;
  call.sharedMemBytes = plan_.shared_bytes;
  call.kernelParams = addresses_.data();
  return call;
}

CUresult LoadedKernel::try_launch(CUstream stream, const ir::Invocation& invocation,
                                  const std::uint32_t* fault_flag) const {
  const CUDA_KERNEL_NODE_PARAMS call = bind(invocation, fault_flag);
  if (plan_.starts_early) return launch_early(call, stream);
  return driver_.cuLaunchKernel(function_, call.gridDimX, 1, 1, call.blockDimX, 1, 1, call.sharedMemBytes, stream,
                                call.kernelParams, nullptr);
}

[[gnu::noinline]] void LoadedKernel::launch_in_context(CUstream stream, const ir::Invocation& invocation,
                                                       const std::uint32_t* fault_flag) const {
  const ContextScope scope(context_);
  const CUresult result = try_launch(stream, invocation, fault_flag);
  if (result != CUDA_SUCCESS) fail(result, fmt::format("launch kernel '{}'", name_));
}

// The context is nearly always current, and a launch that the driver refuses for want of it has done nothing. Encoding
// a tensor map needs it beforehand.
[[gnu::flatten]] void LoadedKernel::launch(CUstream stream, const ir::Invocation& invocation,
                                           const std::uint32_t* fault_flag) const {
  if (!tensor_maps_.empty() || try_launch(stream, invocation, fault_flag) != CUDA_SUCCESS)
    launch_in_context(stream, invocation, fault_flag);
}

}  // namespace safetile::detail::cuda
