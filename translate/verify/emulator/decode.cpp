// LLVM's instructions, other than calls.
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <filesystem>

#include "translate/parse/parse.hpp"
#include "translate/verify/emulator/decoder.hpp"
#include "translate/verify/emulator/maths.hpp"

namespace safetile::detail::port {
namespace {

/// The innermost place that is the user's own.
std::optional<Place> place_of(const llvm::DILocation* location) {
  for (; location != nullptr; location = location->getInlinedAt()) {
    const std::string file = std::filesystem::path(location->getDirectory().str()) / location->getFilename().str();
    const bool is_library = file.find(prelude_folder) != std::string::npos || file.find("/c++/") != std::string::npos;
    if (location->getLine() != 0 && !is_library) {
      return Place{file, static_cast<int>(location->getLine()), static_cast<int>(location->getColumn())};
    }
  }
  return std::nullopt;
}

std::pair<Op, bool> binary_operation(const llvm::Instruction& instruction) {
  switch (instruction.getOpcode()) {
    case llvm::Instruction::Add: return {Op::add, instruction.hasNoSignedWrap()};
    case llvm::Instruction::Sub: return {Op::subtract, instruction.hasNoSignedWrap()};
    case llvm::Instruction::Mul: return {Op::multiply, instruction.hasNoSignedWrap()};
    case llvm::Instruction::SDiv: return {Op::divide, true};
    case llvm::Instruction::UDiv: return {Op::divide, false};
    case llvm::Instruction::SRem: return {Op::remainder, true};
    case llvm::Instruction::URem: return {Op::remainder, false};
    case llvm::Instruction::Shl: return {Op::shift_left, false};
    case llvm::Instruction::LShr: return {Op::shift_right, false};
    case llvm::Instruction::AShr: return {Op::shift_right_signed, false};
    case llvm::Instruction::And: return {Op::bit_and, false};
    case llvm::Instruction::Or: return {Op::bit_or, false};
    case llvm::Instruction::Xor: return {Op::bit_xor, false};
    case llvm::Instruction::FAdd: return {Op::float_add, false};
    case llvm::Instruction::FSub: return {Op::float_subtract, false};
    case llvm::Instruction::FMul: return {Op::float_multiply, false};
    case llvm::Instruction::FDiv: return {Op::float_divide, false};
    default: throw Unsupported{std::string("LLVM's ") + instruction.getOpcodeName()};
  }
}

/// Marks the axes of blockIdx that are read through `pointer`, which is `offset` bytes into it.
void note_axes(const llvm::Value& pointer, std::int64_t offset, const llvm::Function& kernel, Program& program) {
  for (const llvm::User* user : pointer.users()) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    if (instruction != nullptr && instruction->getFunction() != &kernel) continue;
    const auto* index = llvm::dyn_cast<llvm::GEPOperator>(user);
    llvm::APInt more(64, 0);
    if (llvm::isa<llvm::AddrSpaceCastOperator>(user) ||
        (index != nullptr && index->accumulateConstantOffset(kernel.getDataLayout(), more))) {
      note_axes(*user, offset + more.getSExtValue(), kernel, program);
    } else if (llvm::isa<llvm::LoadInst>(user) && user->getType()->isIntegerTy(32) && offset >= 0 && offset < 12) {
      program.reads_block_index[offset / 4] = true;
    } else {
      program.reads_block_index.fill(true);
    }
  }
}

}  // namespace

Program compile_for_emulator(const clang::FunctionDecl& kernel, const std::set<std::string>& inputs) {
  const GeneratedKernel generated = generate(kernel, inputs);
  try {
    return Decoder(generated).decode();
  } catch (const Unsupported& unsupported) {
    throw CannotVerify("the emulator lacks " + unsupported.what);
  }
}

Program Decoder::decode() && {
  const llvm::Function& function = *kernel_.function;
  decode_arguments();
  for (const llvm::BasicBlock& block : function) {
    const int start = label(&block);
    program_.registers[start].bits = program_.code.size();
    for (const llvm::Instruction& instruction : block) {
      if (const std::optional<Place> place = place_of(instruction.getDebugLoc())) place_ = *place;
      try {
        decode(instruction);
      } catch (const Unsupported& unsupported) {
        emit_failure(Op::unsupported, unsupported.what);
      }
      note_constants(instruction);
    }
  }
  emit({Op::exit}, 0);
  for (const auto& [from, to] : jumps_) program_.code[from].immediate = static_cast<int>(program_.registers[to].bits);
  if (const llvm::GlobalVariable* index = function.getParent()->getNamedGlobal("blockIdx")) {
    note_axes(*index, 0, function, program_);
  }
  return std::move(program_);
}

int Decoder::emit(Instruction instruction, int result, int a, int b, int c, int d) {
  std::tie(instruction.result, instruction.a, instruction.b, instruction.c, instruction.d) =
      std::tie(result, a, b, c, d);
  program_.code.push_back(instruction);
  program_.places.push_back(place_);
  return result;
}

void Decoder::emit_failure(Op op, const std::string& reason) {
  emit({.op = op, .immediate = std::ssize(program_.reasons)}, 0);
  program_.reasons.push_back(reason);
}

void Decoder::move(int to, int from, std::size_t count) {
  for (int i = 0; i < static_cast<int>(count); ++i) emit({Op::move}, to + i, from + i);
}

void Decoder::decode_arguments() {
  const std::vector<std::int64_t>& sizes = program_.signature.argument_bytes;
  if (kernel_.function->arg_size() != sizes.size()) throw Unsupported{"a way to pass this kernel's arguments"};
  for (const llvm::Argument& argument : kernel_.function->args()) {
    for (Number& number : program_.signature.numbers) {
      if (number.argument == static_cast<int>(argument.getArgNo())) number.is_used = !argument.use_empty();
    }
    const std::int64_t bytes = sizes[argument.getArgNo()];
    program_.argument_offsets.push_back(program_.frame_bytes);
    const int address = constant(add_local(argument.getName().str(), bytes, bytes));
    if (argument.hasByValAttr()) {
      slots_[&argument] = address;
    } else {
      Instruction load = typed(Op::load, argument.getType());
      load.width = std::max<std::uint8_t>(load.width, 8);
      emit(load, slot(&argument), address);
    }
  }
}

void Decoder::decode(const llvm::Instruction& instruction) {
  const auto operand = [&](unsigned i) { return slot(instruction.getOperand(i)); };
  llvm::Type* const type = instruction.getType();
  if (type->isVectorTy()) throw Unsupported{"Clang's vector types"};
  if (instruction.isTerminator()) return decode_terminator(instruction);
  if (instruction.isCast()) return decode_cast(instruction);
  switch (instruction.getOpcode()) {
    case llvm::Instruction::Alloca:
    case llvm::Instruction::Freeze:
    case llvm::Instruction::PHI: return;
    case llvm::Instruction::Call: return decode_call(llvm::cast<llvm::CallBase>(instruction));
    case llvm::Instruction::ICmp:
    case llvm::Instruction::FCmp: return decode_comparison(instruction);
    case llvm::Instruction::GetElementPtr: return decode_index(instruction);
    case llvm::Instruction::Load:
    case llvm::Instruction::Store: return decode_access(instruction);
    case llvm::Instruction::ExtractValue:
    case llvm::Instruction::InsertValue: return decode_member(instruction);
    case llvm::Instruction::Select:
      emit(typed(Op::select, type), slot(&instruction), operand(0), operand(1), operand(2));
      return;
    case llvm::Instruction::FRem:
      emit(typed(Op::function, type), slot(&instruction), operand(0), operand(1));
      program_.code.back().immediate = *find_function("fmod");
      return;
    case llvm::Instruction::FNeg: emit(typed(Op::float_negate, type), slot(&instruction), operand(0)); return;
    default:
      const auto [op, is_signed] = binary_operation(instruction);
      emit(typed(op, type, is_signed ? 1 : 0), slot(&instruction), operand(0), operand(1));
  }
}

void Decoder::decode_comparison(const llvm::Instruction& instruction) {
  using Compare = llvm::CmpInst;
  const auto& comparison = llvm::cast<Compare>(instruction);
  const Compare::Predicate predicate = comparison.getPredicate();
  const llvm::Type* type = comparison.getOperand(0)->getType();
  int a = slot(comparison.getOperand(0));
  int b = slot(comparison.getOperand(1));
  if (comparison.isFPPredicate()) {
    emit(typed(Op::float_compare, type, predicate), slot(&instruction), a, b);
    return;
  }
  Op op = comparison.isStrictPredicate() ? Op::less : Op::less_equal;
  if (comparison.isEquality()) op = predicate == Compare::ICMP_EQ ? Op::equal : Op::not_equal;
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate)) std::swap(a, b);
  emit(typed(op, type, comparison.isSigned() ? 1 : 0), slot(&instruction), a, b);
}

void Decoder::decode_cast(const llvm::Instruction& instruction) {
  const llvm::Type* type = instruction.getType();
  const Instruction from = typed(Op::move, instruction.getOperand(0)->getType());
  const int result = slot(&instruction);
  const int source = slot(instruction.getOperand(0));
  Instruction cast = typed(Op::truncate, type);
  if (result == source) return;
  switch (const unsigned opcode = instruction.getOpcode()) {
    case llvm::Instruction::SExt: cast = typed(Op::extend_sign, type, from.width); break;
    case llvm::Instruction::FPExt:
    case llvm::Instruction::FPTrunc: cast = typed(Op::float_convert, type, static_cast<int>(from.type)); break;
    case llvm::Instruction::FPToSI:
    case llvm::Instruction::FPToUI:
      cast = typed(Op::float_to_integer, type, opcode == llvm::Instruction::FPToSI ? 1 : 0);
      cast.type = from.type;
      break;
    case llvm::Instruction::SIToFP:
    case llvm::Instruction::UIToFP:
      cast = typed(Op::integer_to_float, type, opcode == llvm::Instruction::SIToFP ? 1 : 0);
      cast.width = from.width;
      break;
    default: break;
  }
  emit(cast, result, source);
}

void Decoder::decode_index(const llvm::Instruction& instruction) {
  const int result = slot(&instruction);
  int address = slot(instruction.getOperand(0));
  std::int64_t offset = 0;
  for (auto step = llvm::gep_type_begin(instruction); step != llvm::gep_type_end(instruction); ++step) {
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand());
    if (llvm::StructType* structure = step.getStructTypeOrNull()) {
      offset += static_cast<std::int64_t>(layout_.getStructLayout(structure)->getElementOffset(known->getZExtValue()));
      continue;
    }
    Instruction index = typed(Op::index, step.getOperand()->getType());
    index.immediate = static_cast<std::int64_t>(step.getSequentialElementStride(layout_));
    if (known != nullptr) {
      offset += known->getSExtValue() * index.immediate;
    } else {
      address = emit(index, result, address, slot(step.getOperand()));
    }
  }
  if (offset != 0 || address != result) emit({.op = Op::index, .immediate = offset}, result, address, constant(1));
}

void Decoder::decode_access(const llvm::Instruction& instruction) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  const int address = slot(llvm::getLoadStorePointerOperand(&instruction));
  int value = slot(store != nullptr ? store->getValueOperand() : &instruction);
  // Code that relies on volatile expects a warp to run in lockstep.
  if (instruction.isVolatile()) emit({.op = Op::warp, .variant = static_cast<int>(WarpOp::converge)}, 0);
  for (const auto& [type, offset] : leaves_of(llvm::getLoadStoreType(&instruction))) {
    const llvm::Align alignment = llvm::commonAlignment(llvm::getLoadStoreAlignment(&instruction), offset);
    Instruction access = typed(store != nullptr ? Op::store : Op::load, type, static_cast<int>(llvm::Log2(alignment)));
    if (access.width < 8 || !std::has_single_bit(access.width)) throw Unsupported{"accesses of odd sizes"};
    access.immediate = offset;
    emit(access, store != nullptr ? 0 : value, address, store != nullptr ? value : 0);
    ++value;
  }
}

void Decoder::decode_member(const llvm::Instruction& instruction) {
  const auto* insertion = llvm::dyn_cast<llvm::InsertValueInst>(&instruction);
  llvm::Type* member = instruction.getOperand(0)->getType();
  int first = 0;
  for (const unsigned index :
       insertion != nullptr ? insertion->getIndices() : llvm::cast<llvm::ExtractValueInst>(instruction).getIndices()) {
    for (unsigned i = 0; i < index; ++i) {
      first += static_cast<int>(leaves_of(llvm::ExtractValueInst::getIndexedType(member, i)).size());
    }
    member = llvm::ExtractValueInst::getIndexedType(member, index);
  }
  const int whole = slot(instruction.getOperand(0));
  move(slot(&instruction), insertion != nullptr ? whole : whole + first, leaves_of(instruction.getType()).size());
  if (insertion != nullptr) move(slot(&instruction) + first, slot(instruction.getOperand(1)), leaves_of(member).size());
}

/// Critical edges are split, so only a block with one successor has phis to set.
void Decoder::decode_terminator(const llvm::Instruction& instruction) {
  const auto branch = [&](int condition, int taken, int otherwise) {
    emit({.op = Op::branch, .immediate = program_.edges}, 0, condition, taken, otherwise);
    program_.edges += 2;
  };
  if (llvm::isa<llvm::ReturnInst>(instruction)) {
    emit({Op::exit}, 0);
  } else if (llvm::isa<llvm::UnreachableInst>(instruction)) {
    emit_failure(Op::fail, "reaches code that is marked unreachable");
  } else if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&instruction)) {
    for (const auto& one : choice->cases()) {
      const int matches = emit({Op::equal}, new_slots(1), slot(choice->getCondition()), slot(one.getCaseValue()));
      branch(matches, label(one.getCaseSuccessor()), constant(program_.code.size() + 1));
      program_.bounds.insert(one.getCaseValue()->getSExtValue());
    }
    jump(*instruction.getParent(), *choice->getDefaultDest());
  } else if (!llvm::isa<llvm::BranchInst>(instruction)) {
    throw Unsupported{std::string("LLVM's ") + instruction.getOpcodeName()};
  } else if (instruction.getNumSuccessors() == 1) {
    jump(*instruction.getParent(), *instruction.getSuccessor(0));
  } else {
    if (kernel_.loop_tests.contains(&instruction)) program_.loop_edges.insert(program_.edges + 1);
    branch(slot(instruction.getOperand(0)), label(instruction.getSuccessor(0)), label(instruction.getSuccessor(1)));
  }
}

void Decoder::jump(const llvm::BasicBlock& from, const llvm::BasicBlock& to) {
  // The phis take their values all at once, so one that reads another is given a copy.
  std::set<int> targets;
  for (const llvm::PHINode& phi : to.phis()) targets.insert(slot(&phi));
  std::vector<int> sources;
  for (const llvm::PHINode& phi : to.phis()) {
    sources.push_back(slot(phi.getIncomingValueForBlock(&from)));
    if (!targets.contains(sources.back())) continue;
    const std::size_t count = leaves_of(phi.getType()).size();
    const int copy = new_slots(count);
    move(copy, std::exchange(sources.back(), copy), count);
  }
  auto source = sources.begin();
  for (const llvm::PHINode& phi : to.phis()) move(slot(&phi), *source++, leaves_of(phi.getType()).size());
  if (from.getNextNode() == &to) return;
  jumps_[program_.code.size()] = label(&to);
  emit({Op::jump}, 0);
}

}  // namespace safetile::detail::port
