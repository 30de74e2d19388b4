// The comments of the original, as `//` lines in UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace safetile::detail::port::lifter {

/// Those in the text between two statements.
struct Gap {
  std::string trailing;  ///< On the line where the first ends.
  std::string leading;
};

Gap comments_in(std::string_view gap);

/// The comment that ends on the line above the end of `text`.
std::string comment_above(std::string_view text);

}  // namespace safetile::detail::port::lifter
