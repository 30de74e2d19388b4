#include "backends/gpu/emit/product.hpp"

#include <numeric>

#include "backends/gpu/emit/shared_access.hpp"
#include "backends/gpu/layout/matrix_layout.hpp"

namespace safetile::detail::gpu {
namespace {

// An operand of a warp's matrix instructions, in registers or in shared memory.
class Operand {
 public:
  Operand(Context& context, const Op& product, int index, const Layout& sum)
      : builder_(context.builder),
        type_(context.analysis.type(product.operands[index])),
        layout_(operand_layout(context.choice.instructions.at(&product), sum, index, type_.shape)) {
    if (index == 0 && context.layouts.inputs.contains(&product)) {
      registers_ = context.values.get(product.operands[index], layout_);
      return;
    }
    const SharedTile& tile = context.values.shared.at(product.operands[index]);
    context.mark(tile, false);
    shared_.emplace(context, tile, layout_, type_.dtype, SharedAccess::Direction::read);
  }

  Regs words(const Fragment& fragment, const Point& origin) {
    Regs elements;
    for (const Point& offset : fragment.elements) {
      const Point point = origin + offset;
      if (layout_.find_register(point) < 0) {
        elements.push_back(builder_.constant(type_.dtype, 0));
      } else {
        elements.push_back(shared_ ? shared_->read(point) : registers_.at(point));
      }
    }
    return builder_.pack(elements);
  }

 private:
  ThreadBuilder& builder_;
  ir::Type type_;
  Layout layout_;
  RegisterTile registers_;
  std::optional<SharedAccess> shared_;
};

// Where the instructions of this thread's warp start in the sum.
std::vector<Point> instruction_origins(const Layout& sum, const MatrixInstruction& instruction) {
  std::vector<Point> origins = sum.registers();
  std::erase_if(origins,
                [&](const Point& point) { return point[0] % instruction.m != 0 || point[1] % instruction.n != 0; });
  return origins;
}

int depth_of(const Context& context, const Op& product) { return context.analysis.type(product.operands[0]).shape[1]; }

// One step along K of a product by warps.
void multiply_slice(ThreadBuilder& builder, const MatrixInstruction& instruction, const Slice& slice,
                    RegisterTile& sum) {
  const std::vector<Point> elements = fragments_of(instruction).sum.elements;
  const DType dtype = builder.dtype(sum.regs[0]);
  for (const Point& origin : instruction_origins(sum.layout, instruction)) {
    Regs inputs = slice[0].at(origin[0]);
    inputs.insert(inputs.end(), slice[1].at(origin[1]).begin(), slice[1].at(origin[1]).end());
    std::vector<int> places;
    for (const Point& offset : elements) {
      places.push_back(sum.layout.find_register(origin + offset));
      inputs.push_back(places.back() < 0 ? builder.constant(dtype, 0) : sum.regs[places.back()]);
    }
    const Regs outputs =
        builder.emit({.code = Code::mma, .inputs = inputs, .matrix = instruction}, std::vector(places.size(), dtype));
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] >= 0) sum.regs[places[i]] = outputs[i];
    }
  }
}

Slice read_slice(ThreadBuilder& builder, Slice variables) {
  for (auto& operand : variables) {
    for (auto& [position, words] : operand) words = builder.read(words);
  }
  return variables;
}

// Each slice is fetched while the one before it is multiplied.
void multiply_by_warps(Context& context, const Op& product, const MatrixInstruction& instruction, RegisterTile& sum,
                       const Overlap& overlap) {
  ThreadBuilder& builder = context.builder;
  const Fragments fragments = fragments_of(instruction);
  Operand a(context, product, 0, sum.layout);
  Operand b(context, product, 1, sum.layout);
  std::optional<Slice> waiting;
  if (overlap.postponed != nullptr) waiting = read_slice(builder, *overlap.postponed);
  const int depth = depth_of(context, product);
  for (int k = 0; k < depth; k += instruction.k) {
    Slice slice;
    for (const Point& origin : instruction_origins(sum.layout, instruction)) {
      slice[0][origin[0]] = a.words(fragments.a, {origin[0], k});
      slice[1][origin[1]] = b.words(fragments.b, {k, origin[1]});
    }
    if (waiting) multiply_slice(builder, instruction, *waiting, sum);
    if (k == 0 && overlap.meanwhile) overlap.meanwhile();
    waiting = std::move(slice);
  }
  if (overlap.postponed == nullptr) return multiply_slice(builder, instruction, *waiting, sum);
  for (std::size_t operand = 0; operand < waiting->size(); ++operand) {
    for (const auto& [position, words] : (*waiting)[operand])
      builder.write((*overlap.postponed)[operand].at(position), words);
  }
}

void multiply_by_scalars(Context& context, const Op& product, RegisterTile& sum) {
  ThreadBuilder& builder = context.builder;
  const DType operand = context.analysis.type(product.operands[0]).dtype;
  const DType dtype = builder.dtype(sum.regs[0]);
  const int depth = depth_of(context, product);
  const int slice = std::gcd(depth, 4);
  const std::array tiles{context.values.shared.at(product.operands[0]), context.values.shared.at(product.operands[1])};
  for (const SharedTile& tile : tiles) context.mark(tile, false);
  const Regs sums = builder.variables_from(sum.regs);
  builder.counted_loop(builder.i32(0), builder.i32(depth / slice), builder.i32(1), [&](Reg turn) {
    const auto reader = [&](int index) {
      Shape shape = sum.layout.shape();
      shape[1 - index] = slice;
      Selector origin{turn, {}};
      for (int step = slice; step < depth; step *= 2) origin.bases.push_back({1 - index, step});
      return SharedAccess(context, tiles[index], operand_layout({}, sum.layout, index, shape), operand,
                          SharedAccess::Direction::read, origin);
    };
    SharedAccess a = reader(0);
    SharedAccess b = reader(1);
    const std::vector<Point> points = sum.layout.registers();
    Regs values = builder.read(sums);
    for (int k = 0; k < slice; ++k) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        const Reg left = builder.cast(a.read({points[i][0], k}), dtype);
        const Reg right = builder.cast(b.read({k, points[i][1]}), dtype);
        values[i] = is_float(dtype) ? builder.compute(Opcode::fma, {left, right, values[i]})
                                    : builder.add(builder.mul(left, right), values[i]);
      }
    }
    builder.write(sums, values);
  });
  sum.regs = builder.read(sums);
}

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
int widest_instruction(const Context& context, const Layout& sum, const Descriptor& b) {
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
  while (columns % width != 0 || (width != sum.shape()[1] && width % strip != 0 && strip % width != 0)) width -= 8;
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
  instruction.n = widest_instruction(context, sums.layout, b);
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

Slice declare_postponed(Context& context, const Op& product) {
  ThreadBuilder& builder = context.builder;
  const MatrixInstruction& instruction = *context.choice.instructions.at(&product);
  const Fragments fragments = fragments_of(instruction);
  Slice slice;
  for (const Point& origin :
       instruction_origins(context.layouts.values[product.result()].computed.front(), instruction)) {
    for (int operand = 0; operand < 2; ++operand) {
      const Regs zeros((operand == 0 ? fragments.a : fragments.b).elements.size(),
                       builder.constant(instruction.operand, 0));
      if (!slice[operand].contains(origin[operand]))
        slice[operand][origin[operand]] = builder.variables_from(builder.pack(zeros));
    }
  }
  return slice;
}

void finish_postponed(Context& context, const Op& product, const Slice& postponed, const RegisterTile& sums) {
  ThreadBuilder& builder = context.builder;
  RegisterTile sum{sums.layout, builder.read(sums.regs)};
  multiply_slice(builder, *context.choice.instructions.at(&product), read_slice(builder, postponed), sum);
  builder.write(sums.regs, sum.regs);
}

RegisterTile emit_product(Context& context, const Op& product, const Overlap& overlap) {
  const std::optional<MatrixInstruction>& instruction = context.choice.instructions.at(&product);
  RegisterTile sum = context.values.get(product.operands[2], context.layouts.values[product.result()].computed.front());
  if (instruction && instruction->family != MatrixFamily::wgmma) {
    multiply_by_warps(context, product, *instruction, sum, overlap);
    return sum;
  }
  if (overlap.meanwhile) overlap.meanwhile();
  if (!instruction) {
    multiply_by_scalars(context, product, sum);
    return sum;
  }
  ThreadBuilder& builder = context.builder;
  sum.regs = builder.variables_from(sum.regs);
  start_warpgroup_product(context, product, sum);
  builder.emit({.code = Code::warpgroup_wait, .inputs = sum.regs, .outputs = sum.regs});
  sum.regs = builder.read(sum.regs);
  return sum;
}

}  // namespace safetile::detail::gpu
