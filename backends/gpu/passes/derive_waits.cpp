#include "backends/gpu/passes/derive_waits.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

namespace safetile::detail::gpu {
namespace {

constexpr int most_counted_copies = 63;

struct StageAccess {
  int turns_ahead = -1;  // None.
  bool writes = false;
  bool is_copy = false;
};

// Instructions that are missing before a position.
struct Repair {
  std::size_t position;
  Instructions missing;
};

class Checker {
 public:
  Checker(const Instructions& body, const StagedLoop& loop, const Instruction& barrier)
      : body_(body), loop_(loop), barrier_(barrier), accesses_(body.size()) {
    std::map<Reg, int> pointers = loop.turns_ahead;
    for (std::size_t i = 0; i < body.size(); ++i) note(body[i], pointers, accesses_[i]);
  }

  std::optional<Repair> first_fault() const {
    if (std::optional<Repair> repair = check_registers()) return repair;
    for (std::size_t i = 0; i < body_.size(); ++i) {
      if (accesses_[i].turns_ahead < 0) continue;
      for (const bool of_copies : {false, true}) {
        if (std::optional<Repair> repair = check_access(i, of_copies)) return repair;
      }
    }
    return std::nullopt;
  }

 private:
  // Follows addresses from the variables to the accesses. A region counts as one access: only reads stand in one.
  void note(const Instruction& instruction, std::map<Reg, int>& pointers, StageAccess& access) const {
    for (const Instructions* region : {&instruction.body, &instruction.otherwise}) {
      for (const Instruction& inner : *region) note(inner, pointers, access);
    }
    const auto pointer = std::ranges::find_if(instruction.inputs, [&](Reg reg) { return pointers.contains(reg); });
    if (pointer == instruction.inputs.end()) return;
    const int turns_ahead = pointers.at(*pointer);
    switch (instruction.code) {
      case Code::load_shared:
      case Code::load_matrix: access = {turns_ahead}; break;
      case Code::store_shared: access = {turns_ahead, true}; break;
      case Code::copy_direct: access = {turns_ahead, true, true}; break;
      default:
        for (const Reg output : instruction.outputs) pointers.try_emplace(output, turns_ahead);
    }
  }

  // A wave should not stall while it has priority, so it waits beforehand for all that it will multiply.
  std::optional<Repair> check_registers() const {
    std::set<Reg> loading;
    std::optional<std::size_t> raised;
    for (std::size_t i = 0; i < body_.size(); ++i) {
      const Instruction& instruction = body_[i];
      if (instruction.code == Code::shared_wait) loading.clear();
      if (instruction.code == Code::set_priority) raised = instruction.count > 0 ? std::optional(i) : std::nullopt;
      bool stalls = false;
      const std::span one(&instruction, 1);
      walk(one, [&](const Instruction& each) {
        stalls = stalls || std::ranges::any_of(each.inputs, [&](Reg reg) { return loading.contains(reg); });
        if (each.code == Code::load_shared || each.code == Code::load_matrix)
          loading.insert(each.outputs.begin(), each.outputs.end());
      });
      if (raised && stalls) return Repair{*raised, {{.code = Code::shared_wait}}};
    }
    return std::nullopt;
  }

  // Walks back from an access, through earlier turns, to the last one of a kind that it conflicts with.
  std::optional<Repair> check_access(std::size_t later, bool of_copies) const {
    const StageAccess& access = accesses_[later];
    const std::size_t size = body_.size();
    const int needed = loop_.is_staggered ? 2 : 1;
    int barriers = 0;
    std::size_t deadline = 0;      // The barrier before which the earlier access must be complete.
    int copies_since = 0;          // Between here and the deadline.
    std::optional<int> uncovered;  // How many copies from here back no wait before the deadline covers.
    for (std::size_t distance = 1; distance <= size * (loop_.stages + 1); ++distance) {
      const int turns_back = distance <= later ? 0 : static_cast<int>((distance - later - 1) / size) + 1;
      const std::size_t i = later + turns_back * size - distance;
      const StageAccess& earlier = accesses_[i];
      if (earlier.turns_ahead >= 0 && earlier.writes != access.writes && earlier.is_copy == of_copies &&
          (earlier.turns_ahead - turns_back - access.turns_ahead) % loop_.stages == 0) {
        // Staggered waves take barriers in pairs, or they would change roles.
        if (barriers < needed) return Repair{later, Instructions(needed, barrier_)};
        if (uncovered == 0) return std::nullopt;
        const Instruction copies{.code = Code::copy_wait, .count = std::min(copies_since, most_counted_copies)};
        return Repair{deadline, {of_copies ? copies : Instruction{.code = Code::shared_wait}}};
      }
      const Instruction& instruction = body_[i];
      if (barriers < needed) {
        barriers += instruction.code == Code::bare_barrier ? 1 : 0;
        deadline = i;
      } else if (instruction.code == (of_copies ? Code::copy_wait : Code::shared_wait)) {
        uncovered = std::min(uncovered.value_or(instruction.count), instruction.count);
      } else if (earlier.is_copy) {
        ++copies_since;
        if (uncovered > 0) --*uncovered;
      }
    }
    return std::nullopt;
  }

  const Instructions& body_;
  const StagedLoop& loop_;
  const Instruction& barrier_;
  std::vector<StageAccess> accesses_;
};

}  // namespace

void derive_waits(Instructions& body, const StagedLoop& loop, const Instruction& bare_barrier) {
  const auto first_fault = [&] { return Checker(body, loop, bare_barrier).first_fault(); };
  while (const std::optional<Repair> repair = first_fault())
    body.insert(body.begin() + static_cast<std::ptrdiff_t>(repair->position), repair->missing.begin(),
                repair->missing.end());
  for (auto wait = body.begin(); wait != body.end();) {
    if (wait->code != Code::shared_wait) {
      ++wait;
      continue;
    }
    wait = body.erase(wait);
    if (first_fault()) wait = body.insert(wait, {.code = Code::shared_wait}) + 1;
  }
}

}  // namespace safetile::detail::gpu
