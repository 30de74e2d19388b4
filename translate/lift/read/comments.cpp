#include "translate/lift/read/comments.hpp"

#include <algorithm>
#include <bit>

namespace safetile::detail::port::lifter {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view trimmed(std::string_view text, std::string_view front, std::string_view back) {
  text.remove_prefix(std::min(text.find_first_not_of(front), text.size()));
  return text.substr(0, text.find_last_not_of(back) + 1);
}

// A byte that starts no UTF-8 sequence is taken as Latin-1.
std::string in_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::size_t length = std::max(std::countl_one(lead), 1);
    const bool is_valid =
        lead < 0x80 || (lead >= 0xc2 && length <= 4 && length <= text.size() &&
                        std::ranges::all_of(text.substr(1, length - 1), [](char c) { return (c & 0xc0) == 0x80; }));
    result += is_valid ? std::string(text.substr(0, length))
                       : std::string{static_cast<char>(0xc0 | lead >> 6), static_cast<char>(0x80 | (lead & 0x3f))};
    text.remove_prefix(is_valid ? length : 1);
  }
  return result;
}

std::string as_lines(std::string_view comment) {
  std::string result;
  while (!comment.empty()) {
    const std::size_t end = std::min(comment.find_first_of("\r\n"), comment.size());
    const std::string_view line = trimmed(comment.substr(0, end), " \t/*!", " \t/*\\");
    if (line.find_first_not_of("-=#_ ") != npos) result += "// " + in_utf8(line) + '\n';
    comment.remove_prefix(std::min(end + 1, comment.size()));
  }
  return result;
}

}  // namespace

Gap comments_in(std::string_view gap) {
  Gap found;
  std::string* current = &found.trailing;
  bool is_inactive = false;
  for (std::size_t at = 0; at < gap.size(); ++at) {
    const std::string_view rest = gap.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::size_t length = std::min(rest[1] == '/' ? rest.find('\n') : rest.find("*/", 2), rest.size());
      if (!is_inactive) *current += as_lines(rest.substr(0, length));
      at += rest[1] == '/' ? length - 1 : length + 1;
    } else if (rest[0] == '\n') {
      current = &found.leading;
    } else if (rest[0] == '#') {
      is_inactive = false;
      at += std::min(rest.find('\n'), rest.size()) - 1;
    } else if (std::string_view(" \t\r;").find(rest[0]) == npos && current == &found.leading) {
      // Only the preprocessor can have hidden code here, and its comments went with it.
      is_inactive = true;
      found.leading.clear();
    }
  }
  return found;
}

std::string comment_above(std::string_view text) {
  text = text.substr(0, text.rfind('\n') + 1);
  std::size_t begin = text.size();
  while (begin > 1) {
    const std::size_t start = text.rfind('\n', begin - 2) + 1;
    const std::string_view line = trimmed(text.substr(start, begin - start), " \t\xef\xbb\xbf", " \t\r\n");
    if (line.starts_with("//")) {
      begin = start;
    } else if (line.ends_with("*/") && begin == text.size() && text.rfind("/*") != npos) {
      return as_lines(text.substr(text.rfind("/*")));
    } else {
      break;
    }
  }
  return as_lines(trimmed(text.substr(begin), "\xef\xbb\xbf", ""));
}

}  // namespace safetile::detail::port::lifter
