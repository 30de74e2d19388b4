// Applies the rules to the units of a schedule. Each method gives a new schedule, gainful or not, or throws Refusal.
#pragma once

#include "fusion/plan.hpp"
#include "fusion/schedule.hpp"

namespace safetile::detail::fusion {

enum class Rule : std::uint8_t { compose, push, pull, pull_with_halos, concatenate };

class Merger {
 public:
  explicit Merger(const Pipeline& pipeline) : pipeline_(pipeline) {}

  Schedule unfused();
  Schedule merge(const Schedule& schedule, std::size_t producer, std::size_t consumer, Rule rule);
  /// Computes a producer's outputs in each unit that reads them, so that it need not run.
  Schedule repeat(const Schedule& schedule, std::size_t producer);
  /// Takes producers into a consumer while their reductions chain. With `must_join`, the result must have more online
  /// sums than any one of them had.
  Schedule grow_online(const Schedule& schedule, std::size_t consumer, bool must_join);

 private:
  const Pipeline::Step& step_of(const Unit& unit) const { return pipeline_.steps[unit.steps.back()]; }
  /// It keeps the outputs that `later` needs, or none if that is null.
  Pair pair_of(const Unit& producer, const Unit& consumer, const Schedule* later);
  std::shared_ptr<Unit> unit_of(Stage stage, std::vector<int> steps);
  std::shared_ptr<Unit> apply(Rule rule, const Pair& pair, const Unit& producer, const Unit& consumer);
  std::shared_ptr<Unit> generate_online(const std::vector<Output>& outputs, const std::vector<int>& steps,
                                        Location where, int& sums);
  int online_sums_of(const Unit& unit);

  const Pipeline& pipeline_;
  Formulas formulas_;
};

}  // namespace safetile::detail::fusion
