#include "jit/cache/disk_cache.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cctype>
#include <charconv>
#include <limits>
#include <stdexcept>

#include "jit/cache/folder.hpp"
#include "jit/cache/settings.hpp"

namespace safetile::detail::cache {
namespace {

constexpr std::uint64_t default_limit = std::uint64_t{512} << 20;

std::uint64_t size_limit() {
  const std::string_view text = variable("SAFETILE_CACHE_SIZE");
  if (text.empty()) return default_limit;
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit(parsed.ptr, text.data() + text.size());
  std::erase(unit, ' ');
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  int shift = 0;
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool fits = parsed.ec == std::errc{} && number <= std::numeric_limits<std::uint64_t>::max() >> shift;
    if (fits && (unit == prefix || unit == prefix + "B" || unit == prefix + "IB")) return number << shift;
    shift += 10;
  }
  throw std::runtime_error(fmt::format("SAFETILE_CACHE_SIZE is '{}', not a size such as 500M or 2G", text));
}

void warn_once(const std::filesystem::path& path, std::string_view reason) {
  static constinit std::atomic<bool> warned = false;
  if (warned.exchange(true)) return;
  const std::string remedy = path.empty() ? "" : "; set SAFETILE_CACHE_DIR to another folder";
  warn("compiled kernels are not kept", fmt::format("{}{}: {}{}; SAFETILE_CACHE=off silences this",
                                                    path.empty() ? "" : " in ", path.string(), reason, remedy));
}

template <class Use>
void with_folder(const Use& use) {
  std::filesystem::path path;
  try {
    if (!is_on("SAFETILE_CACHE")) return;
    if (build_id().empty()) throw std::runtime_error("this copy of safetile has been stripped of its build ID");
    const std::uint64_t limit = size_limit();
    path = folder_path();
    use(Folder(path, limit));
  } catch (const std::runtime_error& error) {
    warn_once(path, error.what());
  }
}

}  // namespace

std::optional<std::string> load(const std::string& key) {
  std::optional<std::string> payload;
  with_folder([&](const Folder& folder) { payload = folder.load(key); });
  return payload;
}

void store(const std::string& key, std::string_view payload) {
  with_folder([&](const Folder& folder) { folder.store(key, payload); });
}

}  // namespace safetile::detail::cache
