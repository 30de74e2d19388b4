#include "backends/gpu/emit/multiply_fragments.hpp"

#include <safetile/element.hpp>

#include <span>
#include <utility>

namespace safetile::detail::gpu {
namespace {

Regs emit_mma(ThreadBuilder& builder, const MatrixInstruction& instruction, Regs a, Regs b, const Regs& sums) {
  if (instruction.family != MatrixFamily::mma_sync) std::swap(a, b);  // See fragments_of.
  a.insert(a.end(), b.begin(), b.end());
  a.insert(a.end(), sums.begin(), sums.end());
  return builder.emit({.code = Code::mma, .inputs = std::move(a), .matrix = instruction},
                      std::vector(sums.size(), builder.dtype(sums[0])));
}

// For values that bf16 holds exactly.
Reg f16_pair_to_bf16(ThreadBuilder& builder, Reg pair) {
  Regs halves = builder.unpack({pair}, DType::f16, 2);
  for (Reg& half : halves) {
    const Reg bits = builder.compute(Opcode::bitcast, DType::u32, {builder.cast(half, DType::f32)});
    half = builder.cast(builder.with(Opcode::shr, bits, 16), DType::u16);
  }
  return builder.pack(halves).front();
}

// An instruction on 8-bit floats as two on 16-bit ones. This reorders K, but in the same way for both operands.
Regs emit_widened_mma(Context& context, const MatrixInstruction& instruction, const Regs& a, const Regs& b, Regs sums) {
  ThreadBuilder& builder = context.builder;
  // CDNA2 flushes subnormal operands, and those of e5m2 are still subnormal as f16.
  const bool to_bf16 =
      context.analysis.target.architecture == Architecture::cdna2 && instruction.operand == DType::f8e5m2;
  const MatrixInstruction wide{instruction.family, instruction.m, instruction.n, instruction.k / 2,
                               to_bf16 ? DType::bf16 : DType::f16};
  for (std::size_t half = 0; half < 2; ++half) {
    const auto widen = [&](const Regs& words) {
      Regs pairs;
      for (int pair = 0; pair < 2; ++pair) {
        for (const Reg word : std::span(words).subspan(half * words.size() / 2, words.size() / 2)) {
          const Reg widened = builder.widen_pair(word, instruction.operand, pair);
          pairs.push_back(to_bf16 ? f16_pair_to_bf16(builder, widened) : widened);
        }
      }
      return pairs;
    };
    const Regs left = widen(a);
    sums = emit_mma(builder, wide, left, widen(b), sums);
  }
  return sums;
}

// CDNA3 reads 8-bit floats as FNUZ, where the bits of an e4m3 mean half as much, with two exceptions: 0x80 is NaN and
// not -0, and 0x7F and 0xFF are numbers. No byte carries into the next here.
Reg halve_to_fnuz(ThreadBuilder& builder, Reg word) {
  constexpr std::int64_t each_byte = 0x0101'0101;
  const auto signs = [&](Reg bytes) { return builder.with(Opcode::bit_and, bytes, 0x80 * each_byte); };
  const Reg magnitude = builder.with(Opcode::bit_and, word, 0x7F * each_byte);
  const Reg is_nan = builder.with(Opcode::shr, signs(builder.with(Opcode::add, magnitude, each_byte)), 7);
  const Reg sign_unless_zero = signs(builder.both(word, builder.with(Opcode::add, magnitude, 0x7F * each_byte)));
  return builder.compute(Opcode::bit_or, {sign_unless_zero, builder.add(magnitude, is_nan)});
}

Regs emit_fnuz_mma(ThreadBuilder& builder, const MatrixInstruction& instruction, Regs a, Regs b, Regs sums) {
  for (Regs* words : {&a, &b}) {
    for (Reg& word : *words) word = halve_to_fnuz(builder, word);
  }
  const Regs quarters = emit_mma(builder, instruction, a, b, Regs(sums.size(), builder.constant(DType::f32, 0)));
  const Reg four = builder.constant(DType::f32, bits_of(4.0F));
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = builder.compute(Opcode::fma, {quarters[i], four, sums[i]});
  return sums;
}

Regs emit_f32_mma(ThreadBuilder& builder, MatrixInstruction instruction, Reg a, Reg b, const Regs& sums) {
  instruction.operand = DType::f32;
  const Reg left = builder.cast(a, DType::f32);
  return emit_mma(builder, instruction, {left}, {builder.cast(b, DType::f32)}, sums);
}

bool must_widen(const Analysis& analysis, DType operand) {
  const Target& target = analysis.target;
  // FNUZ has no infinity. An e5m2 is the top byte of an f16, so it is widened in less time than it would be searched.
  if (target.architecture == Architecture::cdna3) return operand == DType::f8e5m2;
  return !target.fp8_matrix || (target.fp8_short_sums && !analysis.specialization.options.fast_accumulation);
}

}  // namespace

Regs multiply_fragments(Context& context, const MatrixInstruction& instruction, const Regs& a, const Regs& b,
                        const Regs& sums) {
  ThreadBuilder& builder = context.builder;
  if (is_fp8(instruction.operand)) {
    if (must_widen(context.analysis, instruction.operand)) return emit_widened_mma(context, instruction, a, b, sums);
    if (context.analysis.target.architecture == Architecture::cdna3)
      return emit_fnuz_mma(builder, instruction, a, b, sums);
  }
  if (instruction.family == MatrixFamily::mfma && instruction.operand == DType::tf32)
    return emit_f32_mma(builder, instruction, a[0], b[0], sums);
  return emit_mma(builder, instruction, a, b, sums);
}

}  // namespace safetile::detail::gpu
