#include "backends/common/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <safetile/errors.hpp>

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

namespace safetile::detail {
namespace {

std::optional<LibraryFile> loaded_file(const std::string& name) {
  void* const handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return std::nullopt;
  return describe_file(map->l_name);
}

/// The program's run path, LD_LIBRARY_PATH and the system's folders, but not the list that ldconfig keeps.
std::vector<std::string> search_path() {
  void* const program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo size{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
  std::vector<Dl_serinfo> buffer(size.dls_size / sizeof size + 1, size);
  if (dlinfo(program, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
  const Dl_serpath* const entries = buffer[0].dls_serpath;
  std::vector<std::string> folders;
  for (unsigned i = 0; i < size.dls_cnt; ++i) folders.emplace_back(entries[i].dls_name);
  return folders;
}

}  // namespace

std::optional<LibraryFile> describe_file(const std::string& path) {
  namespace fs = std::filesystem;
  try {
    return LibraryFile{fs::absolute(path), fmt::format("{} {} {}", fs::canonical(path).string(), fs::file_size(path),
                                                       fs::last_write_time(path).time_since_epoch().count())};
  } catch (const fs::filesystem_error&) {
    return std::nullopt;
  }
}

LibraryFile find_library(const std::string& name, const std::string& last_folder, const Dependency& dependency) {
  if (const auto file = loaded_file(name)) return *file;
  std::vector<std::string> folders = search_path();
  folders.push_back(last_folder);
  for (const std::string& folder : folders) {
    if (const auto file = describe_file(std::filesystem::path(folder) / name)) return *file;
  }
  const SharedLibrary stays_open({name}, dependency);
  if (const auto file = loaded_file(name)) return *file;
  throw DeviceError(
      fmt::format("{} is not available (the file of {} has gone); {}", dependency.name, name, dependency.remedy));
}

SharedLibrary::SharedLibrary(std::initializer_list<std::string> files, Dependency dependency)
    : dependency_(std::move(dependency)) {
  std::string reason;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    const std::string error = dlerror();
    // That a file is there and will not load says more than that an earlier one is missing.
    if (reason.empty() || !error.starts_with(file + ": cannot open")) reason = error;
  }
  throw DeviceError(fmt::format("{} is not available ({}); {}", dependency_.name, reason, dependency_.remedy));
}

void* SharedLibrary::find(const char* symbol) const {
  void* const address = dlsym(handle_, symbol);
  if (address == nullptr)
    throw DeviceError(fmt::format("{} is too old ({}); {}", dependency_.name, dlerror(), dependency_.remedy));
  return address;
}

}  // namespace safetile::detail
