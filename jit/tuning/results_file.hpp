// Results on disk, as JSON. Readers take no lock. Writers take turns, and replace the file only once it is whole.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "jit/tuning/record.hpp"

namespace safetile::detail::tuning {

// Both throw std::runtime_error with the reason if the file cannot be used, and then leave it as it is.

/// Nothing if there is no file, or no record whose best is one of `count` configs.
std::optional<Record> read_record(const std::filesystem::path& path, const Problem& problem, std::size_t count);
/// Changes only the fields that it knows, of this one record. `choice` tells a reader what the best config is.
void write_record(const std::filesystem::path& path, const Problem& problem, const Record& record,
                  const std::string& choice);

}  // namespace safetile::detail::tuning
