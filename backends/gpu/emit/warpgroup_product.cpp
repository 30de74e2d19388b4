#include "backends/gpu/emit/warpgroup_product.hpp"

#include <numeric>

#include "backends/gpu/emit/product_operand.hpp"

namespace safetile::detail::gpu {
namespace {

// The descriptor by which wgmma finds its part of an operand in shared memory.
class Descriptor {
 public:
  Descriptor(Context& context, const Op& product, int index, const Layout& sum)
      : builder_(context.builder), tile_(context.values.shared.at(product.operands[index])), own_axis_(index) {
    context.mark(tile_, false);
    const SharedLayout& layout = tile_.layout;
    std::vector<int> strides(log2_of(warpgroup_warps), 0);
    for (int bit = context.choice.block.lane_bits + log2_of(warpgroup_warps); bit < context.choice.block.bits();
         ++bit) {
      strides.push_back(sum.threads()[bit].axis == index ? layout.bit(sum.threads()[bit]).stride : 0);
    }
    const Reg start = builder_.add(
        tile_.base, builder_.cast(builder_.select_amounts(context.warp(), strides, Opcode::add), DType::u32));
    // Fields count 16 bytes. The leading offset, from strip to strip, is unused where K lies along the strip.
    const int leading = is_transposed() ? layout.bit({index, strip_elements()}).stride / 16 : 1;
    low_ = builder_.with(Opcode::bit_or, builder_.with(Opcode::shr, builder_.with(Opcode::bit_and, start, 0x3FFFF), 4),
                         leading << 16);
    const Bits swizzle_mode = 1 + log2_of(bank_row_bytes / layout.span());
    high_ = static_cast<Bits>(swizzle_rows * layout.span() / 16) << 32 | swizzle_mode << 62;
  }

  bool is_transposed() const { return tile_.layout.inner_axis() == own_axis_; }
  int strip_elements() const { return tile_.layout.span() / tile_.layout.element_bytes(); }

  Reg at(const Point& point) const {
    const Reg low = builder_.with(Opcode::add, low_, tile_.layout.at(point).stride / 16);
    return builder_.compute(Opcode::bit_or, {builder_.cast(low, DType::u64), builder_.constant(DType::u64, high_)});
  }

 private:
  ThreadBuilder& builder_;
  SharedTile tile_;
  int own_axis_;
  Reg low_;
  Bits high_;
};

// The widest instruction that tiles this warpgroup's columns, and starts on a strip or stays within one.
int widest_instruction(const Context& context, const Layout& sum, const Descriptor& b, DType operand) {
  int columns = sum.shape()[1];
  for (int bit = context.choice.block.lane_bits; bit < context.choice.block.bits(); ++bit) {
    if (sum.threads()[bit].axis == 1) columns = std::gcd(columns, sum.threads()[bit].step);
  }
  const int strip = b.is_transposed() ? b.strip_elements() : 8;
  // One instruction's sums cannot be spilled, and ptxas holds them to a thread's share of the registers at launch.
  constexpr int registers_in_block = 65536;
  constexpr int other_registers = 32;
  const int sums = registers_in_block / context.builder.program().plan.threads / 8 * 8 - other_registers;
  int width = std::min(256, 2 * sums);
  while (columns % width != 0 || !has_warpgroup_width(operand, width) ||
         (width != sum.shape()[1] && width % strip != 0 && strip % width != 0))
    width -= 8;
  return width;
}

}  // namespace

void start_warpgroup_product(Context& context, const Op& product, const RegisterTile& sums) {
  ThreadBuilder& builder = context.builder;
  const Descriptor b(context, product, 1, sums.layout);
  std::optional<Descriptor> a;
  std::optional<Operand> a_registers;
  if (context.layouts.inputs.contains(&product)) {
    a_registers.emplace(context, product, 0, sums.layout);
  } else {
    a.emplace(context, product, 0, sums.layout);
  }
  MatrixInstruction instruction = *context.choice.instructions.at(&product);
  instruction.n = widest_instruction(context, sums.layout, b, instruction.operand);
  instruction.a_transposed = a && a->is_transposed();
  instruction.b_transposed = b.is_transposed();
  const Fragments fragments = fragments_of(instruction);

  Instructions products;
  Instruction fence{.code = Code::warpgroup_fence};
  for (int k = 0; k < depth_of(context, product); k += instruction.k) {
    for (const Point& origin : instruction_origins(sums.layout, instruction)) {
      Instruction step{.code = Code::warpgroup_mma, .matrix = instruction};
      step.inputs = a ? Regs{a->at({origin[0], k})} : a_registers->words(fragments.a, {origin[0], k});
      if (!a) fence.inputs.insert(fence.inputs.end(), step.inputs.begin(), step.inputs.end());
      step.inputs.push_back(b.at({k, origin[1]}));
      for (const Point& offset : fragments.sum.elements) step.outputs.push_back(sums.at(origin + offset));
      products.push_back(std::move(step));
    }
  }
  fence.inputs.insert(fence.inputs.end(), sums.regs.begin(), sums.regs.end());
  builder.emit(std::move(fence));
  for (Instruction& step : products) builder.emit(std::move(step));
  builder.emit({.code = Code::warpgroup_commit});
}

}  // namespace safetile::detail::gpu
