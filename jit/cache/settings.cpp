#include "jit/cache/settings.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

namespace safetile::detail::cache {

// A set-user-ID program must not load code from where its caller says.
std::string_view variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

bool is_on(const char* name) {
  const std::string_view value = variable(name);
  if (value.empty() || value == "on" || value == "1") return true;
  if (value == "off" || value == "0") return false;
  throw std::runtime_error(fmt::format("{} is '{}', which is neither on nor off", name, value));
}

std::filesystem::path folder_path() {
  using Path = std::filesystem::path;
  if (const Path chosen = variable("SAFETILE_CACHE_DIR"); !chosen.empty()) return chosen;
  // XDG's specification says to ignore a relative path.
  if (const Path caches = variable("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "safetile";
  if (const Path home = variable("HOME"); home.is_absolute()) return home / ".cache/safetile";
  throw std::runtime_error("HOME is not set to a folder");
}

}  // namespace safetile::detail::cache
