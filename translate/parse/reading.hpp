// One run of Clang over a file, which carries on past errors and missing headers.
#pragma once

#include <clang/Basic/SourceLocation.h>
#include <clang/Lex/Token.h>

#include <memory>
#include <string>
#include <vector>

#include "translate/parse/parse.hpp"

namespace clang {
class ASTContext;
class Decl;
}  // namespace clang

namespace safetile::detail::port {

struct ParseError {
  clang::SourceLocation location;
  std::string message;
  const clang::Decl* instantiation = nullptr;  ///< The function whose instantiation failed, if any.
};

struct Reading {
  std::shared_ptr<clang::ASTUnit> unit;
  clang::ASTContext* context = nullptr;
  std::vector<ParseError> errors;
  /// Those outside system headers, with macros expanded. Clang drops some statements with errors, but these remain.
  std::vector<clang::Token> tokens;
  std::vector<SkippedInclude> skipped_includes;
  std::vector<std::string> files;
  bool is_hip = false;

  /// Where the user would look: outside any macro, and whatever `#line` says.
  Place place_of(clang::SourceLocation location) const;
  bool is_system(clang::SourceLocation location) const;
  bool is_before(clang::SourceLocation a, clang::SourceLocation b) const;
  bool contains(clang::SourceRange range, clang::SourceLocation location) const;
  llvm::ArrayRef<clang::Token> tokens_in(clang::SourceRange range) const;
  std::string text_of(const clang::Token& token) const;
};

/// Overlays have full paths, and a later one wins. Throws `InputError`.
Reading read(const std::string& file, const std::vector<std::string>& flags, const std::vector<Overlay>& overlays);

}  // namespace safetile::detail::port
