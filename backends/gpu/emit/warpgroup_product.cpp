#include "backends/gpu/emit/warpgroup_product.hpp"

#include <map>
#include <numeric>
#include <span>

#include "backends/gpu/emit/product_operand.hpp"
#include "backends/gpu/passes/finish_pieces.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int widest_columns = 256;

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
int widest_instruction(const Context& context, const Layout& sum, const Descriptor& b, DType operand,
                       int most_columns) {
  int columns = sum.shape()[1];
  for (int bit = context.choice.block.lane_bits; bit < context.choice.block.bits(); ++bit) {
    if (sum.threads()[bit].axis == 1) columns = std::gcd(columns, sum.threads()[bit].step);
  }
  const int strip = b.is_transposed() ? b.strip_elements() : 8;
  // One instruction's sums cannot be spilled, and ptxas holds them to a thread's share of the registers at launch.
  constexpr int registers_in_block = 65536;
  constexpr int other_registers = 32;
  const int sums = registers_in_block / context.builder.program().plan.threads / 8 * 8 - other_registers;
  int width = std::min(most_columns, 2 * sums);
  while (columns % width != 0 || !has_warpgroup_width(operand, width) ||
         (width != sum.shape()[1] && width % strip != 0 && strip % width != 0))
    width -= 8;
  return width;
}

class Product {
 public:
  Product(Context& context, const Op& product, const Layout& sum, int most_columns)
      : builder_(context.builder),
        b_(context, product, 1, sum),
        instruction_(*context.choice.instructions.at(&product)),
        depth_(depth_of(context, product)) {
    if (context.layouts.inputs.contains(&product)) {
      a_registers_.emplace(context, product, 0, sum);
    } else {
      a_.emplace(context, product, 0, sum);
    }
    instruction_.n = widest_instruction(context, sum, b_, instruction_.operand, most_columns);
    instruction_.b_transposed = b_.is_transposed();
    origins = instruction_origins(sum, instruction_);
  }

  /// Where its instructions start in the sum.
  std::vector<Point> origins;

  std::vector<Point> sum_elements() const { return fragments_of(instruction_).sum.elements; }

  /// Starts the instructions at some of the origins, as one group.
  void start(std::span<const Point> chosen, const RegisterTile& sums, bool overwrites, const PackedA& packed = {}) {
    const Fragments fragments = fragments_of(instruction_);
    Instructions steps;
    Regs written;
    Instruction fence{.code = Code::warpgroup_fence};
    for (int k = 0; k < depth_; k += instruction_.k) {
      std::map<int, Regs> a_words;
      for (const Point& origin : chosen) {
        Regs& a = a_words[origin[0]];
        if (!packed.empty()) a = packed.at({origin[0], k});
        if (a.empty()) {
          // Words are copied, so that nothing else can touch them while they are in flight.
          a = a_ ? Regs{a_->at({origin[0], k})} : builder_.read(a_registers_->words(fragments.a, {origin[0], k}));
          if (!a_) fence.inputs.insert(fence.inputs.end(), a.begin(), a.end());
        }
        Instruction step{.code = Code::warpgroup_mma, .inputs = a, .matrix = instruction_};
        step.matrix.a_transposed = a_ && a_->is_transposed();
        step.matrix.overwrites = overwrites && k == 0;
        step.matrix.stays_in_place = chosen.front() != origins.front();
        step.inputs.push_back(b_.at({k, origin[1]}));
        for (const Point& offset : fragments.sum.elements) step.outputs.push_back(sums.at(origin + offset));
        if (k == 0) written.insert(written.end(), step.outputs.begin(), step.outputs.end());
        steps.push_back(std::move(step));
      }
    }
    if (!overwrites) fence.inputs.insert(fence.inputs.end(), written.begin(), written.end());
    builder_.emit(std::move(fence));
    for (Instruction& step : steps) builder_.emit(std::move(step));
    builder_.emit({.code = Code::warpgroup_commit});
  }

 private:
  ThreadBuilder& builder_;
  Descriptor b_;
  std::optional<Descriptor> a_;
  std::optional<Operand> a_registers_;
  MatrixInstruction instruction_;
  int depth_;
};

}  // namespace

PackedA pack_a(Context& context, const Op& product) {
  const Layout& sum = context.layouts.values[product.result()].computed.front();
  const MatrixInstruction& instruction = *context.choice.instructions.at(&product);
  Operand a(context, product, 0, sum);
  PackedA packed;
  for (const Point& origin : instruction_origins(sum, instruction)) {
    for (int k = 0; k < depth_of(context, product); k += instruction.k) {
      Regs& words = packed[{origin[0], k}];
      if (words.empty()) words = context.builder.read(a.words(fragments_of(instruction).a, {origin[0], k}));
    }
  }
  return packed;
}

void start_warpgroup_product(Context& context, const Op& product, const RegisterTile& sums, bool overwrites,
                             const PackedA& packed) {
  Product whole(context, product, sums.layout, widest_columns);
  whole.start(whole.origins, sums, overwrites, packed);
}

RegisterTile multiply_in_pieces(Context& context, const Op& product) {
  ThreadBuilder& builder = context.builder;
  const Layout& layout = context.layouts.values[product.result()].computed.front();
  // Threads that fetch A and write B as well have room only for narrower pieces.
  const Op* b = context.analysis.definition(context.analysis.source_of_view(product.operands[1]));
  const bool is_crowded = context.layouts.inputs.contains(&product) && !context.choice.staged_loads.contains(b);
  Product pieces(context, product, layout, widest_columns / (is_crowded ? 4 : 2));
  const std::vector<Point> offsets = pieces.sum_elements();
  Regs variables(offsets.size());
  for (Reg& variable : variables) variable = builder.variable(context.analysis.type(product.result()).dtype);
  RegisterTile sums{layout, Regs(layout.register_count())};
  for (const Point& origin : pieces.origins) {
    const auto place = [&](const Regs& regs) {
      for (std::size_t i = 0; i < regs.size(); ++i) sums.regs[layout.find_register(origin + offsets[i])] = regs[i];
    };
    place(variables);
    pieces.start({&origin, 1}, sums, true);
    builder.emit({.code = Code::warpgroup_wait,
                  .inputs = variables,
                  .outputs = variables,
                  .index = &origin == &pieces.origins.back() ? 0 : ends_piece});
    place(builder.read(variables));
  }
  return sums;
}

}  // namespace safetile::detail::gpu
