#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace safetile::testing {

namespace fs = std::filesystem;

/// A private folder that lasts for one test.
struct Scratch {
  Scratch() {
    std::string name = fs::temp_directory_path() / "safetile test XXXXXX";
    path = mkdtemp(name.data());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

/// The files below a folder that have an extension, in order.
inline std::vector<fs::path> files_in(const fs::path& folder, const std::string& extension = ".kernel") {
  std::vector<fs::path> files;
  for (const auto& item : fs::recursive_directory_iterator(folder)) {
    if (item.path().extension() == extension) files.push_back(item.path());
  }
  std::ranges::sort(files);
  return files;
}

inline std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

}  // namespace safetile::testing
