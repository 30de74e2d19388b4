#include "backends/amd/clang.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <span>
#include <sstream>
#include <system_error>

#include "backends/common/workspace.hpp"

namespace safetile::detail::amd {
namespace {

namespace fs = std::filesystem;

// Clang keeps its own headers in a folder that is named after its version.
int version_beside(const fs::path& programs) {
  int newest = 0;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(programs / "../lib/clang", ignored)) {
    const std::string name = entry.path().filename();
    int version = 0;
    std::from_chars(name.data(), name.data() + name.size(), version);
    newest = std::max(newest, version);
  }
  return newest;
}

}  // namespace

std::optional<Clang> describe_clang(const std::string& path) {
  std::error_code missing;
  const fs::path programs = fs::canonical(path, missing).parent_path();
  if (missing) return std::nullopt;
  const int version = version_beside(programs);
  const std::optional<LibraryFile> compiler = describe_file(path);
  const std::optional<LibraryFile> linker = describe_file(programs / "ld.lld");
  if (version < oldest_clang || !compiler || !linker) return std::nullopt;
  return Clang{version, *compiler, *linker};
}

std::optional<Clang> find_clang(const std::vector<std::string>& rocm_folders, const std::string& search_path) {
  std::vector<std::string> folders;
  for (const std::string& folder : rocm_folders) folders.push_back(folder + "/llvm/bin");
  std::istringstream list(search_path);
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with('/')) folders.push_back(folder);
  }
  std::vector<std::string> names{"clang"};
  constexpr int versions_ahead = 12;
  for (int i = 0; i < versions_ahead; ++i) names.push_back(fmt::format("clang-{}", oldest_clang + i));

  std::optional<Clang> newest;
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      const std::optional<Clang> found = describe_clang(fs::path(folder) / name);
      if (found && (!newest || found->version > newest->version)) newest = found;
    }
  }
  return newest;
}

CodeObject compile_with_clang(const Clang& clang, const Job& job) {
  const auto failure = [&](std::string_view why) {
    return CompileError(fmt::format("kernel '{}': {} could not compile it for {}\n{}", job.kernel, clang.compiler.path,
                                    job.target, why));
  };
  try {
    const Workspace folder;
    folder.write("kernel.hip", job.source);
    std::vector<std::string> compile{clang.compiler.path, "--offload-arch=" + job.target, "--offload-device-only", "-S",
                                     "kernel.hip"};
    compile.insert(compile.end(), job.options.begin(), job.options.end());
    if (!folder.make("kernel.s", compile) ||
        !folder.make("kernel.o",
                     {clang.compiler.path, "--target=amdgcn-amd-amdhsa", "-mcpu=" + job.target, "-c", "kernel.s"}) ||
        !folder.make("kernel.hsaco", {clang.linker.path, "-shared", "--no-undefined", "kernel.o"})) {
      throw failure(folder.read("log"));
    }
    const std::string linked = folder.read("kernel.hsaco");
    const auto bytes = std::as_bytes(std::span(linked));
    return {{bytes.begin(), bytes.end()}, folder.read("kernel.s")};
  } catch (const std::system_error& error) {
    throw failure(error.what());
  }
}

}  // namespace safetile::detail::amd
