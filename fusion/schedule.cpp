#include "fusion/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace safetile::detail::fusion {

bool Unit::reads(const View& view) const {
  return reaches_anything ||
         std::ranges::any_of(touches, [&](const Touch& own) { return own.reads && own.view.overlaps(view); });
}

bool Unit::writes(const View& view) const {
  return reaches_anything ||
         std::ranges::any_of(touches, [&](const Touch& own) { return own.writes && own.view.overlaps(view); });
}

bool Unit::overwrites(const View& view) const {
  return std::ranges::any_of(touches, [&](const Touch& own) { return own.covers && own.view.covers(view); });
}

bool Unit::consumes(const Unit& earlier) const {
  return std::ranges::any_of(earlier.touches, [&](const Touch& other) { return other.writes && reads(other.view); });
}

bool Unit::conflicts_with(const Unit& other) const {
  if (has_side_effects && other.has_side_effects) return true;
  return reaches_anything || other.reaches_anything || std::ranges::any_of(touches, [&](const Touch& own) {
    return ((own.reads || own.writes) && other.writes(own.view)) || (own.writes && other.reads(own.view));
  });
}

double cycles_of(const Schedule& schedule) {
  double cycles = 0;
  for (const auto& unit : schedule) cycles += unit->cycles;
  return cycles;
}

bool is_needed(const View& view, std::span<const std::shared_ptr<const Unit>> later,
               const std::vector<bool>& is_scratch) {
  for (const auto& unit : later) {
    if (unit->reads(view)) return true;
    if (unit->overwrites(view)) return false;
  }
  return !is_scratch[view.storage];
}

Gap::Gap(const Schedule& schedule, std::size_t first, std::size_t second)
    : before(schedule.begin(), schedule.begin() + first) {
  for (std::size_t i = first + 1; i < second; ++i) {
    const Unit& unit = *schedule[i];
    const bool follows = unit.conflicts_with(*schedule[first]) ||
                         std::ranges::any_of(after, [&](const auto& other) { return unit.conflicts_with(*other); });
    if (follows && unit.conflicts_with(*schedule[second]))
      throw Refusal{Reason::order, fmt::format("step {} must run between them", unit.steps.back())};
    (follows ? after : before).push_back(schedule[i]);
  }
  after.insert(after.end(), schedule.begin() + second + 1, schedule.end());
}

Schedule Gap::filled_with(std::shared_ptr<const Unit> unit) const {
  Schedule schedule = before;
  schedule.push_back(std::move(unit));
  schedule.insert(schedule.end(), after.begin(), after.end());
  return schedule;
}

}  // namespace safetile::detail::fusion
