// Entries on disk. Readers take no lock. Writers take turns, and an entry gets its name only once it is whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "jit/cache/file.hpp"

namespace safetile::detail::cache {

class Folder {
 public:
  /// Makes the folder if need be. Throws std::runtime_error if it cannot, or if another user could write there.
  Folder(const std::filesystem::path& path, std::uint64_t limit);

  /// Nothing, if the entry is missing or damaged.
  std::optional<std::string> load(const std::string& key) const;
  /// Makes room by removing the entries that were used longest ago. Throws std::runtime_error if it cannot write.
  void store(const std::string& key, std::string_view payload) const;

 private:
  void reserve(const File& ledger, std::uint64_t bytes) const;
  /// Returns the bytes that are left.
  std::uint64_t make_room(std::uint64_t bytes) const;

  File folder_;
  std::uint64_t limit_;
};

}  // namespace safetile::detail::cache
