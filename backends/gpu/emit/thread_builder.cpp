#include "backends/gpu/emit/thread_builder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/scalar.hpp"

namespace safetile::detail::gpu {
namespace {

// The vendor's compiler may unroll a loop of fewer instructions than this; a longer one gains nothing by it.
constexpr int short_loop = 96;

DType stored_type(DType element) { return element == DType::boolean ? DType::u8 : element; }

bool fills_words(DType element, int count) {
  return size_of(element) < word_bytes && count * size_of(element) % word_bytes == 0;
}

}  // namespace

ThreadBuilder::ThreadBuilder(Program& program, bool paired_arithmetic)
    : program_(program), paired_arithmetic_(paired_arithmetic) {}

void ThreadBuilder::finish() { program_.body = std::move(current_); }

Reg ThreadBuilder::add_register(Register reg) {
  program_.registers.push_back(reg);
  definitions_.emplace_back();
  return static_cast<Reg>(program_.registers.size()) - 1;
}

std::optional<Bits> ThreadBuilder::constant_value(Reg reg) const {
  const Register& found = program_.registers[reg];
  return found.kind == Register::Kind::constant ? std::optional(found.bits) : std::nullopt;
}

Reg ThreadBuilder::constant(DType dtype, Bits bits) {
  bits = ir::normalize(dtype, bits);
  const auto [entry, added] = constants_.try_emplace({dtype, bits}, no_reg);
  if (added) entry->second = add_register({dtype, Register::Kind::constant, bits});
  return entry->second;
}

Reg ThreadBuilder::parameter(const KernelParameter& parameter) {
  std::vector<KernelParameter>& all = program_.plan.parameters;
  const auto index = static_cast<int>(std::ranges::find(all, parameter) - all.begin());
  if (index == std::ssize(all)) all.push_back(parameter);
  return pure({.code = Code::parameter, .index = index}, parameter.dtype);
}

Reg ThreadBuilder::variable(DType dtype) { return add_register({dtype, Register::Kind::variable}); }

Reg ThreadBuilder::variable_from(Reg initial) {
  const Reg made = variable(dtype(initial));
  write(made, initial);
  return made;
}

Regs ThreadBuilder::variables_from(const Regs& initial) {
  Regs made;
  for (const Reg value : initial) made.push_back(variable_from(value));
  return made;
}

void ThreadBuilder::write(Reg variable, Reg value) {
  if (variable != value) emit({.code = Code::move, .inputs = {value}, .outputs = {variable}});
}

Reg ThreadBuilder::read(Reg variable) {
  return emit({.code = Code::move, .inputs = {variable}}, {dtype(variable)}).front();
}

void ThreadBuilder::write(const Regs& variables, const Regs& values) {
  for (std::size_t i = 0; i < variables.size(); ++i) write(variables[i], values[i]);
}

Regs ThreadBuilder::read(const Regs& variables) {
  Regs values;
  for (const Reg variable : variables) values.push_back(read(variable));
  return values;
}

void ThreadBuilder::emit(Instruction instruction) {
  if (instruction.guard != no_reg && is_true(instruction.guard)) instruction.guard = no_reg;
  const bool loads = instruction.code == Code::load_global || instruction.code == Code::load_shared;
  if (loads && instruction.guard == no_reg) instruction.inputs.resize(1);
  instruction.location = location_;
  current_.push_back(std::move(instruction));
}

Regs ThreadBuilder::emit(Instruction instruction, const std::vector<DType>& outputs) {
  for (const DType output : outputs) instruction.outputs.push_back(add_register({output}));
  emit(std::move(instruction));
  return current_.back().outputs;
}

Reg ThreadBuilder::pure(Instruction instruction, DType output) {
  const auto [entry, added] = known_.try_emplace({instruction.code, instruction.opcode, output, instruction.dtype,
                                                  instruction.index, instruction.offset, instruction.inputs},
                                                 no_reg);
  if (added) {
    entry->second = emit(std::move(instruction), {output}).front();
    definitions_[entry->second] = entry->first;
    known_order_.push_back(entry);
  }
  return entry->second;
}

const ThreadBuilder::Key* ThreadBuilder::definition(Reg reg, Code code, Opcode opcode) const {
  const std::optional<Key>& key = definitions_[reg];
  return key && std::get<Code>(*key) == code && std::get<Opcode>(*key) == opcode ? &*key : nullptr;
}

// expand_math spells fmin and fmax as choices around a min or max, and NVIDIA has one instruction for each.
Reg ThreadBuilder::fold_number_or_extreme(const Regs& choice) {
  const Regs tested = inputs_of(choice[0], Opcode::ne);
  if (program_.architecture != Architecture::nvidia || tested.empty() || tested[0] != tested[1] ||
      !is_float(dtype(tested[0]))) {
    return no_reg;
  }
  const Regs pair{tested[0], choice[1]};
  const Regs inner = inputs_of(choice[2], Opcode::select);
  const std::optional<Bits> number = constant_value(pair[1]);
  const bool is_number = number && ir::evaluate(Opcode::eq, DType::boolean, dtype(pair[1]), *number, *number, 0) != 0;
  const bool tests_second =
      !inner.empty() && inputs_of(inner[0], Opcode::ne) == Regs{pair[1], pair[1]} && inner[1] == pair[0];
  if (!is_number && !tests_second) return no_reg;
  const Reg extreme = tests_second ? inner[2] : choice[2];
  if (std::ranges::is_permutation(inputs_of(extreme, Opcode::min), pair)) return compute(Opcode::fmin, pair);
  return std::ranges::is_permutation(inputs_of(extreme, Opcode::max), pair) ? compute(Opcode::fmax, pair) : no_reg;
}

Reg ThreadBuilder::fold(Opcode opcode, DType result, const Regs& inputs) {
  const Reg a = inputs.front();
  const Reg b = inputs.back();
  if (std::ranges::all_of(inputs, [&](Reg input) { return constant_value(input).has_value(); })) {
    return constant(result, ir::evaluate(opcode, result, dtype(b), *constant_value(a),
                                         *constant_value(inputs[inputs.size() / 2]), *constant_value(b)));
  }
  if (opcode == Opcode::select) {
    if (constant_value(a)) return is_true(a) ? inputs[1] : b;
    if (const Regs inner = inputs_of(b, opcode); !inner.empty() && inner[0] == a) return select(a, inputs[1], inner[2]);
    return inputs[1] == b ? b : fold_number_or_extreme(inputs);
  }
  if (ir::info(opcode).form == ir::Form::conversion && dtype(a) == result) return a;
  if (const Key* inner = definition(a, Code::compute, Opcode::cast); inner != nullptr && opcode == Opcode::cast) {
    const Reg source = std::get<Regs>(*inner).front();
    if (is_integer(dtype(a)) && ir::is_exact_cast(dtype(source), dtype(a))) return cast(source, result);
  }
  if (const Key* packed = definition(a, Code::unpack);
      packed != nullptr && opcode == Opcode::cast && is_fp8(dtype(a))) {
    // 8-bit floats widen two at a time, and f16 holds them all.
    const int index = std::get<int>(*packed);
    const Reg pair = widen_pair(std::get<Regs>(*packed).front(), dtype(a), index / 2);
    return cast(pure({.code = Code::unpack, .inputs = {pair}, .index = index % 2}, DType::f16), result);
  }
  if (inputs.size() != 2) return no_reg;
  switch (ir::find_shortcut(opcode, dtype(b), constant_value(b), a == b)) {
    case ir::Shortcut::first: return a;
    case ir::Shortcut::second: return b;
    case ir::Shortcut::zero: return constant(result, 0);
    default: return no_reg;
  }
}

Reg ThreadBuilder::compute(Opcode opcode, DType result, Regs inputs) {
  if (inputs.size() == 2 && ir::is_commutative(opcode) && constant_value(inputs[0])) std::swap(inputs[0], inputs[1]);
  const Reg folded = fold(opcode, result, inputs);
  return folded != no_reg ? folded
                          : pure({.code = Code::compute, .inputs = std::move(inputs), .opcode = opcode}, result);
}

Reg ThreadBuilder::compute(Opcode opcode, Regs inputs) {
  const DType result = ir::info(opcode).form == ir::Form::compare ? DType::boolean : dtype(inputs.back());
  return compute(opcode, result, std::move(inputs));
}

Reg ThreadBuilder::negate_parts(Reg condition) {
  if (const Regs negated = inputs_of(condition, Opcode::bit_not); !negated.empty()) return negated[0];
  const Regs either = inputs_of(condition, Opcode::bit_or);
  const Regs wanted = either.empty() ? either : inputs_of(either[1], Opcode::bit_not);
  return wanted.empty() ? negate(condition) : both(wanted[0], negate_parts(either[0]));
}

Reg ThreadBuilder::select_amounts(Reg index, const std::vector<int>& amounts, Opcode join) {
  Reg total = i32(0);
  for (std::size_t first = 0, end = 0; first < amounts.size(); first = end) {
    // Bits whose amounts double are one field.
    end = first + 1;
    while (end < amounts.size() && amounts[end] == 2 * amounts[end - 1] &&
           (join == Opcode::add || std::has_single_bit(static_cast<unsigned>(amounts[first])))) {
      ++end;
    }
    if (amounts[first] == 0) continue;
    const Reg field =
        with(Opcode::bit_and, with(Opcode::shr, index, static_cast<int>(first)), (1 << (end - first)) - 1);
    total = compute(join, {total, with(Opcode::mul, field, amounts[first])});
  }
  return total;
}

std::vector<DType> ThreadBuilder::packed_types(DType element, int count) {
  if (fills_words(element, count)) return std::vector<DType>(count * size_of(element) / word_bytes, DType::u32);
  return std::vector<DType>(count, stored_type(element));
}

Regs ThreadBuilder::inputs_of(Reg reg, Opcode opcode) const {
  const Key* key = definition(reg, Code::compute, opcode);
  return key == nullptr ? Regs{} : std::get<Regs>(*key);
}

std::optional<ThreadBuilder::Field> ThreadBuilder::find_field(Reg element) const {
  const int bytes = size_of(dtype(element));
  if (const Key* key = definition(element, Code::unpack))
    return Field{std::get<Regs>(*key).front(), std::get<int>(*key) * bytes};
  if (const Regs same = inputs_of(element, Opcode::bitcast); !same.empty()) return find_field(same[0]);
  const Regs cut = inputs_of(element, Opcode::cast);
  if (cut.empty() || !is_integer(dtype(element)) || (dtype(cut[0]) != DType::u32 && dtype(cut[0]) != DType::i32))
    return std::nullopt;
  const Regs shift = inputs_of(cut[0], Opcode::shr);
  for (int byte = 1; !shift.empty() && byte + bytes <= word_bytes; ++byte) {
    if (constant_value(shift[1]) == static_cast<Bits>(byte) * 8) return Field{shift[0], byte};
  }
  return Field{cut[0], 0};
}

Reg ThreadBuilder::pick_bytes(Reg first, Reg second, int picks) {
  constexpr int first_word = 0x3210;
  constexpr int other_word = 0x4444;
  if (picks == first_word) return first;
  Regs inputs{first, second, constant(DType::u32, picks)};
  // Words that some lanes have swapped need not move, since those lanes can pick otherwise.
  const Regs swap = inputs_of(first, Opcode::select);
  if (!swap.empty() && inputs_of(second, Opcode::select) == Regs{swap[0], swap[2], swap[1]})
    inputs = {swap[1], swap[2], select(swap[0], inputs[2], constant(DType::u32, picks ^ other_word))};
  return pure({.code = Code::pick_bytes, .inputs = inputs}, DType::u32);
}

// The `element` that has the value of an f32, if one is at hand.
Reg ThreadBuilder::narrow_exactly(Reg wide, DType element) {
  if (const std::optional<Bits> bits = constant_value(wide)) {
    const Reg narrow = cast(wide, element);
    return constant_value(cast(narrow, DType::f32)) == bits ? narrow : no_reg;
  }
  const Regs source = inputs_of(wide, Opcode::cast);
  return !source.empty() && dtype(source[0]) == element ? source[0] : no_reg;
}

Reg ThreadBuilder::pack_constants(const Regs& elements) {
  const int width = 8 * size_of(dtype(elements[0]));
  Bits bits = 0;
  for (int i = 0; i < std::ssize(elements); ++i) {
    const std::optional<Bits> value = constant_value(elements[i]);
    if (!value) return no_reg;
    bits |= (*value & ((1U << width) - 1)) << (i * width);
  }
  return constant(DType::u32, bits);
}

Reg ThreadBuilder::pack_fields(const Regs& elements) {
  Regs words;
  int picked = 0;
  int picks = 0;
  for (const Reg element : elements) {
    const std::optional<Field> field = find_field(element);
    if (!field) return no_reg;
    if (std::ranges::count(words, field->word) == 0) words.push_back(field->word);
    const int first_byte = (field->word == words[0] ? 0 : word_bytes) + field->first_byte;
    for (int byte = 0; byte < size_of(dtype(element)); ++byte) picks |= (first_byte + byte) << 4 * picked++;
  }
  if (words.size() > 2) return no_reg;
  const Reg first = cast(words.front(), DType::u32);
  return pick_bytes(first, cast(words.back(), DType::u32), picks);
}

// An f32 has over twice the digits of these types, so a result that is rounded through it equals one rounded once.
Reg ThreadBuilder::pack_results(const Regs& floats, DType element) {
  if (!paired_arithmetic_ || floats.size() != 2) return no_reg;
  for (const Opcode opcode : {Opcode::add, Opcode::sub, Opcode::mul}) {
    Regs operands;
    for (const Reg result : floats) {
      for (const Reg input : inputs_of(result, opcode)) operands.push_back(narrow_exactly(input, element));
    }
    if (operands.size() != 4 || std::ranges::count(operands, no_reg) > 0) continue;
    return pure({.code = Code::compute_pair,
                 .inputs = {pack_word({operands[0], operands[2]}), pack_word({operands[1], operands[3]})},
                 .opcode = opcode,
                 .dtype = element},
                DType::u32);
  }
  return no_reg;
}

Reg ThreadBuilder::pack_casts(const Regs& elements) {
  const DType element = dtype(elements[0]);
  Regs floats;
  for (const Reg reg : elements) {
    const Regs source = inputs_of(reg, Opcode::cast);
    if (!is_float(element) || source.empty() || dtype(source[0]) != DType::f32) return no_reg;
    floats.push_back(source[0]);
  }
  const Reg paired = pack_results(floats, element);
  return paired != no_reg ? paired : pure({.code = Code::pack_cast, .inputs = floats, .dtype = element}, DType::u32);
}

Reg ThreadBuilder::pack_word(const Regs& elements) {
  // However the word is made, it is remembered as a pack, so that a chain of results is followed only once.
  const Key key{Code::pack, Opcode::constant, DType::u32, DType::none, 0, 0, elements};
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  Reg word = pack_constants(elements);
  if (word == no_reg) word = pack_fields(elements);
  if (word == no_reg) word = pack_casts(elements);
  if (word == no_reg) return pure({.code = Code::pack, .inputs = elements}, DType::u32);
  known_order_.push_back(known_.emplace(key, word).first);
  return word;
}

Regs ThreadBuilder::pack(Regs elements) {
  const DType element = stored_type(dtype(elements[0]));
  for (Reg& reg : elements) reg = cast(reg, element);
  if (!fills_words(element, static_cast<int>(elements.size()))) return elements;
  Regs words;
  const int in_word = word_bytes / size_of(element);
  for (auto first = elements.begin(); first != elements.end(); first += in_word)
    words.push_back(pack_word({first, first + in_word}));
  return words;
}

Regs ThreadBuilder::round_in_pairs(Regs elements) {
  const DType element = dtype(elements[0]);
  if (!paired_arithmetic_ || (element != DType::f16 && element != DType::bf16)) return elements;
  for (std::size_t i = 0; i + 1 < elements.size(); i += 2) {
    const Reg word = pack_casts({elements[i], elements[i + 1]});
    if (word != no_reg) std::ranges::copy(unpack({word}, element, 2), elements.begin() + i);
  }
  return elements;
}

Regs ThreadBuilder::unpack(const Regs& packed, DType element, int count) {
  const int in_each = count / static_cast<int>(packed.size());
  Regs elements;
  for (const Reg reg : packed) {
    for (int i = 0; i < in_each; ++i) {
      const Reg stored =
          in_each == 1 ? reg : pure({.code = Code::unpack, .inputs = {reg}, .index = i}, stored_type(element));
      elements.push_back(cast(stored, element));
    }
  }
  return elements;
}

Instructions ThreadBuilder::region(const std::function<void()>& body) {
  Instructions outer = std::exchange(current_, {});
  const std::size_t known_outside = known_order_.size();
  if (body) body();
  for (; known_order_.size() > known_outside; known_order_.pop_back()) known_.erase(known_order_.back());
  return std::exchange(current_, std::move(outer));
}

void ThreadBuilder::branch(Reg condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  if (constant_value(condition)) {
    if (const auto& taken = is_true(condition) ? then : otherwise) taken();
    return;
  }
  emit({.code = Code::branch, .inputs = {condition}, .body = region(then), .otherwise = region(otherwise)});
}

void ThreadBuilder::loop(const std::function<void()>& body) {
  Instructions instructions = region(body);
  int length = 0;
  walk(instructions,
       [&](const Instruction& instruction) { length += instruction.code == Code::mbarrier_wait ? short_loop : 1; });
  emit({.code = Code::loop, .count = length < short_loop ? 0 : 1, .body = std::move(instructions)});
}

void ThreadBuilder::counted_loop(Reg first, Reg end, Reg step, const std::function<void(Reg)>& body) {
  const Reg counter = variable_from(first);
  loop([&] {
    const Reg index = read(counter);
    exit_unless(less(index, end));
    body(index);
    write(counter, add(index, step));
  });
}

}  // namespace safetile::detail::gpu
