// Registers for LLVM's values, and regions for its variables.
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include "translate/verify/emulator/decoder.hpp"

namespace safetile::detail::port {
namespace {

constexpr unsigned shared_address_space = 3;
constexpr std::int64_t most_frame_bytes = 1 << 18;

std::int64_t stride_of(const llvm::DataLayout& layout, llvm::Type* type) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(layout.getTypeAllocSize(type).getFixedValue()));
}

/// Whether its result is held just as its operand is.
bool changes_no_bits(const llvm::Instruction& instruction) {
  const auto is_wide = [](const llvm::Type* type) { return type->isPointerTy() || type->isIntegerTy(64); };
  switch (instruction.getOpcode()) {
    case llvm::Instruction::ZExt:
    case llvm::Instruction::IntToPtr:
    case llvm::Instruction::AddrSpaceCast:
    case llvm::Instruction::Freeze: return true;
    case llvm::Instruction::PtrToInt: return is_wide(instruction.getType());
    case llvm::Instruction::BitCast:
      return !instruction.getType()->isVectorTy() && !instruction.getOperand(0)->getType()->isVectorTy();
    default: return false;
  }
}

void collect_leaves(const llvm::Constant* constant, std::vector<const llvm::Constant*>& leaves) {
  if (!constant->getType()->isAggregateType()) return leaves.push_back(constant);
  for (unsigned i = 0; const llvm::Constant* member = constant->getAggregateElement(i); ++i) {
    collect_leaves(member, leaves);
  }
}

}  // namespace

Decoder::Decoder(const GeneratedKernel& kernel) : kernel_(kernel), layout_(kernel.function->getDataLayout()) {
  program_.signature = kernel.signature;
  program_.registers.resize(2);  // What nobody reads, and zero.
  constants_[0] = 1;
  program_.regions.emplace_back();
  for (const char* name : builtin_variables) add_local(name, builtin_bytes, 4);
  for (const Buffer& buffer : kernel.signature.buffers) {
    program_.regions.push_back({.space = Space::global,
                                .name = buffer.name,
                                .bytes = buffer.variable_bytes,
                                .buffer = static_cast<int>(program_.buffer_regions.size())});
    program_.buffer_regions.push_back(program_.regions.size() - 1);
  }
}

std::vector<Decoder::Leaf> Decoder::leaves_of(llvm::Type* type) const {
  if (!type->isAggregateType()) return {{type, 0}};
  std::vector<Leaf> leaves;
  auto* structure = llvm::dyn_cast<llvm::StructType>(type);
  const std::uint64_t count = structure != nullptr ? structure->getNumElements() : type->getArrayNumElements();
  for (unsigned i = 0; i < count; ++i) {
    llvm::Type* member = structure != nullptr ? structure->getElementType(i) : type->getArrayElementType();
    const llvm::TypeSize offset = structure != nullptr ? layout_.getStructLayout(structure)->getElementOffset(i)
                                                       : layout_.getTypeAllocSize(member) * i;
    for (const Leaf& leaf : leaves_of(member)) {
      leaves.push_back({leaf.type, leaf.offset + static_cast<std::int64_t>(offset.getFixedValue())});
    }
  }
  return leaves;
}

Instruction Decoder::typed(Op op, const llvm::Type* type, int variant) {
  Instruction instruction{.op = op, .variant = static_cast<std::uint8_t>(variant)};
  if (type->isPointerTy() || type->isVoidTy()) return instruction;
  if (type->isHalfTy()) instruction.type = Type::f16;
  if (type->isBFloatTy()) instruction.type = Type::bf16;
  if (type->isFloatTy()) instruction.type = Type::f32;
  if (type->isDoubleTy()) instruction.type = Type::f64;
  if (!is_float(instruction.type) && (!type->isIntegerTy() || type->getIntegerBitWidth() > 64)) {
    throw Unsupported{"values of over 64 bits"};
  }
  instruction.width = static_cast<std::uint8_t>(type->getScalarSizeInBits());
  return instruction;
}

int Decoder::new_slots(std::size_t count) {
  program_.registers.resize(program_.registers.size() + count);
  return static_cast<int>(program_.registers.size() - count);
}

int Decoder::constant(std::uint64_t bits) {
  int& found = constants_[bits];
  if (found == 0) program_.registers[found = new_slots(1)].bits = bits;
  return found;
}

/// A register that holds where the block begins.
int Decoder::label(const llvm::BasicBlock* block) {
  int& found = slots_[block];
  if (found == 0) found = new_slots(1);
  return found;
}

int Decoder::slot(const llvm::Value* value) {
  if (const auto found = slots_.find(value); found != slots_.end()) return found->second;
  if (value->getType()->isVoidTy()) return 0;
  if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(value)) {
    const std::optional<llvm::TypeSize> bytes = local->getAllocationSize(layout_);
    if (!bytes) throw Unsupported{"arrays of variable length"};
    const std::string name = local->hasName() ? local->getName().split('.').first.str() : "a local variable";
    const auto size = static_cast<std::int64_t>(bytes->getFixedValue());
    return slots_[value] = constant(add_local(name, size, stride_of(layout_, local->getAllocatedType())));
  }
  if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
      instruction && changes_no_bits(*instruction)) {
    return slots_[value] = slot(instruction->getOperand(0));
  }
  const int first = new_slots(leaves_of(value->getType()).size());
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(value)) evaluate(known, first);
  return slots_[value] = first;
}

void Decoder::evaluate(const llvm::Constant* value, int first_slot) {
  std::vector<const llvm::Constant*> leaves;
  collect_leaves(value, leaves);
  for (const llvm::Constant* leaf : leaves) {
    const int width = typed(Op::move, leaf->getType()).width;
    if (llvm::isa<llvm::UndefValue>(leaf)) program_.unset_registers.emplace_back(first_slot, width);
    const std::uint64_t bits = bits_of(leaf);
    program_.registers[first_slot++].bits = bits & low_bits(width);
  }
}

std::uint64_t Decoder::bits_of(const llvm::Constant* value) {
  if (value->isNullValue() || llvm::isa<llvm::UndefValue>(value)) return 0;
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(value)) return integer->getLimitedValue();
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(value))
    return real->getValue().bitcastToAPInt().getLimitedValue();
  if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(value)) return address_of_global(*global);
  if (const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(value)) {
    const std::uint64_t first = bits_of(expression->getOperand(0));
    if (expression->isCast()) return first;
    if (expression->getOpcode() == llvm::Instruction::Add) return first + bits_of(expression->getOperand(1));
    if (expression->getOpcode() == llvm::Instruction::Sub) return first - bits_of(expression->getOperand(1));
    const auto* index = llvm::dyn_cast<llvm::GEPOperator>(expression);
    llvm::APInt offset(index != nullptr ? layout_.getIndexTypeSizeInBits(index->getType()) : 64, 0);
    if (index != nullptr && index->accumulateConstantOffset(layout_, offset)) return first + offset.getSExtValue();
  }
  throw Unsupported{llvm::isa<llvm::Function>(value) ? "pointers to functions" : "a kind of constant"};
}

std::uint64_t Decoder::address_of_global(const llvm::GlobalVariable& global) {
  if (const auto found = globals_.find(&global); found != globals_.end()) return found->second;
  const Symbol& symbol = kernel_.symbols.at(global.getName().str());
  if (symbol.buffer >= 0) return address_of(program_.buffer_regions[symbol.buffer]);
  const bool is_shared = global.getAddressSpace() == shared_address_space;
  if (global.isDeclaration()) {
    if (is_shared && dynamic_shared_ != 0) return dynamic_shared_;
    const auto* builtin = std::ranges::find(builtin_variables, symbol.name);
    program_.reads_grid_size |= symbol.name == "gridDim";
    if (builtin != builtin_variables.end()) return address_of(1 + (builtin - builtin_variables.begin()));
    if (!is_shared) throw Unsupported{"the definition of " + symbol.name};
  }

  const std::size_t number = program_.regions.size();
  Region region{.space = is_shared ? Space::shared : Space::global,
                .name = symbol.name,
                .bytes = static_cast<std::int64_t>(layout_.getTypeAllocSize(global.getValueType()).getFixedValue()),
                .stride = stride_of(layout_, global.getValueType())};
  if (global.isDeclaration()) {
    region.bytes = -1;
    dynamic_shared_ = address_of(number);
  }
  if (!is_shared) region.initial.resize(region.bytes);
  program_.regions.push_back(region);
  globals_[&global] = address_of(number);  // Its initialiser may refer to it.
  if (is_shared) return address_of(number);

  std::vector<const llvm::Constant*> values;
  collect_leaves(global.getInitializer(), values);
  const std::vector<Leaf> leaves = leaves_of(global.getValueType());
  try {
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const std::uint64_t bits = bits_of(values[i]);
      const int size = (typed(Op::move, leaves[i].type).width + 7) / 8;
      std::memcpy(&program_.regions[number].initial[leaves[i].offset], &bits, size);
    }
  } catch (const Unsupported&) {
    globals_.erase(&global);
    throw;
  }
  return address_of(number);
}

std::uint64_t Decoder::add_local(const std::string& name, std::int64_t bytes, std::int64_t stride) {
  program_.regions.push_back({Space::local, name, bytes, stride, program_.frame_bytes});
  program_.frame_bytes += bytes;
  if (program_.frame_bytes > most_frame_bytes)
    throw CannotVerify("a thread's local variables are too large to emulate");
  return address_of(program_.regions.size() - 1);
}

/// Sizes that matter to a kernel tend to be multiples of its constants, or to lie near them.
void Decoder::note_constants(const llvm::Instruction& instruction) {
  if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst>(instruction)) return;
  for (const llvm::Value* operand : instruction.operands()) {
    program_.tests_pointers |= llvm::isa<llvm::ConstantPointerNull>(operand);
    const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(operand);
    if (integer == nullptr || integer->getBitWidth() > 64) continue;
    std::int64_t value = integer->getSExtValue();
    if (llvm::isa<llvm::ICmpInst>(instruction)) {
      if (std::abs(static_cast<double>(value)) < 1 << 24) program_.bounds.insert(value);
      continue;
    }
    if (value <= 0 || value > 1 << 16) continue;
    if (instruction.isShift()) value = value <= 16 ? std::int64_t{1} << value : 0;
    if (instruction.getOpcode() == llvm::Instruction::And) ++value;
    const bool is_offset = instruction.getOpcode() == llvm::Instruction::Add && value % 4 != 0;
    if (value >= 2 && !is_offset) program_.factors.insert(value);
  }
}

}  // namespace safetile::detail::port
