// Writes the program that runs a port beside its original on an NVIDIA GPU.
#pragma once

#include <filesystem>
#include <string>

#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

/// As `write_gpu_test`, but in this process. Throws CannotVerify.
void write_gpu_test_here(const clang::FunctionDecl& original, const Port&, const std::string& header,
                         const VerifyOptions&, const std::filesystem::path& folder);

}  // namespace safetile::detail::port
