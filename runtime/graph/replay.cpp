// A replay: one step of a queue for each stage of a graph, whatever the number of its launches.

#include <utility>

#include "ir/diagnostics.hpp"
#include "runtime/graph/plan.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/process.hpp"

namespace safetile::detail {
namespace {

/// The launches of one stage. It is a part of a Replay, which is what another graph copies.
class Launches final : public Step {
 public:
  Launches(const GraphStage& stage, std::span<const ir::Argument> params) : stage_(stage), params_(params) {}

  std::string name() const override { return "a replay of a graph"; }
  void prepare(Location /*where*/) override {
    run_on(*stage_.device, "replay");
    refuse_foreign_capture("run the operation itself");
  }
  PerArgument<Claim> claims() const override { return stage_.claims; }
  bool may_fail() const override { return stage_.code && stage_.code->may_fail(); }

  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override {
    if (!stage_.code) return;
    queue.launch(stage_.code, {params_}, outcome);
    queue.backend().count_launches(stage_.nodes - stage_.transfers);
    if (stage_.transfers > 0) counters.transfers += stage_.transfers;
  }

  void for_each_tensor(const TensorVisitor& /*visit*/) const override { refuse_capture(); }
  std::unique_ptr<Task> copy(const Rebinding& /*rebinding*/) const override { refuse_capture(); }
  GraphStep describe_for_graph() const override { refuse_capture(); }

 private:
  [[noreturn]] static void refuse_capture() { ir::internal_error("a stage was captured apart from its replay"); }

  const GraphStage& stage_;
  std::span<const ir::Argument> params_;
};

class Replay final : public Task {
 public:
  explicit Replay(GraphData plan) : plan_(std::move(plan)) {}

  std::string name() const override { return "a replay of a graph"; }
  // The capture settled these three.
  void set_options(const Options& /*options*/) override {}
  void set_grid(const GridRequest& /*grid*/) override {}
  void drop_checks() override {}
  void set_queue(std::shared_ptr<Queue> queue) override { stream_ = std::move(queue); }

  void for_each_tensor(const TensorVisitor& visit) const override { plan_->task->for_each_tensor(visit); }
  // Another graph takes in the steps themselves.
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    std::unique_ptr<Task> steps = plan_->task->copy(rebinding);
    if (stream_) steps->set_queue(stream_);
    return steps;
  }

  void prepare(Location where) override {
    read_params();
    for (const GraphStage& stage : plan_->stages) {
      Task& step = *steps_.emplace_back(step_for(stage));
      step.set_queue(stream_);
      step.prepare(where);
    }
  }
  void list_steps(std::vector<Step*>& steps) override {
    for (const auto& step : steps_) step->list_steps(steps);
  }

  Pending enqueue() override {
    if (steps_.size() == 1) return steps_.front()->enqueue();
    Pending all{.is_sequence = true};
    for (const auto& step : steps_) all.steps.push_back(step->enqueue());
    return all;
  }

  std::vector<TensorData> take_given() override { return {}; }

 private:
  std::unique_ptr<Task> step_for(const GraphStage& stage) const {
    if (stage.task == nullptr) return std::make_unique<Launches>(stage, params_);
    std::unique_ptr<Task> step = stage.task->copy({});
    static_cast<Step&>(*step).lane = stage.task->lane;
    return step;
  }

  /// Checks the requirements of the kernels whose Params have changed.
  void read_params() {
    if (plan_->params.empty()) return;
    for (const GraphParam& param : plan_->params) params_.push_back({.scalar = param.cell->load()});
    const std::lock_guard lock(plan_->mutex);
    for (std::size_t i = 0; i < params_.size(); ++i) {
      if (!plan_->accepted.empty() && plan_->accepted[i] == params_[i]) continue;
      for (const int index : plan_->params[i].steps) {
        const GraphStep& step = plan_->steps[index];
        step.contract->enforce(*step.function, {step.kernel.arguments_with(params_), step.kernel.grid});
      }
    }
    plan_->accepted = params_;
  }

  GraphData plan_;
  std::shared_ptr<Queue> stream_;

  // Set by prepare.
  std::vector<ir::Argument> params_;
  std::vector<std::unique_ptr<Task>> steps_;
};

}  // namespace

TaskHandle make_replay(const GraphData& graph) {
  plan_of(graph);
  return TaskHandle(new Replay(graph));
}

}  // namespace safetile::detail
