#include "translate/verify/gpu/pieces.hpp"

#include <algorithm>
#include <cctype>
#include <set>

namespace safetile::detail::port {
namespace {

using Names = std::set<std::string>;

/// Comments are left out, since a word in one would bring in whatever has that name.
void add_names(const std::string& text, Names& names) {
  const auto is_letter = [&](std::size_t i) {
    return std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '_';
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::size_t end = i;
    while (end < text.size() && is_letter(end)) ++end;
    if (end > i) {
      names.insert(text.substr(i, end - i));
      i = end - 1;
    } else if (text.compare(i, 2, "//") == 0 || text.compare(i, 2, "/*") == 0) {
      i = std::min(text.size(), text.find(text[i + 1] == '/' ? "\n" : "*/", i + 2));
      if (i < text.size() && text[i] == '*') ++i;
    } else if (text.compare(i, 2, "##") == 0) {
      names.insert("##");
    }
  }
}

/// The directives of one #if, from its opening to its closing.
std::vector<std::vector<std::size_t>> conditionals_in(const std::vector<Piece>& pieces) {
  std::vector<std::vector<std::size_t>> open;
  std::vector<std::vector<std::size_t>> closed;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].kind == Piece::opening) open.emplace_back();
    if (pieces[i].kind < Piece::opening || open.empty()) continue;
    open.back().push_back(i);
    if (pieces[i].kind != Piece::closing) continue;
    closed.push_back(std::move(open.back()));
    open.pop_back();
  }
  return closed;
}

/// A branch with a declaration in it was taken, since Clang parsed that. nvcc must take it too, whatever it predefines.
void settle_conditionals(std::vector<Piece>& pieces) {
  std::vector<bool> is_dropped(pieces.size());
  for (const std::vector<std::size_t>& directives : conditionals_in(pieces)) {
    for (std::size_t branch = 0; branch + 1 < directives.size(); ++branch) {
      const auto is_inside = [&](std::size_t i) { return i > directives[branch] && i < directives[branch + 1]; };
      bool is_taken = false;
      for (std::size_t i = directives[branch]; i < directives[branch + 1]; ++i)
        is_taken |= pieces[i].kind == Piece::declaration;
      for (std::size_t i = directives.front(); is_taken && i <= directives.back(); ++i) {
        if (!is_inside(i)) is_dropped[i] = true;
      }
    }
  }
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (is_dropped[i]) pieces[i] = {.kind = Piece::macro};
  }
}

}  // namespace

void add_directive(std::vector<Piece>& pieces, const std::string& directive, const std::string& first_word,
                   std::string text, bool is_quoted) {
  Piece piece{.kind = Piece::macro, .text = std::move(text)};
  if (directive == "define" || directive == "undef") {
    piece.names = {first_word};
  } else if (directive.starts_with("if")) {
    piece.kind = Piece::opening;
  } else if (directive.starts_with("el")) {
    piece.kind = Piece::alternative;
  } else if (directive == "endif") {
    piece.kind = Piece::closing;
  } else if (directive == "pragma" && first_word == "pack") {
    piece.kind = Piece::pragma;
    piece.is_needed = true;
  } else {
    return;
  }
  if (is_quoted) {
    const auto owner = std::ranges::find(pieces.rbegin(), pieces.rend(), Piece::declaration, &Piece::kind);
    piece.owner = static_cast<int>(pieces.rend() - owner) - 1;
  }
  pieces.push_back(std::move(piece));
}

std::string needed_text(std::vector<Piece> pieces, const std::string& root) {
  settle_conditionals(pieces);
  const std::vector<std::vector<std::size_t>> conditionals = conditionals_in(pieces);
  Names names;
  add_names(root, names);
  std::vector<bool> is_read(pieces.size());
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      Piece& piece = pieces[i];
      // Pasted tokens may spell the name of any macro.
      piece.is_needed |= piece.kind == Piece::macro && !piece.names.empty() && names.contains("##");
      piece.is_needed |=
          std::ranges::any_of(piece.names, [&](const std::string& name) { return names.contains(name); });
      if (!piece.is_needed || is_read[i]) continue;
      is_read[i] = has_grown = true;
      add_names(piece.text, names);
      for (const std::vector<std::size_t>& directives : conditionals) {
        if (i < directives.front() || i > directives.back()) continue;
        for (const std::size_t directive : directives) pieces[directive].is_needed = true;
      }
    }
  }

  std::string text;
  for (const Piece& piece : pieces) {
    if (!piece.is_needed || (piece.owner >= 0 && pieces[piece.owner].is_needed)) continue;
    text += piece.text + (piece.text.find('\n') != std::string::npos ? "\n\n" : "\n");
  }
  return text;
}

}  // namespace safetile::detail::port
