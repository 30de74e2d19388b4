// Cuts a kernel out of its project, with the macros, types, variables and functions that it needs and nothing else.
#pragma once

#include <string>
#include <vector>

#include "translate/parse/parse.hpp"

namespace safetile::detail::port::model {

struct Definition {
  std::string name;
  std::string text;
};

struct Excerpt {
  std::string code;  ///< It needs only the toolkit's and standard headers, and includes none.
  std::vector<Definition> definitions;
  /// The functions that the code calls and declares, but does not define.
  std::vector<std::string> undefined;
};

Excerpt excerpt_of(const ParsedFile& file, const Kernel& kernel);

/// Each parameter's name, and its type down to the offsets of fields. Kernels of different files compare by this.
std::vector<std::string> signature_of(const Kernel& kernel);

/// The parameters as they are declared, for messages.
std::string parameters_of(const Kernel& kernel);

}  // namespace safetile::detail::port::model
