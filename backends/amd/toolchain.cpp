#include "backends/amd/toolchain.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <cstdlib>
#include <functional>

#include "backends/amd/clang.hpp"
#include "backends/amd/comgr.hpp"

namespace safetile::detail::amd {
namespace {

std::string variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> rocm_folders() {
  const std::string chosen = variable("ROCM_PATH");
  if (chosen.empty()) return {"/opt/rocm"};
  return {chosen, "/opt/rocm"};
}

// A variable that names a tool ends the search for it.
std::optional<LibraryFile> comgr_file() {
  const std::string chosen = variable("SAFETILE_COMGR");
  if (chosen == "off") return std::nullopt;
  return chosen.empty() ? find_comgr(rocm_folders()) : describe_file(chosen);
}

std::optional<Clang> clang_files() {
  const std::string chosen = variable("SAFETILE_CLANG");
  if (chosen == "off") return std::nullopt;
  return chosen.empty() ? find_clang(rocm_folders(), variable("PATH")) : describe_clang(chosen);
}

std::string absence(std::string_view tool, const char* setting) {
  const std::string chosen = variable(setting);
  return fmt::format("{} was not found{}", tool, chosen.empty() ? "" : fmt::format(", as {} is '{}'", setting, chosen));
}

struct Compiler {
  std::string description;
  std::function<CodeObject(const Job&)> compile;
};

Compiler choose_compiler(const std::string& target) {
  std::string no_comgr = absence("comgr", "SAFETILE_COMGR");
  if (const std::optional<LibraryFile> comgr = comgr_file()) {
    no_comgr = why_comgr_cannot(comgr->path, target);
    if (no_comgr.empty()) {
      return {fmt::format("comgr ({})", comgr->path),
              [path = comgr->path](const Job& job) { return compile_with_comgr(path, job); }};
    }
  }
  if (const std::optional<Clang> clang = clang_files()) {
    return {fmt::format("Clang {} ({})", clang->version, clang->compiler.path),
            [tools = *clang](const Job& job) { return compile_with_clang(tools, job); }};
  }
  throw DeviceError(fmt::format(
      "nothing here compiles for {} ({}; {}); install the comgr of ROCm {} or later and set ROCM_PATH, or install "
      "Clang and LLD {} or later",
      target, no_comgr, absence("Clang with LLD", "SAFETILE_CLANG"), target == "gfx950" ? "7.0" : "6.3", oldest_clang));
}

}  // namespace

std::string compiler_identity() {
  const std::optional<LibraryFile> comgr = comgr_file();
  const std::optional<Clang> clang = clang_files();
  return fmt::format("{}\n{}", comgr ? comgr->identity : "",
                     clang ? clang->compiler.identity + "\n" + clang->linker.identity : "");
}

std::string describe_compiler(const std::string& target) { return choose_compiler(target).description; }

CodeObject compile_code_object(std::string_view source, const std::string& kernel, const std::string& target) {
  return choose_compiler(target).compile(
      {source,
       kernel,
       target,
       {"-O3", "-std=c++20", "-w", "-nogpuinc", "-nogpulib", "-fuse-cuid=none", "-mcode-object-version=5",
        "-fno-strict-aliasing", "-fno-strict-float-cast-overflow", "-fno-gpu-flush-denormals-to-zero",
        "-fhip-fp32-correctly-rounded-divide-sqrt"}});
}

}  // namespace safetile::detail::amd
