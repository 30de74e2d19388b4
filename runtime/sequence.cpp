// Several operations as one. The queue already orders steps that conflict, so a sequence adds no waits of its own.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/task.hpp"

namespace safetile::detail {
namespace {

class Sequence final : public Task {
 public:
  /// Stays flat, so that a long chain of `then` takes linear time and no stack.
  void append(std::unique_ptr<Task> task) {
    auto* const nested = dynamic_cast<Sequence*>(task.get());
    if (nested == nullptr) {
      steps_.push_back(std::move(task));
    } else if (steps_.empty()) {
      steps_ = std::move(nested->steps_);
    } else {
      std::ranges::move(nested->steps_, std::back_inserter(steps_));
    }
  }

  std::string name() const override {
    return steps_.empty() ? "an empty sequence" : fmt::format("a sequence that starts with {}", steps_[0]->name());
  }
  void set_options(const Options& options) override {
    for (const auto& step : steps_) step->set_options(options);
  }
  void set_grid(std::span<const Integer> grid) override {
    for (const auto& step : steps_) step->set_grid(grid);
  }
  void set_queue(std::shared_ptr<Queue> queue) override {
    for (const auto& step : steps_) step->set_queue(queue);
  }
  void drop_checks() override {
    for (const auto& step : steps_) step->drop_checks();
  }

  void prepare(Location where) override {
    for (const auto& step : steps_) step->prepare(where);
  }

  Pending enqueue() override {
    Pending all{.is_sequence = true};
    all.steps.reserve(steps_.size());
    for (const auto& step : steps_) all.steps.push_back(step->enqueue());
    return all;
  }

  std::vector<TensorData> take_given() override {
    std::vector<TensorData> given;
    for (const auto& step : steps_) std::ranges::move(step->take_given(), std::back_inserter(given));
    return given;
  }

 private:
  std::vector<std::unique_ptr<Task>> steps_;
};

}  // namespace

TaskHandle make_sequence(std::span<TaskHandle* const> steps) {
  auto sequence = std::make_unique<Sequence>();
  for (TaskHandle* const step : steps) sequence->append(std::unique_ptr<Task>(step->release()));
  return TaskHandle(sequence.release());
}

}  // namespace safetile::detail
