#include "backends/gpu/lanes/neighbours.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {
namespace {

// An anchor this near to an element has an offset that fits 32 bits as well, and the distance fits an instruction.
constexpr std::int64_t farthest = 1 << 16;
// How many accesses ahead the rest of a run is looked for.
constexpr std::size_t horizon = 256;

// Whether it first overwrites the whole buffer, with a constant or a tile from registers.
bool starts_afresh(const Analysis& analysis, const Op& op) {
  return op.code == Opcode::insert && !analysis.resident.share_buffer(op.operands[0], op.result());
}

}  // namespace

Neighbours::Neighbours(const Analysis& analysis, const LayoutPlan& layouts, const LinearForms& forms)
    : analysis_(analysis), layouts_(layouts), forms_(forms) {
  study(analysis.function.body);
}

std::vector<const Op*> Neighbours::made_at(const Op& access) const {
  const auto found = runs_.find(&access);
  return found == runs_.end() ? std::vector{&access} : found->second;
}

Neighbours::Steps Neighbours::list_steps(const ir::Block& block) {
  Steps steps;
  std::map<std::tuple<int, bool, ir::Values, Terms, Shape>, std::size_t> firsts;
  for (const Op& op : block.ops) {
    const std::optional<Site> site = site_of(analysis_, op);
    const ir::Form form = ir::info(op.code).form;
    if (!site && form != ir::Form::control && form != ir::Form::block_access) continue;
    Step& step = steps.emplace_back(Step{&op, site});
    anchors_[&op] = {&op, 0};
    if (!site || site->unit_axis < 0) continue;
    ir::Values others = site->coordinates;
    const Value position = std::exchange(others[site->unit_axis], ir::no_value);
    step.position = site->has_short_offset ? forms_.of(position).low_word() : forms_.of(position);
    step.divisor = forms_.divisor(step.position.terms);
    const auto key =
        std::tuple(site->memory, site->has_short_offset, others, step.position.terms, analysis_.type(position).shape);
    std::size_t& first = firsts.try_emplace(key, steps.size() - 1).first->second;
    const ir::Wide distance = ir::Wide{step.position.constant} - steps[first].position.constant;
    if (distance < -farthest || distance > farthest) {
      first = steps.size() - 1;
    } else {
      anchors_[&op] = {steps[first].op, static_cast<std::int64_t>(distance)};
    }
  }
  return steps;
}

void Neighbours::study(const ir::Block& block) {
  const Steps steps = list_steps(block);
  // Stores go first, since a load must not pass the place where a run of them ends up.
  for (const bool writes : {true, false}) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const std::optional<Site>& site = steps[i].site;
      if (!site || site->writes != writes || !may_widen(steps[i])) continue;
      const int bytes = size_of(site->dtype);
      int width = std::min(steps[i].divisor, site->alignment / bytes);
      while (width > 1 && width * bytes >= word_bytes && !join_run(steps, i, width)) width /= 2;
    }
  }
  for (const Op& op : block.ops) {
    for (const ir::Block& region : op.regions) study(region);
  }
}

const Layout* Neighbours::only_layout(const Op& op) const {
  if (op.code == Opcode::scatter) return &layouts_.inputs.at(&op);
  const std::vector<Layout>& computed = layouts_.values[op.result()].computed;
  // An insert whose whole result is wanted in registers has to be complete where it stands.
  if (op.code == Opcode::insert) return computed.empty() ? &layouts_.updates.at(&op) : nullptr;
  return computed.size() == 1 ? &computed.front() : nullptr;
}

bool Neighbours::may_widen(const Step& step) const {
  const Op& op = *step.op;
  if (!step.site || step.site->unit_axis < 0 || runs_.contains(&op) || only_layout(op) == nullptr) return false;
  if (op.code == Opcode::insert) return op.attributes.combine == Combine::exchange;
  return op.code == Opcode::extract ||
         analysis_.function.parameters[op.attributes.parameter].kind != ParameterKind::atomic;
}

bool Neighbours::are_alike(const Step& first, const Step& other) const {
  const Op& a = *first.op;
  const Op& b = *other.op;
  if (a.code != b.code || anchor_of(a).op != anchor_of(b).op || !may_widen(other) ||
      first.site->mask != other.site->mask || *only_layout(a) != *only_layout(b)) {
    return false;
  }
  if (&a != &b && starts_afresh(analysis_, b)) return false;
  if (a.code == Opcode::extract) return a.operands[0] == b.operands[0];
  return a.code != Opcode::gather || ir::IndexedAccess::of(a).data == ir::IndexedAccess::of(b).data;
}

bool Neighbours::must_keep_order(const Step& moved, const Step& passed, int width) const {
  const Op& op = *passed.op;
  const int memory = moved.site->memory;
  if (memory >= 0 && analysis_.function.parameters[memory].kind == ParameterKind::ref) return false;
  if (!passed.site) return ir::info(op.code).form == ir::Form::control || op.attributes.parameter == memory;
  if (passed.site->memory != memory || (!passed.site->writes && !moved.site->writes)) return false;
  const bool touches_all_of_run =
      (runs_.contains(&op) && !runs_.at(&op).empty()) || (op.code == Opcode::insert && only_layout(op) == nullptr);
  return touches_all_of_run || starts_afresh(analysis_, op) || passed.divisor < width ||
         ((moved.position.constant ^ passed.position.constant) & (width - 1)) == 0;
}

bool Neighbours::join_run(const Steps& steps, std::size_t first, int width) {
  const Step& start = steps[first];
  std::vector<const Op*> run(width);
  std::vector<std::size_t> members;
  for (std::size_t i = first; i < std::min(steps.size(), first + horizon) && std::ssize(members) < width; ++i) {
    const std::int64_t place = steps[i].position.constant & (width - 1);
    const bool is_in_run = ((steps[i].position.constant ^ start.position.constant) & -width) == 0;
    if (!is_in_run || run[place] != nullptr || !are_alike(start, steps[i])) continue;
    run[place] = steps[i].op;
    members.push_back(i);
  }
  if (std::ssize(members) < width) return false;
  const std::size_t home = start.site->writes ? members.back() : first;
  for (const std::size_t member : members) {
    for (std::size_t i = std::min(member, home) + 1; i < std::max(member, home); ++i) {
      if (must_keep_order(steps[member], steps[i], width)) return false;
    }
  }
  for (const Op* member : run) runs_[member] = {};
  runs_[steps[home].op] = std::move(run);
  return true;
}

}  // namespace safetile::detail::gpu
