// LLVM and the vendors' libraries are opened at run time, so that one binary starts on a machine without them.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

namespace safetile::detail {

/// What an error says of a library that cannot be used.
struct Dependency {
  std::string name;  ///< Such as "CUDA".
  std::string remedy;
};

/// A library that stays open for the life of the process. Failures throw DeviceError, which ends with the remedy.
class SharedLibrary {
 public:
  /// Opens the first of `files` that loads.
  SharedLibrary(std::initializer_list<std::string> files, Dependency dependency);

  void* find(const char* symbol) const;

 private:
  Dependency dependency_;
  void* handle_ = nullptr;
};

struct LibraryFile {
  std::string path;
  std::string identity;  ///< Its real path, size and time, which change with every release.
};

/// Nothing if there is no such file.
std::optional<LibraryFile> describe_file(const std::string& path);

/// The copy that is loaded already, or else the first on the loader's search path or in `last_folder`. Only if there is
/// none of these is the library loaded, to see where the system keeps it.
LibraryFile find_library(const std::string& name, const std::string& last_folder, const Dependency& dependency);

}  // namespace safetile::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is declared.
#define SAFETILE_QUOTE(text) #text
#define SAFETILE_QUOTE_VALUE(macro) SAFETILE_QUOTE(macro)
/// A member that points to a function of `library`. The vendor's macros turn `name` into the symbol of the version that
/// its header declares, here and at each call.
#define SAFETILE_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(SAFETILE_QUOTE(name)))
// NOLINTEND(bugprone-macro-parentheses)
