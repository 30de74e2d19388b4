// Runs one thread of a Machine.
#include "translate/verify/emulator/machine.hpp"
#include "translate/verify/emulator/operations.hpp"

namespace safetile::detail::port {
namespace {

/// Whether a wrong value in its place would show.
bool is_telling(Type type, Value value) {
  if (!is_float(type)) return value.doubt == 0;
  const Real real = real_of(type, value);
  return std::isfinite(real.value) && real.tolerance <= std::abs(real.value) / 8;
}

}  // namespace

void Machine::check_alignment(std::uint64_t address, int shift) const {
  if ((address & low_bits(shift)) != 0) throw Fault{"accesses a misaligned address"};
}

Value Machine::load(Thread& thread, std::uint64_t address, int size) {
  const std::size_t number = region_at(address);
  if (number < program_.regions.size() && program_.regions[number].space == Space::local) {
    const Region& region = program_.regions[number];
    const std::int64_t offset = offset_at(address);
    if (offset < 0 || offset + size > region.bytes) memory_.overrun(address, false);
    const std::int64_t at = region.frame_offset + offset;
    return {load_bits(&thread.frame[at], size), load_bits(&thread.frame_doubt[at], size)};
  }
  if ((address & (size - 1)) != 0) throw Fault{"accesses a misaligned address"};
  return memory_.load(address, size);
}

void Machine::store(Thread& thread, std::uint64_t address, int size, Value value, Type type) {
  const std::size_t number = region_at(address);
  if (number >= program_.regions.size()) memory_.overrun(address, true);
  const Region& region = program_.regions[number];
  if (region.space == Space::local) {
    const std::int64_t offset = offset_at(address);
    if (offset < 0 || offset + size > region.bytes) memory_.overrun(address, true);
    store_bits(&thread.frame[region.frame_offset + offset], size, value.bits);
    store_bits(&thread.frame_doubt[region.frame_offset + offset], size, value.doubt);
    return;
  }
  if ((address & (size - 1)) != 0) throw Fault{"accesses a misaligned address"};
  if (thread.is_shaky) value.doubt = ~std::uint64_t{0};
  const bool changed = memory_.store(address, size, value);
  if (region.buffer < 0) return;
  ++block_stores_;
  if (!std::exchange(thread.has_written, true)) ++run_.writing_threads;
  const std::size_t instruction = memory_.viewpoint.now.instruction;
  if (changed && !run_.telling_stores[instruction]) run_.telling_stores[instruction] = is_telling(type, value);
}

/// Also fills.
void Machine::copy(Thread& thread, const Instruction& at) {
  const std::uint64_t to = thread.registers[at.a].bits;
  const Value source = thread.registers[at.b];
  const std::uint64_t bytes = thread.registers[at.c].bits;
  const bool fills = at.op == Op::fill;
  check_alignment(to, at.variant);
  if (!fills) check_alignment(source.bits, at.d);
  const std::uint64_t size = std::uint64_t{1} << std::countr_zero(to | bytes | (fills ? 0 : source.bits) | 4);
  const bool is_backwards = !fills && to > source.bits && to - source.bits < bytes;
  const std::uint64_t ones = low_bits(8 * static_cast<int>(size)) / 255;
  for (std::uint64_t i = 0; i < bytes; i += size) {
    const std::uint64_t offset = is_backwards ? bytes - size - i : i;
    const Value value = fills ? Value{source.bits % 256 * ones, source.doubt % 256 * ones}
                              : load(thread, source.bits + offset, static_cast<int>(size));
    // What is in doubt is most likely a float.
    store(thread, to + offset, static_cast<int>(size), value, size == 4 && value.doubt != 0 ? Type::f32 : Type::u32);
    run_.steps += 2;
    if (run_.steps > options_.most_steps) throw TooLong{};
  }
}

Value Machine::atomic(Thread& thread, const Instruction& at) {
  const std::uint64_t address = thread.registers[at.a].bits;
  memory_.viewpoint.block_used_atomics = true;
  memory_.viewpoint.now.is_atomic = 1;
  run_.tells_order |= at.immediate != 0;
  const Value old = load(thread, address, at.width / 8);
  store(thread, address, at.width / 8, updated(at, old, thread.registers[at.b], thread.registers[at.c]), at.type);
  memory_.viewpoint.now.is_atomic = 0;
  return old;
}

[[gnu::flatten]] void Machine::resume(int number) {
  Thread& thread = threads_[number];
  Viewpoint& view = memory_.viewpoint;
  view.now = {time_, static_cast<std::uint32_t>(block_ * 1024 + number)};
  view.warp_sync = thread.warp_sync;
  Value* const registers = thread.registers.data();
  const Instruction* const code = program_.code.data();

  // Steps are counted whenever the thread leaves a straight line.
  int next = thread.next;
  int line_start = next;
  const auto go_to = [&](std::int64_t target) {
    run_.steps += next - line_start;
    if (run_.steps > options_.most_steps) throw TooLong{};
    line_start = next = static_cast<int>(target);
  };
  const auto depend_on = [&](Value value) {
    if (value.doubt != 0) run_.had_toss_up = thread.is_shaky = true;
  };

  while (true) {
    const Instruction& at = code[next++];
    const Value a = registers[at.a];
    const Value b = registers[at.b];
    Value& result = registers[at.result];
    const auto signed_bits = [&](Value x) { return static_cast<std::uint64_t>(sign_extended(x.bits, at.width)); };
    const auto integer = [&](std::uint64_t bits) { return integer_result(at, bits, a.doubt | b.doubt); };
    const auto arithmetic = [&](std::uint64_t exact) {
      if (overflows(at, exact)) run_.is_dubious = true;
      return integer(exact);
    };
    const auto real = [&](Value x) { return real_of(at.type, x); };
    const auto may_fault = [&] { view.now.instruction = next - 1; };

    switch (at.op) {
      case Op::move: result = a; break;
      case Op::with_doubt: result = {a.bits, b.doubt}; break;
      case Op::select: result = selected(at, a, b, registers[at.c]); break;
      case Op::add: result = arithmetic(signed_bits(a) + signed_bits(b)); break;
      case Op::subtract: result = arithmetic(signed_bits(a) - signed_bits(b)); break;
      case Op::multiply: result = arithmetic(signed_bits(a) * signed_bits(b)); break;
      case Op::divide:
      case Op::remainder:
        may_fault();
        result = divided(at, a, b);
        break;
      case Op::less: result = truth(is_less(at, a, b), a.doubt | b.doubt); break;
      case Op::less_equal: result = truth(!is_less(at, b, a), a.doubt | b.doubt); break;
      case Op::minimum: result = integer(is_less(at, a, b) ? a.bits : b.bits); break;
      case Op::maximum: result = integer(is_less(at, a, b) ? b.bits : a.bits); break;
      case Op::multiply_high: result = integer(high_product(at, a, b)); break;
      case Op::shift_left:
      case Op::shift_right:
      case Op::shift_right_signed:
        if (b.bits >= at.width) run_.is_dubious = true;
        result = shifted(at, a, b);
        break;
      case Op::bit_and: result = {a.bits & b.bits, (a.doubt & (b.doubt | b.bits)) | (b.doubt & a.bits)}; break;
      case Op::bit_or: result = {a.bits | b.bits, (a.doubt & (b.doubt | ~b.bits)) | (b.doubt & ~a.bits)}; break;
      case Op::bit_xor: result = {a.bits ^ b.bits, a.doubt | b.doubt}; break;
      case Op::equal: result = truth(a.bits == b.bits, a.doubt | b.doubt); break;
      case Op::not_equal: result = truth(a.bits != b.bits, a.doubt | b.doubt); break;
      case Op::count_ones: result = integer(std::popcount(a.bits)); break;
      case Op::count_leading_zeros: result = integer(at.width - std::bit_width(a.bits)); break;
      case Op::count_trailing_zeros: result = integer(std::min<int>(std::countr_zero(a.bits), at.width)); break;
      case Op::absolute: result = integer(sign_extended(a.bits, at.width) < 0 ? 0 - a.bits : a.bits); break;
      case Op::truncate: result = {a.bits & low_bits(at.width), a.doubt & low_bits(at.width)}; break;
      case Op::extend_sign:
        result = {sign_extended(a.bits, at.variant) & low_bits(at.width),
                  sign_extended(a.doubt, at.variant) & low_bits(at.width)};
        break;
      case Op::index: result = {a.bits + signed_bits(b) * at.immediate, a.doubt | b.doubt}; break;

      case Op::float_add: result = value_of(at.type, sum(at.type, real(a), real(b))); break;
      case Op::float_subtract:
        result = value_of(at.type, sum(at.type, real(a), {-real(b).value, real(b).tolerance}));
        break;
      case Op::float_multiply:
        result = value_of(at.type, product(at.type, real(a), real(b), shape_.may_use_tf32));
        break;
      case Op::float_divide: result = value_of(at.type, quotient(at.type, real(a), real(b))); break;
      case Op::float_negate: result = {a.bits ^ std::uint64_t{1} << (at.width - 1), a.doubt}; break;
      case Op::float_compare: result = compared(at, real(a), real(b)); break;
      case Op::float_class: result = classified(at, a); break;
      case Op::float_convert: result = converted(at, a); break;
      case Op::float_to_integer: result = truncated(at, real(a), run_.is_dubious); break;
      case Op::integer_to_float: result = floated(at, a); break;
      case Op::function:
        result = value_of(at.type,
                          call_function(static_cast<int>(at.immediate), at.type, real(a), real(b), at.variant != 0));
        run_.steps += 16;
        break;

      case Op::load:
        may_fault();
        check_alignment(a.bits + at.immediate, at.variant);
        result = load(thread, a.bits + at.immediate, at.width / 8);
        if (a.doubt != 0) result.doubt = low_bits(at.width);
        break;
      case Op::store:
        may_fault();
        depend_on(a);
        check_alignment(a.bits + at.immediate, at.variant);
        store(thread, a.bits + at.immediate, at.width / 8, b, at.type);
        break;
      case Op::copy:
      case Op::fill:
        may_fault();
        depend_on({0, a.doubt | b.doubt});
        copy(thread, at);
        break;
      case Op::atomic:
        may_fault();
        depend_on(a);
        result = atomic(thread, at);
        break;
      case Op::fence:
        if (options_.sampling != Sampling::all) break;
        if (std::ssize(view.fenced_blocks) <= block_) view.fenced_blocks.resize(block_ + 1);
        view.fenced_blocks[block_] = true;
        break;

      case Op::jump: go_to(at.immediate); break;
      case Op::branch:
        depend_on(a);
        ++run_.edges[at.immediate + a.bits];
        go_to(a.bits != 0 ? static_cast<std::int64_t>(b.bits) : static_cast<std::int64_t>(registers[at.c].bits));
        break;
      case Op::fail: may_fault(); throw Fault{program_.reasons[at.immediate]};
      case Op::unsupported:
        throw CannotVerify("the emulator lacks " + program_.reasons[at.immediate] + ", at " +
                           line_of(program_, next - 1));
      case Op::exit:
      case Op::barrier:
      case Op::warp:
        go_to(next - 1);
        thread.next = next;
        return;
    }
  }
}

}  // namespace safetile::detail::port
