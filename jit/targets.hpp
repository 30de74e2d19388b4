// Joins the back ends to the runtime. Each has one file, <name>_target.cpp, that gives its device and its st::compile.
// A back end that this build lacks throws DeviceError from both.
#pragma once

#include <safetile/compile.hpp>
#include <safetile/device.hpp>

#include <map>
#include <string_view>

#include "backends/gpu/binary.hpp"
#include "backends/gpu/target.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"
#include "jit/dump.hpp"
#include "runtime/host_backend.hpp"

namespace safetile::detail {

/// The device that a value of SAFETILE_DEVICE names.
Device named_device(std::string_view name);
/// The CPU, or the reference in a build without it.
Device fastest_host_device();

/// The compiler of Device::reference(), for tests that wrap it in a device of their own.
HostCode compile_for_reference(const ir::Function& traced, const ir::Specialization& specialization);

/// A device that runs the lowering for a GPU target on the CPU. It is the same device each time for one target.
Device simulator_device(std::string_view target);
/// An NVIDIA or AMD target.
std::optional<gpu::Target> find_real_gpu_target(std::string_view name);
/// The same, or "wave64".
std::optional<gpu::Target> find_gpu_target(std::string_view name);
/// For compiling with no launch at hand: adds to `facts` the best case of what only a GPU's launch finds out, or with
/// no chip takes that away.
ir::Specialization best_facts_for(const std::optional<gpu::Target>& chip, const KernelState& kernel,
                                  ir::Specialization facts);

// These take the result of ir::optimize, and leave Artifacts::ir and Resources::checks to the caller.
Artifacts compile_for_cpu(const ir::Function& optimized, const ir::Specialization& specialization, const Dump& dump);
gpu::Binary compile_for_cuda(const ir::Function& optimized, const ir::Specialization& specialization,
                             const gpu::Target& target, const Dump& dump = {});
gpu::Binary compile_for_amd(const ir::Function& optimized, const ir::Specialization& specialization,
                            const gpu::Target& target, const Dump& dump = {});
/// For Resources::checks.
std::vector<std::string> list_checks(const ir::Function& optimized);

// For exported kernels.
/// The level of processor that a name stands for, such as "x86-64-v3".
std::optional<std::string> find_cpu_level(std::string_view name);
/// The best first.
std::vector<std::string> cpu_levels_here();
std::vector<std::byte> export_for_cpu(const ir::Function& optimized, const ir::Specialization& specialization,
                                      std::string_view level);
HostCode load_exported_for_cpu(std::span<const std::byte> library);
/// The binary of each source of the runtime's own kernels.
using SupportBinaries = std::map<std::string, std::vector<std::byte>>;
SupportBinaries support_code_for_cuda(const gpu::Target& target);
SupportBinaries support_code_for_amd(const gpu::Target& target);

/// The GPUs that the CUDA driver sees, usable or not.
int count_cuda_gpus();
/// The same for HIP.
int count_amd_gpus();

// For safetile-info. Each names a library and its version, or throws DeviceError with what to install.
std::string describe_llvm();
std::string describe_nvrtc();
std::string describe_cuda_driver();
std::string describe_amd_compiler();
std::string describe_hip();

}  // namespace safetile::detail
