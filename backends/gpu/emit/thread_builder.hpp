// Appends thread-level instructions, folding constants and reusing what was computed before.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

class ThreadBuilder {
 public:
  explicit ThreadBuilder(Program& program, bool paired_arithmetic = false);

  Program& program() const { return program_; }
  void set_location(Location location) { location_ = location; }
  /// Moves what was built into the program.
  void finish();

  DType dtype(Reg reg) const { return program_.registers[reg].dtype; }
  std::optional<Bits> constant_value(Reg reg) const;
  bool is_true(Reg reg) const { return constant_value(reg) == Bits{1}; }

  Reg constant(DType dtype, Bits bits);
  Reg i32(std::int64_t value) { return constant(DType::i32, value); }
  Reg boolean(bool value) { return constant(DType::boolean, value ? 1 : 0); }
  /// A number in the type of `like`.
  Reg like(Reg like, std::int64_t value) { return constant(dtype(like), value); }
  Reg parameter(const KernelParameter& parameter);

  /// Only `read` and warpgroup instructions may take a variable as input, since all else assumes that inputs hold
  /// still.
  Reg variable(DType dtype);
  Reg variable_from(Reg initial);
  void write(Reg variable, Reg value);
  Reg read(Reg variable);
  Regs variables_from(const Regs& initial);
  void write(const Regs& variables, const Regs& values);
  Regs read(const Regs& variables);

  void emit(Instruction instruction);
  /// What was emitted last, for a schedule to rearrange.
  Instruction& last() { return current_.back(); }
  /// Emits with new outputs.
  Regs emit(Instruction instruction, const std::vector<DType>& outputs);
  /// For an instruction whose one output depends on its inputs alone.
  Reg pure(Instruction instruction, DType output);

  Reg compute(Opcode opcode, DType result, Regs inputs);
  /// The result has the type of the last input, or is a bool for a comparison.
  Reg compute(Opcode opcode, Regs inputs);
  Reg add(Reg a, Reg b) { return compute(Opcode::add, {a, b}); }
  Reg sub(Reg a, Reg b) { return compute(Opcode::sub, {a, b}); }
  Reg mul(Reg a, Reg b) { return compute(Opcode::mul, {a, b}); }
  Reg less(Reg a, Reg b) { return compute(Opcode::lt, {a, b}); }
  Reg equal(Reg a, Reg b) { return compute(Opcode::eq, {a, b}); }
  Reg both(Reg a, Reg b) { return compute(Opcode::bit_and, {a, b}); }
  Reg negate(Reg condition) { return compute(Opcode::bit_not, {condition}); }
  /// The same, with `a | !b` turned into `b & !a`.
  Reg negate_parts(Reg condition);
  Reg select(Reg condition, Reg a, Reg b) { return compute(Opcode::select, {condition, a, b}); }
  Reg clamp(Reg value, Reg low, Reg high) { return compute(Opcode::min, {compute(Opcode::max, {value, low}), high}); }
  Reg cast(Reg value, DType to) { return compute(Opcode::cast, to, {value}); }
  /// A binary operation with a number.
  Reg with(Opcode opcode, Reg a, std::int64_t number) { return compute(opcode, {a, like(a, number)}); }
  /// Whether the bits of `value` under `mask` are all zero.
  Reg none_set(Reg value, int mask) { return with(Opcode::eq, with(Opcode::bit_and, value, mask), 0); }
  Reg shuffle_xor(Reg value, int lanes) {
    return lanes == 0 ? value : pure({.code = Code::shuffle_xor, .inputs = {value}, .index = lanes}, dtype(value));
  }
  /// Joins by `join` (add or bit_xor) the amounts that the bits of `index` select.
  Reg select_amounts(Reg index, const std::vector<int>& amounts, Opcode join);

  /// Elements as memory holds them: narrow ones go in words if they fill them, and bools become bytes.
  Regs pack(Regs elements);
  Regs unpack(const Regs& packed, DType element, int count);
  /// The same values. Floats that were just rounded to 16 bits are rounded two at a time instead.
  Regs round_in_pairs(Regs elements);
  /// Pair 0 or 1 of a word of 8-bit floats, as a word of f16.
  Reg widen_pair(Reg word, DType element, int pair) {
    return pure({.code = Code::widen_pair, .inputs = {word}, .dtype = element, .index = pair}, DType::u32);
  }
  static std::vector<DType> packed_types(DType element, int count);

  void branch(Reg condition, const std::function<void()>& then, const std::function<void()>& otherwise = {});
  void loop(const std::function<void()>& body);
  void exit_unless(Reg condition) { emit({.code = Code::exit_unless, .inputs = {condition}}); }
  /// Calls `body` with first, first + step, ... below `end`.
  void counted_loop(Reg first, Reg end, Reg step, const std::function<void(Reg)>& body);

 private:
  using Key = std::tuple<Code, Opcode, DType, DType, int, std::int64_t, Regs>;

  /// Where a narrow element lies in a 32-bit integer.
  struct Field {
    Reg word;
    int first_byte;
  };

  Reg add_register(Register reg);
  const Key* definition(Reg reg, Code code, Opcode opcode = Opcode::constant) const;
  Reg fold(Opcode opcode, DType result, const Regs& inputs);
  Reg fold_number_or_extreme(const Regs& choice);
  /// The inputs of the `opcode` that made `reg`; none if something else did.
  Regs inputs_of(Reg reg, Opcode opcode) const;
  std::optional<Field> find_field(Reg element) const;
  Reg pick_bytes(Reg first, Reg second, int picks);
  Reg narrow_exactly(Reg wide, DType element);
  Reg pack_word(const Regs& elements);
  // The ways to make a word, the cheapest first. Each gives no_reg where it does not apply.
  Reg pack_constants(const Regs& elements);
  Reg pack_fields(const Regs& elements);
  Reg pack_results(const Regs& floats, DType element);
  Reg pack_casts(const Regs& elements);
  Instructions region(const std::function<void()>& body);

  Program& program_;
  bool paired_arithmetic_;
  Location location_;
  Instructions current_;
  std::map<std::pair<DType, Bits>, Reg> constants_;
  std::map<Key, Reg> known_;
  std::vector<std::map<Key, Reg>::iterator> known_order_;
  std::vector<std::optional<Key>> definitions_;
};

}  // namespace safetile::detail::gpu
