#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace safetile::detail {

/// A folder in which to run a compiler or linker. Only this user can enter it, and it is removed with all that it
/// holds. Failures throw std::system_error.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  void write(std::string_view file, std::string_view text) const;
  std::string read(std::string_view file) const;
  /// Runs a program in the folder. Returns whether it made `output`; what it said is in the file "log".
  bool make(const std::string& output, std::vector<std::string> command) const;

 private:
  std::string path(std::string_view file) const;

  std::string folder_;
};

}  // namespace safetile::detail
