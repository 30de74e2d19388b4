#include "translate/parse/definitions.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace safetile::detail::port {
namespace {

namespace tok = clang::tok;

clang::PrintingPolicy plain_names(const clang::Decl& declaration) {
  auto policy = declaration.getASTContext().getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.SuppressTagKeyword = true;
  return policy;
}

/// One whose instantiation failed may have no body, and is given all the same so that its error is reported.
const clang::FunctionDecl* instantiated(const clang::FunctionDecl& function, const Reading& reading) {
  if (function.isDefined()) return function.getDefinition();
  const bool has_failed =
      function.isInvalidDecl() || std::ranges::count(reading.errors, &function, &ParseError::instantiation) != 0;
  return has_failed ? &function : nullptr;
}

Definition definition_of(const clang::FunctionDecl& function, const Reading& reading) {
  Definition definition{&function, function.getLocation(), function.getNameAsString(), {}};
  llvm::raw_string_ostream stream(definition.qualified_name);
  function.printQualifiedName(stream, plain_names(function));
  if (const auto* generic = function.getDescribedFunctionTemplate()) {
    definition.is_template = true;
    for (const auto* parameter : *generic->getTemplateParameters())
      definition.parameters.push_back(parameter->getNameAsString());
    for (const auto* specialization : generic->specializations()) {
      if (const auto* body = instantiated(*specialization, reading)) definition.instantiations.push_back(body);
    }
  }
  return definition;
}

struct Search {
  const Reading& reading;
  std::vector<Definition> definitions = {};
  std::set<clang::SourceLocation> keywords = {};  ///< Each `__global__` that belongs to a function.

  void look_in(const clang::DeclContext& scope) {
    for (const auto* declaration : scope.decls()) {
      if (reading.is_system(declaration->getLocation())) continue;
      if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(declaration)) {
        look_in(*llvm::cast<clang::DeclContext>(declaration));
      }
      const auto* function = declaration->getAsFunction();
      if (!function || !function->hasAttr<clang::CUDAGlobalAttr>()) continue;
      for (const auto* keyword : function->specific_attrs<clang::CUDAGlobalAttr>())
        keywords.insert(keyword->getLocation());
      const bool is_defined = function->doesThisDeclarationHaveABody();
      const auto* generic = function->getPrimaryTemplate();
      // An explicit specialization is listed with its template, if that has a definition.
      if (is_defined && !(generic && generic->getTemplatedDecl()->isDefined())) {
        definitions.push_back(definition_of(*function, reading));
      }
    }
  }

  /// A kernel must be reported even if an unknown macro in its head kept Clang from seeing a function.
  void add_unparsed() {
    const llvm::ArrayRef tokens(reading.tokens);
    for (std::size_t i = 3; i < tokens.size(); ++i) {
      const bool is_keyword = tokens[i].is(tok::identifier) && tokens[i].getIdentifierInfo()->isStr("global") &&
                              tokens[i - 3].is(tok::kw___attribute);
      if (!is_keyword || keywords.contains(tokens[i].getLocation())) continue;
      const clang::Token* name = nullptr;
      auto end = i + 3;
      for (int depth = 0; end < tokens.size() && !tokens[end].isOneOf(tok::l_brace, tok::semi); ++end) {
        if (depth == 0 && tokens[end].is(tok::l_paren) && tokens[end - 1].is(tok::identifier)) name = &tokens[end - 1];
        depth += tokens[end].is(tok::l_paren) - tokens[end].is(tok::r_paren);
      }
      if (!name || end >= tokens.size() || !tokens[end].is(tok::l_brace)) continue;
      if (std::ranges::count(definitions, name->getLocation(), &Definition::location) != 0) continue;
      const auto text = reading.text_of(*name);
      definitions.push_back({nullptr, name->getLocation(), text, text});
    }
  }
};

std::string probe_name(std::size_t number) { return fmt::format("__safetile_instantiation_{}", number); }

}  // namespace

bool Definition::is_named(const std::string& asked) const {
  auto plain = llvm::StringRef(asked).split('<').first.trim();
  return plain.consume_front("::") ? plain == qualified_name : ("::" + qualified_name).ends_with("::" + plain.str());
}

std::vector<Definition> definitions_in(const Reading& reading) {
  Search search{reading};
  search.look_in(*reading.context->getTranslationUnitDecl());
  if (!reading.errors.empty()) search.add_unparsed();
  std::ranges::sort(search.definitions,
                    [&](const auto& a, const auto& b) { return reading.is_before(a.location, b.location); });
  return std::move(search.definitions);
}

std::string spelling_of(const clang::FunctionDecl& kernel) {
  std::string spelling;
  llvm::raw_string_ostream stream(spelling);
  kernel.getNameForDiagnostic(stream, plain_names(kernel), /*Qualified=*/true);
  return spelling;
}

std::string identifier_of(const clang::FunctionDecl& kernel) {
  auto identifier = kernel.getNameAsString();
  const auto* arguments = kernel.getTemplateSpecializationArgs();
  if (!arguments) return identifier;
  std::string text;
  llvm::raw_string_ostream stream(text);
  for (const auto& argument : arguments->asArray()) {
    stream << ' ';
    argument.print(plain_names(kernel), stream, /*IncludeType=*/false);
  }
  bool is_new_word = true;
  for (const char letter : text) {
    const bool is_kept = llvm::isAlnum(letter) || letter == '-';
    if (is_kept && is_new_word) identifier += '_';
    if (is_kept) identifier += letter == '-' ? 'm' : letter;
    is_new_word = !is_kept;
  }
  return identifier;
}

std::string probe(std::size_t number, const std::string& spelling) {
  return fmt::format("\nauto* const {} = &{};\n", probe_name(number), spelling);
}

Probed probed(std::size_t number, const Reading& reading) {
  const auto found =
      reading.context->getTranslationUnitDecl()->lookup(&reading.context->Idents.get(probe_name(number)));
  const auto* variable = found.find_first<clang::VarDecl>();
  if (!variable) return {nullptr, "an error before the end of the file hides it"};
  const auto* target = variable->hasInit() ? variable->getInit()->getReferencedDeclOfCallee() : nullptr;
  if (const auto* kernel = llvm::dyn_cast_or_null<clang::FunctionDecl>(target);
      kernel && instantiated(*kernel, reading)) {
    return {instantiated(*kernel, reading), {}};
  }
  const auto place = reading.place_of(variable->getLocation());
  for (const auto& error : reading.errors) {
    const auto at = reading.place_of(error.location);
    // An error about the probe's own variable would only puzzle.
    if (at.line == place.line && at.file == place.file && error.message.find("__safetile") == std::string::npos) {
      return {nullptr, error.message};
    }
  }
  return {nullptr, "the arguments do not match the parameters of exactly one template"};
}

}  // namespace safetile::detail::port
