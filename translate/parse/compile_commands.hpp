// How a project compiles a file, and which file includes a header.
#pragma once

#include <string>
#include <vector>

#include "translate/parse/parse.hpp"

namespace safetile::detail::port {

struct Compilation {
  std::string main_file;
  std::vector<std::string> flags;  ///< As in `ParsedFile`.
  std::vector<std::string> notes;
  std::string database = {};
};

/// Joins the options with what compile_commands.json says. Throws `InputError`.
Compilation compilation_of(const ParseOptions& options);

/// A source file in the header's folder or the one above that includes it, or nothing.
std::string nearby_includer(const std::string& header, const std::vector<std::string>& flags);

}  // namespace safetile::detail::port
