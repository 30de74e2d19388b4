// Inline PTX that runs straight through: moves, arithmetic, comparisons, shuffles, loads and stores.
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstrTypes.h>

#include "translate/verify/emulator/decoder.hpp"
#include "translate/verify/emulator/maths.hpp"

namespace safetile::detail::port {
namespace {

using llvm::StringRef;
using Words = llvm::SmallVector<StringRef>;

const std::map<StringRef, Type> types{{"u8", Type::u8},     {"b8", Type::u8},   {"u16", Type::u16}, {"b16", Type::u16},
                                      {"s16", Type::i16},   {"u32", Type::u32}, {"b32", Type::u32}, {"s32", Type::i32},
                                      {"u64", Type::u64},   {"b64", Type::u64}, {"s64", Type::i64}, {"f16", Type::f16},
                                      {"bf16", Type::bf16}, {"f32", Type::f32}, {"f64", Type::f64}};

const std::map<StringRef, Op> integer_ops{{"add", Op::add},         {"sub", Op::subtract},
                                          {"div", Op::divide},      {"rem", Op::remainder},
                                          {"min", Op::minimum},     {"max", Op::maximum},
                                          {"abs", Op::absolute},    {"and", Op::bit_and},
                                          {"or", Op::bit_or},       {"xor", Op::bit_xor},
                                          {"shl", Op::shift_left},  {"shr", Op::shift_right},
                                          {"popc", Op::count_ones}, {"clz", Op::count_leading_zeros}};

const std::map<StringRef, Op> float_ops{{"add", Op::float_add},
                                        {"sub", Op::float_subtract},
                                        {"mul", Op::float_multiply},
                                        {"div", Op::float_divide},
                                        {"neg", Op::float_negate}};

const std::map<StringRef, StringRef> functions{{"ex2", "exp2"},  {"lg2", "log2"},  {"sin", "sin"},     {"cos", "cos"},
                                               {"tanh", "tanh"}, {"sqrt", "sqrt"}, {"rsqrt", "rsqrt"}, {"abs", "fabs"},
                                               {"min", "fmin"},  {"max", "fmax"}};

/// As `Op::float_compare` has them.
const std::map<StringRef, int> relations{{"eq", 1}, {"gt", 2}, {"ge", 3}, {"lt", 4}, {"le", 5}, {"ne", 6}};

const std::map<StringRef, WarpOp> shuffles{{"idx", WarpOp::shuffle},
                                           {"up", WarpOp::shuffle_up},
                                           {"down", WarpOp::shuffle_down},
                                           {"bfly", WarpOp::shuffle_xor}};

/// Those that change no result, or none by more than the tolerance.
bool is_hint(StringRef word) {
  static const std::set<StringRef> hints{"rn", "approx", "ftz", "full", "global", "nc", "ca",
                                         "cg", "cs",     "cv",  "lu",   "wb",     "wt", "sync"};
  return hints.contains(word) || word.starts_with("L1::") || word.starts_with("L2::");
}

}  // namespace

class Decoder::Ptx {
 public:
  Ptx(Decoder& decoder, const llvm::CallBase& call) : decoder_(decoder) {
    // Operands are numbered with the outputs first. One that is also read has an input that names it.
    int outputs = 0;
    int inputs = 0;
    for (const llvm::InlineAsm::ConstraintInfo& info :
         llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->ParseConstraints()) {
      if (info.Type == llvm::InlineAsm::isClobber) continue;
      if (info.isIndirect) throw Unsupported{"PTX with operands in memory"};
      int& named = registers_["$" + std::to_string(outputs + inputs)];
      named = info.Type == llvm::InlineAsm::isOutput ? decoder.slot(&call) + outputs++
                                                     : decoder.slot(call.getArgOperand(inputs++));
      if (int tied = 0; llvm::to_integer(info.Codes[0], tied)) decoder.move(decoder.slot(&call) + tied, named, 1);
    }
  }

  void decode(StringRef statement) {
    const auto [head, rest] = llvm::getToken(statement.ltrim(" \t\r\n{}"));
    head_ = head;
    operands_.clear();
    llvm::SplitString(rest, operands_, " \t\r\n,{}[]");
    if (head.empty() || head.starts_with("prefetch")) return;
    if (head == ".reg") {
      for (const StringRef name : operands_) registers_[name.str()] = decoder_.new_slots(1);
      return;
    }
    Words words;
    head.split(words, '.');
    llvm::erase_if(words, is_hint);
    if (words.size() < 2 || !types.contains(words.back()) || operands_.size() < 2) reject();
    type_ = types.at(words.pop_back_val());
    const StringRef name = words[0];
    const StringRef mode = words.size() > 1 ? words[1] : "";
    if (words.size() > 2) reject();
    if (name == "ld" || name == "st") return access(name == "st", mode);
    decoder_.move(named(0), compute(name, mode), 1);
  }

 private:
  [[noreturn]] void reject() const { throw Unsupported{"the PTX '" + head_.str() + "'"}; }
  int bits() const { return 8 * size_of(type_); }

  int emit(Op op, int a, int b = 0, int c = 0, int variant = 0, std::int64_t immediate = 0) {
    const Instruction instruction{op, static_cast<std::uint8_t>(bits()), static_cast<std::uint8_t>(variant), type_};
    const int result = decoder_.emit(instruction, decoder_.new_slots(1), a, b, c);
    decoder_.program_.code.back().immediate = immediate;
    return result;
  }

  int named(std::size_t operand) const {
    if (!registers_.contains(operands_[operand].str())) reject();
    return registers_.at(operands_[operand].str());
  }

  int value(std::size_t operand) {
    if (operand >= operands_.size()) reject();
    const StringRef text = operands_[operand];
    if (registers_.contains(text.str())) return named(operand);
    if (text.starts_with("%")) return special(text);
    std::int64_t integer = 0;
    double real = 0;
    if (is_float(type_) && text.size() > 2 && llvm::is_contained({"0f", "0d"}, text.take_front(2).lower())) {
      if (std::uint64_t pattern = 0; llvm::to_integer(text.drop_front(2), pattern, 16))
        return decoder_.constant(pattern);
    }
    if (is_float(type_) && llvm::to_float(text, real)) return decoder_.constant(encode(type_, real));
    if (!llvm::to_integer(text, integer)) reject();
    return decoder_.constant(integer & low_bits(bits()));
  }

  int special(StringRef name) {
    const auto builtin = [&](std::size_t variable, int axis) {
      return emit(Op::load, decoder_.constant(address_of(1 + variable)), 0, 0, 0, 4 * axis);
    };
    if (bits() != 32) reject();
    int rank = builtin(0, 2);
    for (const int axis : {1, 0}) rank = emit(Op::add, emit(Op::multiply, rank, builtin(2, axis)), builtin(0, axis));
    const int lane = emit(Op::bit_and, rank, decoder_.constant(31));
    if (name == "%laneid") return lane;
    if (name != "%lanemask_lt" && name != "%lanemask_le") throw Unsupported{"the PTX register " + name.str()};
    const int bit = emit(Op::shift_left, decoder_.constant(name == "%lanemask_lt" ? 1 : 2), lane);
    return emit(Op::subtract, bit, decoder_.constant(1));
  }

  void access(bool stores, StringRef mode) {
    const std::size_t count = mode == "v4" ? 4 : (mode == "v2" ? 2 : 1);
    if ((count == 1 && !mode.empty()) || operands_.size() != count + 1 || (!stores && type_ == Type::i16)) reject();
    StringRef& place = operands_[stores ? 0 : count];
    const auto [base, offset_text] = place.split('+');
    std::int64_t offset = 0;
    if (!offset_text.empty() && !llvm::to_integer(offset_text, offset)) reject();
    place = base;
    const int address = emit(Op::move, named(stores ? 0 : count));
    for (std::size_t i = 0; i < count; ++i, offset += size_of(type_)) {
      const int alignment = std::countr_zero(size_of(type_) * (i == 0 ? count : 1));
      const int loaded = emit(stores ? Op::store : Op::load, address, stores ? value(i + 1) : 0, 0, alignment, offset);
      if (!stores) decoder_.move(named(i), loaded, 1);
    }
  }

  int compute(StringRef name, StringRef mode) {
    if (name == "mov" && mode.empty() && operands_.size() == 2) return value(1);
    if (name == "selp" && mode.empty()) return emit(Op::select, value(3), value(1), value(2));
    if (name == "setp" && relations.contains(mode) && operands_.size() == 3) return compare(relations.at(mode));
    if (name == "shfl" && shuffles.contains(mode)) return shuffle(shuffles.at(mode));
    if (name == "cvt" && types.contains(mode) && is_float(type_) && is_float(types.at(mode))) {
      const int source = value(1);
      return emit(Op::float_convert, source, 0, 0, static_cast<int>(std::exchange(type_, types.at(mode))));
    }
    if (is_float(type_) && !mode.empty()) reject();
    const int a = value(1);
    const int b = operands_.size() > 2 ? value(2) : decoder_.constant(0);
    return is_float(type_) ? compute_float(name, a, b) : compute_integer(name, mode, a, b);
  }

  int compute_float(StringRef name, int a, int b) {
    if (name == "fma" || name == "mad") return emit(Op::float_add, emit(Op::float_multiply, a, b), value(3));
    if (name == "rcp") return emit(Op::float_divide, decoder_.constant(encode(type_, 1)), a);
    if (float_ops.contains(name)) return emit(float_ops.at(name), a, b);
    if (!functions.contains(name)) reject();
    return emit(Op::function, a, b, 0, head_.contains("approx") ? 1 : 0, *find_function(functions.at(name)));
  }

  int compute_integer(StringRef name, StringRef mode, int a, int b) {
    const int sign = is_signed(type_) ? 1 : 0;
    const int ones = decoder_.constant(low_bits(bits()));
    if ((name == "mul" || name == "mad") && (mode == "lo" || mode == "hi")) {
      const int product = mode == "lo" ? emit(Op::multiply, a, b) : emit(Op::multiply_high, a, b, 0, sign);
      return name == "mul" ? product : emit(Op::add, product, value(3));
    }
    if (!mode.empty()) reject();
    if (name == "not") return emit(Op::bit_xor, a, ones);
    if (name == "neg") return emit(Op::subtract, decoder_.constant(0), a);
    if (name == "shr" && sign == 1) return emit(Op::shift_right_signed, a, b);
    if (name == "bfe" && sign == 0) {
      return emit(Op::bit_and, emit(Op::shift_right, a, b),
                  emit(Op::bit_xor, emit(Op::shift_left, ones, value(3)), ones));
    }
    if (!integer_ops.contains(name)) reject();
    return emit(integer_ops.at(name), a, b, 0, name == "add" || name == "sub" ? 0 : sign);
  }

  int compare(int relation) {
    int a = value(1);
    int b = value(2);
    if (is_float(type_)) return emit(Op::float_compare, a, b, 0, relation);
    if (relation == 1 || relation == 6) return emit(relation == 1 ? Op::equal : Op::not_equal, a, b);
    if ((relation & 2) != 0) std::swap(a, b);
    return emit((relation & 1) != 0 ? Op::less_equal : Op::less, a, b, 0, is_signed(type_) ? 1 : 0);
  }

  /// Only across the whole warp.
  int shuffle(WarpOp op) {
    const int clamp = value(3);
    if (clamp != decoder_.constant(op == WarpOp::shuffle_up ? 0 : 31)) reject();
    const int result = emit(Op::warp, value(4), value(1), value(2), static_cast<int>(op));
    decoder_.program_.code.back().d = decoder_.constant(32);
    return result;
  }

  Decoder& decoder_;
  std::map<std::string, int> registers_;
  StringRef head_;
  Words operands_;
  Type type_ = Type::u32;
};

void Decoder::decode_ptx(const llvm::CallBase& call) {
  Ptx ptx(*this, call);
  for (const StringRef statement :
       llvm::split(llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->getAsmString(), ';')) {
    ptx.decode(statement);
  }
}

}  // namespace safetile::detail::port
