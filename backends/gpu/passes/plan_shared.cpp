#include "backends/gpu/passes/plan_shared.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

namespace safetile::detail::gpu {
namespace {

// Buffers this small get a place of their own for as long as these few bytes last: sharing would cost a barrier.
constexpr int small_buffer_bytes = 1024;
constexpr int unshared_bytes = 8192;

struct Extent {
  int first = std::numeric_limits<int>::max();
  int last = -1;

  bool overlaps(const Extent& other) const { return first <= other.last && other.first <= last; }
};

// A buffer lives from its first mark to its last, and through every loop that it enters alive.
void find_lifetimes(const Instructions& instructions, int& time, std::vector<Extent>& lifetimes) {
  for (const Instruction& instruction : instructions) {
    const int start = ++time;
    if (instruction.code == Code::hazard) {
      Extent& lifetime = lifetimes[instruction.index];
      lifetime = {std::min(lifetime.first, time), time};
    }
    find_lifetimes(instruction.body, time, lifetimes);
    find_lifetimes(instruction.otherwise, time, lifetimes);
    if (instruction.code != Code::loop) continue;
    for (Extent& lifetime : lifetimes) {
      if (lifetime.first < start && lifetime.last > start) lifetime.last = time;
    }
  }
}

std::vector<Extent> allocate(Program& program, const std::vector<Resource>& resources) {
  std::vector<Extent> lifetimes(resources.size());
  int time = 0;
  find_lifetimes(program.body, time, lifetimes);
  int unshared = 0;
  for (std::size_t i = 0; i < resources.size(); ++i) {
    const bool small = resources[i].bytes <= small_buffer_bytes && (unshared += resources[i].bytes) <= unshared_bytes;
    if (resources[i].permanent || small) lifetimes[i] = {0, time};
  }
  std::vector<int> order(resources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-resources[i].bytes, i); });

  std::vector<Extent> places(resources.size());
  std::set<std::pair<int, int>> placed;
  for (const int i : order) {
    const Resource& resource = resources[i];
    if (resource.bytes == 0) break;
    int offset = 0;
    for (const auto& [start, other] : placed) {
      if (!lifetimes[i].overlaps(lifetimes[other]) || !places[other].overlaps({offset, offset + resource.bytes - 1}))
        continue;
      offset = (places[other].last / resource.alignment + 1) * resource.alignment;
    }
    places[i] = {offset, offset + resource.bytes - 1};
    placed.emplace(offset, i);
    program.plan.shared_bytes = std::max(program.plan.shared_bytes, offset + resource.bytes);
  }
  return places;
}

// Whether the marks before an instruction are spent: it is one of their accesses, or holds them.
bool follows_marks(Code code) {
  constexpr std::array codes{Code::load_global,  Code::store_global,  Code::atomic_global, Code::load_shared,
                             Code::store_shared, Code::atomic_shared, Code::load_matrix,   Code::store_matrix,
                             Code::copy_async,   Code::warpgroup_mma, Code::branch,        Code::loop};
  return std::ranges::find(codes, code) != codes.end();
}

class BarrierPlanner {
 public:
  BarrierPlanner(const std::vector<Resource>& resources, const std::vector<Extent>& places, const Instruction& barrier)
      : resources_(resources), places_(places), barrier_(barrier) {}

  // Resource, whether it only reads, pattern, and whether a barrier within each warp has followed.
  using Access = std::tuple<int, bool, int, bool>;
  using Pending = std::set<Access>;

  // Follows the accesses since the last barrier. `at_exit` collects them where the innermost loop is left.
  void trace(const Instructions& instructions, Pending& pending, Pending& at_exit) {
    // An mma marks both operands and then reads them, so a barrier for the second comes before the first is read.
    Pending announced;
    for (const Instruction& instruction : instructions) {
      if (follows_marks(instruction.code)) announced.clear();
      if (instruction.code == Code::hazard) {
        const Access access{instruction.index, instruction.read_only, instruction.count, false};
        order(instruction, access, announced, pending);
        pending.insert(access);
        announced.insert(access);
      } else if ((instruction.code == barrier_.code && instruction.index == barrier_.index) ||
                 instruction.code == Code::barrier_any) {
        pending.clear();
      } else if (instruction.code == Code::exit_unless) {
        at_exit.insert(pending.begin(), pending.end());
      } else if (instruction.code == Code::branch) {
        Pending otherwise = pending;
        trace(instruction.body, pending, at_exit);
        trace(instruction.otherwise, otherwise, at_exit);
        pending.merge(otherwise);
      } else if (instruction.code == Code::loop) {
        trace_loop(instruction.body, pending);
      }
    }
  }

  void apply(Instructions& instructions) const {
    for (Instruction& instruction : instructions) {
      apply(instruction.body);
      apply(instruction.otherwise);
      if (instruction.code == Code::shared_buffer) instruction.offset += places_[instruction.index].first;
      if (!needed_.contains(&instruction)) continue;
      const Location location = instruction.location;
      instruction = needed_.at(&instruction) == Meeting::anywhere ? barrier_ : Instruction{.code = Code::warp_barrier};
      instruction.location = location;
    }
    std::erase_if(instructions, [](const Instruction& instruction) { return instruction.code == Code::hazard; });
  }

 private:
  Meeting conflict(const Access& earlier, const Access& later) const {
    const auto& [first, first_reads, first_pattern, is_ordered_in_warps] = earlier;
    const auto& [second, second_reads, second_pattern, unused] = later;
    if (first_reads && second_reads) return Meeting::never;
    if (first != second) return places_[first].overlaps(places_[second]) ? Meeting::anywhere : Meeting::never;
    if (first_pattern >= 0 || second_pattern >= 0)
      return first_pattern != 0 && first_pattern == second_pattern ? Meeting::never : Meeting::anywhere;
    const Meeting meeting = resources_[first].meeting(first_pattern, second_pattern);
    return meeting == Meeting::within_warps && is_ordered_in_warps ? Meeting::never : meeting;
  }

  // Decides which barrier a mark becomes, and leaves pending what that does not order.
  void order(const Instruction& mark, const Access& access, const Pending& announced, Pending& pending) {
    Meeting worst = needed_.contains(&mark) ? needed_[&mark] : Meeting::never;
    for (auto earlier = pending.begin(); earlier != pending.end() && worst != Meeting::anywhere; ++earlier) {
      worst = std::max(worst, conflict(*earlier, access));
    }
    if (worst == Meeting::never) return;
    if (barrier_.code == Code::warp_barrier) worst = Meeting::anywhere;
    needed_[&mark] = worst;
    const Pending before = std::exchange(pending, announced);
    if (worst == Meeting::anywhere) return;
    for (const auto& [resource, reads, pattern, ordered] : before) pending.emplace(resource, reads, pattern, true);
  }

  void trace_loop(const Instructions& body, Pending& pending) {
    Pending at_exit;
    for (std::size_t known = std::numeric_limits<std::size_t>::max(); known != pending.size();) {
      known = pending.size();
      Pending at_end = pending;
      at_exit.clear();
      trace(body, at_end, at_exit);
      pending.merge(at_end);
    }
    pending = std::move(at_exit);
  }

  const std::vector<Resource>& resources_;
  const std::vector<Extent>& places_;
  const Instruction& barrier_;
  std::map<const Instruction*, Meeting> needed_;
};

}  // namespace

Instruction hazard(int resource, bool writes, int pattern) {
  return {.code = Code::hazard, .index = resource, .count = pattern, .read_only = !writes};
}

void plan_shared(Program& program, const std::vector<Resource>& resources, const Instruction& barrier) {
  const std::vector<Extent> places = allocate(program, resources);
  BarrierPlanner planner(resources, places, barrier);
  BarrierPlanner::Pending pending;
  BarrierPlanner::Pending unused;
  planner.trace(program.body, pending, unused);
  planner.apply(program.body);
}

}  // namespace safetile::detail::gpu
