#include "backends/gpu/lower.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/gpu/passes/group_loads.hpp"
#include "backends/gpu/passes/legalize.hpp"
#include "backends/gpu/passes/promote_sums.hpp"
#include "backends/gpu/passes/remove_dead_instructions.hpp"
#include "backends/gpu/passes/start_early.hpp"
#include "backends/gpu/schedule/multistage.hpp"
#include "backends/gpu/schedule/warp_specialized.hpp"
#include "backends/gpu/thread_ir_printer.hpp"
#include "ir/diagnostics.hpp"
#include "ir/printer.hpp"

namespace safetile::detail::gpu {
namespace {

// Changing a layout in a few rounds is cheaper than the occupancy that one large buffer would cost.
constexpr int usual_scratch_bytes = 32 * 1024;
constexpr int least_scratch_bytes = 4 * 1024;

int deepest_useful_pipeline(const Target& target, const ScheduleChoice& choice, int stage_bytes) {
  const int fitting = target.shared_bytes / stage_bytes;
  if (choice.warp_specialized) return std::clamp(fitting, 1, 8);
  // With barriers in every turn, a second resident block hides more than a fourth stage does.
  return std::clamp(fitting >= 6 ? fitting / 2 : fitting, 1, 4);
}

std::string print_layouts(const ir::Function& function, const LayoutPlan& layouts, BlockShape block) {
  const auto annotate = [&](Value value) {
    std::string text;
    if (function.type(value).is_scalar()) return text;
    const Placement& placement = layouts.values[value];
    for (const Layout& layout : placement.computed) text += " in " + layout.to_string(block);
    for (const Layout& layout : placement.converted) text += " copied to " + layout.to_string(block);
    return placement.in_shared ? text + " in shared memory" : text;
  };
  return ir::print(function, {.annotate = annotate});
}

}  // namespace

Program lower(ir::Function function, const ir::Specialization& specialization, const Target& target,
              const StageWriter& write_stage) {
  legalize(function, target);
  promote_sums(function, specialization, target);
  group_loads(function);
  const Analysis analysis(function, specialization, target);
  const ScheduleChoice choice = choose_schedule(analysis);
  const LayoutPlan layouts = assign_layouts(analysis, choice);
  if (write_stage) write_stage("3-layouts.ir", print_layouts(function, layouts, choice.block));
  const PipelinePlan pipelines = plan_pipelines(analysis, choice, layouts);

  const auto emit = [&](int stages, int scratch_bytes) {
    Program program;
    program.name = function.name;
    program.lanes = target.lanes;
    program.stages = pipelines.bytes_per_stage() > 0 ? stages : 0;
    program.schedule = choice.warp_specialized ? "warp_specialized" : program.stages > 0 ? "multistage" : "plain";
    Context context(analysis, choice, layouts, program);
    context.scratch_bytes = scratch_bytes;
    (choice.warp_specialized ? emit_warp_specialized : emit_multistage)(context, pipelines, stages);
    context.builder.finish();
    remove_dead_instructions(program);
    plan_shared(program, context.resources, context.barrier());
    if (specialization.starts_early && target.dependent_launch) start_early(program);
    return program;
  };

  // What else needs shared memory is known only once it is emitted, so the depth is found by trying.
  const int asked = specialization.options.stages;
  const int stage_bytes = pipelines.bytes_per_stage();
  int stages = stage_bytes == 0 ? 1 : asked > 0 ? asked : deepest_useful_pipeline(target, choice, stage_bytes);
  for (int scratch_bytes = usual_scratch_bytes;;) {
    Program program = emit(stages, scratch_bytes);
    const int needed = program.plan.shared_bytes;
    if (write_stage) write_stage("4-threads.ir", print(program));
    if (needed <= target.shared_bytes) return program;
    const bool can_shorten = asked == 0 && stages > 1;
    if (scratch_bytes > least_scratch_bytes && (!can_shorten || stages <= 3)) {
      scratch_bytes = least_scratch_bytes;
    } else if (can_shorten) {
      --stages;
    } else {
      ir::refuse(function, {},
                 fmt::format("it needs {} bytes of shared memory, and the limit on {} is {}; use smaller tiles{}",
                             needed, target.name, target.shared_bytes, stages > 1 ? " or fewer stages" : ""));
    }
  }
}

}  // namespace safetile::detail::gpu
