#include "backends/gpu/emit/staging.hpp"

#include "backends/gpu/emit/addressing.hpp"
#include "backends/gpu/emit/shared_access.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {
namespace {

Layout fetched_layout(const Context& context, const Op& load) {
  return Layout::blocked(ir::accessed_shape(context.analysis.function, load), context.analysis.unit_axis(load),
                         ir::vector_bytes / size_of(parameter_of(context, load).dtype), context.choice.block);
}

}  // namespace

Regs start_fetch(Context& context, const Op& load) {
  ThreadBuilder& builder = context.builder;
  const Layout layout = fetched_layout(context, load);
  BlockAddressing addressing(context, load, layout);
  const Reg base = builder.parameter({KernelParameter::Kind::address, load.attributes.parameter});
  Regs words;
  for (const Point& start : Runs(context, load, layout).starts) {
    const BlockAddressing::Address from = addressing.address(start);
    const Reg offset = builder.with(Opcode::add, builder.cast(builder.sub(from.base, base), DType::u32), from.offset);
    const Reg exists = builder.both(addressing.exists(start), context.is_inside(layout, start));
    const Regs loaded = builder.emit({.code = Code::load_buffer, .inputs = {base, builder.select(exists, offset, builder.like(offset, nowhere))}},
                                     std::vector(ir::vector_bytes / word_bytes, DType::u32));
    words.insert(words.end(), loaded.begin(), loaded.end());
  }
  return words;
}

void write_fetched(Context& context, const Op& load, const Regs& words, const SharedTile& destination) {
  const Layout layout = fetched_layout(context, load);
  const Runs runs(context, load, layout);
  const Regs elements = context.builder.unpack(words, parameter_of(context, load).dtype, layout.register_count());
  RegisterTile tile{layout, elements};
  auto element = elements.begin();
  for (const Point& start : runs.starts) {
    for (int i = 0; i < runs.width; ++i) tile.regs[layout.find_register(runs.element(start, i))] = *element++;
  }
  write_shared(context, destination, tile);
}

bool copies_directly(const Context& /*context*/, const Op& /*load*/) { return false; }

void emit_copy_direct(Context& /*context*/, const Op& /*load*/, const SharedTile& /*destination*/) {
  ir::internal_error("no load is copied directly");
}

}  // namespace safetile::detail::gpu
