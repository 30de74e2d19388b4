// Chooses the compiler: ROCm's comgr if it knows the target, and else Clang with LLD.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace safetile::detail::amd {

struct CodeObject {
  std::vector<std::byte> bytes;
  std::string assembly;  ///< What `bytes` was assembled from.
};

/// What either compiler is asked to do.
struct Job {
  std::string_view source;
  std::string kernel;  ///< Its name, for errors.
  std::string target;
  std::vector<std::string> options;
};

/// Changes with the version of each compiler that may be tried. Where comgr's file can be found, this does not load it.
std::string compiler_identity();
/// The one that compiles for the target, with its file. Throws DeviceError, with what to install, if none does.
std::string describe_compiler(const std::string& target);
/// Compiles HIP C++ that includes no header. Throws CompileError, with the log, if the compiler refuses it.
CodeObject compile_code_object(std::string_view source, const std::string& kernel, const std::string& target);

}  // namespace safetile::detail::amd
