#include "backends/gpu/emit/lane_access.hpp"

#include <algorithm>

#include "backends/gpu/lanes/lane_plan.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {
namespace {

Site required_site(const Analysis& analysis, const Op& op) {
  std::optional<Site> site = site_of(analysis, op);
  if (!site) ir::internal_error("an operation that reaches no memory was taken for an access");
  return std::move(*site);
}

}  // namespace

LaneAccess::LaneAccess(Context& context, const Op& op, const Layout& layout)
    : run{&op},
      coordinates(required_site(context.analysis, op).coordinates),
      offset_type(context.offset_type()),
      context_(context),
      op_(op),
      layout_(layout) {
  if (!context.lanes) return;
  if (!required_site(context.analysis, op).has_short_offset) offset_type = DType::i64;
  const Neighbours& neighbours = context.lanes->neighbours;
  run = neighbours.made_at(op);
  if (run.empty()) return;
  const Neighbours::Anchor anchor = neighbours.anchor_of(op);
  const ir::Values shared = required_site(context.analysis, *anchor.op).coordinates;
  const bool is_at_hand = std::ranges::all_of(shared, [&](Value value) { return context.values.find(value, layout); });
  if (is_at_hand) coordinates = shared;
  offset = neighbours.anchor_of(*run.front()).distance - (is_at_hand ? 0 : anchor.distance);
}

bool LaneAccess::mark(int resource, bool writes, bool commutes) {
  const int parameter = op_.attributes.parameter;
  // Raw pointers share a resource, and their coordinates have nothing to do with each other.
  const bool is_raw = parameter >= 0 && context_.analysis.function.parameters[parameter].raw;
  if (commutes || is_raw || !context_.lanes) {
    const int pattern = commutes ? context_.pattern_number({static_cast<int>(op_.attributes.combine)}) : 0;
    context_.builder.emit(hazard(resource, writes, pattern));
    return true;
  }
  Meetings& meetings = context_.lanes->meetings;
  context_.resources[resource].meeting = [&meetings](int first, int second) { return meetings.between(first, second); };
  bool repeats = false;
  for (const Op* member : run) {
    const int pattern = meetings.add_pattern(required_site(context_.analysis, *member), layout_);
    context_.builder.emit(hazard(resource, writes, pattern));
    repeats = repeats || !writes || meetings.between(pattern, pattern) != Meeting::never;
  }
  return repeats;
}

}  // namespace safetile::detail::gpu
