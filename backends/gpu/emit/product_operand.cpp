#include "backends/gpu/emit/product_operand.hpp"

namespace safetile::detail::gpu {

Operand::Operand(Context& context, const Op& product, int index, const Layout& sum)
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

Regs Operand::words(const Fragment& fragment, const Point& origin) {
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

std::vector<Point> instruction_origins(const Layout& sum, const MatrixInstruction& instruction) {
  std::vector<Point> origins = sum.registers();
  std::erase_if(origins, [&](const Point& point) { return !starts_instruction(instruction, point); });
  return origins;
}

int depth_of(const Context& context, const Op& product) { return context.analysis.type(product.operands[0]).shape[1]; }

}  // namespace safetile::detail::gpu
