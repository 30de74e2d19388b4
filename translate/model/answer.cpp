#include "translate/model/answer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "translate/model/headers.hpp"
#include "translate/model/text.hpp"

namespace safetile::detail::port::model {
namespace {

constexpr std::size_t most_code_bytes = std::size_t{256} << 10;

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view leading_letters(std::string_view text) {
  return text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
}

/// Joins the lines that end in a backslash, so that no word is hidden by being split.
std::string spliced(std::string_view code) {
  std::string result;
  for (const char c : replaced(replaced(code, "\r\n", "\n"), "\r", "\n")) {
    const std::size_t last = c == '\n' ? result.find_last_not_of(" \t") : std::string::npos;
    if (last != std::string::npos && result[last] == '\\') {
      result.resize(last);
    } else {
      result += c;
    }
  }
  return result;
}

std::string without_new_comments(std::string_view code, std::string_view original) {
  std::string result;
  for (const Lexeme& lexeme : lexemes_of(code)) {
    const bool stays = lexeme.kind != Lexeme::Kind::comment || (has(original, lexeme.text) && !has(lexeme.text, "#"));
    result += stays ? lexeme.text : " ";
  }
  return result;
}

/// What follows `#include` on a line, or nothing.
std::string_view included_by(std::string_view line) {
  line = trimmed(line);
  if (!line.starts_with('#')) return {};
  line = trimmed(line.substr(1));
  if (leading_letters(line) != "include") return {};
  line = trimmed(line.substr(leading_letters(line).size()));
  if (!line.starts_with('<') && !line.starts_with('"')) return line;
  return line.substr(1, line.find_first_of(">\"", 1) - 1);
}

/// `rest` follows a `#`, which need not start a directive: it may be in a string, or quote a macro's argument.
void check_directive(std::string_view rest, const std::string& original_essence) {
  rest = trimmed(rest);
  if (rest.empty()) return;
  const std::string_view name = leading_letters(rest);
  const bool may_hide_name = !is_printable(rest.front()) || has("/\\0123456789", rest.substr(0, 1));
  const bool steers =
      name == "pragma" && !is_among(leading_letters(trimmed(rest.substr(name.size()))), {"unroll", "nounroll", "once"});
  if (may_hide_name || steers || has(name, "include") || is_among(name, {"import", "embed", "line"})) {
    throw Dropped(fmt::format("the directive #{} is not allowed", one_line(rest, 60)));
  }
  if (is_among(name, {"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef"}) &&
      !has(original_essence, "#" + essence_of(rest))) {
    throw Dropped(fmt::format("the new conditional #{} would leave code unchecked", one_line(rest, 60)));
  }
}

/// This looks at every `#`, so it holds even where Clang would find strings and comments in other places than we do.
void check_directives(std::string_view line, const std::string& original_essence) {
  for (const std::string_view word : {"%:", "?\?=", "?\?/", "_Pragma", "__pragma", "__has_include", "__has_embed"}) {
    if (has(line, word)) throw Dropped(fmt::format("{} is not allowed", word));
  }
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    if (at == 0 || line[at - 1] != '#') check_directive(line.substr(at + 1), original_essence);
  }
}

bool is_nvidia_name(std::string_view word) {
  const bool is_runtime = word.starts_with("cuda") && word.size() > 4 && word[4] >= 'A' && word[4] <= 'Z';
  return is_runtime || word.starts_with("__nv_") || word.starts_with("nv_bfloat") || word.starts_with("curand") ||
         word.starts_with("CUDART_") || word.starts_with("cufft") ||
         is_among(word, {"nvcuda", "cuComplex", "cuFloatComplex", "cuDoubleComplex"});
}

}  // namespace

std::string code_in(std::string_view reply, bool cut_off) {
  // A model that reasons aloud may draft code there.
  constexpr std::string_view end_of_thoughts = "</think>";
  if (const std::size_t at = reply.rfind(end_of_thoughts); at != std::string_view::npos) {
    reply.remove_prefix(at + end_of_thoughts.size());
  }
  std::vector<std::string> fences;
  bool is_open = false;
  for (std::string_view line : lines_of(reply)) {
    if (trimmed(line).starts_with("```")) {
      is_open = !is_open;
      if (is_open) fences.emplace_back();
    } else if (is_open) {
      const std::size_t end = line.find("```");
      fences.back().append(line.substr(0, end)) += '\n';
      is_open = end == std::string_view::npos;
    }
  }
  if (fences.empty()) {
    fences.emplace_back(reply);
    is_open = true;
  }
  if (is_open && cut_off) fences.pop_back();

  // The kernel may have been quoted before it was changed.
  const auto found =
      std::find_if(fences.rbegin(), fences.rend(), [](const std::string& code) { return has(code, "__global__"); });
  if (found == fences.rend()) {
    throw Dropped(cut_off ? "the answer was cut off at the limit on tokens" : "the answer holds no kernel");
  }
  if (found->size() > most_code_bytes) throw Dropped("the answer is too long");
  return *found;
}

std::string screened(std::string_view code, std::string_view original) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; };
  if (std::ranges::any_of(code, is_control)) throw Dropped("the answer holds control characters");

  const std::string original_essence = essence_of(original);
  // Taking a comment out can leave a backslash at the end of its line.
  const std::string plain = spliced(without_new_comments(spliced(code), original) + '\n');
  std::string result;
  for (const std::string_view line : lines_of(plain)) {
    const std::string_view header = included_by(line);
    if (header.empty()) {
      check_directives(line, original_essence);
      result += line;
    } else if (is_kernel_header(header)) {
      result += fmt::format("#include <{}>", header);
    }
    result += '\n';
  }
  return result;
}

void require_hip(std::string_view code) {
  for (const std::string_view word : words_of(code)) {
    if (is_nvidia_name(word)) throw Dropped(fmt::format("it is still CUDA: it uses {}", word));
    if (is_among(word, {"asm", "__asm", "__asm__"})) throw Dropped("it has assembly, which cannot be checked for AMD");
  }
}

}  // namespace safetile::detail::port::model
