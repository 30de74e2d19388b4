#include "backends/gpu/simulator/bank_conflicts.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "backends/gpu/simulator/machine.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

constexpr LaneMask from_to(int first, int last) { return first_lanes(last + 1) & ~first_lanes(first); }

// The phases are written out here, so that they do not rest on the compiler's own table.
std::vector<LaneMask> list_phases(int banks, bool writes, int words) {
  std::vector<LaneMask> phases;
  if (writes || words < 4) {
    for (int first = 0; first < max_lanes; first += banks / words)
      phases.push_back(from_to(first, first + banks / words - 1));
    return phases;
  }
  if (banks == 64) {
    phases = {from_to(0, 3) | from_to(12, 15) | from_to(20, 27), from_to(4, 11) | from_to(16, 19) | from_to(28, 31)};
  } else {
    phases = {from_to(0, 3) | from_to(20, 23), from_to(4, 7) | from_to(16, 19), from_to(8, 11) | from_to(28, 31),
              from_to(12, 15) | from_to(24, 27)};
  }
  for (const LaneMask phase : std::vector(phases)) phases.push_back(phase << 32);
  return phases;
}

}  // namespace

void count_bank_conflicts(const Warp& warp, const Instruction& instruction, LaneMask active, BankConflicts& conflicts) {
  const Architecture architecture = warp.machine->program.architecture;
  const bool writes = instruction.code == Code::store_shared;
  const bool reads = instruction.code == Code::load_shared || instruction.code == Code::load_matrix;
  if (architecture == Architecture::nvidia || !(reads || writes)) return;
  int bytes = 0;
  for (const Reg reg : writes ? std::span(instruction.inputs).subspan(1) : std::span(instruction.outputs))
    bytes += size_of(warp.dtype(reg));
  const int words = std::max(bytes / word_bytes, 1);
  const int banks = architecture == Architecture::cdna4 && reads ? 64 : 32;
  std::int64_t& extra = conflicts[&instruction];
  for (const LaneMask phase : list_phases(banks, writes, words)) {
    std::set<std::uint64_t> wanted;
    for_each_lane(phase & active, [&](int lane) {
      for (int word = 0; word < words; ++word) wanted.insert(warp.address(instruction, lane) / word_bytes + word);
    });
    std::vector<int> queued(banks);
    for (const std::uint64_t word : wanted) ++queued[word % banks];
    extra += std::max(std::ranges::max(queued) - 1, 0);
  }
}

}  // namespace safetile::detail::gpu::simulator
