#pragma once

#include <safetile/resources.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace safetile::detail::cuda {

enum class Purpose {
  launch,
  inspection,  ///< ptxas reports on the code.
  support,     ///< The runtime's own code, which is not in safetile's cache, and so may be in NVRTC's.
};

struct Cubin {
  std::vector<std::byte> bytes;
  std::string log;
};

/// Throws DeviceError, with what to install, if NVRTC is missing.
void require_nvrtc();
/// Changes with the version of NVRTC. Where its file can be found, neither of these loads it.
std::string nvrtc_identity();
/// Its version and its file.
std::string describe_nvrtc();

/// Compiles CUDA C++ that includes no header. Throws CompileError, with the log, if NVRTC refuses it.
Cubin compile_cubin(const std::string& source, std::string_view name, std::string_view architecture, Purpose purpose);

/// Takes the registers, local memory and warnings from the log of an inspection.
void read_ptxas_report(const std::string& log, Resources& resources);

}  // namespace safetile::detail::cuda
