#include "backends/gpu/passes/split_for_interior.hpp"

#include <algorithm>
#include <set>

namespace safetile::detail::gpu {
namespace {

// A second copy of more operations on tiles than this would cost too much compile time.
constexpr std::size_t most_copied = 64;

}  // namespace

InteriorSplit split_for_interior(const Analysis& analysis, const ScheduleChoice& choice, const ir::Block& block) {
  InteriorSplit split;
  std::set<Value> late;
  const auto is_late = [&](Value value) { return late.contains(value); };
  bool qualifies = block.yields.empty() && choice.instructions.empty();
  for (const Op& op : block.ops) {
    const ir::Form form = ir::info(op.code).form;
    const bool is_early = (form == ir::Form::leaf || ir::is_elementwise(op.code)) &&
                          analysis.type(op.result()).is_scalar() && std::ranges::none_of(op.operands, is_late);
    (is_early ? split.before : split.rest).push_back(&op);
    if (!is_early) late.insert(op.results.begin(), op.results.end());
    if (form == ir::Form::block_access)
      qualifies = qualifies && std::none_of(op.operands.begin(), op.operands.end() - 2, is_late);
    qualifies = qualifies && form != ir::Form::control;
  }
  if (qualifies && split.rest.size() <= most_copied) return split;
  InteriorSplit whole;
  for (const Op& op : block.ops) whole.before.push_back(&op);
  return whole;
}

}  // namespace safetile::detail::gpu
