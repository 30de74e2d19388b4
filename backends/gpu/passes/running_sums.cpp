#include "backends/gpu/passes/running_sums.hpp"

namespace safetile::detail::gpu {

RunningSums find_running_sums(const Analysis& analysis, const LayoutPlan& layouts, const Op& loop) {
  constexpr std::size_t added_to = 2;
  const auto stays_put = [&](Value sum) {
    const Placement& placement = layouts.values[sum];
    return analysis.use_count(sum) == 1 && placement.converted.empty() && !placement.shared;
  };
  const auto only_adds = [&](const Op* op) {
    return op != nullptr && op->code == Opcode::mma && analysis.parent(*op) == &loop &&
           stays_put(op->operands[added_to]) && stays_put(op->result()) &&
           layouts.values[op->result()].computed == layouts.values[op->operands[added_to]].computed;
  };
  RunningSums found;
  const ir::Values arguments = ir::carried_arguments(loop);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    RunningSums chain;
    Value sum = ir::carried_yields(loop)[i];
    for (; only_adds(analysis.definition(sum)); sum = analysis.definition(sum)->operands[added_to])
      chain[analysis.definition(sum)] = arguments[i];
    if (sum == arguments[i]) found.merge(chain);
  }
  return found;
}

}  // namespace safetile::detail::gpu
