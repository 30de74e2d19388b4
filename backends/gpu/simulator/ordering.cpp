#include "backends/gpu/simulator/ordering.hpp"

#include <algorithm>

#include "backends/gpu/simulator/violation.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

using End = Access::End;
using Kind = Access::Kind;

bool conflict(const Access& a, const Access& b) {
  return (a.bytes & b.bytes) != 0 && (a.writes() || b.writes()) && !(a.atomic() && b.atomic());
}

bool covers(const Access& a, const Access& b) { return (b.bytes & ~a.bytes) == 0; }

Time known_time(const Accessor& accessor, int agent) {
  return agent == accessor.thread ? never - 1 : (*accessor.clock)[agent];
}

}  // namespace

void Clock::advance(int agent, Time time) {
  if (agent >= std::ssize(times_)) times_.resize(agent + 1);
  times_[agent] = std::max(times_[agent], time);
}

void Clock::join(const Clock& other) {
  if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
  std::transform(other.times_.begin(), other.times_.end(), times_.begin(), times_.begin(),
                 [](Time a, Time b) { return std::max(a, b); });
}

void Clock::meet(const Clock& other) {
  for (int agent = 0; agent < std::ssize(times_); ++agent) times_[agent] = std::min(times_[agent], other[agent]);
}

void Ordering::start_cluster(std::uint32_t cluster) {
  cluster_ = cluster;
  completions_.clear();
  fences_.assign(program_->plan.threads * program_->plan.cluster / program_->lanes, {});
}

Ticket Ordering::new_ticket() {
  completions_.push_back(never);
  return static_cast<Ticket>(completions_.size() - 1);
}

void Ordering::add_proxy_fence(int first_thread, LaneMask lanes, Time time) {
  fences_[first_thread / program_->lanes].push_back({time, lanes});
}

LaneMask Ordering::unordered_lanes(const Access& earlier, const Accessor& later) const {
  if (earlier.cluster != cluster_) return earlier.lanes;
  if (earlier.end == End::in_order && later.access.end == End::in_order && earlier.agent == later.access.agent)
    return 0;
  const Time end = earlier.end == End::at_once || earlier.end == End::phase ? earlier.time : completions_[earlier.time];
  LaneMask unordered = 0;
  for (LaneMask rest = earlier.lanes; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    if (known_time(later, earlier.agent + lane) < end) {
      unordered |= only(lane);
    } else if (earlier.end == End::warp_wait || earlier.end == End::in_order) {
      return 0;
    }
  }
  return unordered;
}

LaneMask Ordering::unfenced_lanes(const Access& write, const Accessor& reader) const {
  if (write.end == End::phase) return 0;
  const Time end = write.end == End::at_once ? write.time : completions_[write.time];
  const std::vector<Fence>& fences = fences_[write.agent / program_->lanes];
  LaneMask unfenced = write.lanes;
  for (auto fence = std::ranges::upper_bound(fences, end, {}, &Fence::time); fence != fences.end() && unfenced != 0;
       ++fence) {
    for_each_lane(unfenced & fence->lanes, [&](int lane) {
      if (known_time(reader, write.agent + lane) >= fence->time) unfenced &= ~only(lane);
    });
  }
  return unfenced;
}

void Ordering::check(const History& history, const Accessor& accessor, std::uint64_t place, bool shared) const {
  const Access& access = accessor.access;
  for (const Access& earlier : history) {
    if (!conflict(earlier, access)) continue;
    const auto report = [&](const char* problem, LaneMask lanes, const char* relation) {
      const std::uint64_t byte = place - place % line_bytes + std::countr_zero<unsigned>(earlier.bytes & access.bytes);
      fail("{} {}: {} {} {}", problem,
           shared ? fmt::format("shared byte {}", byte) : fmt::format("global address {:#x}", byte),
           describe_access(access, access.lanes), relation, describe_access(earlier, lanes));
    };
    if (earlier.kind == Kind::constant_read || access.kind == Kind::constant_read) {
      report("a read-only load of memory that the launch writes, at", earlier.lanes, "meets");
    }
    if (const LaneMask lanes = unordered_lanes(earlier, accessor)) report("a race on", lanes, "is not ordered after");
    if (!accessor.needs_fence) continue;
    if (const LaneMask lanes = unfenced_lanes(earlier, accessor)) {
      report("a missing proxy_fence for", lanes, "follows no fence after");
    }
  }
}

void Ordering::record(History& history, const Access& access) const {
  bool merged = false;
  bool emptied = false;
  for (Access& earlier : history) {
    if (access.kind == Kind::write) {
      earlier.bytes &= ~access.bytes;
    } else if (earlier.kind != access.kind) {
      continue;
    } else if (access.kind == Kind::constant_read || earlier.cluster != cluster_) {
      // Whatever conflicts with the new access is bound to be reported against this one.
      merged = merged || covers(earlier, access);
    } else if (earlier.agent == access.agent && earlier.end == access.end && covers(access, earlier)) {
      if (earlier.instruction == access.instruction && earlier.time == access.time && earlier.bytes == access.bytes) {
        earlier.lanes |= access.lanes;
        merged = true;
      } else {
        earlier.lanes &= ~access.lanes;
      }
    }
    emptied = emptied || earlier.bytes == 0 || earlier.lanes == 0;
  }
  if (emptied) std::erase_if(history, [](const Access& earlier) { return earlier.bytes == 0 || earlier.lanes == 0; });
  if (!merged) history.push_back(access);
}

std::string Ordering::describe_thread(int agent, std::uint32_t cluster) const {
  const LaunchPlan& plan = program_->plan;
  return fmt::format("thread {} of block {}", agent % plan.threads, cluster * plan.cluster + agent / plan.threads);
}

std::string Ordering::describe_access(const Access& access, LaneMask lanes) const {
  const std::string maker = access.end == End::phase
                                ? "the copy engine"
                                : describe_thread(access.agent + std::countr_zero(lanes), access.cluster);
  return fmt::format("the {}{} by {}{} ({})", access.end == End::at_once ? "" : "asynchronous ",
                     access.writes() ? "write" : "read", access.end == End::warp_wait ? "the warp of " : "", maker,
                     describe(*access.instruction));
}

Ticket GroupQueue::add(Ordering& ordering, const Instruction& instruction) {
  if (open_.instruction == nullptr) open_ = {ordering.new_ticket(), &instruction};
  return open_.ticket;
}

void GroupQueue::commit() { committed_.push_back(std::exchange(open_, {})); }

void GroupQueue::wait(Ordering& ordering, int pending, Time now) {
  if (std::ssize(committed_) <= pending) return;
  const auto kept = committed_.end() - pending;
  for (auto group = committed_.begin(); group != kept; ++group) {
    if (group->instruction != nullptr) ordering.complete(group->ticket, now);
  }
  committed_.erase(committed_.begin(), kept);
}

bool GroupQueue::is_pending(Ticket ticket) const {
  const auto matches = [&](const Group& group) { return group.instruction != nullptr && group.ticket == ticket; };
  return matches(open_) || std::ranges::any_of(committed_, matches);
}

const Instruction* GroupQueue::in_flight() const {
  for (const Group& group : committed_) {
    if (group.instruction != nullptr) return group.instruction;
  }
  return open_.instruction;
}

}  // namespace safetile::detail::gpu::simulator
