// What a kernel depends on, and whether all of that parsed.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "translate/parse/reading.hpp"

namespace clang {
class NamedDecl;
}  // namespace clang

namespace safetile::detail::port {

struct Uses {
  std::optional<ParseError> error;  ///< The first, with a location outside system headers.
  std::array<bool, 3> thread_axes{};
  std::vector<std::vector<std::int64_t>> shared_extents = {};  ///< Of each `__shared__` array.
  bool depends_on_block = false;                               ///< Through threadIdx or blockDim, in the prelude too.
};

/// The error, with what a user can do about it.
Refusal refusal_for(const ParseError& error, const Reading& reading);

class UseFinder {
 public:
  explicit UseFinder(const Reading& reading);

  Uses uses_of(const clang::FunctionDecl& kernel) const;

 private:
  const Reading& reading_;
  /// The file's declarations outside functions.
  std::multimap<const clang::IdentifierInfo*, const clang::NamedDecl*> globals_;
};

}  // namespace safetile::detail::port
