// What is needed is found by name. That takes a little too much, but sees through templates and macros alike.
#include "translate/verify/gpu/excerpt.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>

#include <map>
#include <set>

#include "translate/parse/definitions.hpp"
#include "translate/verify/emulator/generate.hpp"
#include "translate/verify/gpu/pieces.hpp"

namespace safetile::detail::port {
namespace {

/// The toolkit's headers, and how the names that they declare can be told.
constexpr std::pair<std::string_view, std::string_view> toolkit_headers[] = {
    {"cuda_fp16.h", "half"},       {"cuda_bf16.h", "bfloat"}, {"cooperative_groups.h", "cooperative_groups"},
    {"cuComplex.h", "Complex"},    {"cufft.h", "cufft"},      {"math_constants.h", "CUDART_"},
    {"curand_kernel.h", "curand"}, {"mma.h", "wmma"},
};

const clang::DeclContext* scope_of(const clang::FunctionDecl& function) {
  return function.getDeclContext()->getRedeclContext()->getPrimaryContext();
}

class Excerpt {
 public:
  explicit Excerpt(const clang::FunctionDecl& kernel)
      : context_(kernel.getASTContext()), sources_(context_.getSourceManager()), kernel_(kernel) {
    for (unsigned i = 1; i < sources_.local_sloc_entry_size(); ++i) {
      const clang::SrcMgr::SLocEntry& entry = sources_.getLocalSLocEntry(i);
      if (entry.isFile()) note_file(clang::SourceLocation::getFromRawEncoding(entry.getOffset()), entry.getFile());
    }
    const GeneratedKernel generated = generate(kernel, {});
    for (const auto& [mangled, symbol] : generated.symbols) {
      if (symbol.function != nullptr) scopes_of_callees_[symbol.name].insert(scope_of(*symbol.function));
    }
    add_declarations(*context_.getTranslationUnitDecl(), "", "");
    if (command_line_.isValid()) add_file(command_line_, /*is_command_line=*/true);
    add_file(sources_.getMainFileID(), /*is_command_line=*/false);
  }

  std::string text() {
    const std::string body = needed_text(pieces_, spelling_of(kernel_));
    std::string head;
    for (const char* name : {"cassert", "cfloat", "climits", "cmath", "cstdint", "cstdio", "cstring"}) {
      head += fmt::format("#include <{}>\n", name);
    }
    for (const char* name : {"algorithm", "array", "limits", "type_traits", "utility"}) {
      if (body.find("std") != std::string::npos) head += fmt::format("#include <{}>\n", name);
    }
    for (const auto& [name, mark] : toolkit_headers) {
      // A project may have a `half` or a `Complex` of its own.
      const bool is_ambiguous = mark == "half" || mark == "bfloat" || mark == "Complex";
      if (body.find(mark) == std::string::npos || (is_ambiguous && !prelude_files_.contains(std::string(name))))
        continue;
      head += fmt::format("#include <{}>\n", name);
      if (mark == "cooperative_groups") {
        head += "#include <cooperative_groups/reduce.h>\n#include <cooperative_groups/scan.h>\n";
      }
    }
    return head + "\n" + body;
  }

 private:
  struct Span {
    unsigned end = 0;
    Piece piece;
    std::string before = {};  ///< Opens its namespaces.
    std::string after = {};
  };

  void note_file(clang::SourceLocation start, const clang::SrcMgr::FileInfo& file) {
    const clang::FileID id = sources_.getFileID(start);
    const llvm::StringRef name = sources_.getBufferName(start);
    if (name == "<built-in>") command_line_ = id;
    if (name.contains(prelude_folder)) {
      prelude_files_.insert(name.rsplit('/').second.str());
    } else if (file.getIncludeLoc().isValid() && !clang::SrcMgr::isSystem(file.getFileCharacteristic())) {
      const auto [includer, offset] = sources_.getDecomposedExpansionLoc(file.getIncludeLoc());
      inclusions_[includer][offset] = id;
    }
  }

  bool is_for_device(const clang::Decl& declaration) const {
    const clang::Decl* inner = &declaration;
    if (const auto* pattern = llvm::dyn_cast<clang::TemplateDecl>(inner)) inner = pattern->getTemplatedDecl();
    if (inner == nullptr) return true;
    if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(inner)) {
      if (function->hasAttr<clang::CUDAGlobalAttr>()) {
        const clang::FunctionDecl* own = kernel_.getTemplateInstantiationPattern();
        const clang::FunctionTemplateDecl* primary = kernel_.getPrimaryTemplate();
        return clang::declaresSameEntity(function, own != nullptr ? own : &kernel_) ||
               (primary != nullptr && clang::declaresSameEntity(function, primary->getTemplatedDecl()));
      }
      // A callee's namesake in another namespace may not even compile.
      const auto scopes = scopes_of_callees_.find(function->getNameAsString());
      const bool is_namesake = function->getIdentifier() != nullptr && !function->isCXXClassMember() &&
                               !function->isConstexpr() && scopes != scopes_of_callees_.end() &&
                               !scopes->second.contains(scope_of(*function));
      return (function->hasAttr<clang::CUDADeviceAttr>() || function->isConstexpr()) && !is_namesake;
    }
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(inner);
    return variable == nullptr || variable->getType().isConstQualified() ||
           variable->hasAttr<clang::CUDADeviceAttr>() || variable->hasAttr<clang::CUDAConstantAttr>() ||
           variable->hasAttr<clang::CUDASharedAttr>();
  }

  void add_declarations(const clang::DeclContext& scope, const std::string& before, const std::string& after) {
    for (const clang::Decl* declaration : scope.decls()) {
      if (declaration->isImplicit() || declaration->isInvalidDecl()) continue;
      if (sources_.isInSystemHeader(declaration->getLocation())) continue;
      if (const auto* linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(declaration)) {
        add_declarations(*linkage, before, after);
      } else if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(declaration)) {
        const std::string opening =
            fmt::format("{}namespace {} {{\n", space->isInline() ? "inline " : "", space->getNameAsString());
        add_declarations(*space, before + opening, after + "\n}");
      } else if (const auto* named = llvm::dyn_cast<clang::NamedDecl>(declaration); named && is_for_device(*named)) {
        add_declaration(*named, before, after);
      }
    }
  }

  static Piece piece_of(const clang::NamedDecl& declaration) {
    Piece piece{.kind = Piece::declaration, .names = {declaration.getNameAsString()}};
    if (const auto* enumeration = llvm::dyn_cast<clang::EnumDecl>(&declaration)) {
      for (const clang::NamedDecl* one : enumeration->enumerators()) piece.names.push_back(one->getNameAsString());
    }
    if (const auto* owner = llvm::dyn_cast<clang::RecordDecl>(declaration.getDeclContext())) {
      piece.names = {owner->getNameAsString()};
    } else if (const clang::FunctionDecl* function = declaration.getAsFunction();
               function && !function->getIdentifier()) {
      piece.is_needed = function->isReferenced() || function->isTemplated();  // An operator is used by no name.
    }
    piece.is_needed |= llvm::isa<clang::UsingDirectiveDecl>(declaration);
    return piece;
  }

  void add_declaration(const clang::NamedDecl& declaration, std::string before, const std::string& after) {
    const auto [file, first] = sources_.getDecomposedExpansionLoc(declaration.getBeginLoc());
    const clang::SourceLocation last = sources_.getExpansionRange(declaration.getEndLoc()).getEnd();
    if (last.isInvalid() || sources_.getFileID(last) != file) return;
    unsigned begin = first;
    for (const clang::Attr* attribute : declaration.attrs()) {
      const auto [place, offset] = sources_.getDecomposedExpansionLoc(attribute->getLocation());
      if (place == file && !attribute->isImplicit() && !attribute->isInherited()) begin = std::min(begin, offset);
    }
    Span span{sources_.getFileOffset(last) + clang::Lexer::MeasureTokenLength(last, sources_, context_.getLangOpts()),
              piece_of(declaration), std::move(before), after};
    if (const auto* directive = llvm::dyn_cast<clang::UsingDirectiveDecl>(&declaration)) {
      span.before += fmt::format("namespace {} {{}}\n", directive->getNominatedNamespace()->getNameAsString());
      if (directive->getQualifier()) span.before.resize(span.before.rfind("namespace"));
    }

    // As in `typedef struct {} Name;` and `int a, b;`, declarations may share their text.
    std::map<unsigned, Span>& spans = spans_[file];
    while (!spans.empty() && spans.rbegin()->second.end > begin && spans.rbegin()->first < span.end) {
      const auto& [other_begin, other] = *spans.rbegin();
      begin = std::min(begin, other_begin);
      span.end = std::max(span.end, other.end);
      span.piece.names.insert(span.piece.names.end(), other.piece.names.begin(), other.piece.names.end());
      span.piece.is_needed |= other.piece.is_needed;
      spans.erase(std::prev(spans.end()));
    }
    spans[begin] = std::move(span);
  }

  /// Its directives and declarations in order, with the files that it includes in their places.
  void add_file(clang::FileID file, bool is_command_line) {
    const llvm::StringRef text = sources_.getBufferData(file);
    clang::Lexer lexer(file, sources_.getBufferOrFake(file), sources_, context_.getLangOpts());
    const std::size_t first = is_command_line ? text.find("\"<command line>\"") : 0;
    auto span = spans_[file].begin();
    unsigned quoted_until = 0;
    clang::Token token;
    lexer.LexFromRawLexer(token);
    while (token.isNot(clang::tok::eof)) {
      const unsigned begin = sources_.getFileOffset(token.getLocation());
      for (; span != spans_[file].end() && span->first <= begin; ++span) {
        const auto& [end, piece, before, after] = span->second;
        const llvm::StringRef own = text.slice(span->first, end);
        const bool is_function = own.ends_with("}") && !text.substr(end).ltrim().starts_with(";") && own.contains('(');
        pieces_.emplace_back(piece).text = fmt::format("{}{}{}{}", before, own.str(), is_function ? "" : ";", after);
        quoted_until = end;
      }
      const bool is_directive = token.is(clang::tok::hash) && token.isAtStartOfLine();
      std::vector<std::string> words;
      unsigned end = begin;
      do {
        if (is_directive && words.size() < 3)
          words.push_back(clang::Lexer::getSpelling(token, sources_, context_.getLangOpts()));
        end = sources_.getFileOffset(token.getEndLoc());
        lexer.LexFromRawLexer(token);
      } while (is_directive && token.isNot(clang::tok::eof) && !token.isAtStartOfLine());
      if (!is_directive || begin < first) continue;

      words.resize(3);
      const auto inclusion = inclusions_[file].lower_bound(begin);
      if (inclusion != inclusions_[file].end() && inclusion->first <= end) {
        add_file(inclusion->second, /*is_command_line=*/false);
      } else if (!(is_command_line && words[2].starts_with("__"))) {
        add_directive(pieces_, words[1], words[2], text.slice(begin, end).str(), /*is_quoted=*/begin < quoted_until);
      }
    }
  }

  const clang::ASTContext& context_;
  const clang::SourceManager& sources_;
  const clang::FunctionDecl& kernel_;
  std::map<std::string, std::set<const clang::DeclContext*>> scopes_of_callees_;  ///< By name.
  clang::FileID command_line_;
  std::set<std::string> prelude_files_;
  std::map<clang::FileID, std::map<unsigned, clang::FileID>> inclusions_;
  std::map<clang::FileID, std::map<unsigned, Span>> spans_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::string excerpt_of(const clang::FunctionDecl& kernel) { return Excerpt(kernel).text(); }

std::string standard_of(const clang::FunctionDecl& kernel) {
  return kernel.getLangOpts().CPlusPlus20 ? "c++20" : "c++17";
}

}  // namespace safetile::detail::port
