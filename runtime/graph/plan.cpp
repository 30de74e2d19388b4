#include "runtime/graph/plan.hpp"

#include <safetile/errors.hpp>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "runtime/graph/dependences.hpp"
#include "runtime/graph/rebinding.hpp"

namespace safetile::detail {
namespace {

std::shared_ptr<GraphPlan> record(std::unique_ptr<Task> task, Location where) {
  auto plan = std::make_shared<GraphPlan>();
  plan->task = std::move(task);
  plan->task->prepare(where);
  std::vector<Step*> steps;
  plan->task->list_steps(steps);
  for (Step* step : steps) {
    // A rebind prepares a task again, which would ask its stream, and a borrowed one may be gone by then.
    if (plan->steps.emplace_back(step->describe_for_graph()).task != nullptr) step->set_queue(nullptr);
  }
  return plan;
}

/// Fills for the temporaries that the steps both write and expect to be zeros, as each replay must find them so.
std::vector<std::unique_ptr<Task>> clear_temporaries(std::span<const GraphStep> steps, MakeFill fill) {
  std::vector<std::unique_ptr<Task>> fills;
  for (const NetUse& net_use : find_net_uses(steps)) {
    const auto is_only = [&](Use use) {
      return std::ranges::all_of(net_use.parts(), [&](const NetUse::Part& part) { return part.use == use; });
    };
    if (is_only(Use::read) || is_only(Use::overwrite)) continue;
    std::unique_lock lock(net_use.storage()->backend().mutex());
    const std::int64_t bytes = net_use.storage()->zeros_owed();
    lock.unlock();
    if (bytes == 0) continue;
    // With the tensor's own type, a rebind can carry the fill along.
    for (const GraphStep& step : steps) {
      const auto use = std::ranges::find(step.uses, net_use.storage(), [](const auto& u) { return u.tensor.storage; });
      if (use == step.uses.end()) continue;
      const Layout whole = Layout::row_major(std::array{bytes / size_of(use->tensor.dtype)});
      fills.emplace_back(fill(use->tensor.with(whole), 0).release());
      break;
    }
  }
  return fills;
}

std::unique_ptr<Task> in_sequence(std::vector<std::unique_ptr<Task>> tasks) {
  std::vector<TaskHandle> handles;
  std::vector<TaskHandle*> steps;
  handles.reserve(tasks.size());
  steps.reserve(tasks.size());
  for (std::unique_ptr<Task>& task : tasks) steps.push_back(&handles.emplace_back(task.release()));
  return std::unique_ptr<Task>(make_sequence(steps).release());
}

void number_params(GraphPlan& plan) {
  std::unordered_map<const ParamCell*, int> numbers;
  for (int index = 0; index < std::ssize(plan.steps); ++index) {
    GraphStep& step = plan.steps[index];
    for (const auto& [argument, cell] : step.params) {
      const auto [number, is_new] = numbers.emplace(cell.get(), static_cast<int>(plan.params.size()));
      if (is_new) plan.params.push_back({cell});
      plan.params[number->second].steps.push_back(index);
      step.kernel.slots.push_back({argument, number->second});
    }
  }
}

// A path between two consecutive steps stays among them, so the edges that are left need no more reducing.
KernelGraph kernels_of(const GraphPlan& plan, int begin, int end) {
  KernelGraph graph;
  std::vector<int> node_of(end - begin);
  for (int step = begin; step < end; ++step) {
    if (plan.steps[step].kernel.is_empty()) continue;
    node_of[step - begin] = static_cast<int>(graph.nodes.size());
    graph.nodes.push_back(plan.steps[step].kernel);
    std::vector<int>& earlier = graph.dependences.emplace_back();
    for (const int other : plan.dependences[step]) {
      if (other >= begin) earlier.push_back(node_of[other - begin]);
    }
  }
  return graph;
}

/// `previous` is the stage that had its place before a rebind, if any did.
GraphStage link_launches(const GraphPlan& plan, int begin, int end, const GraphStage* previous) {
  KernelGraph kernels = kernels_of(plan, begin, end);
  GraphStage stage{.device = plan.steps[begin].device, .nodes = std::ssize(kernels.nodes)};
  if (kernels.nodes.empty()) return stage;
  stage.transfers = std::count_if(plan.steps.begin() + begin, plan.steps.begin() + end,
                                  [](const GraphStep& step) { return step.is_transfer && !step.kernel.is_empty(); });
  if (previous != nullptr && (previous->device != stage.device || previous->nodes != stage.nodes)) previous = nullptr;
  stage.fault_flags = previous != nullptr ? previous->fault_flags
                                          : make_filled(Access::make<Device>(*stage.device), DType::u32,
                                                        std::array{stage.nodes}, 0xFFFFFFFF);
  kernels.fault_flags = reinterpret_cast<std::uint32_t*>(address_of(stage.fault_flags));
  stage.code = stage.device->link(std::move(kernels), previous != nullptr ? previous->code.get() : nullptr);

  Storage& flags = *stage.fault_flags.storage;
  stage.claims.push_back({&flags, &flags.whole(), Use::overwrite});
  stage.net_uses = find_net_uses(std::span(plan.steps).subspan(begin, end - begin));
  for (NetUse& net_use : stage.net_uses) {
    net_use.limit_parts();
    for (const auto& [footprint, use] : net_use.parts())
      stage.claims.push_back({net_use.storage().get(), &footprint, use});
  }
  return stage;
}

GraphData link(const std::shared_ptr<GraphPlan>& plan, const GraphPlan* previous) {
  const std::vector<GraphStep>& steps = plan->steps;
  number_params(*plan);
  plan->dependences = find_dependences(steps);
  for (int begin = 0, end = 1; begin < std::ssize(steps); begin = end++) {
    if (steps[begin].task != nullptr) {
      plan->stages.push_back({.task = steps[begin].task});
      continue;
    }
    while (end < std::ssize(steps) && steps[end].device == steps[begin].device) ++end;
    const std::size_t place = plan->stages.size();
    const GraphStage* const before =
        previous != nullptr && place < previous->stages.size() ? &previous->stages[place] : nullptr;
    plan->stages.push_back(link_launches(*plan, begin, end, before));
  }
  return plan;
}

}  // namespace

const GraphPlan& plan_of(const GraphData& graph) {
  if (!graph) throw OwnershipError("this graph has been moved from");
  return *graph;
}

GraphData plan_graph(TaskHandle& operation, MakeFill fill, Location where) {
  const std::unique_ptr<Task> task(operation.release());
  std::shared_ptr<GraphPlan> plan = record(task->copy({}), where);
  if (auto tasks = clear_temporaries(plan->steps, fill); !tasks.empty()) {
    tasks.push_back(std::move(plan->task));
    plan = record(in_sequence(std::move(tasks))->copy({}), where);
  }
  return link(plan, nullptr);
}

GraphData rebind_graph(const GraphData& graph, const TensorData& old, const TensorData& replacement, bool is_writable,
                       Location where) {
  const GraphPlan& plan = plan_of(graph);
  const Rebinding rebinding(old, replacement);
  if (old.layout.size() == 0) return graph;
  for (const GraphStep& step : plan.steps) {
    for (const auto& [tensor, use] : step.uses) {
      if (is_writable || use == Use::read || !rebinding.affects(tensor)) continue;
      throw OwnershipError("rebind: the new tensor is const, but '" + step.label +
                           "' writes the old one; pass a tensor or view that is not const");
    }
  }
  std::unique_ptr<Task> task = plan.task->copy(rebinding);
  if (!rebinding.was_used()) {
    throw OwnershipError("rebind: the graph does not use the old tensor; pass the one that it was last given");
  }
  return link(record(std::move(task), where), &plan);
}

}  // namespace safetile::detail
