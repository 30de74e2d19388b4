#include "fusion/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "fusion/merger.hpp"

namespace safetile::detail::fusion {
namespace {

/// The estimate is rough, and a fused launch also saves memory.
constexpr double tolerance = 0.02;
/// How many launches back one looks for an independent one, and the most launch times that either may take.
constexpr std::size_t side_by_side_reach = 8;
constexpr double small_launches = 4;

bool is_pointwise(const Unit& unit) {
  if (!unit.kernel) return false;
  const Description& description = unit.kernel->description;
  return !description.obstacle &&
         std::ranges::none_of(description.outputs, [](const Output& output) { return output.value->has_reduction; });
}

class Planner {
 public:
  explicit Planner(const Pipeline& pipeline) : pipeline_(pipeline), merger_(pipeline), schedule_(merger_.unfused()) {}

  // Cheap and sure steps come first: a value that can be an epilogue should not become a prologue.
  Plan run() {
    for (std::size_t before = -1; schedule_.size() < before;) {
      before = schedule_.size();
      refusals_.clear();
      merge_pairs({Rule::compose, Rule::push, Rule::pull_with_halos}, true);
      grow_chains(true);
      merge_pairs({Rule::push}, false);
      merge_pairs({Rule::pull, Rule::pull_with_halos, Rule::concatenate}, false);
      grow_chains(false);
      repeat_producers();
    }
    Plan plan{{}, explain()};
    join_small_launches();
    for (const auto& unit : schedule_) {
      plan.launches.push_back(
          {unit->steps, unit->steps.size() > 1 ? std::optional(unit->kernel->stage) : std::nullopt, unit->touches});
    }
    return plan;
  }

 private:
  /// Throws Refusal unless a schedule is as fast as the present one.
  void weigh(const Schedule& fused) const {
    double replaced = 0;
    for (const auto& unit : schedule_) replaced += std::ranges::count(fused, unit) == 0 ? unit->cycles : 0;
    const double loss = cycles_of(fused) - cycles_of(schedule_);
    if (loss > tolerance * replaced && !pipeline_.options.ignore_costs)
      throw Refusal{Reason::cost, fmt::format("one launch would take about {:.0f}% longer", 100 * loss / replaced)};
  }

  void note(std::size_t producer, std::size_t consumer, const Refusal& refusal) {
    const auto [known, is_new] = refusals_.try_emplace({schedule_[producer].get(), schedule_[consumer].get()}, refusal);
    if (!is_new && refusal.reason < known->second.reason) known->second = refusal;
  }

  bool merge(std::size_t producer, std::size_t consumer, std::initializer_list<Rule> rules) {
    std::optional<Schedule> best;
    for (const Rule rule : rules) {
      try {
        Schedule fused = merger_.merge(schedule_, producer, consumer, rule);
        weigh(fused);
        if (!best || cycles_of(fused) < (1 - 1e-9) * cycles_of(*best)) best = std::move(fused);
      } catch (const Refusal& refusal) {
        note(producer, consumer, refusal);
      }
    }
    if (best) schedule_ = std::move(*best);
    return best.has_value();
  }

  /// Whether the consumer reads something that the producer was the last to write.
  bool feeds(std::size_t producer, std::size_t consumer) const {
    return std::ranges::any_of(schedule_[producer]->touches, [&](const Touch& touch) {
      return touch.writes && schedule_[consumer]->reads(touch.view) &&
             std::none_of(schedule_.begin() + producer + 1, schedule_.begin() + consumer,
                          [&](const auto& unit) { return unit->overwrites(touch.view); });
    });
  }

  /// Calls `improve` with each position from the last on, and again wherever it has changed the schedule.
  template <class Improve>
  void sweep(const Improve& improve) {
    for (std::size_t end = schedule_.size(); end > 0; end = std::min(end, schedule_.size())) {
      const std::size_t size = schedule_.size();
      improve(end - 1);
      end -= std::min(end, std::max<std::size_t>(size - schedule_.size(), 1));
    }
  }

  void merge_pairs(std::initializer_list<Rule> rules, bool only_pointwise) {
    const auto may_merge = [&](std::size_t unit) { return !only_pointwise || is_pointwise(*schedule_[unit]); };
    sweep([&](std::size_t consumer) {
      for (std::size_t producer = consumer; may_merge(consumer) && producer-- > 0;) {
        if (may_merge(producer) && feeds(producer, consumer) && merge(producer, consumer, rules)) return;
      }
    });
  }

  template <class Make>
  std::optional<Schedule> if_gainful(const Make& make) {
    try {
      Schedule fused = make();
      weigh(fused);
      return fused;
    } catch (const Refusal&) {
      return std::nullopt;
    }
  }

  void grow_chains(bool must_join) {
    if (!pipeline_.options.online_reductions) return;
    sweep([&](std::size_t consumer) {
      if (auto fused = if_gainful([&] { return merger_.grow_online(schedule_, consumer, must_join); }))
        schedule_ = std::move(*fused);
    });
  }

  void repeat_producers() {
    sweep([&](std::size_t producer) {
      if (auto fused = if_gainful([&] { return merger_.repeat(schedule_, producer); })) schedule_ = std::move(*fused);
    });
  }

  void join_small_launches() {
    const auto is_small = [&](std::size_t position) {
      const Unit& unit = *schedule_[position];
      return unit.kernel && !ir::contains(unit.kernel->stage.function.body, Opcode::print) &&
             unit.cycles < small_launches * pipeline_.steps[unit.steps[0]].machine.launch_cycles();
    };
    sweep([&](std::size_t second) {
      for (std::size_t back = 1; is_small(second) && back <= std::min(second, side_by_side_reach); ++back) {
        const std::size_t first = second - back;
        if (is_small(first) && !schedule_[first]->conflicts_with(*schedule_[second]) &&
            merge(first, second, {Rule::concatenate}))
          return;
      }
    });
  }

  std::vector<FusionReport::Declined> explain() {
    std::vector<FusionReport::Declined> declined;
    for (std::size_t consumer = 0; consumer < schedule_.size(); ++consumer) {
      const std::optional<Schedule> online = pipeline_.options.online_reductions ? std::nullopt : if_gainful([&] {
        return merger_.grow_online(schedule_, consumer, true);
      });
      for (std::size_t producer = 0; producer < consumer; ++producer) {
        const auto found = refusals_.find({schedule_[producer].get(), schedule_[consumer].get()});
        if (found == refusals_.end()) continue;
        Refusal refusal = found->second;
        if (online && std::ranges::count(*online, schedule_[producer]) == 0)
          refusal = {
              Reason::rounding,
              "only an online reduction joins them, which rounds differently; set FuseOptions::online_reductions"};
        declined.push_back(
            {schedule_[producer]->steps.back(), schedule_[consumer]->steps.back(), refusal.reason, refusal.why});
      }
    }
    return declined;
  }

  const Pipeline& pipeline_;
  Merger merger_;
  Schedule schedule_;
  std::map<std::pair<const Unit*, const Unit*>, Refusal> refusals_;
};

}  // namespace

Plan make_plan(const Pipeline& pipeline) { return Planner(pipeline).run(); }

}  // namespace safetile::detail::fusion
