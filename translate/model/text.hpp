// Small operations on the text of questions and answers.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace safetile::detail::port::model {

constexpr bool is_printable(char c) { return c >= ' ' && c <= '~'; }

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);
std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part);
std::vector<std::string_view> lines_of(std::string_view text);

/// Printable ASCII of at most that length, for quoting text that cannot be trusted.
std::string one_line(std::string_view text, std::size_t most);

/// A piece of C++ source. Joined, the lexemes of a text give it back.
struct Lexeme {
  enum class Kind { word, comment, other };
  Kind kind;
  std::string_view text;
};

std::vector<Lexeme> lexemes_of(std::string_view code);

/// The identifiers and keywords, in order.
std::vector<std::string_view> words_of(std::string_view code);

/// The code without its comments and spaces, by which two texts can be compared.
std::string essence_of(std::string_view code);

}  // namespace safetile::detail::port::model
