// Joins the back ends to the runtime. Each has one file, <name>_target.cpp, that gives its device and its st::compile.
// A back end that this build lacks throws DeviceError from both.
#pragma once

#include <safetile/compile.hpp>
#include <safetile/device.hpp>

#include <string_view>

#include "backends/gpu/target.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"
#include "jit/dump.hpp"
#include "runtime/host_backend.hpp"

namespace safetile::detail {

/// The device that a value of SAFETILE_DEVICE names.
Device named_device(std::string_view name);

/// The compiler of Device::reference(), for tests that wrap it in a device of their own.
HostCode compile_for_reference(const ir::Function& traced, const ir::Specialization& specialization);

/// A device that runs the lowering for a GPU target on the CPU. It is the same device each time for one target.
Device simulator_device(std::string_view target);
/// An NVIDIA or AMD target, or "wave64".
std::optional<gpu::Target> find_gpu_target(std::string_view name);

// These take the result of ir::optimize, and leave Artifacts::ir and Resources::checks to the caller.
Artifacts compile_for_cpu(const ir::Function& optimized, const ir::Specialization& specialization, const Dump& dump);
Artifacts compile_for_cuda(const ir::Function& optimized, const ir::Specialization& specialization,
                           const gpu::Target& target, const Dump& dump = {});
Artifacts compile_for_amd(const ir::Function& optimized, const ir::Specialization& specialization,
                          const gpu::Target& target, const Dump& dump = {});
/// For Resources::checks.
std::vector<std::string> list_checks(const ir::Function& optimized);

/// Whether the CUDA driver sees a GPU, usable or not.
bool has_cuda_gpu();
/// The same for HIP.
bool has_amd_gpu();

}  // namespace safetile::detail
