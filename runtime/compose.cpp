// Several operations as one. The queue already orders steps that conflict, so neither kind adds waits of its own.
#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <iterator>
#include <utility>

#include "ir/diagnostics.hpp"
#include "runtime/step.hpp"

namespace safetile::detail {
namespace {

class Composite : public Task {
 public:
  void set_options(const Options& options) override {
    for (const auto& part : parts_) part->set_options(options);
  }
  void set_grid(const GridRequest& grid) override {
    for (const auto& part : parts_) part->set_grid(grid);
  }
  void set_queue(std::shared_ptr<Queue> queue) override {
    for (const auto& part : parts_) part->set_queue(queue);
  }
  void drop_checks() override {
    for (const auto& part : parts_) part->drop_checks();
  }

  void for_each_tensor(const TensorVisitor& visit) const override {
    for (const auto& part : parts_) part->for_each_tensor(visit);
  }
  bool visit_parts(const PartVisitor& visit) override {
    for (auto& part : parts_) {
      if (!part->visit_parts(visit)) visit(part);
    }
    return true;
  }
  bool has_fusion() const override { return std::ranges::any_of(parts_, &Task::has_fusion); }
  void trace_needs(Temporaries& needed) override {
    for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) (*part)->trace_needs(needed);
  }

  void prepare(Location where) override {
    if (Temporaries needed; has_fusion()) trace_needs(needed);
    for (const auto& part : parts_) part->prepare(where);
  }
  void list_steps(std::vector<Step*>& steps) override {
    for (const auto& part : parts_) part->list_steps(steps);
  }

  Pending enqueue() override {
    Pending all{.is_sequence = true};
    all.steps.reserve(parts_.size());
    for (const auto& part : parts_) all.add_step(part->enqueue());
    return all;
  }

  std::vector<TensorData> take_given() override {
    std::vector<TensorData> given;
    for (const auto& part : parts_) std::ranges::move(part->take_given(), std::back_inserter(given));
    return given;
  }

 protected:
  template <class Whole>
  std::unique_ptr<Task> copy_as(const Rebinding& rebinding) const {
    auto whole = std::make_unique<Whole>();
    for (const auto& part : parts_) whole->append(part->copy(rebinding));
    return whole;
  }

  std::vector<std::unique_ptr<Task>> parts_;
};

class Sequence final : public Composite {
 public:
  /// Stays flat, so that a long chain of `then` takes linear time and no stack.
  void append(std::unique_ptr<Task> task) {
    auto* const nested = dynamic_cast<Sequence*>(task.get());
    if (nested == nullptr) {
      parts_.push_back(std::move(task));
    } else if (parts_.empty()) {
      parts_ = std::move(nested->parts_);
    } else {
      std::ranges::move(nested->parts_, std::back_inserter(parts_));
    }
  }

  std::string name() const override {
    return parts_.empty() ? "an empty sequence" : fmt::format("a sequence that starts with {}", parts_[0]->name());
  }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override { return copy_as<Sequence>(rebinding); }
};

class Branches final : public Composite {
 public:
  void append(std::unique_ptr<Task> task) { parts_.push_back(std::move(task)); }

  std::string name() const override {
    return parts_.empty() ? "an empty when_all" : fmt::format("a when_all that starts with {}", parts_[0]->name());
  }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override { return copy_as<Branches>(rebinding); }

  void prepare(Location where) override {
    Composite::prepare(where);
    std::vector<Touch> touches;
    int lanes_taken = 0;
    for (std::size_t branch = 0; branch < parts_.size(); ++branch) {
      std::vector<Step*> steps;
      parts_[branch]->list_steps(steps);
      const int first_lane = lanes_taken;
      for (Step* step : steps) {
        step->lane.branch += first_lane;
        lanes_taken = std::max(lanes_taken, step->lane.branch + 1);
        for (const Claim& claim : step->claims()) add_touch(touches, {claim, step, branch}, where);
      }
    }
  }

 private:
  struct Touch {
    Claim claim;
    const Step* step;
    std::size_t branch;

    bool writes() const { return claim.use != Use::read; }
    std::string describe() const {
      return fmt::format("branch {} {} in {}", branch, writes() ? "writes" : "reads", step->name());
    }
  };

  /// Leaves out a touch that an earlier one of its branch implies, so that long branches stay cheap to check.
  static void add_touch(std::vector<Touch>& touches, const Touch& next, Location where) {
    for (const Touch& earlier : touches) {
      if (&earlier.claim.storage->backend() != &next.claim.storage->backend()) continue;
      const Footprint& held = *earlier.claim.footprint;
      if (earlier.branch == next.branch) {
        if ((earlier.writes() || !next.writes()) && held.covers(*next.claim.footprint)) return;
      } else if ((earlier.writes() || next.writes()) && held.overlaps(*next.claim.footprint)) {
        throw OwnershipError(fmt::format(
            "when_all at {}: elements that {} are also those that {}; order the two with then, or pass disjoint "
            "views",
            ir::to_string(where), earlier.describe(), next.describe()));
      }
    }
    touches.push_back(next);
  }
};

/// If a part has been run or moved from, the error hands back the tensors of the others.
template <class Whole>
TaskHandle combine(std::span<TaskHandle* const> parts) {
  auto whole = std::make_unique<Whole>();
  std::exception_ptr refusal;
  for (TaskHandle* const part : parts) {
    try {
      whole->append(std::unique_ptr<Task>(part->release()));
    } catch (const OwnershipError&) {
      refusal = std::current_exception();
    }
  }
  try {
    if (refusal) std::rethrow_exception(refusal);
  } catch (Error& error) {
    Access::data(error) = std::make_shared<std::vector<TensorData>>(whole->take_given());
    throw;
  }
  return TaskHandle(whole.release());
}

}  // namespace

TaskHandle make_sequence(std::span<TaskHandle* const> steps) { return combine<Sequence>(steps); }

TaskHandle make_when_all(std::span<TaskHandle* const> branches) { return combine<Branches>(branches); }

}  // namespace safetile::detail
