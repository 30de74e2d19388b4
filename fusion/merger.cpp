#include "fusion/merger.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <iterator>

#include "fusion/choose_tiles.hpp"
#include "fusion/online.hpp"
#include "ir/passes/rewrite_counters.hpp"
#include "ir/passes/simplify.hpp"

namespace safetile::detail::fusion {
namespace {

constexpr std::size_t most_new_nodes = 100'000;
constexpr std::size_t most_steps = 64;
constexpr int most_parameters = 32;
constexpr int most_repeats = 4;

std::vector<int> joined(const Unit& producer, const Unit& consumer) {
  std::vector<int> steps;
  std::ranges::set_union(producer.steps, consumer.steps, std::back_inserter(steps));
  if (steps.size() > most_steps) throw Refusal{Reason::cost, "the fused kernel would be too large"};
  return steps;
}

bool reduces(const std::vector<Output>& outputs) {
  return std::ranges::any_of(outputs, [](const Output& output) { return output.value->has_reduction; });
}

/// For a kernel with no reduction: the same tile for the formulas of both.
Stage compose_pointwise(const Pair& pair) {
  const Stage& consumer = pair.consumer.stage;
  const std::vector<Output> outputs = compose(pair);
  const auto mut =
      std::ranges::find(consumer.operands, outputs.front().view, &Operand::view) - consumer.operands.begin();
  const Parameter& parameter = consumer.function.parameters[mut];
  const ir::Shape tile(parameter.extents.begin(), parameter.extents.begin() + parameter.rank);
  if (reduces(outputs) || parameter.kind != ParameterKind::mut || std::ranges::count(tile, dyn) > 0)
    throw Refusal{Reason::form, "their tiles do not fit together"};
  Stage stage = generate(pair.formulas, outputs, on_first_coordinates(pair.formulas, outputs), tile, 0,
                         consumer.function.location);
  stage.options = consumer.options;
  return stage;
}

Stage stage_by(Rule rule, const Pair& pair) {
  switch (rule) {
    case Rule::compose: return compose_pointwise(pair);
    case Rule::push: return push_consumer(pair);
    case Rule::concatenate: return concatenate(pair);
    default: return pull_producer(pair, rule == Rule::pull_with_halos);
  }
}

template <class Work>
auto within_limits(const Work& work) {
  try {
    return work();
  } catch (const CompileError&) {
    throw Refusal{Reason::cost, "the fused kernel would need too large a tile"};
  }
}

}  // namespace

std::shared_ptr<Unit> Merger::unit_of(Stage stage, std::vector<int> steps) {
  const auto failure = std::ranges::find(pipeline_.failures, steps, [](const auto& entry) { return entry.first; });
  if (failure != pipeline_.failures.end())
    throw Refusal{Reason::cost, "the fused kernel does not compile: " + failure->second};
  if (steps.size() > 1 && stage.parameter_count() > most_parameters)
    throw Refusal{Reason::cost, "the fused kernel would have too many parameters"};
  formulas_.allow(most_new_nodes);
  auto unit = std::make_shared<Unit>(Unit{std::move(steps)});
  Description description = describe(formulas_, stage);
  unit->touches = description.touches;
  unit->cycles = estimate_cycles(step_of(*unit).machine, stage, description);
  unit->kernel = std::make_shared<DescribedStage>(DescribedStage{std::move(stage), std::move(description)});
  return unit;
}

Schedule Merger::unfused() {
  Schedule schedule;
  for (int index = 0; const Pipeline::Step& step : pipeline_.steps) {
    if (step.stage) {
      Stage stage = *step.stage;
      ir::simplify(stage.function);
      ir::rewrite_counters(stage.function);
      ir::simplify(stage.function);
      schedule.push_back(unit_of(std::move(stage), {index++}));
      continue;
    }
    Unit unit{.steps = {index++}, .reaches_anything = step.reaches_anything, .has_side_effects = step.has_side_effects};
    for (const View& view : step.tensors) unit.touches.push_back({view});
    schedule.push_back(std::make_shared<Unit>(std::move(unit)));
  }
  return schedule;
}

Pair Merger::pair_of(const Unit& producer, const Unit& consumer, const Schedule* later) {
  for (const Unit* unit : {&producer, &consumer}) {
    if (!unit->kernel) throw Refusal{Reason::form, fmt::format("step {} {}", unit->steps[0], step_of(*unit).why_not)};
  }
  if (step_of(producer).queue != step_of(consumer).queue) throw Refusal{Reason::order, "they run on different streams"};
  formulas_.allow(most_new_nodes);
  Pair pair{formulas_, *producer.kernel, *consumer.kernel, {}};
  const bool is_consumed = consumer.consumes(producer);
  for (const Touch& touch : producer.touches) {
    if (!touch.writes || later == nullptr || consumer.overwrites(touch.view)) continue;
    if (!is_consumed || is_needed(touch.view, *later, pipeline_.is_scratch)) pair.kept.push_back(touch.view);
  }
  // A launch fails as a whole.
  if ((consumer.kernel->description.may_fail && !pair.kept.empty()) ||
      (producer.kernel->description.may_fail && !is_consumed))
    throw Refusal{Reason::effect, "if a check of one failed, it would poison the other's output"};
  return pair;
}

std::shared_ptr<Unit> Merger::apply(Rule rule, const Pair& pair, const Unit& producer, const Unit& consumer) {
  Stage stage;
  try {
    stage = within_limits([&] { return stage_by(rule, pair); });
  } catch (const Refusal& refusal) {
    // Only a change to what the producer reads makes a race of every way to join them.
    const auto is_overwritten = [&](const Touch& touch) {
      return touch.reads && (touch.writes || consumer.writes(touch.view));
    };
    if (refusal.reason != Reason::race || std::ranges::any_of(producer.touches, is_overwritten)) throw;
    throw Refusal{Reason::form, "it reads elements that other programs of the producer write"};
  }
  if (rule == Rule::push || rule == Rule::concatenate) {
    for (int mut = stage.parameter_count() - 1; mut >= 0; --mut) {
      const View view = stage.view(mut);
      bool is_read = false;
      ir::walk(stage.function.body, [&](const ir::Op& op) {
        is_read |= op.attributes.parameter == mut && ir::info(op.code).effect == ir::Effect::read;
      });
      if (stage.is_mut(mut) && !is_read && !pair.keeps(view) && !consumer.writes(view)) drop_output(stage, mut);
    }
    finish(stage);
  }
  const bool has_guards =
      stage.tiling.grid != pair.producer.stage.tiling.grid || stage.tiling.grid != pair.consumer.stage.tiling.grid;
  std::shared_ptr<Unit> unit = unit_of(std::move(stage), joined(producer, consumer));
  if (rule == Rule::concatenate && has_guards) {
    // A description does not see that a guard holds for a whole grid.
    for (Touch& touch : unit->touches)
      touch.covers = touch.writes && (producer.overwrites(touch.view) || consumer.overwrites(touch.view));
    unit->cycles = std::max(unit->cycles, producer.cycles + consumer.cycles - step_of(*unit).machine.launch_cycles());
  }
  return unit;
}

Schedule Merger::merge(const Schedule& schedule, std::size_t producer, std::size_t consumer, Rule rule) {
  const Gap gap(schedule, producer, consumer);
  const Pair pair = pair_of(*schedule[producer], *schedule[consumer], &gap.after);
  return gap.filled_with(apply(rule, pair, *schedule[producer], *schedule[consumer]));
}

Schedule Merger::repeat(const Schedule& schedule, std::size_t position) {
  const Unit& producer = *schedule[position];
  Schedule result = schedule;
  int repeats = 0;
  bool is_stale = false;
  const auto is_wanted = [&](std::size_t from) {
    return std::ranges::any_of(producer.touches, [&](const Touch& touch) {
      return touch.writes && is_needed(touch.view, std::span(schedule).subspan(from), pipeline_.is_scratch);
    });
  };
  for (std::size_t i = position + 1; is_wanted(i); ++i) {
    if (i == schedule.size() || is_stale || repeats == most_repeats) throw Refusal{};
    const Unit& unit = *schedule[i];
    if (unit.consumes(producer)) {
      result[i] = apply(Rule::pull, pair_of(producer, unit, nullptr), producer, unit);
      ++repeats;
    }
    is_stale = std::ranges::any_of(
        producer.touches, [&](const Touch& touch) { return (touch.reads || touch.writes) && unit.writes(touch.view); });
  }
  if (repeats == 0) throw Refusal{};
  result.erase(result.begin() + position);
  return result;
}

int Merger::online_sums_of(const Unit& unit) {
  if (!unit.kernel) return 0;
  Exprs values;
  for (const Output& output : unit.kernel->description.outputs) values.push_back(output.value);
  formulas_.allow(most_new_nodes);
  return make_online(formulas_, values).rewritten_sums;
}

std::shared_ptr<Unit> Merger::generate_online(const std::vector<Output>& outputs, const std::vector<int>& steps,
                                              Location where, int& sums) {
  const OnlineForm form = make_online(formulas_, on_first_coordinates(formulas_, outputs));
  sums = form.rewritten_sums;
  std::shared_ptr<Unit> best;
  Refusal refusal;
  const Machine& machine = pipeline_.steps[steps.back()].machine;
  for (const TileChoice& choice : tiles_for_reductions(formulas_, machine, outputs.front().view, form.formulas)) {
    try {
      const auto write = [&] { return generate(formulas_, outputs, form.formulas, choice.tile, choice.keys, where); };
      const auto unit = unit_of(within_limits(write), steps);
      if (!best || unit->cycles < best->cycles) best = unit;
    } catch (const Refusal& error) {
      refusal = error;
    }
  }
  if (!best) throw Refusal(refusal);
  // The loops that were written have no formula, but the ones that they came from still hold.
  auto kernel = std::make_shared<DescribedStage>(*best->kernel);
  kernel->description.outputs = outputs;
  kernel->description.obstacle.reset();
  best->kernel = std::move(kernel);
  return best;
}

Schedule Merger::grow_online(const Schedule& start, std::size_t consumer, bool must_join) {
  Schedule schedule = start;
  std::optional<Schedule> best;
  Refusal refusal{Reason::form, "they have no chain of reductions"};
  int sums = online_sums_of(*schedule[consumer]);
  int most_alone = sums;
  for (std::size_t producer = consumer; producer-- > 0;) {
    const Unit& source = *schedule[producer];
    if (!schedule[consumer]->consumes(source)) continue;
    try {
      const Gap gap(schedule, producer, consumer);
      const Pair pair = pair_of(source, *schedule[consumer], &gap.after);
      int new_sums = 0;
      Schedule grown = gap.filled_with(generate_online(compose(pair), joined(source, *schedule[consumer]),
                                                       pair.consumer.stage.function.location, new_sums));
      // A step that loses is taken only on the way to a chain.
      if (cycles_of(grown) > cycles_of(schedule) && new_sums <= sums && (sums > 0 || reduces(pair.produced()))) {
        refusal = {Reason::cost, "the online form would be slower"};
        continue;
      }
      most_alone = std::max(most_alone, online_sums_of(source));
      sums = new_sums;
      schedule = std::move(grown);
      producer = consumer = gap.before.size();
      if (sums > (must_join ? most_alone : 0) &&
          (!best || pipeline_.options.ignore_costs || cycles_of(schedule) < cycles_of(*best)))
        best = schedule;
    } catch (const Refusal& error) {
      refusal = error;
    }
  }
  if (!best) throw Refusal(refusal);
  return *best;
}

}  // namespace safetile::detail::fusion
