#include "backends/gpu/lower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "backends/gpu/lanes/form_branches.hpp"
#include "backends/gpu/lanes/optimize_lanes.hpp"
#include "backends/gpu/passes/group_loads.hpp"
#include "backends/gpu/passes/legalize.hpp"
#include "backends/gpu/passes/orient_products.hpp"
#include "backends/gpu/passes/promote_sums.hpp"
#include "backends/gpu/passes/remove_dead_instructions.hpp"
#include "backends/gpu/passes/round_in_copies.hpp"
#include "backends/gpu/passes/start_early.hpp"
#include "backends/gpu/schedule/multistage.hpp"
#include "backends/gpu/schedule/warp_specialized.hpp"
#include "backends/gpu/schedule/wave_schedules.hpp"
#include "backends/gpu/thread_ir_printer.hpp"
#include "ir/diagnostics.hpp"
#include "ir/printer.hpp"

namespace safetile::detail::gpu {
namespace {

// Changing a layout in a few rounds is cheaper than the occupancy that one large buffer would cost.
constexpr int usual_scratch_bytes = 32 * 1024;
constexpr int least_scratch_bytes = 4 * 1024;

// One way to spend the shared memory.
struct Budget {
  Depths depths;
  int scratch_bytes = usual_scratch_bytes;
};

int deepest_useful_pipeline(const Target& target, const ScheduleChoice& choice, int stage_bytes) {
  const int fitting = target.shared_bytes / stage_bytes;
  if (choice.warp_specialized) return std::clamp(fitting, 1, 8);
  // Registers hold only the next turn.
  if (target.is_amd() && !target.copy_direct) return std::clamp(fitting, 1, 2);
  // With barriers in every turn, a second resident block hides more than a fourth stage does.
  return std::clamp(fitting >= 6 ? fitting / 2 : fitting, 1, 4);
}

// The best first; the last is the least.
std::vector<Budget> list_budgets(const Analysis& analysis, const ScheduleChoice& choice, const PipelinePlan& pipelines,
                                 int least_stages) {
  const int inner_bytes = pipelines.bytes_per_stage(true);
  const int outer_bytes = pipelines.bytes_per_stage(false);
  const int asked = inner_bytes == 0 ? 1 : analysis.specialization.options.stages;
  const int deepest = asked > 0 ? asked : deepest_useful_pipeline(analysis.target, choice, inner_bytes);
  const int shallowest = asked > 0 ? asked : least_stages;
  std::vector<Budget> budgets;
  for (int outer = outer_bytes > 0 ? 2 : 1; outer >= 1; --outer) {
    for (int inner = deepest; inner >= std::max(shallowest, std::min(outer, deepest)); --inner) {
      if (inner * inner_bytes + outer * outer_bytes > analysis.target.shared_bytes) continue;
      budgets.push_back({{inner, outer}});
      if (inner <= 3) budgets.push_back({{inner, outer}, least_scratch_bytes});
    }
  }
  budgets.push_back({{shallowest, 1}, least_scratch_bytes});
  return budgets;
}

std::string print_layouts(const Analysis& analysis, const LayoutPlan& layouts, BlockShape block) {
  const ir::Function& function = analysis.function;
  const auto annotate = [&](Value value) {
    std::string text;
    if (function.type(value).is_scalar()) return text;
    const Placement& placement = layouts.values[value];
    for (const Layout& layout : placement.computed) text += " in " + layout.to_string(block);
    for (const Layout& layout : placement.converted) text += " copied to " + layout.to_string(block);
    return placement.in_shared || analysis.resident.holds(value) ? text + " in shared memory" : text;
  };
  return ir::print(function, {.annotate = annotate});
}

// What else needs shared memory is known only once it is emitted, so the depth is found by trying. If nothing fits,
// this gives the smallest attempt.
Program fit(const Analysis& analysis, const ScheduleChoice& choice, int least_stages, const StageWriter& write_stage) {
  const LayoutPlan layouts = assign_layouts(analysis, choice);
  if (write_stage) write_stage("3-layouts.ir", print_layouts(analysis, layouts, choice.block));
  const PipelinePlan pipelines = plan_pipelines(analysis, choice, layouts);
  Program program;
  for (const Budget& budget : list_budgets(analysis, choice, pipelines, least_stages)) {
    program = {};
    program.name = analysis.function.name;
    program.signature = analysis.function.parameters;
    program.architecture = analysis.target.architecture;
    program.lanes = analysis.target.lanes;
    program.stages = pipelines.bytes_per_stage(true) > 0 ? budget.depths.inner : 0;
    program.schedule = choice.warp_specialized ? "warp_specialized" : program.stages > 0 ? "multistage" : "plain";
    Context context(analysis, choice, layouts, program);
    context.scratch_bytes = budget.scratch_bytes;
    if (choice.warp_specialized) {
      emit_warp_specialized(context, pipelines, budget.depths);
    } else if (analysis.target.is_amd()) {
      emit_for_waves(context, pipelines, budget.depths.inner);
    } else {
      emit_multistage(context, pipelines, budget.depths.inner);
    }
    if (program.plan.shared_bytes <= analysis.target.shared_bytes) break;
  }
  return program;
}

// If nothing fits, this gives the smallest attempt.
Program run_passes(ir::Function function, const ir::Specialization& specialization, const Target& target,
                   const StageWriter& write_stage) {
  legalize(function, target);
  optimize_lanes(function, specialization);
  orient_products(function, specialization, target);
  promote_sums(function, specialization, target);
  group_loads(function);
  const Analysis analysis(function, specialization, target);
  const ScheduleChoice generous = choose_schedule(analysis, false);
  const ScheduleChoice sparing = choose_schedule(analysis, true);
  const bool has_fallback = generous.staged_loads != sparing.staged_loads || generous.teams != sparing.teams;
  Program program = fit(analysis, generous, has_fallback ? 2 : 1, write_stage);
  if (has_fallback && program.plan.shared_bytes > target.shared_bytes) program = fit(analysis, sparing, 1, write_stage);

  remove_dead_instructions(program);
  // Persistent blocks are few, and have much to set up.
  if ((specialization.starts_early || !program.plan.tensor_maps.empty()) && target.dependent_launch)
    start_early(program);
  if (generous.lanes && ir::element_count(*generous.lanes) <= generous.block.threads()) form_branches(program);
  return program;
}

Program lower_with_best_copies(const ir::Function& function, const ir::Specialization& specialization,
                               const Target& target, const StageWriter& write_stage) {
  if (target.warpgroup_matrix && ir::contains(function.body, Opcode::mma)) {
    ir::Function rounded = function;
    if (const std::set<int> refs = assume_rounded(rounded); !refs.empty()) {
      Program program = run_passes(std::move(rounded), specialization, target, write_stage);
      if (round_in_copies(program, refs) && program.plan.shared_bytes <= target.shared_bytes) return program;
    }
  }
  return run_passes(function, specialization, target, write_stage);
}

}  // namespace

Program lower(const ir::Function& function, const ir::Specialization& specialization, const Target& target,
              const StageWriter& write_stage) {
  Program program = lower_with_best_copies(function, specialization, target, write_stage);
  if (write_stage) write_stage("4-threads.ir", print(program));
  if (program.plan.shared_bytes > target.shared_bytes) {
    ir::refuse(function, {},
               fmt::format("it needs {} bytes of shared memory, and the limit on {} is {}; use smaller tiles{}",
                           program.plan.shared_bytes, target.name, target.shared_bytes,
                           program.stages > 1 ? " or fewer stages" : ""));
  }
  return program;
}

}  // namespace safetile::detail::gpu
