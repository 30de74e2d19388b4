// Instructions that only touch registers.
#include <safetile/element.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/gpu/simulator/instructions.hpp"
#include "backends/gpu/simulator/violation.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

struct Operands {
  const Bits* a;
  const Bits* b;
  const Bits* c;
  int lanes;
};

// The commonest operations have loops of their own, which the host's compiler vectorises; ir::evaluate does the rest.
bool compute_f32(Opcode code, const Operands& in, Row& result) {
  const auto real = [](Bits bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); };
  const auto each = [&](auto apply) {
    for (int i = 0; i < in.lanes; ++i) result[i] = bits_of(apply(real(in.a[i]), real(in.b[i]), real(in.c[i])));
    return true;
  };
  switch (code) {
    case Opcode::add: return each([](float a, float b, float) { return a + b; });
    case Opcode::sub: return each([](float a, float b, float) { return a - b; });
    case Opcode::mul: return each([](float a, float b, float) { return a * b; });
    case Opcode::fma: return each([](float a, float b, float c) { return std::fma(a, b, c); });
    default: return false;
  }
}

template <class Integer>
bool compute_integer(Opcode code, const Operands& in, Row& result) {
  const auto each = [&](auto apply) {
    for (int i = 0; i < in.lanes; ++i) result[i] = bits_of(static_cast<Integer>(apply(in.a[i], in.b[i])));
    return true;
  };
  switch (code) {
    case Opcode::add: return each([](Bits a, Bits b) { return a + b; });
    case Opcode::sub: return each([](Bits a, Bits b) { return a - b; });
    case Opcode::mul: return each([](Bits a, Bits b) { return a * b; });
    case Opcode::bit_and: return each([](Bits a, Bits b) { return a & b; });
    case Opcode::bit_or: return each([](Bits a, Bits b) { return a | b; });
    case Opcode::bit_xor: return each([](Bits a, Bits b) { return a ^ b; });
    case Opcode::lt: return each([](Bits a, Bits b) { return static_cast<Integer>(a) < static_cast<Integer>(b); });
    default: return false;
  }
}

bool compute_quickly(Opcode code, DType operand, const Operands& in, Row& result) {
  switch (operand) {
    case DType::f32: return compute_f32(code, in, result);
    case DType::i32: return compute_integer<std::int32_t>(code, in, result);
    case DType::u32: return compute_integer<std::uint32_t>(code, in, result);
    case DType::i64: return compute_integer<std::int64_t>(code, in, result);
    case DType::u64: return compute_integer<std::uint64_t>(code, in, result);
    default: return false;
  }
}

Bits pack(const Warp& warp, const Instruction& instruction, int lane) {
  const bool casts = instruction.code == Code::pack_cast;
  Bits word = 0;
  int shift = 0;
  for (const Reg reg : instruction.inputs) {
    const DType dtype = casts ? instruction.dtype : warp.dtype(reg);
    const Bits element = ir::evaluate(Opcode::cast, dtype, warp.dtype(reg), warp.read(reg)[lane]);
    const int width = 8 * size_of(dtype);
    if (shift + width > 32) fail("its elements do not fit a word");
    word |= (element & ((Bits{1} << width) - 1)) << shift;
    shift += width;
  }
  return word;
}

Bits unpack(Bits word, DType dtype, int index) {
  if (index < 0 || (index + 1) * size_of(dtype) > 4) fail("a word has no {} number {}", name_of(dtype), index);
  const Bits shifted = word >> (8 * size_of(dtype) * index);
  return ir::read_element(dtype, &shifted);
}

Bits widen_pair(Bits word, DType dtype, int pair) {
  const auto half = [&](int index) {
    return ir::evaluate(Opcode::cast, DType::f16, dtype, unpack(word, dtype, index));
  };
  return half(2 * pair) | half(2 * pair + 1) << 16;
}

Bits pick_bytes(Bits first, Bits second, int picks) {
  Bits word = 0;
  for (int byte = 0; byte < word_bytes; ++byte)
    word |= unpack((picks >> 4 * byte & 4) == 0 ? first : second, DType::u8, picks >> 4 * byte & 3) << 8 * byte;
  return word;
}

// In f64, so that this does not take for granted that going through f32 is the same.
Bits compute_pair(const Instruction& instruction, Bits a, Bits b) {
  const DType dtype = instruction.dtype;
  const auto half = [&](int index) {
    const auto wide = [&](Bits word) {
      return ir::evaluate(Opcode::cast, DType::f64, dtype, unpack(word, dtype, index));
    };
    return ir::evaluate(Opcode::cast, dtype, DType::f64,
                        ir::evaluate(instruction.opcode, DType::f64, DType::f64, wide(a), wide(b)));
  };
  return half(0) | half(1) << 16;
}

Bits lane_value(const Warp& warp, const Instruction& instruction, int lane) {
  const Machine& machine = *warp.machine;
  const DType dtype = warp.dtype(instruction.outputs[0]);
  switch (instruction.code) {
    case Code::unpack: return unpack(warp.read(instruction.inputs[0])[lane], dtype, instruction.index);
    case Code::widen_pair:
      return widen_pair(warp.read(instruction.inputs[0])[lane], instruction.dtype, instruction.index);
    case Code::pick_bytes:
      return pick_bytes(warp.read(instruction.inputs[0])[lane], warp.read(instruction.inputs[1])[lane],
                        static_cast<int>(warp.read(instruction.inputs[2])[lane]));
    case Code::compute_pair:
      return compute_pair(instruction, warp.read(instruction.inputs[0])[lane], warp.read(instruction.inputs[1])[lane]);
    case Code::add_elements:
      return warp.read(instruction.inputs[0])[lane] + warp.read(instruction.inputs[1])[lane] * instruction.index;
    case Code::shuffle_xor: return warp.read(instruction.inputs[0])[lane ^ instruction.index];
    case Code::shuffle_from: {
      const Bits source = instruction.inputs.size() > 1 ? warp.read(instruction.inputs[1])[lane] : instruction.index;
      if (source >= static_cast<Bits>(warp.lanes)) fail("there is no lane {}", source);
      return warp.read(instruction.inputs[0])[source];
    }
    case Code::thread_id: return warp.first_thread + lane;
    case Code::block_id: return warp.block->id;
    case Code::block_count: return machine.block_count;
    case Code::shared_buffer: return SharedMemory::base + instruction.offset;
    case Code::parameter: {
      const KernelParameter& parameter = machine.program.plan.parameters.at(instruction.index);
      const Bits value = parameter_value(parameter, machine.invocation, &machine.fault_flag);
      return ir::normalize(dtype, ir::normalize(parameter.dtype, value));
    }
    default: return pack(warp, instruction, lane);
  }
}

}  // namespace

void compute(Warp& warp, const Instruction& instruction, LaneMask active) {
  const Regs& inputs = instruction.inputs;
  const auto input = [&](std::size_t index) { return warp.read(inputs[std::min(index, inputs.size() - 1)]); };
  const Operands in{input(0), input(1), input(2), warp.lanes};
  const DType operand = warp.dtype(inputs.back());
  const DType dtype = warp.dtype(instruction.outputs[0]);
  Row result;
  if (!compute_quickly(instruction.opcode, operand, in, result)) {
    int previous = -1;
    for_each_lane(active, [&](int lane) {
      const bool same =
          previous >= 0 && in.a[lane] == in.a[previous] && in.b[lane] == in.b[previous] && in.c[lane] == in.c[previous];
      result[lane] = same ? result[previous]
                          : ir::evaluate(instruction.opcode, dtype, operand, in.a[lane], in.b[lane], in.c[lane]);
      previous = lane;
    });
  }
  warp.write(instruction.outputs[0], result.data(), active);
}

void produce_value(Warp& warp, const Instruction& instruction, LaneMask active) {
  if (instruction.code == Code::shuffle_xor || instruction.code == Code::shuffle_from) {
    warp.require_all(active);
    if (instruction.index < 0 || instruction.index >= warp.lanes) fail("there is no lane {}", instruction.index);
  }
  Row result;
  for_each_lane(active, [&](int lane) { result[lane] = lane_value(warp, instruction, lane); });
  warp.write(instruction.outputs[0], result.data(), active);
}

}  // namespace safetile::detail::gpu::simulator
