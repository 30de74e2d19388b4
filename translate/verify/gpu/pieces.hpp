// A translation unit as a list of declarations and directives, of which an excerpt keeps some.
#pragma once

#include <string>
#include <vector>

namespace safetile::detail::port {

struct Piece {
  enum Kind {
    declaration,
    macro,
    pragma,
    opening,
    alternative,
    closing
  } kind = declaration;                 // The last three of an #if.
  std::vector<std::string> names = {};  ///< Those that it defines.
  std::string text = {};
  bool is_needed = false;
  int owner = -1;  ///< The declaration in whose text a directive lies.
};

/// Leaves out those that an excerpt has no use for. `is_quoted` says that it lies in the last declaration.
void add_directive(std::vector<Piece>&, const std::string& directive, const std::string& first_word, std::string text,
                   bool is_quoted);

/// The pieces that define a name in `root`, and those that these need in turn.
std::string needed_text(std::vector<Piece>, const std::string& root);

}  // namespace safetile::detail::port
