// The `__global__` functions and templates that a file defines, and what to call them.
#pragma once

#include <string>
#include <vector>

#include "translate/parse/reading.hpp"

namespace safetile::detail::port {

struct Definition {
  const clang::FunctionDecl* function = nullptr;  ///< Null if not even its head parsed.
  clang::SourceLocation location;
  std::string name;
  std::string qualified_name;
  bool is_template = false;
  std::vector<std::string> parameters = {};  ///< The names of a template's.
  std::vector<const clang::FunctionDecl*> instantiations = {};

  /// Whether `asked`, less any template arguments, is its name with none, some or all of its scopes.
  bool is_named(const std::string& asked) const;
};

/// In source order, and without those in system headers.
std::vector<Definition> definitions_in(const Reading& reading);

/// With scopes and template arguments.
std::string spelling_of(const clang::FunctionDecl& kernel);

/// "reduce_float_256" for `math::reduce<float, 256>`.
std::string identifier_of(const clang::FunctionDecl& kernel);

/// A line for the end of a file, which has Clang instantiate a kernel as a launch would.
std::string probe(std::size_t number, const std::string& spelling);

/// What a probe led to: a kernel, or else Clang's error.
struct Probed {
  const clang::FunctionDecl* kernel = nullptr;
  std::string error;
};
Probed probed(std::size_t number, const Reading& reading);

}  // namespace safetile::detail::port
