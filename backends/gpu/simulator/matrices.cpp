// Matrix instructions. The layouts are written from the vendors' descriptions (the PTX ISA, CUTLASS's canonical wgmma
// layouts, AMD's matrix instruction calculator) and share nothing with the compiler's, so that each checks the other.
#include <safetile/element.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "backends/gpu/simulator/instructions.hpp"
#include "backends/gpu/simulator/violation.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

/// The rows of A and of the sums that one warp holds, in every family.
constexpr int warp_rows = 16;
constexpr int max_depth = 64;
constexpr int max_columns = 256;

/// A place in an operand: along M or N, and along K. In the sums, along M and along N.
struct Place {
  int outer;
  int inner;
};

/// Where a lane's element number `i` lies, for operands of which it holds `count`, with `per_word` in a register.
struct Fragments {
  Place (*a)(int lane, int i, int per_word, int count);
  Place (*b)(int lane, int i, int per_word, int count);
  Place (*sum)(int lane, int i);
};

// A warp of a wgmma holds its 16 rows of A and of the sums as mma.sync does, with more columns.
constexpr Fragments nvidia_fragments{[](int lane, int i, int per_word, int /*count*/) {
  const int word = i / per_word;
  return Place{lane / 4 + word % 2 * 8, (lane % 4 + word / 2 * 4) * per_word + i % per_word};
}, [](int lane, int i, int per_word, int /*count*/) {
  return Place{lane / 4, (lane % 4 + i / per_word * 4) * per_word + i % per_word};
}, [](int lane, int i) { return Place{lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2}; }};

constexpr Place mfma_operand(int lane, int i, int /*per_word*/, int count) {
  return {lane % 16, lane / 16 * count + i};
}
constexpr Fragments mfma_fragments{mfma_operand, mfma_operand,
                                   [](int lane, int i) { return Place{lane / 16 * 4 + i, lane % 16}; }};

constexpr Place wmma_operand(int lane, int i, int /*per_word*/, int /*count*/) { return {lane % 16, i}; }
constexpr Fragments wmma_fragments{wmma_operand, wmma_operand,
                                   [](int lane, int i) { return Place{2 * i + lane / 16, lane % 16}; }};

// A chip of no CDNA generation that has MFMA has CDNA3's, without the 8-bit floats.
bool has_mfma(Architecture chip, DType operand, int k) {
  switch (operand) {
    case DType::f32: return k == 4;
    case DType::f16:
    case DType::bf16: return k == 16 || (k == 32 && chip == Architecture::cdna4);
    case DType::f8e4m3:
    case DType::f8e5m2: return k == 32 && (chip == Architecture::cdna3 || chip == Architecture::cdna4);
    case DType::i8: return k == (chip == Architecture::cdna2 ? 16 : 32) || (k == 64 && chip == Architecture::cdna4);
    default: return false;
  }
}

bool has_wmma(DType operand, int k) {
  return k == 16 && (operand == DType::f16 || operand == DType::bf16 || operand == DType::i8 || operand == DType::u8);
}

int nvidia_depth(DType operand) {
  switch (operand) {
    case DType::tf32: return 8;
    case DType::f16:
    case DType::bf16: return 16;
    case DType::f8e4m3:
    case DType::f8e5m2:
    case DType::i8:
    case DType::u8: return 32;
    default: return -1;
  }
}

void check_shape(const Warp& warp, const Instruction& instruction) {
  const MatrixInstruction& matrix = instruction.matrix;
  const bool is_square = matrix.m == 16 && matrix.n == 16;
  const bool has_nvidia_depth = matrix.k == nvidia_depth(matrix.operand);
  bool known = (matrix.family == MatrixFamily::wgmma) == (instruction.code == Code::warpgroup_mma);
  switch (matrix.family) {
    case MatrixFamily::mma_sync:
      known = known && has_nvidia_depth && warp.lanes == 32 && matrix.m == 16 && matrix.n == 8;
      break;
    case MatrixFamily::mfma:
      known = known && warp.lanes == 64 && is_square &&
              has_mfma(warp.machine->program.architecture, matrix.operand, matrix.k);
      break;
    case MatrixFamily::wmma:
      known = known && warp.lanes == 32 && is_square && has_wmma(matrix.operand, matrix.k);
      break;
    case MatrixFamily::wgmma:
      known = known && has_nvidia_depth && warp.lanes == 32 && warp.machine->program.plan.threads % 128 == 0 &&
              matrix.m == 64 && matrix.n > 0 && matrix.n <= max_columns &&
              matrix.n % (is_integer(matrix.operand) && matrix.n > 24 ? 16 : 8) == 0;
  }
  if (!known) {
    fail("no m{}n{}k{} instruction on {} is known for this block", matrix.m, matrix.n, matrix.k,
         name_of(matrix.operand));
  }
  if (std::ssize(instruction.outputs) * warp.lanes != warp_rows * matrix.n) fail("it has the wrong number of sums");
}

template <DType Type>
float look_up(const std::byte* element) {
  static const std::vector<float> values = [] {
    std::vector<float> all(std::size_t{1} << 8 * size_of(Type));
    for (Bits bits = 0; bits < all.size(); ++bits) all[bits] = static_cast<float>(decode_float(Type, bits));
    return all;
  }();
  std::size_t bits = 0;
  std::memcpy(&bits, element, size_of(Type));
  return values[bits];
}

/// A float holds every operand exactly, and also any one instruction's sum of integers.
float decode(DType dtype, const std::byte* element) {
  switch (dtype) {
    case DType::f16: return look_up<DType::f16>(element);
    case DType::bf16: return look_up<DType::bf16>(element);
    case DType::f8e4m3: return look_up<DType::f8e4m3>(element);
    case DType::f8e5m2: return look_up<DType::f8e5m2>(element);
    case DType::i8: return std::to_integer<std::int8_t>(*element);
    case DType::u8: return std::to_integer<std::uint8_t>(*element);
    default: {
      constexpr std::uint32_t tf32_bits = 0xFFFFE000;
      std::uint32_t bits = 0;
      std::memcpy(&bits, element, sizeof bits);
      return std::bit_cast<float>(dtype == DType::tf32 ? bits & tf32_bits : bits);
    }
  }
}

/// CDNA3's 8-bit floats have an exponent bias of 8 or 16, no infinity, and their one NaN in place of -0.
float decode_fnuz(DType dtype, int bits) {
  if (bits == 0x80) return std::numeric_limits<float>::quiet_NaN();
  const int fraction_bits = dtype == DType::f8e4m3 ? 3 : 2;
  const int bias = dtype == DType::f8e4m3 ? 8 : 16;
  const int exponent = (bits & 0x7F) >> fraction_bits;
  const int significand = bits % (1 << fraction_bits) + (exponent == 0 ? 0 : 1 << fraction_bits);
  return std::ldexp(static_cast<float>(bits > 0x80 ? -significand : significand),
                    std::max(exponent, 1) - bias - fraction_bits);
}

float decode_on(Architecture chip, DType dtype, const std::byte* element) {
  if (chip == Architecture::cdna3 && is_fp8(dtype)) return decode_fnuz(dtype, std::to_integer<int>(*element));
  const float value = decode(dtype, element);
  // CDNA2 flushes subnormal operands of 16 bits.
  const bool flushes = chip == Architecture::cdna2 && size_of(dtype) == 2 &&
                       std::abs(value) < (dtype == DType::f16 ? 0x1p-14F : 0x1p-126F);
  return flushes ? std::copysign(0.0F, value) : value;
}

/// An operand, indexed by K and then by M or N.
using Operand = std::array<std::array<float, max_columns>, max_depth>;

void gather(const Warp& warp, std::span<const Reg> words, DType dtype, Place (*layout)(int, int, int, int),
            Operand& out) {
  const int size = size_of(dtype);
  const int per_word = word_bytes / size;
  const int count = static_cast<int>(words.size()) * per_word;
  const Architecture chip = warp.machine->program.architecture;
  for (int i = 0; i < count; ++i) {
    const Bits* row = warp.read(words[i / per_word]);
    for (int lane = 0; lane < warp.lanes; ++lane) {
      const Place place = layout(lane, i, per_word, count);
      out[place.inner][place.outer] =
          decode_on(chip, dtype, reinterpret_cast<const std::byte*>(row + lane) + i % per_word * size);
    }
  }
}

template <const Fragments& Layout>
void accumulate(Warp& warp, const Instruction& instruction, const Operand& a, const Operand& b,
                std::span<const Reg> sums) {
  const MatrixInstruction& matrix = instruction.matrix;
  const int columns = matrix.n;
  const bool whole = is_integer(matrix.operand);
  std::array<std::array<float, max_columns>, warp_rows> total;
  for (auto& row : total) std::fill_n(row.begin(), columns, 0.0F);
  for (int i = 0; i < std::ssize(sums) && !matrix.overwrites && !whole; ++i) {
    const Bits* row = warp.read(sums[i]);
    for (int lane = 0; lane < warp.lanes; ++lane) {
      const Place place = Layout.sum(lane, i);
      total[place.outer][place.inner] = std::bit_cast<float>(static_cast<std::uint32_t>(row[lane]));
    }
  }
  for (int m = 0; m < warp_rows; ++m) {
    for (int k = 0; k < matrix.k; ++k) {
      if (matrix.operand == DType::f32) {
        for (int n = 0; n < columns; ++n) total[m][n] = std::fma(a[k][m], b[k][n], total[m][n]);
      } else {
        for (int n = 0; n < columns; ++n) total[m][n] += a[k][m] * b[k][n];
      }
    }
  }
  // By published measurements, a wgmma on 8-bit floats cuts its sums to 13 bits of fraction.
  const Bits dropped = matrix.family == MatrixFamily::wgmma && is_fp8(matrix.operand) ? 0x3FF : 0;
  for (int i = 0; i < std::ssize(sums); ++i) {
    const Bits* old = warp.read(sums[i]);
    Row row;
    for (int lane = 0; lane < warp.lanes; ++lane) {
      const Place place = Layout.sum(lane, i);
      const float value = total[place.outer][place.inner];
      row[lane] =
          whole ? ir::normalize(DType::i32, (matrix.overwrites ? 0 : old[lane]) + static_cast<std::int64_t>(value))
                : bits_of(value) & ~dropped;
    }
    warp.write(instruction.outputs[i], row.data(), warp.all());
  }
}

template <const Fragments& Layout>
void multiply_fragments(Warp& warp, const Instruction& instruction) {
  const MatrixInstruction& matrix = instruction.matrix;
  const int copies = matrix.family == MatrixFamily::wmma ? 2 : 1;
  const std::size_t a_words = copies * matrix.m * matrix.k * size_of(matrix.operand) / word_bytes / warp.lanes;
  const std::size_t b_words = a_words * matrix.n / matrix.m;
  const std::span<const Reg> inputs = instruction.inputs;
  if (inputs.size() != a_words + b_words + instruction.outputs.size()) fail("it has the wrong number of inputs");
  for (const Reg word : inputs.first(copies == 2 ? a_words + b_words : 0)) {
    const Bits* row = warp.read(word);
    if (!std::equal(row, row + 16, row + 16)) fail("the two halves of the wave differ in register {}", word);
  }
  Operand a;
  Operand b;
  gather(warp, inputs.first(a_words), matrix.operand, Layout.a, a);
  gather(warp, inputs.subspan(a_words, b_words), matrix.operand, Layout.b, b);
  accumulate<Layout>(warp, instruction, a, b, inputs.last(instruction.outputs.size()));
}

/// The fields of a wgmma matrix descriptor, in bytes.
struct Descriptor {
  std::uint32_t start;
  std::uint32_t leading;
  std::uint32_t stride;
  int span;  ///< Of the swizzle; 16 for none.

  /// The address of 16 bytes. Eight of them, at successive values of `row`, make a core matrix; `column` counts along
  /// the axis of unit stride, which is K unless the operand is `transposed`.
  std::uint32_t address(int row, int column, bool transposed) const {
    const int per_span = span / line_bytes;
    const bool swapped = transposed && span == line_bytes;
    const std::uint32_t across_rows = swapped ? leading : stride;
    const std::uint32_t across_spans = swapped ? stride : leading;
    return swizzle(start + row % 8 * span + row / 8 * across_rows + column % per_span * line_bytes +
                       column / per_span * across_spans,
                   span);
  }
};

Descriptor read_descriptor(const Warp& warp, Reg reg) {
  const Bits* row = warp.read(reg);
  const Bits bits = row[0];
  if (std::count(row, row + warp.lanes, bits) != warp.lanes) fail("its lanes give different descriptors");
  constexpr Bits field = 0x3FFF;
  if ((bits & ~(field | field << 16 | field << 32 | Bits{3} << 62)) != 0) {
    fail("descriptor {:#x} has a base offset or a reserved bit set", bits);
  }
  const auto bytes_at = [&](int shift) { return static_cast<std::uint32_t>((bits >> shift & field) << 4); };
  constexpr std::array spans{line_bytes, 128, 64, 32};
  return {bytes_at(0), bytes_at(16), bytes_at(32), spans[bits >> 62]};
}

void fetch(Warp& warp, const Accessor& reader, Reg descriptor_register, int extent, bool transposed, Operand& out) {
  const MatrixInstruction& matrix = reader.access.instruction->matrix;
  const Descriptor descriptor = read_descriptor(warp, descriptor_register);
  const int size = size_of(matrix.operand);
  const int per_line = line_bytes / size;
  for (int row = 0; row < (transposed ? matrix.k : extent); ++row) {
    for (int column = 0; column < (transposed ? extent : matrix.k) / per_line; ++column) {
      const std::uint32_t address = descriptor.address(row, column, transposed);
      const std::byte* line = warp.block->shared.access(warp.machine->ordering, reader, address, line_bytes);
      for (int i = 0; i < per_line; ++i) {
        const int along = column * per_line + i;
        (transposed ? out[row][along] : out[along][row]) = decode(matrix.operand, line + i * size);
      }
    }
  }
}

void hold_register(Warp& warp, const Instruction& instruction, Reg reg, Ticket ticket) {
  if (warp.machine->program.registers[reg].kind == Register::Kind::constant) return;
  Warp::MatrixUse& use = warp.matrix_uses[reg];
  if (use.fences_before_write == warp.matrix_fences) {
    fail("a missing warpgroup_fence: there was none since register {} was written", reg);
  }
  use.instruction = &instruction;
  use.ticket = ticket;
}

}  // namespace

void mma(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  check_shape(warp, instruction);
  if (instruction.matrix.family == MatrixFamily::mfma) {
    multiply_fragments<mfma_fragments>(warp, instruction);
  } else if (instruction.matrix.family == MatrixFamily::wmma) {
    multiply_fragments<wmma_fragments>(warp, instruction);
  } else {
    multiply_fragments<nvidia_fragments>(warp, instruction);
  }
}

void warpgroup_mma(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  check_shape(warp, instruction);
  const MatrixInstruction& matrix = instruction.matrix;
  const Regs& inputs = instruction.inputs;
  const bool a_in_registers = inputs.size() == 5;
  if (!a_in_registers && inputs.size() != 2) fail("it has the wrong number of inputs");
  if (a_in_registers && matrix.a_transposed) fail("an operand in registers cannot be transposed");
  if ((matrix.a_transposed || matrix.b_transposed) && size_of(matrix.operand) != 2) {
    fail("an operand of {} cannot be transposed", name_of(matrix.operand));
  }

  // The warp reads as one, so it may rely only on what all its lanes know.
  Accessor reader = warp.accessor(instruction, 0, Access::Kind::read);
  Clock common;
  for (int lane = 1; lane < warp.lanes; ++lane) {
    if (warp.clocks[lane] == warp.clocks[lane - 1]) continue;
    if (reader.clock != &common) common = *std::exchange(reader.clock, &common);
    common.meet(*warp.clocks[lane]);
  }
  reader.thread = -1;
  reader.needs_fence = true;
  reader.access.lanes = active;
  reader.access.end = Access::End::warp_wait;
  reader.access.time = warp.matrix_groups.add(warp.machine->ordering, instruction);

  for (const Reg reg : instruction.outputs) hold_register(warp, instruction, reg, reader.access.time);
  Operand a;
  Operand b;
  if (a_in_registers) {
    const auto words = std::span(inputs).first(4);
    for (const Reg reg : words) hold_register(warp, instruction, reg, reader.access.time);
    gather(warp, words, matrix.operand, nvidia_fragments.a, a);
  } else {
    // Nothing promises that a warp reads only the rows of A that it needs, so it counts as reading all of them.
    fetch(warp, reader, inputs[0], matrix.m, matrix.a_transposed, a);
    const int first_row = warp.first_thread / warp.lanes % 4 * warp_rows;
    for (auto& column : std::span(a).first(matrix.k))
      std::memmove(column.data(), &column[first_row], warp_rows * sizeof(float));
  }
  fetch(warp, reader, inputs.back(), matrix.n, matrix.b_transposed, b);
  accumulate<nvidia_fragments>(warp, instruction, a, b, instruction.outputs);
}

void watch_matrix_registers(Warp& warp, const Instruction& instruction) {
  const Code code = instruction.code;
  if (code == Code::warpgroup_mma || code == Code::warpgroup_fence || code == Code::warpgroup_wait) return;
  const auto require_free = [&](Reg reg) {
    const Warp::MatrixUse& use = warp.matrix_uses[reg];
    if (use.instruction != nullptr && warp.matrix_groups.is_pending(use.ticket)) {
      fail("it touches register {} while {} is in flight", reg, describe(*use.instruction));
    }
  };
  for (const Reg reg : instruction.inputs) require_free(reg);
  for (const Reg reg : instruction.outputs) {
    require_free(reg);
    warp.matrix_uses[reg].fences_before_write = warp.matrix_fences;
  }
}

}  // namespace safetile::detail::gpu::simulator
