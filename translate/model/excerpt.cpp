#include "translate/model/excerpt.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Frontend/ASTUnit.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "translate/model/text.hpp"

namespace safetile::detail::port::model {
namespace {

using namespace clang;

bool is_file_scope(const DeclContext* context) { return context->isFileContext() || isa<LinkageSpecDecl>(context); }

const Decl* pattern_of(const Decl* declaration) {
  const Decl* pattern = nullptr;
  if (const auto* function = dyn_cast<FunctionDecl>(declaration)) {
    pattern = function->getTemplateInstantiationPattern();
  } else if (const auto* variable = dyn_cast<VarDecl>(declaration)) {
    pattern = variable->getTemplateInstantiationPattern();
  } else if (const auto* record = dyn_cast<CXXRecordDecl>(declaration)) {
    pattern = record->getTemplateInstantiationPattern();
  }
  return pattern ? pattern : declaration;
}

/// The declaration at file scope in whose text this one is written.
const Decl* outermost(const Decl* declaration) {
  declaration = pattern_of(declaration);
  while (!is_file_scope(declaration->getLexicalDeclContext())) {
    declaration = pattern_of(cast<Decl>(declaration->getLexicalDeclContext()));
  }
  const Decl* described = declaration->getDescribedTemplate();
  return described ? described : declaration;
}

/// Functions and variables are found through the AST, which has chosen among overloads and knows what is local. Types
/// and macros are found by name, since the AST forgets many of their uses.
class Collector : public ConstDynamicRecursiveASTVisitor {
 public:
  explicit Collector(ASTUnit& unit) : unit_(unit), sources_(unit.getSourceManager()) {
    ShouldVisitImplicitCode = true;
    index(unit.getASTContext().getTranslationUnitDecl());
  }

  Excerpt collect(const Kernel& kernel) {
    need(kernel.declaration);
    need_words(kernel.spelling, kernel.declaration->getEndLoc(), nullptr);
    while (!pending_.empty()) {
      const Decl* next = pending_.back();
      pending_.pop_back();
      TraverseDecl(next);
    }
    for (const UsingDirectiveDecl* directive : directives_) {
      if (namespaces_.contains(directive->getNominatedNamespace()->getCanonicalDecl())) need_text(directive);
    }
    write();
    return std::move(excerpt_);
  }

  bool VisitDeclRefExpr(const DeclRefExpr* use) override { return need(use->getDecl()); }
  bool VisitMemberExpr(const MemberExpr* use) override { return need(use->getMemberDecl()); }
  bool VisitCXXConstructExpr(const CXXConstructExpr* use) override {
    need(use->getConstructor()->getParent()->getDestructor());
    return need(use->getConstructor());
  }
  /// A template must find a name even where no instance of it reaches the call.
  bool VisitUnresolvedLookupExpr(const UnresolvedLookupExpr* use) override {
    if (use->getName().isIdentifier() && use->getNumDecls() > 0) need(*use->decls_begin());
    return true;
  }

 private:
  struct Piece {
    const Decl* declaration;
    CharSourceRange range;
    std::vector<std::pair<std::string, const MacroInfo*>> macros = {};
  };

  bool is_users(SourceLocation location) const {
    location = sources_.getExpansionLoc(location);
    return location.isValid() && !sources_.isWrittenInBuiltinFile(location) &&
           !sources_.getFilename(location).contains(prelude_folder) &&
           (sources_.isWrittenInCommandLineFile(location) || !sources_.isInSystemHeader(location));
  }

  std::string text_of(CharSourceRange range) const {
    return replaced(Lexer::getSourceText(range, sources_, unit_.getLangOpts()), "\r", "");
  }

  void index(const DeclContext* scope) {
    for (const Decl* declaration : scope->decls()) {
      if (!is_users(declaration->getLocation())) continue;
      if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
        index(cast<DeclContext>(declaration));
      } else if (const auto* directive = dyn_cast<UsingDirectiveDecl>(declaration)) {
        directives_.push_back(directive);
      } else if (isa<TypeDecl, ClassTemplateDecl, TypeAliasTemplateDecl, NamespaceAliasDecl, UsingDecl, ConceptDecl>(
                     declaration)) {
        by_name_.emplace(cast<NamedDecl>(declaration)->getNameAsString(), declaration);
      }
    }
  }

  bool need(const Decl* declaration) {
    if (!declaration || !needed_.insert(declaration).second) return true;
    for (const DeclContext* scope = declaration->getDeclContext(); scope; scope = scope->getParent()) {
      if (const auto* space = dyn_cast<NamespaceDecl>(scope)) namespaces_.insert(space->getCanonicalDecl());
    }
    if (!is_users(declaration->getLocation())) return true;
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    if (function && function->getBuiltinID() != 0) return true;
    if (function && !pattern_of(function)->hasBody() && !function->isDefaulted() && function->isUsed()) {
      excerpt_.undefined.push_back(function->getNameAsString());
    }
    pending_.push_back(declaration);
    need_text(outermost(declaration));
    need(outermost(declaration));
    if (function) need(function->getPrimaryTemplate());
    for (const Decl* other : declaration->redecls()) need(other);
    return true;
  }

  void need_text(const Decl* declaration) {
    if (declaration->isImplicit() || !is_users(declaration->getLocation())) return;
    if (!written_.insert(declaration).second) return;
    Piece piece{declaration, sources_.getExpansionRange(declaration->getSourceRange())};
    need_words(text_of(piece.range), piece.range.getBegin(), &piece);
    pieces_.push_back(std::move(piece));
  }

  void need_words(const std::string& text, SourceLocation where, Piece* piece) {
    Preprocessor& preprocessor = unit_.getPreprocessor();
    for (const std::string_view word : words_of(text)) {
      const auto [first, last] = by_name_.equal_range(std::string(word));
      for (auto named = first; named != last; ++named) need(named->second);

      const MacroInfo* macro =
          preprocessor.getMacroDefinitionAtLoc(preprocessor.getIdentifierInfo(word), where).getMacroInfo();
      if (!piece || !macro || !is_users(macro->getDefinitionLoc())) continue;
      if (std::ranges::any_of(piece->macros, [&](const auto& known) { return known.second == macro; })) continue;
      piece->macros.emplace_back(word, macro);
      need_words(text_of(macro), where, piece);
    }
  }

  std::string text_of(const MacroInfo* macro) const {
    return text_of(CharSourceRange::getTokenRange(macro->getDefinitionLoc(), macro->getDefinitionEndLoc()));
  }

  bool is_before(SourceLocation a, SourceLocation b) const { return sources_.isBeforeInTranslationUnit(a, b); }

  void write() {
    // Of pieces that overlap, such as a struct and its typedef, the largest comes first and stands for all.
    std::ranges::sort(pieces_, [&](const Piece& a, const Piece& b) {
      if (a.range.getBegin() != b.range.getBegin()) return is_before(a.range.getBegin(), b.range.getBegin());
      return is_before(b.range.getEnd(), a.range.getEnd());
    });
    std::map<std::string, const MacroInfo*> defined;
    SourceLocation written_up_to;
    for (const Piece& piece : pieces_) {
      if (written_up_to.isValid() && !is_before(written_up_to, piece.range.getEnd())) continue;
      written_up_to = piece.range.getEnd();
      for (const auto& [name, macro] : piece.macros) {
        const MacroInfo* before = std::exchange(defined[name], macro);
        if (before == macro) continue;
        if (before) excerpt_.code += fmt::format("#undef {}\n", name);
        excerpt_.code += fmt::format("#define {}\n", text_of(macro));
        excerpt_.definitions.push_back({name, text_of(macro)});
      }
      write(piece);
    }
  }

  void write(const Piece& piece) {
    std::string text = text_of(piece.range);
    if (!piece.declaration->getAsFunction() || !text.ends_with('}')) text += ';';
    const auto* named = dyn_cast<NamedDecl>(piece.declaration);
    if (named && !isa<UsingDirectiveDecl>(named)) excerpt_.definitions.push_back({named->getNameAsString(), text});
    for (const DeclContext* scope = piece.declaration->getLexicalDeclContext(); scope;
         scope = scope->getLexicalParent()) {
      if (const auto* space = dyn_cast<NamespaceDecl>(scope)) {
        text =
            fmt::format("{}namespace {} {{\n{}\n}}", space->isInline() ? "inline " : "", space->getName().str(), text);
      }
    }
    excerpt_.code += text + "\n\n";
  }

  ASTUnit& unit_;
  const SourceManager& sources_;
  std::multimap<std::string, const Decl*> by_name_;
  std::vector<const UsingDirectiveDecl*> directives_;
  std::set<const NamespaceDecl*> namespaces_;  ///< Those of which something is used.
  std::set<const Decl*> needed_;
  std::set<const Decl*> written_;
  std::vector<const Decl*> pending_;
  std::vector<Piece> pieces_;
  Excerpt excerpt_;
};

/// `open` are the records being described, since one may point to itself.
std::string layout_of(QualType type, const ASTContext& context, std::vector<const RecordDecl*> open = {}) {
  type = type.getCanonicalType().getUnqualifiedType();
  if (type->isPointerType()) return layout_of(type->getPointeeType(), context, open) + "*";
  if (const ConstantArrayType* array = context.getAsConstantArrayType(type)) {
    return fmt::format("{}[{}]", layout_of(array->getElementType(), context, open), array->getZExtSize());
  }
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || std::ranges::count(open, record) > 0) {
    return record ? record->getNameAsString() : type.getAsString();
  }
  open.push_back(record);
  std::string layout = fmt::format("{} bits {{", context.getTypeSize(type));
  for (const CXXBaseSpecifier& base : record->bases()) layout += layout_of(base.getType(), context, open);
  for (const FieldDecl* field : record->fields()) {
    layout += fmt::format("{} {} at {};", layout_of(field->getType(), context, open), field->getName().str(),
                          context.getFieldOffset(field));
  }
  return layout + "}";
}

}  // namespace

Excerpt excerpt_of(const ParsedFile& file, const Kernel& kernel) { return Collector(*file.unit).collect(kernel); }

std::vector<std::string> signature_of(const Kernel& kernel) {
  std::vector<std::string> signature;
  for (const ParmVarDecl* parameter : kernel.declaration->parameters()) {
    signature.push_back(layout_of(parameter->getType(), parameter->getASTContext()) + " " + parameter->getName().str());
  }
  return signature;
}

std::string parameters_of(const Kernel& kernel) {
  std::string list;
  for (const ParmVarDecl* parameter : kernel.declaration->parameters()) {
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", parameter->getType().getAsString(),
                        parameter->getName().str());
  }
  return "(" + list + ")";
}

}  // namespace safetile::detail::port::model
