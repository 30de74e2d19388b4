// Splits a kernel's parameters and variables into numbers and buffers.
#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/format.h>

#include "translate/verify/emulator/generate.hpp"

namespace safetile::detail::port {
namespace {

constexpr std::size_t most_fields = 4096;

std::optional<Type> number_type(const clang::ASTContext& context, clang::QualType type) {
  if (type->isBooleanType()) return Type::boolean;
  if (type->isFloat16Type() || type->isHalfType()) return Type::f16;
  if (type->isBFloat16Type()) return Type::bf16;
  if (type->isRealFloatingType()) return context.getTypeSize(type) == 32 ? Type::f32 : Type::f64;
  if (!type->isIntegralOrEnumerationType() || context.getTypeSize(type) > 64) return std::nullopt;
  const Type smallest = type->isSignedIntegerOrEnumerationType() ? Type::i8 : Type::u8;
  return static_cast<Type>(static_cast<int>(smallest) + std::countr_zero(context.getTypeSize(type) / 8));
}

std::vector<double> enumerators_of(clang::QualType type) {
  std::vector<double> values;
  if (const clang::EnumDecl* enumeration = type->getAsEnumDecl()) {
    for (const clang::EnumConstantDecl* one : enumeration->enumerators()) {
      values.push_back(static_cast<double>(one->getInitVal().getExtValue()));
    }
  }
  return values;
}

/// All that an object of some type holds.
struct Contents {
  struct Pointer {
    std::string name;
    std::int64_t offset;
    clang::QualType target;
  };

  Contents(const clang::ASTContext& ast, clang::QualType type) : context(ast) { add("", type, 0); }

  std::int64_t bytes(clang::QualType type) const { return context.getTypeSizeInChars(type).getQuantity(); }

  void add(const std::string& name, clang::QualType type, std::int64_t offset) {
    if (fields.size() > most_fields) throw CannotVerify("a struct has too many members to generate values for");
    if (type->isPointerOrReferenceType()) {
      pointers.push_back({name, offset, type->getPointeeType()});
    } else if (type->isIncompleteType()) {
      return;
    } else if (const std::optional<Type> number = number_type(context, context.getBaseElementType(type))) {
      fields.push_back({name, *number, offset, bytes(type) / size_of(*number), enumerators_of(type)});
    } else if (const clang::ConstantArrayType* array = context.getAsConstantArrayType(type)) {
      const clang::QualType element = array->getElementType();
      for (std::int64_t i = 0; i < array->getSExtSize(); ++i) {
        add(fmt::format("{}[{}]", name, i), element, offset + i * bytes(element));
      }
    } else if (const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl()) {
      add_members(name, *record, offset);
    }
  }

  void add_members(const std::string& name, const clang::CXXRecordDecl& record, std::int64_t offset) {
    if (record.isInvalidDecl()) throw CannotVerify(record.getNameAsString() + " has errors");
    const clang::ASTRecordLayout& layout = context.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      if (base.isVirtual()) continue;
      add(name, base.getType(), offset + layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity());
    }
    for (const clang::FieldDecl* member : record.fields()) {
      const auto first_bit = static_cast<std::int64_t>(layout.getFieldOffset(member->getFieldIndex()));
      // A half's one member has no name worth showing.
      const bool is_named = !member->getName().empty() && !member->getName().starts_with("__");
      const std::string member_name = is_named ? name + "." + member->getNameAsString() : name;
      if (member->isBitField()) {
        add_bit_field(member_name, offset * 8 + first_bit, member->getBitWidthValue());
      } else if (!record.isUnion() || bytes(member->getType()) == layout.getSize().getQuantity()) {
        add(member_name, member->getType(), offset + first_bit / 8);
        if (record.isUnion()) return;
      }
    }
    if (record.isUnion()) fields.push_back({name, Type::u8, offset, layout.getSize().getQuantity()});
  }

  void add_bit_field(const std::string& name, std::int64_t first_bit, std::int64_t bits) {
    for (std::int64_t byte = first_bit / 8; byte * 8 < first_bit + bits; ++byte) {
      if (fields.empty() || fields.back().offset < byte) fields.push_back({name, Type::u8, byte});
    }
  }

  const clang::ASTContext& context;
  std::vector<Field> fields;
  std::vector<Pointer> pointers;
};

/// Pointers in a buffer stay null.
Buffer buffer_of(const clang::ASTContext& context, const std::string& name, clang::QualType element) {
  if (element->isIncompleteType() || element->isFunctionType()) {
    return {.name = name, .fields = {{.name = "", .type = Type::u8}}, .is_untyped = true};
  }
  const Contents contents(context, element);
  return {.name = name,
          .stride = std::max<std::int64_t>(contents.bytes(element), 1),
          .fields = contents.fields,
          .is_untyped = element->isCharType()};
}

}  // namespace

Signature signature_of(const clang::FunctionDecl& kernel) {
  const clang::ASTContext& context = kernel.getASTContext();
  Signature signature;
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    const auto argument = static_cast<int>(signature.argument_bytes.size());
    const std::string name = parameter->getName().empty() ? fmt::format("#{}", argument) : parameter->getNameAsString();
    const clang::QualType type = parameter->getType();
    const Contents contents(context, type);
    signature.argument_bytes.push_back(type->isReferenceType() ? 8 : contents.bytes(type));
    for (const Field& field : contents.fields) {
      for (std::int64_t i = 0; i < field.count; ++i) {
        signature.numbers.push_back({name + field.name + (field.count > 1 ? fmt::format("[{}]", i) : ""), field.type,
                                     argument, field.offset + i * size_of(field.type), field.choices});
      }
    }
    for (const Contents::Pointer& pointer : contents.pointers) {
      Buffer& buffer = signature.buffers.emplace_back(buffer_of(context, name + pointer.name, pointer.target));
      buffer.argument = argument;
      buffer.offset = pointer.offset;
    }
  }
  return signature;
}

void add_variable(Signature& signature, const clang::VarDecl& variable) {
  const clang::ASTContext& context = variable.getASTContext();
  const clang::QualType type = variable.getType();
  Buffer buffer = buffer_of(context, variable.getQualifiedNameAsString(), context.getBaseElementType(type));
  buffer.variable_bytes = context.getTypeSizeInChars(type).getQuantity();
  buffer.is_untyped = false;
  // A lone number is as likely to be a size as an argument is.
  for (Field& field : buffer.fields) {
    if (field.count > 1 || type->isArrayType()) continue;
    field.number = static_cast<int>(signature.numbers.size());
    signature.numbers.push_back({buffer.name + field.name, field.type, -1, field.offset, field.choices});
  }
  signature.buffers.push_back(std::move(buffer));
}

}  // namespace safetile::detail::port
