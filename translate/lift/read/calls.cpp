// Calls of functions, constructors and lambdas, which are all inlined.
#include <clang/AST/RecordLayout.h>

#include "translate/lift/read/primitives.hpp"
#include "translate/lift/read/reader.hpp"

namespace safetile::detail::port::lifter {
namespace {

using llvm::dyn_cast;

int count_returns(const clang::Stmt* node) {
  if (node == nullptr || llvm::isa<clang::LambdaExpr>(node)) return 0;
  int count = llvm::isa<clang::ReturnStmt>(node) ? 1 : 0;
  for (const clang::Stmt* child : node->children()) count += count_returns(child);
  return count;
}

bool returns_only_at_end(const clang::Stmt& body) {
  const auto* block = dyn_cast<clang::CompoundStmt>(&body);
  return block != nullptr && !block->body_empty() && llvm::isa<clang::ReturnStmt>(block->body_back()) &&
         count_returns(block) == 1;
}

bool is_trivial_assignment(const clang::CXXMethodDecl* method) {
  return method != nullptr && method->isTrivial() &&
         (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator());
}

}  // namespace

void Reader::initialize_members(const clang::CXXConstructorDecl& constructor) {
  for (const clang::CXXCtorInitializer* initializer : constructor.inits()) {
    std::int64_t offset = 0;
    bool is_reference = false;
    if (initializer->isBaseInitializer()) {
      const auto* base = initializer->getBaseClass()->getAsCXXRecordDecl();
      offset = context_.getASTRecordLayout(constructor.getParent()).getBaseClassOffset(base).getQuantity();
    } else if (initializer->isAnyMemberInitializer()) {
      const clang::ValueDecl* member = initializer->getMember();
      if (member == nullptr) member = initializer->getIndirectMember();
      offset = static_cast<std::int64_t>(context_.getFieldOffset(member) / 8);
      is_reference = member->getType()->isReferenceType();
    }
    const clang::Expr* given = initializer->getInit();
    memory_.store(memory_.advanced(frame().self, index(offset), 1),
                  is_reference ? Value{{0, nullptr, address(given)}} : value(given));
  }
}

Value Reader::inline_call(const clang::FunctionDecl& callee, const Pointer& self,
                          llvm::ArrayRef<const clang::Expr*> arguments) {
  if (llvm::any_of(frames_, [&](const Frame& outer) { return outer.function == &callee; }))
    memory_.refuse("the recursive function " + callee.getNameAsString(), "turn the recursion into a loop");
  Frame inner{.function = &callee, .self = memory_.kept(self)};
  Bindings bound;
  for (unsigned i = 0; i < callee.getNumParams(); ++i) {
    const clang::ParmVarDecl* parameter = callee.getParamDecl(i);
    const std::string name = parameter->getName().empty() ? "value" : parameter->getName().ltrim('_').str();
    bound[parameter] = parameter->getType()->isReferenceType()
                           ? memory_.kept(address(arguments[i]))
                           : materialize(value(arguments[i]), parameter->getType(), name);
  }
  if (const auto* method = dyn_cast<clang::CXXMethodDecl>(&callee);
      method != nullptr && closures_.contains(method->getParent())) {
    check_closure(method->getParent(), self);
    const Closure& found = closures_.at(method->getParent());
    bound.insert(found.captures.begin(), found.captures.end());
    inner.self = found.self;
  }
  for (auto& [declaration, pointer] : bound) std::swap(bindings_[declaration], pointer);

  const Place place = memory_.place;
  const clang::QualType type = callee.getReturnType();
  if (!type->isVoidType() && !returns_only_at_end(*callee.getBody())) inner.result = materialize({}, type, "result");
  frames_.push_back(std::move(inner));
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&callee)) initialize_members(*constructor);
  scoped(frame().return_label, [&] { statement(callee.getBody()); });
  Value result = frame().result ? load(*frame().result, type) : frame().returned;
  frames_.pop_back();
  memory_.place = place;
  for (auto& [declaration, pointer] : bound) bindings_[declaration] = pointer;
  return result;
}

std::optional<Value> Reader::call_library(const clang::FunctionDecl& callee, const clang::CallExpr& node) {
  if (callee.getIdentifier() == nullptr) return std::nullopt;
  const llvm::StringRef name = callee.getName();
  const clang::QualType type = node.getType();
  if (name == "printf") {
    for (const clang::Expr* argument : node.arguments()) {
      if (argument->HasSideEffects(context_, false)) discard(argument);
    }
    kernel_.notes.push_back("the printf on line " + std::to_string(memory_.place.line) +
                            " is left out; st::print does its job");
    return Value{{0, number(Type::i32, 0)}};
  }
  if (name == "__assert_fail") {
    const auto* text = dyn_cast<clang::StringLiteral>(node.getArg(0)->IgnoreParenImpCasts());
    memory_.emit(
        {.kind = Kind::check, .args = {truth(false)}, .text = text != nullptr ? text->getString().str() : "assert"});
    return Value{};
  }
  if (name == "__mul24" || name == "__umul24") {
    const auto operand = [&](int i) {
      const Expr whole = memory_.kept(scalar(node.getArg(i)));
      return named_cast(low_24_cast, whole->type, whole);
    };
    const Expr left = operand(0);
    return Value{{0, left * operand(1)}};
  }
  if (!callee.isInStdNamespace()) return std::nullopt;
  if (node.getNumArgs() == 1 && node.isGLValue() && (name == "move" || name == "forward" || name == "as_const"))
    return Value{{0, nullptr, address(node.getArg(0))}};
  // These return a reference to one of two objects, which no pointer of ours can stand for.
  if (node.getNumArgs() == 2 && (name == "min" || name == "max") && node.isGLValue() && type->isArithmeticType()) {
    std::vector<Pointer> sources;
    const auto operand = [&](int i) {
      sources.push_back(address(node.getArg(i)));
      return memory_.kept(load(sources.back(), type).at(0).number);
    };
    const Expr a = operand(0);
    const Expr b = operand(1);
    const Expr result = !is_float(a->type) ? make(name == "min" ? Op::min : Op::max, {a, b})
                                           : select(name == "min" ? make(Op::lt, {b, a}) : make(Op::lt, {a, b}), b, a);
    return Value{{0, nullptr, memory_.stand_in(materialize({{0, result}}, type), layout_of(type), sources)}};
  }
  return std::nullopt;
}

Value Reader::call(const clang::CallExpr& node) {
  locate(node.getBeginLoc());
  if (llvm::isa<clang::CUDAKernelCallExpr>(node))
    memory_.refuse("a launch from a kernel", "launch both kernels from the host");
  const clang::FunctionDecl* callee = node.getDirectCallee();
  if (callee == nullptr) callee = static_cast<const clang::FunctionDecl*>(pointer(node.getCallee()).function);
  if (callee == nullptr) memory_.refuse("a call through a function pointer", "make the function a template parameter");
  if (auto result = call_library(*callee, node)) return *std::move(result);

  llvm::ArrayRef<const clang::Expr*> arguments(node.getArgs(), node.getNumArgs());
  const auto* method = dyn_cast<clang::CXXMethodDecl>(callee);
  if (method != nullptr && method->isVirtual())
    memory_.refuse("the virtual function " + callee->getNameAsString(), "use a switch");
  Value assigned;
  if (is_trivial_assignment(method)) assigned = memory_.kept(value(arguments.back()));
  Pointer self;
  if (const auto* member = dyn_cast<clang::CXXMemberCallExpr>(&node)) {
    const clang::Expr* object = member->getImplicitObjectArgument();
    self = object->getType()->isPointerType() ? pointer(object) : address(object);
  } else if (method != nullptr && llvm::isa<clang::CXXOperatorCallExpr>(node)) {
    self = address(arguments.consume_front());
  }
  if (is_trivial_assignment(method)) {
    if (assigned.size() > 1) self = memory_.kept(self);
    locate(node.getBeginLoc());
    memory_.store(self, assigned);
    return {{0, nullptr, self}};
  }
  const clang::FunctionDecl* definition = nullptr;
  if (callee->hasBody(definition) && definition->getBody() != nullptr) return inline_call(*definition, self, arguments);

  std::vector<Leaf> leaves;
  for (const clang::Expr* argument : arguments) {
    const clang::QualType type = argument->getType();
    const bool is_text = llvm::isa<clang::StringLiteral>(argument->IgnoreParenImpCasts());
    leaves.push_back(type->isScalarType() && !is_text ? value(argument).at(0) : Leaf{0, nullptr, Pointer{}});
  }
  locate(node.getBeginLoc());
  const bool gives_number = node.getType()->isArithmeticType();
  return call_primitive(memory_, callee->getNameAsString(), leaves,
                        gives_number ? std::optional(scalar_type(node.getType())) : std::nullopt);
}

Value Reader::construct(const clang::CXXConstructExpr& node) {
  const clang::CXXConstructorDecl& constructor = *node.getConstructor();
  const clang::QualType type = node.getType();
  if (constructor.isCopyOrMoveConstructor() && (constructor.isTrivial() || node.isElidable()))
    return value(node.getArg(0));
  if (constructor.getParent()->isLambda() && !constructor.isTrivial())
    memory_.refuse("a copy of a lambda whose capture has a copy constructor", "capture it by reference");
  if (constructor.isTrivial()) {
    Value zeros;
    for (const Field& field : layout_of(type).fields) {
      if (node.requiresZeroInitialization() && field.pointee_alignment == 0)
        zeros.push_back({field.offset, number(field.type, 0)});
    }
    return zeros;
  }
  const clang::FunctionDecl* definition = nullptr;
  if (!constructor.hasBody(definition) || definition->getBody() == nullptr)
    return call_primitive(memory_, constructor.getNameAsString(), {}, std::nullopt);
  const Pointer object = materialize({}, type);
  const std::int64_t step = layout_of(context_.getBaseElementType(type)).size;
  for (std::int64_t at = 0; at < layout_of(type).size; at += step)
    inline_call(*definition, memory_.advanced(object, index(at), 1), {node.getArgs(), node.getNumArgs()});
  return load(object, type);
}

Value Reader::closure(const clang::LambdaExpr& node) {
  Closure made{.captures = {}, .self = frame().self};
  for (const auto& [capture, initial] : llvm::zip(node.captures(), node.capture_inits())) {
    if (capture.getCaptureKind() == clang::LCK_StarThis) made.self = materialize(value(initial), initial->getType());
    if (!capture.capturesVariable()) continue;
    const clang::ValueDecl* variable = capture.getCapturedVar();
    if (variable->isInitCapture()) declare(*llvm::cast<clang::VarDecl>(variable));
    const Pointer original = address_of(*variable);
    const clang::QualType type = variable->getType().getNonReferenceType();
    const bool is_constructed = !variable->isInitCapture() && !type.isTriviallyCopyableType(context_);
    made.captures[variable] =
        capture.getCaptureKind() == clang::LCK_ByRef
            ? original
            : materialize(is_constructed ? value(initial) : load(original, type), type, variable->getNameAsString());
  }
  if (node.capture_size() != 0 && closures_.contains(node.getLambdaClass()))
    made.marker = materialize({}, node.getType()).id;
  closures_[node.getLambdaClass()] = std::move(made);
  return {};
}

// Captures are kept once for each lambda of the source, and not in its objects.
void Reader::check_closure(const clang::CXXRecordDecl* lambda, const Pointer& object) {
  const auto found = closures_.find(lambda);
  if (found != closures_.end() && object.to == Pointer::To::object && object.id < found->second.marker)
    memory_.refuse("two objects of one lambda that are in use together", "use a struct with an operator()");
}

}  // namespace safetile::detail::port::lifter
