#include "jit/cache/folder.hpp"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "jit/cache/key.hpp"

namespace safetile::detail::cache {
namespace {

constexpr std::string_view format_line = "safetile cache 1\n";
constexpr std::size_t header_bytes = format_line.size() + digest_length;
constexpr std::string_view entry_suffix = ".kernel";
/// The writers' lock. It holds a bound on the bytes of all entries, so that few writes need to list the folder.
constexpr const char* ledger_name = "safetile.ledger";
/// Every entry is written under this one name, so each writer clears away what a killed one left.
constexpr const char* draft_name = "safetile.draft";

std::string entry_name(const std::string& key) { return key + std::string(entry_suffix); }

bool is_entry_name(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == digest_length && name.substr(digest_length) == entry_suffix;
}

// The checksum covers the key, so that an entry is worthless under another name.
std::string header_of(const std::string& key, std::string_view payload) {
  return std::string(format_line) + sha256(key + sha256(payload));
}

bool is_ours(const struct stat& status) { return status.st_uid == geteuid(); }
bool others_can_write(const struct stat& status) { return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0; }

// Access times are often not kept. A failure does no harm: the folder may be read-only.
void mark_used(const File& entry) {
  std::array<timespec, 2> times{};
  clock_gettime(CLOCK_REALTIME, times.data());
  times[1] = times[0];
  futimens(entry.descriptor(), times.data());
}

struct Entry {
  timespec used;
  std::uint64_t bytes;
  std::string name;
};

std::vector<Entry> list_oldest_first(const File& folder) {
  const int descriptor = checked(openat(folder.descriptor(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(descriptor), closedir);
  if (!listing) {
    close(descriptor);
    throw std::runtime_error("it cannot be listed");
  }
  std::vector<Entry> entries;
  while (const dirent* const item = readdir(listing.get())) {
    struct stat status{};
    if (is_entry_name(item->d_name) && fstatat(descriptor, item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
      entries.push_back({status.st_mtim, static_cast<std::uint64_t>(status.st_size), item->d_name});
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::tie(entry.used.tv_sec, entry.used.tv_nsec); });
  return entries;
}

}  // namespace

// The checks are made on the open folder, which is then the only way in, so renaming its parents changes nothing.
Folder::Folder(const std::filesystem::path& path, std::uint64_t limit) : folder_(open_folder(path)), limit_(limit) {
  const struct stat status = folder_.status();
  if (!is_ours(status)) throw std::runtime_error("it belongs to another user");
  if (others_can_write(status)) throw std::runtime_error("other users can write to it, which chmod 700 would stop");
}

std::optional<std::string> Folder::load(const std::string& key) const {
  try {
    const File entry(folder_, entry_name(key), O_RDONLY);
    const struct stat status = entry.status();
    if (!is_ours(status) || others_can_write(status) || std::cmp_greater(status.st_size, limit_)) return std::nullopt;
    const std::string bytes = entry.read();
    std::string payload = bytes.substr(std::min(header_bytes, bytes.size()));
    if (!bytes.starts_with(header_of(key, payload))) return std::nullopt;
    mark_used(entry);
    return payload;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

// Nothing is flushed: what a power cut damages fails its checksum, and is compiled again.
void Folder::store(const std::string& key, std::string_view payload) const {
  const std::string bytes = header_of(key, payload).append(payload);
  if (bytes.size() > limit_) return;
  const File ledger(folder_, ledger_name, O_RDWR | O_CREAT);
  const WriterLock lock(ledger);
  const int folder = folder_.descriptor();
  unlinkat(folder, draft_name, 0);
  reserve(ledger, bytes.size());
  try {
    const File draft(folder_, draft_name, O_WRONLY | O_CREAT | O_EXCL);
    draft.write(bytes);
    mark_used(draft);
    checked(renameat(folder, draft_name, folder, entry_name(key).c_str()));
  } catch (const std::system_error&) {
    unlinkat(folder, draft_name, 0);
    throw;
  }
}

// It comes before the write, so a killed writer leaves the bound too high, which the next listing corrects.
void Folder::reserve(const File& ledger, std::uint64_t bytes) const {
  const std::string text = ledger.read();
  std::uint64_t used = 0;
  const bool is_known = std::from_chars(text.data(), text.data() + text.size(), used).ec == std::errc{};
  if (!is_known || used > limit_ - bytes) used = make_room(bytes);
  ledger.write(fmt::format("{:020}\n", used + bytes));
}

std::uint64_t Folder::make_room(std::uint64_t bytes) const {
  const std::vector<Entry> entries = list_oldest_first(folder_);
  std::uint64_t used = 0;
  for (const Entry& entry : entries) used += entry.bytes;
  // A tenth is left free, so that the next listing is far off.
  const std::uint64_t goal = limit_ - std::max(bytes, limit_ / 10);
  for (const Entry& entry : entries) {
    if (used > goal && unlinkat(folder_.descriptor(), entry.name.c_str(), 0) == 0) used -= entry.bytes;
  }
  return used;
}

}  // namespace safetile::detail::cache
