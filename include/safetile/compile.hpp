#pragma once

#include <safetile/kernel.hpp>
#include <safetile/options.hpp>
#include <safetile/resources.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace safetile {
namespace detail {

struct Access;

/// What a back end makes of a kernel.
struct Artifacts {
  std::string ir{};
  std::string source{};
  std::vector<std::byte> bytes{};
  Resources resources{};
  std::string disassembly{};
  std::string explanation{};
};

}  // namespace detail

/// A kernel compiled for one target, to look at.
class CompiledKernel {
 public:
  /// The optimised tile IR, as text for people.
  const std::string& ir() const { return data_.ir; }
  /// What the target's compiler was given: CUDA or HIP C++, or LLVM IR for the CPU.
  const std::string& source() const { return data_.source; }
  /// What it made: a cubin, an AMDGPU code object, or an object file for the CPU.
  const std::vector<std::byte>& bytes() const { return data_.bytes; }
  const Resources& resources() const { return data_.resources; }
  /// The instructions of an AMDGPU code object, as its compiler lists them. Empty for other targets.
  const std::string& disassembly() const { return data_.disassembly; }
  /// A GPU kernel's schedule as a timeline, with its registers, shared memory and occupancy. Empty for other targets.
  const std::string& explain() const { return data_.explanation; }

 private:
  friend detail::Access;
  explicit CompiledKernel(detail::Artifacts artifacts) : data_(std::move(artifacts)) {}

  detail::Artifacts data_;
};

/// Compiles for "cpu", "reference" or a GPU such as "sm_90a" or "gfx942", assuming dense, aligned arguments. It needs
/// no device.
CompiledKernel compile(const detail::KernelBase& kernel, std::string_view target, const Options& options = {});

}  // namespace safetile
