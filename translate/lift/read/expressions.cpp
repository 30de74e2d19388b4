// Expressions: `value` reads an rvalue, and `address` finds an lvalue. Their side effects are emitted as statements.
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include "translate/lift/read/reader.hpp"

namespace safetile::detail::port::lifter {
namespace {

using clang::BinaryOperator;
using llvm::dyn_cast;
using llvm::isa;

Value of(const Expr& number) { return {{0, number}}; }
Value of(const Pointer& pointer) { return {{0, nullptr, pointer}}; }
Expr is_present(const Pointer& pointer) { return pointer.to == Pointer::To::nothing ? truth(false) : pointer.present; }

// Only a tensor that the caller passes may itself be null.
Expr presence_of_target(const Kernel& kernel, const Pointer& pointer) {
  const bool is_passed =
      pointer.to == Pointer::To::buffer && llvm::any_of(kernel.arguments, [&](const Argument& given) {
    return given.host.is_tensor && given.id == pointer.id && given.host.variable.empty();
  });
  return is_passed ? leaf(Op::present, pointer.id, Type::boolean) : truth(true);
}

// The expression that a node with no meaning of its own stands for.
const clang::Expr* unwrapped(const clang::Expr* node) {
  for (;;) {
    node = node->IgnoreParens();
    if (const auto* full = dyn_cast<clang::FullExpr>(node))
      node = full->getSubExpr();
    else if (const auto* bound = dyn_cast<clang::CXXBindTemporaryExpr>(node))
      node = bound->getSubExpr();
    else if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(node))
      node = argument->getExpr();
    else if (const auto* member = dyn_cast<clang::CXXDefaultInitExpr>(node))
      node = member->getExpr();
    else if (const auto* given = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(node))
      node = given->getReplacement();
    else if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(node); literal && literal->isPRValue())
      node = literal->getInitializer();
    else if (const auto* list = dyn_cast<clang::InitListExpr>(node); list && list->isTransparent())
      node = list->getInit(0);
    else
      return node;
  }
}

Expr apply(clang::BinaryOperatorKind kind, const Expr& a, const Expr& b) {
  static const std::map<clang::BinaryOperatorKind, Op> ops{
      {clang::BO_Add, Op::add},   {clang::BO_Sub, Op::sub},     {clang::BO_Mul, Op::mul}, {clang::BO_Div, Op::div},
      {clang::BO_Rem, Op::rem},   {clang::BO_Shl, Op::shl},     {clang::BO_Shr, Op::shr}, {clang::BO_And, Op::bit_and},
      {clang::BO_Or, Op::bit_or}, {clang::BO_Xor, Op::bit_xor}, {clang::BO_EQ, Op::eq},   {clang::BO_NE, Op::ne},
      {clang::BO_LT, Op::lt},     {clang::BO_LE, Op::le}};
  if (kind == clang::BO_GT || kind == clang::BO_GE)
    return apply(kind == clang::BO_GT ? clang::BO_LT : clang::BO_LE, b, a);
  return make(ops.at(kind), {a, cast(a->type, b)});
}

bool mentions_this(const clang::Stmt* node) {
  return node != nullptr && (isa<clang::CXXThisExpr>(node) || llvm::any_of(node->children(), mentions_this));
}

// The macro, constant or template parameter that an expression consists of.
std::string name_of_constant(const clang::ASTContext& context, const clang::Expr& node) {
  const auto range = clang::CharSourceRange::getTokenRange(node.getSourceRange());
  const llvm::StringRef text = clang::Lexer::getSourceText(range, context.getSourceManager(), context.getLangOpts());
  const bool is_name = !text.empty() && llvm::isAlpha(text[0]) &&
                       llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  return is_name && !node.getType()->isBooleanType() ? text.str() : "";
}

}  // namespace

Expr Reader::constant(const clang::Expr* node) {
  const clang::QualType type = node->getType();
  if (!node->isPRValue() || node->containsErrors() ||
      !(type->isIntegralOrEnumerationType() || type->isRealFloatingType()))
    return nullptr;
  clang::Expr::EvalResult result;
  if (!node->EvaluateAsRValue(result, context_) || result.HasSideEffects) return nullptr;
  Node known{.type = scalar_type(type)};
  if (result.Val.isInt()) {
    known.bits = result.Val.getInt().isSigned() ? result.Val.getInt().getSExtValue()
                                                : static_cast<std::int64_t>(result.Val.getInt().getZExtValue());
  } else if (result.Val.isFloat()) {
    bool is_lossy = false;
    result.Val.getFloat().convert(llvm::APFloat::IEEEdouble(), llvm::APFloat::rmNearestTiesToEven, &is_lossy);
    known.real = result.Val.getFloat().convertToDouble();
  } else {
    return nullptr;
  }
  const clang::SourceManager& sources = context_.getSourceManager();
  const auto* named = dyn_cast<clang::DeclRefExpr>(node->IgnoreParenImpCasts());
  if (is_users(named != nullptr ? named->getDecl()->getLocation() : sources.getSpellingLoc(node->getBeginLoc())))
    known.name = name_of_constant(context_, *node);
  return make(std::move(known));
}

Expr Reader::scalar(const clang::Expr* node) {
  const Value result = value(node);
  if (result.size() != 1 || !result[0].number)
    memory_.refuse("a pointer that is used as a number", "keep an index instead");
  return result[0].number;
}

Expr Reader::condition(const clang::Expr* node) { return cast(Type::boolean, scalar(node)); }

Pointer Reader::pointer(const clang::Expr* node) {
  const Value result = value(node);
  if (result.size() != 1 || !result[0].pointer)
    memory_.refuse("a number that is used as a pointer", "keep an index instead");
  return *result[0].pointer;
}

void Reader::discard(const clang::Expr* node) {
  node = unwrapped(node);
  const auto* step = dyn_cast<clang::UnaryOperator>(node);
  if (step != nullptr && step->isIncrementDecrementOp())
    update(*node, nullptr);
  else if (node->isGLValue())
    address(node);
  else
    value(node);
}

Value Reader::load(const Pointer& from, clang::QualType type) {
  if (type.isVolatileQualified()) memory_.mark_volatile(from);
  if (const auto* record = type->getAsCXXRecordDecl(); record != nullptr && record->isLambda()) {
    check_closure(record, from);
    const auto is_copied = [](const clang::LambdaCapture& capture) {
      return capture.getCaptureKind() == clang::LCK_ByCopy;
    };
    if (!record->getLambdaCallOperator()->isConst() && llvm::any_of(record->captures(), is_copied))
      memory_.refuse("a copy of a mutable lambda", "pass it by reference, or use a struct with an operator()");
  }
  return memory_.load(from, layout_of(type));
}

Pointer Reader::materialize(const Value& contents, clang::QualType type, const std::string& name) {
  const auto* record = type->getAsCXXRecordDecl();
  if (record != nullptr && record->hasNonTrivialDestructor() && is_users(record->getLocation())) {
    const clang::CXXDestructorDecl* destructor = record->getDestructor();
    const auto* body =
        llvm::dyn_cast_or_null<clang::CompoundStmt>(destructor != nullptr ? destructor->getBody() : nullptr);
    if (body != nullptr && !body->body_empty())
      memory_.refuse("the destructor of " + record->getNameAsString(), "call what it does explicitly");
  }
  return memory_.add_object(name, layout_of(type), contents, true);
}

Pointer Reader::base_address(Pointer object, const clang::CastExpr& node) {
  const bool is_downward = node.getCastKind() == clang::CK_BaseToDerived;
  const clang::QualType derived = is_downward ? node.getType() : node.getSubExpr()->getType();
  const auto* record = derived->isPointerType() ? derived->getPointeeCXXRecordDecl() : derived->getAsCXXRecordDecl();
  for (const clang::CXXBaseSpecifier* step : node.path()) {
    const auto* base = step->getType()->getAsCXXRecordDecl();
    if (step->isVirtual()) memory_.refuse("a virtual base class", "use a plain struct");
    const std::int64_t offset = context_.getASTRecordLayout(record).getBaseClassOffset(base).getQuantity();
    object = memory_.advanced(object, index(is_downward ? -offset : offset), 1);
    record = base;
  }
  return object;
}

Value Reader::conversion(const clang::CastExpr& node) {
  const clang::Expr* from = node.getSubExpr();
  switch (node.getCastKind()) {
    case clang::CK_LValueToRValue: return value(from);
    case clang::CK_LValueToRValueBitCast: return load(address(from), node.getType());
    case clang::CK_ArrayToPointerDecay:
    case clang::CK_FunctionToPointerDecay: return of(address(from));
    case clang::CK_NullToPointer: return of(Pointer{});
    case clang::CK_PointerToBoolean: return of(is_present(pointer(from)));
    case clang::CK_ToVoid: discard(from); return {};
    case clang::CK_BaseToDerived:
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase:
      if (node.getType()->isPointerType()) return of(base_address(pointer(from), node));
      return load(base_address(address(from), node), node.getType());
    case clang::CK_PointerToIntegral:
    case clang::CK_IntegralToPointer:
      memory_.refuse("a cast between a pointer and an integer", "compute with indices; the compiler sees to alignment");
    default:
      if (node.getType()->isArithmeticType() || node.getType()->isEnumeralType())
        return of(cast(scalar_type(node.getType()), scalar(from)));
      return value(from);
  }
}

Pointer Reader::update(const clang::Expr& node, Value* result) {
  const auto* assignment = dyn_cast<BinaryOperator>(&node);
  const auto* step = dyn_cast<clang::UnaryOperator>(&node);
  const clang::Expr* left = step != nullptr ? step->getSubExpr() : assignment->getLHS();
  const clang::QualType type = left->getType();
  Value next = step != nullptr ? of(number(Type::i32, 1)) : value(assignment->getRHS());
  const bool has_effects = left->HasSideEffects(context_, false);
  if (has_effects) next = memory_.kept(next);
  Pointer target = address(left);
  if (result != nullptr) target = memory_.kept(target);
  if (step != nullptr || assignment->isCompoundAssignmentOp()) {
    const auto kind = step == nullptr ? BinaryOperator::getOpForCompoundAssignment(assignment->getOpcode())
                                      : (step->isIncrementOp() ? clang::BO_Add : clang::BO_Sub);
    Value old = load(target, type);
    if (step != nullptr && step->isPostfix() && result != nullptr)
      *std::exchange(result, nullptr) = old = memory_.kept(old);
    if (type->isPointerType()) {
      const Expr count = cast(Type::i64, next[0].number);
      next = of(memory_.advanced(*old[0].pointer, kind == clang::BO_Add ? count : make(Op::negate, {count}),
                                 pointee_size(type)));
    } else {
      const clang::QualType wide =
          step != nullptr ? type : llvm::cast<clang::CompoundAssignOperator>(node).getComputationLHSType();
      next = of(cast(scalar_type(type), apply(kind, cast(scalar_type(wide), old[0].number), next[0].number)));
    }
  }
  if (result != nullptr) *result = next = memory_.kept(next);
  if (type.isVolatileQualified()) memory_.mark_volatile(target);
  locate(left->getBeginLoc());
  memory_.store(target, next);
  return target;
}

Value Reader::unary(const clang::UnaryOperator& node) {
  const clang::Expr* operand = node.getSubExpr();
  switch (node.getOpcode()) {
    case clang::UO_AddrOf: return of(address(operand));
    case clang::UO_Minus: return of(make(Op::negate, {scalar(operand)}));
    case clang::UO_Not: return of(invert(scalar(operand)));
    case clang::UO_LNot: return of(invert(condition(operand)));
    case clang::UO_Plus: return value(operand);
    default:
      memory_.refuse("the operator " + clang::UnaryOperator::getOpcodeStr(node.getOpcode()).str(), "write it out");
  }
}

Value Reader::pointer_arithmetic(const BinaryOperator& node) {
  const clang::Expr* left = node.getLHS();
  const clang::Expr* right = node.getRHS();
  if (node.getType()->isPointerType()) {
    if (!left->getType()->isPointerType()) std::swap(left, right);
    const Pointer base = pointer(left);
    const Expr count = cast(Type::i64, scalar(right));
    return of(memory_.advanced(base, node.getOpcode() == clang::BO_Sub ? make(Op::negate, {count}) : count,
                               pointee_size(node.getType())));
  }
  const Pointer a = pointer(left);
  const Pointer b = pointer(right);
  if (node.isEqualityOp() && (a.to == Pointer::To::nothing || b.to == Pointer::To::nothing)) {
    const Expr differs = make(Op::either, {is_present(a), is_present(b)});
    return of(node.getOpcode() == clang::BO_NE ? differs : invert(differs));
  }
  if (node.getOpcode() != clang::BO_Sub) {
    const bool in_elements = is_number(a.bytes, 0) && is_number(b.bytes, 0);
    const Expr apart = memory_.distance(b, a);
    const auto kind = node.isEqualityOp() ? clang::BO_NE : node.getOpcode();
    const Expr by_place = in_elements ? apply(kind, a.elements, b.elements) : apply(kind, apart, index(0));
    if (!node.isEqualityOp()) return of(by_place);
    // A pointer that was made null keeps the offset that it had.
    const Expr differs = make(Op::either, {make(Op::ne, {a.present, b.present}),
                                           both(make(Op::eq, {a.present, presence_of_target(kernel_, a)}), by_place)});
    return of(node.getOpcode() == clang::BO_NE ? differs : invert(differs));
  }
  const Expr bytes = memory_.distance(b, a);
  const std::int64_t size = pointee_size(left->getType());
  return of(divided_exactly(bytes, size).value_or(bytes / index(size)));
}

Value Reader::binary(const BinaryOperator& node) {
  if (node.isCommaOp()) {
    discard(node.getLHS());
    return value(node.getRHS());
  }
  if (node.isLogicalOp()) {
    const std::function<Value()> right = [&] { return of(condition(node.getRHS())); };
    const std::function<Value()> decided = [&] { return of(truth(node.getOpcode() == clang::BO_LOr)); };
    const bool is_and = node.getOpcode() == clang::BO_LAnd;
    return conditional(condition(node.getLHS()), is_and ? right : decided, is_and ? decided : right, node.getType());
  }
  if (node.getLHS()->getType()->hasPointerRepresentation() || node.getRHS()->getType()->hasPointerRepresentation())
    return pointer_arithmetic(node);
  if (node.getOpcode() == clang::BO_Cmp || node.isPtrMemOp())
    memory_.refuse("the operator " + node.getOpcodeStr().str(), "write it out");
  const Expr left = scalar(node.getLHS());
  return of(apply(node.getOpcode(), left, scalar(node.getRHS())));
}

Value Reader::conditional(Expr chosen, const std::function<Value()>& a, const std::function<Value()>& b,
                          clang::QualType type) {
  if (const auto known = as_integer(chosen)) return *known != 0 ? a() : b();
  std::array<Value, 2> sides;
  Statement choice = branch(chosen, memory_.capture([&] { sides[0] = a(); }));
  choice.otherwise = memory_.capture([&] { sides[1] = b(); });
  const bool is_plain = choice.body.empty() && choice.otherwise.empty();
  const Layout& layout = layout_of(type);
  if (is_plain) {
    if (layout.fields.size() > 1) chosen = memory_.kept(chosen);
    Value merged;
    for (const Field& field : layout.fields) {
      const auto pointer_in = [&](const Value& side) {
        const auto found = std::ranges::find(side, field.offset, &Leaf::offset);
        return found != side.end() && found->pointer ? *found->pointer : Pointer{};
      };
      if (field.pointee_alignment != 0) {
        merged.push_back({field.offset, nullptr, memory_.chosen(chosen, pointer_in(sides[0]), pointer_in(sides[1]))});
      } else {
        merged.push_back({field.offset, select(chosen, number_at(sides[0], field.offset, field.type),
                                               number_at(sides[1], field.offset, field.type))});
      }
    }
    return merged;
  }
  const Pointer result = materialize({}, type);
  append(choice.body, memory_.capture([&] { memory_.store(result, sides[0]); }));
  append(choice.otherwise, memory_.capture([&] { memory_.store(result, sides[1]); }));
  memory_.emit(std::move(choice));
  return load(result, type);
}

Value Reader::initializer_list(clang::QualType type, llvm::ArrayRef<clang::Expr*> parts, const clang::Expr* filler) {
  Value whole;
  const auto add = [&](const clang::Expr* part, clang::QualType part_type, std::int64_t offset) {
    // The object does not exist yet, and the frame's `this` is another.
    if (const auto* given = dyn_cast<clang::CXXDefaultInitExpr>(part);
        given != nullptr && mentions_this(given->getExpr()))
      memory_.refuse("a default value that uses another member",
                     "give every member a value here, or write a constructor");
    const Value leaves = part_type->isReferenceType() ? of(address(part)) : value(part);
    for (const Leaf& leaf : shifted(memory_.kept(leaves), offset)) whole.push_back(leaf);
  };
  if (const auto* array = context_.getAsConstantArrayType(type)) {
    const std::int64_t step = context_.getTypeSizeInChars(array->getElementType()).getQuantity();
    for (std::int64_t i = 0; i < array->getSExtSize() && (i < std::ssize(parts) || filler != nullptr); ++i)
      add(i < std::ssize(parts) ? parts[i] : filler, array->getElementType(), i * step);
  } else if (const auto* record = type->getAsCXXRecordDecl(); record != nullptr && !record->isUnion()) {
    const auto* part = parts.begin();
    for (const clang::CXXBaseSpecifier& base : record->bases())
      add(*part++, base.getType(),
          context_.getASTRecordLayout(record).getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity());
    for (const clang::FieldDecl* field : record->fields()) {
      if (part != parts.end()) add(*part++, field->getType(), offset_of(*field));
    }
  } else if (!parts.empty()) {
    add(parts[0], type, 0);
  }
  return whole;
}

Value Reader::value(const clang::Expr* node) {
  if (const Expr known = constant(node)) return of(known);
  node = unwrapped(node);
  const clang::QualType type = node->getType();
  const auto* sign = dyn_cast<clang::UnaryOperator>(node);
  const auto* operation = dyn_cast<BinaryOperator>(node);
  if ((sign != nullptr && sign->isIncrementDecrementOp()) || (operation != nullptr && operation->isAssignmentOp())) {
    Value result;
    update(*node, &result);
    return result;
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(node))
    return conditional(condition(choice->getCond()), [&] { return value(choice->getTrueExpr()); },
                       [&] { return value(choice->getFalseExpr()); }, type);
  if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(node)) return value(temporary->getSubExpr());
  const auto* converted = dyn_cast<clang::CastExpr>(node);
  if (converted != nullptr && converted->getCastKind() == clang::CK_NoOp) return value(converted->getSubExpr());
  if (node->isGLValue()) {
    const Pointer from = address(node);
    locate(node->getBeginLoc());
    return load(from, type);
  }
  if (converted != nullptr) return conversion(*converted);
  if (sign != nullptr) return unary(*sign);
  if (operation != nullptr) return binary(*operation);
  if (const auto* invocation = dyn_cast<clang::CallExpr>(node)) return call(*invocation);
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(node)) return construct(*made);
  if (const auto* lambda = dyn_cast<clang::LambdaExpr>(node)) return closure(*lambda);
  if (const auto* list = dyn_cast<clang::InitListExpr>(node))
    return initializer_list(type, list->inits(), list->getArrayFiller());
  if (const auto* copy = dyn_cast<clang::ArrayInitLoopExpr>(node)) {
    if (type.isTriviallyCopyableType(context_)) return value(copy->getCommonExpr()->getSourceExpr());
    memory_.refuse("a copy of an array whose elements have a copy constructor", "copy the elements in a loop");
  }
  if (isa<clang::CXXThisExpr>(node)) return of(frame().self);
  if (isa<clang::ImplicitValueInitExpr, clang::CXXScalarValueInitExpr, clang::CXXNullPtrLiteralExpr>(node)) {
    Value zeros;
    for (const Field& field : layout_of(type).fields)
      zeros.push_back(field.pointee_alignment != 0 ? Leaf{field.offset, nullptr, Pointer{}}
                                                   : Leaf{field.offset, number(field.type, 0)});
    return zeros;
  }
  if (const auto* block = dyn_cast<clang::StmtExpr>(node); block != nullptr && !block->getSubStmt()->body_empty()) {
    const auto children = llvm::ArrayRef(block->getSubStmt()->body_begin(), block->getSubStmt()->body_end());
    for (const clang::Stmt* child : children.drop_back(type->isVoidType() ? 0 : 1)) statement(child);
    return type->isVoidType() ? Value{} : value(llvm::cast<clang::ValueStmt>(children.back())->getExprStmt());
  }
  locate(node->getBeginLoc());
  if (isa<clang::CXXNewExpr, clang::CXXDeleteExpr>(node))
    memory_.refuse("new or delete", "pass scratch space as a parameter");
  memory_.refuse(std::string("an expression of kind ") + node->getStmtClassName(), "write it more plainly");
}

Pointer Reader::chosen_address(const clang::ConditionalOperator& node) {
  const Expr chosen = condition(node.getCond());
  if (const auto known = as_integer(chosen)) return address(*known != 0 ? node.getTrueExpr() : node.getFalseExpr());
  const clang::QualType type = node.getType();
  std::vector<Pointer> sides(2);
  std::array<Block, 2> effects{memory_.capture([&] { sides[0] = address(node.getTrueExpr()); }),
                               memory_.capture([&] { sides[1] = address(node.getFalseExpr()); })};
  // A pointer has one target, so a choice between two gets a copy, unless that is of a whole array that may change.
  const bool is_const = type.isConstant(context_);
  const bool is_copied = sides[0].to == sides[1].to && sides[0].id == sides[1].id
                             ? sides[0].to == Pointer::To::object && is_const
                             : is_const || !layout_of(type).has_array;
  const auto side = [&](int i) {
    append(memory_.statements(), std::move(effects[i]));
    return is_copied ? load(sides[i], type) : of(sides[i]);
  };
  const Value result = conditional(chosen, [&] { return side(0); }, [&] { return side(1); },
                                   is_copied ? type : context_.getPointerType(type));
  return is_copied ? memory_.stand_in(materialize(result, type), layout_of(type), sides) : *result.at(0).pointer;
}

Pointer Reader::address(const clang::Expr* node) {
  node = unwrapped(node);
  if (node->isPRValue()) return materialize(value(node), node->getType());
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(node)) return address_of(*name->getDecl());
  if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(node)) return address(temporary->getSubExpr());
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(node)) return address(literal->getInitializer());
  if (const auto* invocation = dyn_cast<clang::CallExpr>(node)) return *call(*invocation).at(0).pointer;
  if (const auto* member = dyn_cast<clang::MemberExpr>(node)) {
    const auto* field = dyn_cast<clang::FieldDecl>(member->getMemberDecl());
    if (field == nullptr) return address_of(*member->getMemberDecl());
    const Pointer object = member->isArrow() ? pointer(member->getBase()) : address(member->getBase());
    const Pointer found = memory_.advanced(object, index(offset_of(*field)), 1);
    return field->getType()->isReferenceType() ? *load(found, field->getType()).at(0).pointer : found;
  }
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(node)) {
    const Pointer base = pointer(element->getBase());
    return memory_.advanced(base, scalar(element->getIdx()), pointee_size(element->getBase()->getType()));
  }
  if (const auto* sign = dyn_cast<clang::UnaryOperator>(node))
    return sign->getOpcode() == clang::UO_Deref ? pointer(sign->getSubExpr()) : update(*node, nullptr);
  if (const auto* operation = dyn_cast<BinaryOperator>(node); operation != nullptr && !operation->isPtrMemOp()) {
    if (!operation->isCommaOp()) return update(*node, nullptr);
    discard(operation->getLHS());
    return address(operation->getRHS());
  }
  if (const auto* converted = dyn_cast<clang::CastExpr>(node)) {
    const Pointer object = address(converted->getSubExpr());
    return converted->path_empty() ? object : base_address(object, *converted);
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(node)) return chosen_address(*choice);
  locate(node->getBeginLoc());
  memory_.refuse(
      isa<clang::StringLiteral>(node) ? "a string" : std::string("an expression of kind ") + node->getStmtClassName(),
      "write it more plainly");
}

}  // namespace safetile::detail::port::lifter
