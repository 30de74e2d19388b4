// st::tune. The user's function may hold references, so every call of it is made before st::tune returns; the trials
// wait until the operation is run or captured.
#include <fmt/core.h>
#include <safetile/errors.hpp>
#include <safetile/tune.hpp>

#include <algorithm>
#include <utility>

#include "jit/tuning/lineup.hpp"
#include "jit/tuning/problem.hpp"
#include "jit/tuning/results.hpp"
#include "jit/tuning/trials.hpp"
#include "runtime/hand_back.hpp"
#include "runtime/process.hpp"
#include "runtime/rehearsal.hpp"

namespace safetile::detail {
namespace tuning {
namespace {

/// Candidates among which the choice is still open.
class Tuned final : public Task {
 public:
  /// Each entry has been made or refused, and one at least has a task.
  Tuned(Lineup lineup, std::shared_ptr<Result> result) : lineup_(std::move(lineup)), result_(std::move(result)) {
    // What was refused so far may pass with the grid or stream that it is yet to be given.
    for (Lineup::Entry& entry : lineup_.entries) {
      if (entry.task) entry.refusal = nullptr;
    }
  }

  std::string name() const override { return fmt::format("the tuned operation '{}'", key()); }
  void set_options(const Options& options) override { for_each(&Task::set_options, options); }
  void set_grid(const GridRequest& grid) override { for_each(&Task::set_grid, grid); }
  void set_queue(std::shared_ptr<Queue> queue) override { for_each(&Task::set_queue, queue); }
  void drop_checks() override { for_each(&Task::drop_checks); }

  void for_each_tensor(const TensorVisitor& visit) const override { first().for_each_tensor(visit); }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override { return choose({}).copy(rebinding); }
  void prepare(Location where) override { choose(where).prepare(where); }
  void list_steps(std::vector<Step*>& steps) override {
    if (chosen_ != nullptr) return chosen_->list_steps(steps);
    // Only st::precompile asks so early.
    prepare_copies({});
  }
  Pending enqueue() override { return chosen_->enqueue(); }
  std::vector<TensorData> take_given() override { return (chosen_ != nullptr ? *chosen_ : first()).take_given(); }

 private:
  const std::string& key() const { return result_->problem().key; }
  Task& first() const {
    return *std::ranges::find_if(lineup_.entries, [](const Lineup::Entry& entry) {
      return entry.task != nullptr;
    })->task;
  }
  template <class Setter, class... Values>
  void for_each(Setter set, const Values&... values) {
    for (const Lineup::Entry& entry : lineup_.entries) {
      if (entry.task) ((*entry.task).*set)(values...);
    }
  }

  std::vector<std::unique_ptr<Task>> prepare_copies(Location where) const {
    std::vector<std::unique_ptr<Task>> copies = lineup_.prepare_copies(where);
    if (std::ranges::none_of(copies, [](const auto& copy) { return copy != nullptr; })) lineup_.refuse_all(key());
    return copies;
  }

  Task& choose(Location where) const {
    if (chosen_ != nullptr) return *chosen_;
    for (const std::size_t index : find_ranking(where)) {
      if (lineup_.accepts(index, where)) return *(chosen_ = lineup_.entries[index].task.get());
    }
    lineup_.refuse_all(key());
  }

  const Ranking& find_ranking(Location where) const {
    const std::lock_guard lock(result_->trials);
    if (const Ranking* const known = result_->find()) return *known;
    Progress progress(key());
    progress.show(fmt::format("compiling {} configs", lineup_.entries.size()));
    const std::vector<std::unique_ptr<Task>> copies = prepare_copies(where);
    Record record;
    try {
      record.times = time_candidates(copies, progress);
    } catch (const Error& error) {
      warn(fmt::format("tune '{}' runs no trials, and takes its first config: ", key()), error.what());
      return result_->settle(result_->listed());
    }
    const auto best =
        std::ranges::min_element(record.times, {}, [](const auto& time) { return std::pair(!time, time); });
    // The data may be to blame, and not the configs. The real run will tell, and the next tries again.
    if (!*best) return result_->listed();
    record.best = best - record.times.begin();
    const std::string& choice = lineup_.entries[record.best].config;
    progress.show(fmt::format("{} is fastest, at {:.1f} us", choice, best->value_or(0)));
    return result_->store(record, choice);
  }

  // A capture, which only copies, makes the choice too.
  mutable Lineup lineup_;
  mutable Task* chosen_ = nullptr;
  std::shared_ptr<Result> result_;
};

/// One call of st::tune. It makes as few of the operations as it can.
class Selection {
 public:
  Selection(std::string_view key, const Candidates& candidates) : key_(key), candidates_(candidates) {}

  std::unique_ptr<Task> select(Integers shape) {
    std::size_t example = 0;
    while (example < candidates_.size() && !make(example)) ++example;
    if (example == candidates_.size()) refuse();
    std::shared_ptr<Result> result =
        result_for(problem_of(key_, shape, candidates_, *lineup_.entries[example].task), candidates_.size());
    if (const Ranking* const ranking = result->find()) {
      // The best for the class may be refused for these very extents or this alignment.
      for (const std::size_t index : *ranking) {
        if (!make(index) || !lineup_.accepts(index, {})) continue;
        take_tensors(index);
        return std::move(lineup_.entries[index].task);
      }
    }
    for (std::size_t index = 0; index < candidates_.size(); ++index) make(index);
    spell_configs();
    take_tensors(example);
    return std::make_unique<Tuned>(std::move(lineup_), std::move(result));
  }

 private:
  /// Throws what is not an st::Error.
  Lineup::Entry call(std::size_t index, bool is_last) {
    Lineup::Entry entry;
    rehearsal_.begin_call(is_last);
    try {
      entry.task.reset(candidates_.make(index).release());
    } catch (const Error&) {
      entry.refusal = std::current_exception();
    }
    return entry;
  }

  bool make(std::size_t index) {
    Lineup::Entry& entry = lineup_.entries[index];
    if (!entry.task && !entry.refusal) entry = call(index, false);
    return entry.task != nullptr;
  }

  /// Leaves the variables that the function gives away moved from, as one call of it would.
  void take_tensors(std::size_t index) {
    if (rehearsal_.has_given()) call(index, true);
  }

  void spell_configs() {
    for (std::size_t index = 0; index < candidates_.size(); ++index)
      lineup_.entries[index].config = spell(candidates_, index);
  }

  [[noreturn]] void refuse() {
    if (candidates_.size() == 0)
      throw CompileError(fmt::format("tune '{}': the list of configs is empty; give it one at least", key_));
    spell_configs();
    take_tensors(0);
    try {
      lineup_.refuse_all(std::string(key_));
    } catch (Error& refusal) {
      hand_back_unmade(refusal, rehearsal_.take_given());
      throw;
    }
  }

  std::string_view key_;
  const Candidates& candidates_;
  Lineup lineup_{candidates_.size()};
  Rehearsal rehearsal_;
};

}  // namespace
}  // namespace tuning

TaskHandle make_tuned(std::string_view key, Integers shape, const Candidates& candidates) {
  return TaskHandle(tuning::Selection(key, candidates).select(shape).release());
}

}  // namespace safetile::detail
