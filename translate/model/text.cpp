#include "translate/model/text.hpp"

#include <algorithm>

namespace safetile::detail::port::model {
namespace {

constexpr std::string_view spaces = " \t\n\r\v\f";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

Lexeme first_lexeme(std::string_view code) {
  using Kind = Lexeme::Kind;
  if (code.starts_with("//")) return {Kind::comment, code.substr(0, code.find('\n'))};
  if (code.starts_with("/*")) {
    const std::size_t end = code.find("*/", 2);
    return {Kind::comment, end == std::string_view::npos ? code : code.substr(0, end + 2)};
  }
  const char first = code.front();
  std::size_t size = 1;
  if (first == '"' || first == '\'') {
    while (size < code.size() && code[size] != first && code[size] != '\n') size += code[size] == '\\' ? 2 : 1;
    return {Kind::other, code.substr(0, size + 1)};
  }
  if (!is_in_word(first)) return {Kind::other, code.substr(0, 1)};
  const bool is_number = is_digit(first);
  while (size < code.size() && (is_in_word(code[size]) || (is_number && (code[size] == '.' || code[size] == '\'')))) {
    ++size;
  }
  return {is_number ? Kind::other : Kind::word, code.substr(0, size)};
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string lowered(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  for (std::size_t at = text.find(old_part); at != std::string_view::npos; at = text.find(old_part)) {
    result.append(text.substr(0, at)).append(new_part);
    text.remove_prefix(at + old_part.size());
  }
  return result.append(text);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::string one_line(std::string_view text, std::size_t most) {
  text = trimmed(text);
  std::string line(text.substr(0, most));
  std::ranges::replace_if(line, [](char c) { return !is_printable(c); }, ' ');
  return text.size() > most ? line + "..." : line;
}

std::vector<Lexeme> lexemes_of(std::string_view code) {
  std::vector<Lexeme> lexemes;
  while (!code.empty()) {
    lexemes.push_back(first_lexeme(code));
    code.remove_prefix(lexemes.back().text.size());
  }
  return lexemes;
}

std::vector<std::string_view> words_of(std::string_view code) {
  std::vector<std::string_view> words;
  for (const Lexeme& lexeme : lexemes_of(code)) {
    if (lexeme.kind == Lexeme::Kind::word) words.push_back(lexeme.text);
  }
  return words;
}

std::string essence_of(std::string_view code) {
  std::string essence;
  for (const Lexeme& lexeme : lexemes_of(code)) {
    if (lexeme.kind != Lexeme::Kind::comment && lexeme.text != "\\") essence += trimmed(lexeme.text);
  }
  return essence;
}

}  // namespace safetile::detail::port::model
