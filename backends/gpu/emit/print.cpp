#include "backends/gpu/emit/print.hpp"

namespace safetile::detail::gpu {

void emit_print(Context& context, const Op& print, const Layout& layout) {
  ThreadBuilder& builder = context.builder;
  std::vector<std::string>& formats = builder.program().formats;
  formats.push_back(print.attributes.text);
  for (const Point& point : layout.registers()) {
    Regs inputs;
    for (const Value operand : print.operands) inputs.push_back(context.values.get(operand, layout).at(point));
    const Reg mine = builder.both(context.is_inside(layout, point), context.is_first_copy(layout));
    const Reg guard = builder.both(mine, inputs.back());
    inputs.pop_back();
    builder.emit(
        {.code = Code::print, .inputs = inputs, .guard = guard, .index = static_cast<int>(formats.size()) - 1});
  }
}

}  // namespace safetile::detail::gpu
