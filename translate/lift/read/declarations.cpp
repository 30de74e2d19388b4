// Types, parameters and variables.
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>

#include "translate/lift/read/comments.hpp"
#include "translate/lift/read/read_kernel.hpp"
#include "translate/lift/read/reader.hpp"
#include "translate/parse/parse.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::size_t most_fields = 1 << 17;

Expr builtin_variable(llvm::StringRef name, int axis, const Kernel& kernel) {
  if (name == "threadIdx") return kernel.axes[axis].lanes == 1 ? index(0) : leaf(Op::thread, axis);
  if (name == "blockIdx") return leaf(Op::block, axis);
  if (name == "gridDim") return leaf(Op::grid, axis);
  return name == "blockDim" ? index(kernel.axes[axis].lanes) : nullptr;
}

}  // namespace

Type Reader::scalar_type(clang::QualType type) {
  if (type->isBooleanType()) return Type::boolean;
  if (type->isFloat16Type() || type->isHalfType()) return Type::f16;
  if (type->isBFloat16Type()) return Type::bf16;
  if (type->isRealFloatingType()) return context_.getTypeSize(type) == 32 ? Type::f32 : Type::f64;
  if (!type->isIntegralOrEnumerationType() || context_.getTypeSize(type) > 64)
    memory_.refuse("a value of type " + type.getAsString(),
                   "use integers of up to 64 bits, floats, or structs of them");
  const int bytes = static_cast<int>(context_.getTypeSize(type) / 8);
  if (!type->isSignedIntegerOrEnumerationType()) return unsigned_of_size(bytes);
  return bytes == 1 ? Type::i8 : bytes == 2 ? Type::i16 : bytes == 4 ? Type::i32 : Type::i64;
}

std::int64_t Reader::offset_of(const clang::FieldDecl& field) {
  if (field.isBitField()) memory_.refuse("the bit-field " + field.getNameAsString(), "use shifts and masks");
  return static_cast<std::int64_t>(context_.getFieldOffset(&field) / 8);
}

std::int64_t Reader::pointee_size(clang::QualType pointer) {
  const clang::QualType pointee = pointer->getPointeeType();
  return pointee->isIncompleteType() ? 1 : context_.getTypeSizeInChars(pointee).getQuantity();
}

void Reader::add_fields(clang::QualType type, std::int64_t offset, const std::string& suffix, Layout& layout) {
  if (layout.fields.size() > most_fields) memory_.refuse("a very large struct", "pass its arrays as parameters");
  if (type->isPointerType() || type->isReferenceType() || type->isNullPtrType()) {
    const clang::QualType pointee = type->getPointeeType();
    const bool is_opaque = pointee.isNull() || pointee->isIncompleteType() || pointee->isFunctionType();
    const auto alignment = is_opaque ? 1 : context_.getTypeAlignInChars(pointee).getQuantity();
    layout.fields.push_back({offset, Type::u64, suffix, static_cast<int>(alignment)});
  } else if (const auto* array = context_.getAsConstantArrayType(type)) {
    layout.has_array = true;
    const std::int64_t step = context_.getTypeSizeInChars(array->getElementType()).getQuantity();
    for (std::int64_t i = 0; i < array->getSExtSize(); ++i)
      add_fields(array->getElementType(), offset + i * step, suffix + '_' + std::to_string(i), layout);
  } else if (const auto* record = type->getAsCXXRecordDecl()) {
    if (record->isLambda()) return;
    if (record->isInvalidDecl() || record->isDynamicClass())
      memory_.refuse("the polymorphic class " + record->getNameAsString(),
                     "use a plain struct, and a switch for its virtual functions");
    for (const clang::CXXBaseSpecifier& base : record->bases()) {
      const auto at = context_.getASTRecordLayout(record).getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
      add_fields(base.getType(), offset + at.getQuantity(), suffix, layout);
    }
    for (const clang::FieldDecl* field : record->fields()) {
      // A union is held as its first member of full size.
      const auto is_larger = [&](const clang::FieldDecl* other) {
        const auto size = context_.getTypeSize(other->getType());
        const auto own = context_.getTypeSize(field->getType());
        return size > own || (size == own && other->getFieldIndex() < field->getFieldIndex());
      };
      if (record->isUnion() && llvm::any_of(record->fields(), is_larger)) continue;
      const bool is_alone = record->getNumFields() == 1 || field->getName().empty();
      add_fields(field->getType(), offset + offset_of(*field),
                 is_alone ? suffix : suffix + '_' + field->getNameAsString(), layout);
    }
  } else {
    layout.fields.push_back({offset, scalar_type(type), suffix});
  }
}

const Layout& Reader::layout_of(clang::QualType type) {
  const clang::Type* key = type.getCanonicalType().getTypePtr();
  if (const auto found = layouts_.find(key); found != layouts_.end()) return found->second;
  Layout layout;
  if (!type->isIncompleteType()) {
    add_fields(type, 0, "", layout);
    layout.size = type->isReferenceType() ? 8 : context_.getTypeSizeInChars(type).getQuantity();
    layout.is_record = type->isRecordType() || type->isArrayType();
  }
  return layouts_.emplace(key, std::move(layout)).first->second;
}

Pointer Reader::add_tensor(const std::string& name, clang::QualType pointee, HostParameter host) {
  if (pointee->isFunctionType())
    memory_.refuse("the function pointer " + name, "make the function a template parameter");
  const Type element = layout_of(context_.getBaseElementType(pointee)).element();
  Pointer tensor =
      memory_.add_buffer({.name = name, .element = element}, size_of(element) == 1 && element != Type::boolean);
  host.name = name;
  host.type = kernel_.buffers[tensor.id].element;
  host.is_tensor = true;
  kernel_.arguments.push_back({std::move(host), tensor.id});
  tensor.present = leaf(Op::present, tensor.id, Type::boolean);
  return tensor;
}

void Reader::declare_parameter(const clang::ParmVarDecl& parameter, int number) {
  locate(parameter.getLocation());
  const std::string name = parameter.getName().empty() ? "unused" : parameter.getNameAsString();
  const clang::QualType type = parameter.getType();
  if (type->isReferenceType()) {
    bindings_[&parameter] = add_tensor(name, type->getPointeeType(), {.name = name, .argument = number});
    return;
  }
  const Layout& layout = layout_of(type);
  if (layout.fields.size() > 256)
    memory_.refuse("a large struct that is passed by value, " + name, "pass a pointer to it");
  Value initial;
  for (const Field& field : layout.fields) {
    const HostParameter host{
        .name = name + field.suffix, .type = field.type, .argument = number, .offset = field.offset};
    if (field.pointee_alignment != 0) {
      // A struct's pointers get their element type from their first access.
      const clang::QualType pointee = type->isPointerType() ? type->getPointeeType() : clang::QualType(context_.VoidTy);
      initial.push_back({field.offset, nullptr, add_tensor(host.name, pointee, host)});
    } else {
      const int id = static_cast<int>(kernel_.parameters.size());
      kernel_.parameters.push_back({host.name, field.type});
      kernel_.arguments.push_back({host, id});
      initial.push_back({field.offset, leaf(Op::parameter, id, field.type)});
    }
  }
  bindings_[&parameter] = memory_.add_object(name, layout, initial, false);
}

void Reader::hoist(Block statements) { append(hoisted_, std::move(statements)); }

Pointer Reader::declare_shared(const clang::VarDecl& variable) {
  const bool is_dynamic = variable.getType()->isIncompleteArrayType();
  if (is_dynamic && dynamic_shared_) return *dynamic_shared_;
  const Layout& item = layout_of(context_.getBaseElementType(variable.getType()));
  if (item.has_pointer())
    memory_.refuse("a pointer in shared memory, " + variable.getNameAsString(), "share its offset instead");
  const Type element = item.element();
  const std::int64_t bytes = is_dynamic ? 0 : context_.getTypeSizeInChars(variable.getType()).getQuantity();
  const Pointer array = memory_.add_buffer({.name = variable.getNameAsString(),
                                            .element = element,
                                            .space = Space::shared,
                                            .size = bytes / size_of(element)},
                                           is_dynamic || size_of(element) == 1);
  hoist({{.kind = Kind::declare, .id = array.id}});
  if (is_dynamic) dynamic_shared_ = array;
  return array;
}

Pointer Reader::declare_global(const clang::VarDecl& variable) {
  const std::string name = variable.getNameAsString();
  const clang::QualType type = variable.getType();
  if (variable.hasAttr<clang::CUDASharedAttr>()) return declare_shared(variable);
  Value initial;
  for (int axis = 0; axis < 3 && builtin_variable(name, axis, kernel_); ++axis)
    initial.push_back({4 * axis, cast(Type::u32, builtin_variable(name, axis, kernel_))});
  const clang::Expr* given = variable.getAnyInitializer();
  if (initial.empty() && (given == nullptr || !type.isConstant(context_))) {
    if (variable.isStaticLocal()) memory_.refuse("the static variable " + name, "pass it as a parameter");
    const auto* made = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(given);
    if (given != nullptr && (made == nullptr || made->getNumArgs() != 0))
      kernel_.notes.push_back(name + " is a parameter now: pass a tensor that holds its initial value");
    const std::int64_t bytes = type->isIncompleteType() ? 0 : context_.getTypeSizeInChars(type).getQuantity();
    Pointer tensor = add_tensor(
        name, type, {.name = name, .variable = variable.getQualifiedNameAsString(), .variable_bytes = bytes});
    tensor.present = truth(true);
    return tensor;
  }
  Pointer object;
  hoist(memory_.capture([&] {
    const bool is_builtin = !initial.empty();
    object = memory_.add_object(name, layout_of(type), is_builtin ? initial : value(given), is_builtin);
  }));
  return object;
}

void Reader::declare(const clang::VarDecl& variable) {
  if (variable.hasAttr<clang::CUDASharedAttr>()) address_of(variable);
  if (!variable.hasLocalStorage() || variable.hasAttr<clang::CUDASharedAttr>()) return;
  const std::string name = variable.getName().empty() ? "value" : variable.getNameAsString();
  const clang::QualType type = variable.getType();
  if (llvm::isa<clang::DecompositionDecl>(variable) && type->isArrayType())
    memory_.refuse("a structured binding of an array", "index the array");
  if (type->isVariableArrayType())
    memory_.refuse("the array " + name + ", whose length is not constant", "give it a constant length");
  if (const auto* record = type->getAsCXXRecordDecl();
      record != nullptr && record->hasNonTrivialDestructor() && is_users(record->getLocation()))
    memory_.refuse("the destructor of " + record->getNameAsString(), "call what it does explicitly");
  if (type->isReferenceType()) {
    bindings_[&variable] = memory_.kept(address(variable.getInit()));
    return;
  }
  // An initialiser may mention its own variable, as in a sizeof, but cannot usefully read it.
  const Value initial = variable.hasInit() ? value(variable.getInit()) : Value{};
  bindings_[&variable] = memory_.add_object(name, layout_of(type), initial, !is_users(variable.getLocation()));
}

Pointer Reader::address_of(const clang::ValueDecl& declaration) {
  if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration))
    return {.to = Pointer::To::function, .function = function};
  if (const auto* binding = llvm::dyn_cast<clang::BindingDecl>(&declaration)) return address(binding->getBinding());
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
  if (variable == nullptr) memory_.refuse("a use of " + declaration.getNameAsString(), "copy it to a variable");
  const bool is_local = variable->hasLocalStorage() && !variable->hasAttr<clang::CUDASharedAttr>();
  const clang::VarDecl* key = is_local ? variable : variable->getCanonicalDecl();
  if (!bindings_.contains(key)) {
    if (is_local)
      memory_.refuse("a use of " + variable->getNameAsString() + " before its declaration ends", "declare it first");
    bindings_[key] = declare_global(*variable);
  }
  return bindings_.at(key);
}

bool Reader::is_users(clang::SourceLocation location) const {
  const clang::SourceManager& sources = context_.getSourceManager();
  return location.isValid() && !sources.isInSystemHeader(sources.getExpansionLoc(location));
}

void Reader::locate(clang::SourceLocation location) {
  if (!is_users(location)) return;
  const clang::PresumedLoc found = context_.getSourceManager().getPresumedLoc(location);
  if (found.isInvalid() || std::string_view(found.getFilename()).starts_with(prelude_folder)) return;
  if (memory_.place.file != found.getFilename()) memory_.place.file = found.getFilename();
  memory_.place.line = static_cast<int>(found.getLine());
  memory_.place.column = static_cast<int>(found.getColumn());
}

void Reader::read() {
  locate(function_.getLocation());
  kernel_.place = memory_.place;
  const clang::FunctionDecl* written = function_.getTemplateInstantiationPattern();
  const auto* pattern = written != nullptr ? written->getDescribedFunctionTemplate() : nullptr;
  const clang::SourceManager& sources = context_.getSourceManager();
  const auto [file, offset] =
      sources.getDecomposedExpansionLoc(pattern != nullptr ? pattern->getBeginLoc() : function_.getBeginLoc());
  kernel_.comment = comment_above(sources.getBufferData(file).substr(0, offset));

  frames_.push_back({.function = &function_});
  for (unsigned i = 0; i < function_.getNumParams(); ++i)
    declare_parameter(*function_.getParamDecl(i), static_cast<int>(i));
  scoped(frame().return_label, [&] { statement(function_.getBody()); });
  append(hoisted_, std::move(kernel_.body));
  kernel_.body = std::move(hoisted_);
}

Kernel read_kernel(const clang::FunctionDecl& function, const LiftOptions& options) {
  const clang::FunctionDecl* definition = function.getDefinition();
  if (definition == nullptr) throw Refusal{{}, "a kernel with no definition", "port the file that defines it"};
  std::map<std::string, Type> retyped;
  for (int attempt = 0;; ++attempt) {
    Kernel kernel;
    kernel.name = options.name;
    for (int axis = 0; axis < 3; ++axis)
      kernel.axes.push_back({std::string(1, "xyz"[axis]), static_cast<int>(options.block[axis]), leaf(Op::grid, axis)});
    kernel.order_lanes({2, 1, 0});
    try {
      Reader(*definition, kernel, retyped).read();
      return kernel;
    } catch (const Retype& change) {
      if (attempt > 64)
        throw Refusal{kernel.place, "an array that is accessed as too many types", "give each type an array"};
      retyped[change.buffer] = change.element;
    }
  }
}

}  // namespace safetile::detail::port::lifter
