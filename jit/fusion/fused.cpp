// st::fuse. The pipeline stays as it was written, for its checks and its copies; what runs is the plan's list of steps.
#include <fmt/core.h>
#include <safetile/errors.hpp>
#include <safetile/fuse.hpp>

#include <algorithm>
#include <array>
#include <iterator>

#include "jit/fusion/plan_cache.hpp"
#include "jit/kernel_state.hpp"
#include "runtime/graph/rebinding.hpp"

namespace safetile::detail {
namespace {

class Fused final : public Task {
 public:
  /// The pipeline is a sequence.
  Fused(std::unique_ptr<Task> pipeline, const FuseOptions& options)
      : pipeline_(std::move(pipeline)), options_(options) {
    pipeline_->visit_parts([&](std::unique_ptr<Task>& part) {
      if (parts_of(*part)) part = std::make_unique<HeldLaunch>(std::move(part));
      steps_.push_back(part.get());
    });
  }

  std::string name() const override { return "the fusion of " + pipeline_->name(); }
  void set_options(const Options& options) override { pipeline_->set_options(options); }
  void set_grid(const GridRequest& grid) override { pipeline_->set_grid(grid); }
  void set_queue(std::shared_ptr<Queue> queue) override { pipeline_->set_queue(std::move(queue)); }
  void drop_checks() override { pipeline_->drop_checks(); }
  void for_each_tensor(const TensorVisitor& visit) const override { pipeline_->for_each_tensor(visit); }
  std::vector<TensorData> take_given() override { return pipeline_->take_given(); }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    return std::make_unique<Fused>(pipeline_->copy(rebinding), options_);
  }

  bool has_fusion() const override { return true; }
  void trace_needs(Temporaries& needed) override {
    pipeline_->for_each_tensor([&](const TensorData& tensor) {
      if (needed.contains(tensor.storage.get())) needed_later_.insert(tensor.storage.get());
    });
    pipeline_->trace_needs(needed);
  }

  void prepare(Location where) override {
    check(where);
    const Outline outline(steps_, needed_later_, options_);
    do {
      make_launches(outline);
    } while (!compile(outline, where));
  }

  void list_steps(std::vector<Step*>& steps) override {
    if (!plan_) {
      check({});
      make_launches(Outline(steps_, needed_later_, options_));
    }
    for (Task* task : running_) task->list_steps(steps);
  }

  Pending enqueue() override {
    Pending all{.is_sequence = true};
    for (Task* task : running_) all.add_step(task->enqueue());
    for (Storage* storage : lost_) storage->fuse_away();
    return all;
  }

  /// Of one that is prepared.
  FusionReport report() const {
    FusionReport report{.steps = {},
                        .launches = {},
                        .declined = plan_->plan.declined,
                        .temporaries_removed = static_cast<int>(plan_->unused.size())};
    for (const Task* step : steps_) {
      const auto* const launch = dynamic_cast<const HeldLaunch*>(step);
      report.steps.push_back(launch != nullptr ? launch->parts().kernel->function().name : step->name());
    }
    for (const fusion::Plan::Launch& launch : plan_->plan.launches) report.launches.push_back(launch.steps);
    return report;
  }

 private:
  HeldLaunch* launch_at(int step) const { return dynamic_cast<HeldLaunch*>(steps_[step]); }

  void check(Location where) {
    if (is_checked_) return;
    // A when_all compares addresses, so those that other steps will ask for must be settled first.
    for (int step = 0; step < std::ssize(steps_); ++step) {
      if (launch_at(step) != nullptr || steps_[step]->has_fusion()) continue;
      steps_[step]->for_each_tensor([](const TensorData& tensor) {
        if (tensor.storage) tensor.storage->data();
      });
    }
    pipeline_->prepare(where);
    is_checked_ = true;
  }

  std::unique_ptr<Task> make_launch(const Outline& outline, std::size_t index) const {
    const fusion::Plan::Launch& planned = plan_->plan.launches[index];
    const fusion::Stage& stage = *planned.stage;
    const HeldLaunch& last = *launch_at(planned.steps.back());
    std::vector<LaunchArgument> arguments;
    for (const fusion::Operand& operand : stage.operands) arguments.push_back(outline.argument_for(operand));
    std::unique_ptr<Task> launch = launch_of(plan_->kernels[index], arguments);
    launch->set_options(stage.options);
    launch->set_grid({{stage.tiling.grid.begin(), stage.tiling.grid.begin() + std::max(stage.tiling.rank, 1)}, true});
    launch->set_queue(last.chosen_stream());
    if (last.parts().settings.is_in_graph) launch = launch->copy({});
    static_cast<Step&>(*launch).lane = last.lane;
    return launch;
  }

  void make_launches(const Outline& outline) {
    plan_ = plan_for(outline);
    running_.clear();
    made_.clear();
    std::vector<Task*> requirements;
    bool is_in_graph = false;
    for (const fusion::Plan::Launch& planned : plan_->plan.launches) {
      HeldLaunch* const held = launch_at(planned.steps[0]);
      if (!planned.stage) {
        running_.push_back(held != nullptr ? &held->release_to_run() : steps_[planned.steps[0]]);
        continue;
      }
      running_.push_back(made_.emplace_back(make_launch(outline, running_.size())).get());
      is_in_graph = held->parts().settings.is_in_graph;
      for (const int step : planned.steps) {
        const auto has_param = [](const LaunchArgument& argument) { return argument.param != nullptr; };
        if (is_in_graph && std::ranges::any_of(launch_at(step)->parts().arguments, has_param))
          requirements.push_back(steps_[step]);
      }
    }
    running_.insert(running_.end(), requirements.begin(), requirements.end());
    lost_.clear();
    for (const int number : plan_->lost) {
      Storage& storage = *lost_.emplace_back(outline.storages()[number].get());
      // A replay does not come by here.
      if (is_in_graph && storage.lacks_memory()) storage.fuse_away();
    }
  }

  /// False if a fused kernel is too much for the device, and the plan has changed.
  bool compile(const Outline& outline, Location where) {
    for (std::size_t i = 0; i < plan_->plan.launches.size(); ++i) {
      if (launch_at(plan_->plan.launches[i].steps[0]) == nullptr) continue;
      try {
        running_[i]->prepare(where);
      } catch (const CompileError& error) {
        if (!plan_->kernels[i]) throw;
        plan_without(outline, *plan_, i, error.what());
        return false;
      }
    }
    return true;
  }

  std::unique_ptr<Task> pipeline_;
  FuseOptions options_;
  std::vector<Task*> steps_;
  Temporaries needed_later_;
  bool is_checked_ = false;

  // Set by make_launches.
  std::shared_ptr<const FusedPlan> plan_;
  std::vector<std::unique_ptr<Task>> made_;
  std::vector<Task*> running_;
  std::vector<Storage*> lost_;
};

}  // namespace

TaskHandle make_fused(TaskHandle& pipeline, const FuseOptions& options) {
  return TaskHandle(new Fused(std::unique_ptr<Task>(make_sequence(std::array{&pipeline}).release()), options));
}

FusionReport report_fusion(const TaskHandle& fused, Location where) {
  if (dynamic_cast<const Fused*>(&fused.task()) == nullptr)
    throw Error(fmt::format("fusion_report got {}; pass the result of st::fuse", fused.task().name()));
  const std::unique_ptr<Task> trial = fused.task().copy(Rebinding([](const TensorData& view) { return view; }));
  trial->prepare(where);
  return static_cast<const Fused&>(*trial).report();
}

}  // namespace safetile::detail
