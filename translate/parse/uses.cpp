#include "translate/parse/uses.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <set>

namespace safetile::detail::port {
namespace {

using Globals = std::multimap<const clang::IdentifierInfo*, const clang::NamedDecl*>;
using llvm::dyn_cast;

void collect_globals(const clang::DeclContext& scope, const Reading& reading, Globals& globals) {
  for (const auto* declaration : scope.decls()) {
    if (reading.is_system(declaration->getLocation())) continue;
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
      collect_globals(*llvm::cast<clang::DeclContext>(declaration), reading, globals);
    } else if (const auto* named = dyn_cast<clang::NamedDecl>(declaration); named && named->getIdentifier()) {
      globals.emplace(named->getIdentifier(), named);
    }
  }
}

bool is_broken(const clang::NamedDecl& declaration) {
  if (declaration.isInvalidDecl()) return true;
  clang::QualType type;
  if (const auto* generic = dyn_cast<clang::TemplateDecl>(&declaration); generic && generic->getTemplatedDecl()) {
    return is_broken(*generic->getTemplatedDecl());
  }
  if (const auto* function = declaration.getAsFunction()) {
    type = function->getReturnType();
  } else if (const auto* value = dyn_cast<clang::ValueDecl>(&declaration)) {
    type = value->getType();
  } else if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(&declaration)) {
    type = alias->getUnderlyingType();
  }
  const auto* tag =
      type.isNull() ? nullptr : type.getNonReferenceType()->getPointeeOrArrayElementType()->getAsTagDecl();
  return tag && tag->isInvalidDecl();
}

/// Visits each declaration that a kernel needs, nearest first.
class Walk : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  Walk(const Reading& reading, const Globals& globals) : reading_(reading), globals_(globals) {
    ShouldVisitImplicitCode = true;
  }

  Uses from(const clang::FunctionDecl& kernel) {
    need(&kernel, kernel.getLocation());
    for (; !pending_.empty() && !uses_.error; pending_.pop_front()) {
      std::tie(current_, reached_from_) = pending_.front();
      check(*current_);
      if (!uses_.error) enter(*current_);
    }
    return uses_.error || !unexplained_ ? uses_ : Uses{.error = unexplained_};
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override {
    const auto name = name_of(reference);
    uses_.depends_on_block |= name == "threadIdx" || name == "blockDim";
    return need(reference->getDecl(), reference->getLocation());
  }

  bool VisitMemberExpr(const clang::MemberExpr* member) override {
    const auto base = name_of(member->getBase());
    const auto axis = std::string_view("xyz").find(member->getMemberDecl()->getNameAsString());
    // The prelude's thread_rank() reads all three axes, whatever the block's shape.
    if ((base == "threadIdx" || base == "thread_index") && axis < 3 && !reading_.is_system(member->getExprLoc())) {
      uses_.thread_axes[axis] = true;
    }
    return need(member->getMemberDecl(), member->getExprLoc());
  }

  bool VisitCXXConstructExpr(const clang::CXXConstructExpr* construction) override {
    return need(construction->getConstructor(), construction->getLocation());
  }

  bool VisitRecoveryExpr(const clang::RecoveryExpr* recovery) override {
    if (!unexplained_) unexplained_ = {visible(recovery->getBeginLoc()), "this uses a declaration that has errors"};
    return true;
  }

  bool VisitVarDecl(const clang::VarDecl* variable) override {
    if (variable->hasAttr<clang::CUDASharedAttr>()) {
      auto& extents = uses_.shared_extents.emplace_back();
      for (auto type = variable->getType(); const auto* array = reading_.context->getAsConstantArrayType(type);
           type = array->getElementType())
        extents.push_back(array->getSExtSize());
    }
    if (variable->isInvalidDecl() && !unexplained_) {
      unexplained_ = {visible(variable->getLocation()), "the type of this variable has errors"};
    }
    return true;
  }

  bool VisitTypedefType(const clang::TypedefType* type) override { return need(type->getDecl(), {}); }

  bool VisitType(const clang::Type* type) override { return need(type->getAsTagDecl(), {}); }

 private:
  static std::string name_of(const clang::Expr* expression) {
    const auto* inner = expression->IgnoreUnlessSpelledInSource();
    const auto* call = dyn_cast<clang::CallExpr>(inner);
    const auto* named =
        llvm::dyn_cast_or_null<clang::NamedDecl>(call ? call->getCalleeDecl() : inner->getReferencedDeclOfCallee());
    return named ? named->getNameAsString() : "";
  }

  clang::SourceLocation visible(clang::SourceLocation location) const {
    return reading_.is_system(location) ? reached_from_ : location;
  }

  bool need(const clang::Decl* declaration, clang::SourceLocation from) {
    if (!declaration) return true;
    if (const auto* function = dyn_cast<clang::FunctionDecl>(declaration); function && function->getDefinition()) {
      declaration = function->getDefinition();
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) {
      if (variable->isLocalVarDeclOrParm()) return true;
      variable->getAnyInitializer(variable);
      declaration = variable;
    } else if (llvm::isa<clang::EnumConstantDecl>(declaration)) {
      declaration = llvm::cast<clang::Decl>(declaration->getDeclContext());
    }
    if (seen_.insert(declaration).second) pending_.emplace_back(declaration, visible(from));
    return true;
  }

  void enter(const clang::Decl& declaration) {
    if (const auto* record = dyn_cast<clang::CXXRecordDecl>(&declaration)) {
      if (!record->hasDefinition()) return;
      for (const auto* field : record->getDefinition()->fields()) need(field, {});
      for (const auto& base : record->bases()) need(base.getType()->getAsTagDecl(), {});
      return;
    }
    TraverseDecl(&declaration);
    if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) need_broken_names(*function);
  }

  /// Clang may drop, without a word, a statement that names a broken declaration.
  void need_broken_names(const clang::FunctionDecl& function) {
    if (reading_.errors.empty() || !function.hasBody() || reading_.is_system(function.getLocation())) return;
    std::set<const clang::IdentifierInfo*> locals;
    for (const auto* local : function.decls()) {
      if (const auto* named = dyn_cast<clang::NamedDecl>(local)) locals.insert(named->getIdentifier());
    }
    for (const auto* parameter : function.parameters()) locals.insert(parameter->getIdentifier());
    bool is_member = false;
    for (const auto& token : reading_.tokens_in(function.getBody()->getSourceRange())) {
      if (token.is(clang::tok::identifier) && !is_member && !locals.contains(token.getIdentifierInfo())) {
        const auto [begin, end] = globals_.equal_range(token.getIdentifierInfo());
        if (begin != end && std::all_of(begin, end, [](const auto& entry) { return is_broken(*entry.second); })) {
          need(begin->second, token.getLocation());
          if (!unexplained_) unexplained_ = {token.getLocation(), "this names a declaration that has errors"};
        }
      }
      is_member = token.isOneOf(clang::tok::period, clang::tok::arrow, clang::tok::coloncolon);
    }
  }

  /// The instantiations of a template share its text, but not its errors.
  static bool is_of_a_sibling(const ParseError& error, const clang::Decl& declaration) {
    return error.instantiation && error.instantiation->getLocation() == declaration.getLocation() &&
           error.instantiation->getCanonicalDecl() != declaration.getCanonicalDecl();
  }

  void check(const clang::Decl& declaration) {
    // An error in a method that is never called leaves its class usable.
    if (llvm::isa<clang::RecordDecl>(declaration) && !declaration.isInvalidDecl()) return;
    // An instantiation of a body that has errors may be left with none.
    const auto* function = dyn_cast<clang::FunctionDecl>(&declaration);
    const auto* pattern = function ? function->getTemplateInstantiationPattern() : nullptr;
    const auto text = pattern ? pattern->getSourceRange() : declaration.getSourceRange();
    for (const auto& error : reading_.errors) {
      const bool is_inside = reading_.contains(text, error.location);
      if (error.instantiation == &declaration || (is_inside && !is_of_a_sibling(error, declaration))) {
        uses_.error = {visible(error.location), error.message};
        return;
      }
    }
    if (!declaration.isInvalidDecl()) return;
    const auto location = visible(declaration.getLocation());
    const auto place = reading_.place_of(location);
    for (const auto& error : reading_.errors) {
      if (const auto at = reading_.place_of(error.location); at.line == place.line && at.file == place.file) {
        uses_.error = error;
        return;
      }
    }
    if (!unexplained_) unexplained_ = {location, "this declaration depends on one that has errors"};
  }

  const Reading& reading_;
  const Globals& globals_;
  std::deque<std::pair<const clang::Decl*, clang::SourceLocation>> pending_;
  std::set<const clang::Decl*> seen_;
  const clang::Decl* current_ = nullptr;
  clang::SourceLocation reached_from_;
  Uses uses_;
  std::optional<ParseError> unexplained_;  ///< Damage whose cause, which says more, may yet turn up.
};

/// The toolkit's own libraries, which no -I can bring in.
bool is_of_the_toolkit(llvm::StringRef header) {
  return llvm::any_of(
      std::array{"cub/", "cuda/", "thrust/", "hipcub/", "rocprim/", "cuda_pipeline", "cuda_awbarrier", "cuda_fp"},
      [&](const char* start) { return header.starts_with(start); });
}

}  // namespace

Refusal refusal_for(const ParseError& error, const Reading& reading) {
  const auto place = reading.place_of(error.location);
  if (error.message.starts_with("kernel launch from __device__")) {
    return {place, "a launch from device code", "launch both kernels from the host"};
  }
  if (error.message.find("inline assembly") != std::string::npos || error.message.ends_with(" in asm")) {
    return {place, "inline assembly", "write it with CUDA's functions"};
  }
  std::vector<std::string> missing;
  std::vector<std::string> unsupported;
  for (const auto& include : reading.skipped_includes) {
    (is_of_the_toolkit(include.name) ? unsupported : missing).push_back(include.name);
  }
  auto advice = missing.empty()
                    ? "give the project's flags with -D, -I, --std or -p"
                    : fmt::format("give -I or -p for the includes that were skipped ({})", fmt::join(missing, ", "));
  advice += "; if this is a header, port the file that includes it";
  if (!unsupported.empty()) {
    advice = fmt::format("what comes from {} cannot be ported, so write that in plain CUDA; for anything else, {}",
                         fmt::join(unsupported, ", "), advice);
  }
  return {place, "code that does not parse: " + error.message, advice};
}

UseFinder::UseFinder(const Reading& reading) : reading_(reading) {
  collect_globals(*reading.context->getTranslationUnitDecl(), reading, globals_);
}

Uses UseFinder::uses_of(const clang::FunctionDecl& kernel) const { return Walk(reading_, globals_).from(kernel); }

}  // namespace safetile::detail::port
