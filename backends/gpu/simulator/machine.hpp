// The state of a simulated GPU: one cluster of blocks of warps at a time.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "backends/gpu/simulator/bank_conflicts.hpp"
#include "backends/gpu/simulator/memory.hpp"
#include "backends/gpu/simulator/ordering.hpp"
#include "backends/gpu/simulator/register_map.hpp"
#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu::simulator {

struct Block;
struct Machine;

/// One register of every lane.
using Row = std::array<Bits, max_lanes>;

struct Warp {
  /// A region that some lanes are running.
  struct Frame {
    const Instructions* region;
    LaneMask lanes;
    bool repeats = false;
    std::size_t next = 0;
  };

  /// The asynchronous work of one thread. A tensor store reads its source before it writes its target.
  struct Queues {
    GroupQueue copies;
    GroupQueue store_reads;
    GroupQueue store_writes;
  };

  /// How a register stands towards warpgroup_mma.
  struct MatrixUse {
    const Instruction* instruction = nullptr;  ///< The last one that took it, in group `ticket`.
    Ticket ticket = 0;
    int fences_before_write = 0;
  };

  void reset();

  const Bits* read(Reg reg) const;
  /// Sets the `active` lanes. The other lanes of a value are poisoned, and those of a variable keep theirs.
  void write(Reg reg, const Bits* values, LaneMask active);
  DType dtype(Reg reg) const;
  /// The lanes in which a bool is true.
  LaneMask where(Reg condition) const;
  LaneMask all() const { return first_lanes(lanes); }
  /// Fails unless every lane is active, as instructions of the whole warp demand.
  void require_all(LaneMask active) const;
  /// The first input of an instruction, plus its offset.
  std::uint64_t address(const Instruction& instruction, int lane) const;

  /// An access by one lane that is over at once.
  Accessor accessor(const Instruction& instruction, int lane, Access::Kind kind) const;
  /// The same for a load or store of shared memory.
  Accessor shared_accessor(const Instruction& instruction, int lane, Access::Kind kind);
  /// Adds all that the lanes have done, or know of, to `clock`.
  void release(LaneMask active, Clock& clock);
  void acquire(LaneMask active, const Clock& clock);

  Machine* machine = nullptr;
  Block* block = nullptr;
  int lanes = 0;
  int first_thread = 0;  ///< In its block.
  int first_agent = 0;   ///< In its cluster.

  std::vector<Frame> frames;  ///< Empty once the warp has exited.
  std::vector<Bits> registers;
  Time time = 1;
  std::vector<SharedClock> clocks;
  enum class AtBarrier : std::uint8_t { no, waiting, released } at_barrier = AtBarrier::no;
  bool any_vote = false;  ///< What the barrier that released it gives to barrier_any.

  std::vector<Queues> queues;
  GroupQueue matrix_groups;
  std::vector<MatrixUse> matrix_uses;
  int matrix_fences = 0;

  /// Where the program has bare barriers, accesses to shared memory last until a wait.
  GroupQueue shared_accesses;
  std::set<Reg> loading;
  bool has_priority = false;
};

struct Barrier {
  int threads = 0;
  int arrived = 0;  ///< Threads, whether they wait or not.
  std::vector<Warp*> waiting;
  Clock clock;
  bool any_vote = false;
  int agent = -1;
  Time loose_phases = 0;  ///< How many ended with threads that did not wait for the end.
};

struct MBarrier {
  int agent = 0;
  int arrivals_per_phase = 0;
  int missing_arrivals = 0;
  std::int64_t missing_bytes = 0;
  Time phases = 0;         ///< How many are complete.
  bool published = false;  ///< A cluster barrier has shown it to the copy engine, as a proxy_fence would.
  Clock arrived;           ///< What the arrivals so far have released.
  Clock completed;         ///< The same, as of the last complete phase.
};

struct Block {
  /// Something that touches this block's shared memory from outside its threads, and must be over before they exit.
  struct Visit {
    const Instruction* instruction;
    Time time;
  };

  /// The last stretch in which a wave had priority on a SIMD.
  struct Turn {
    int agent = 0;
    Time end = 0;
  };

  int id = 0;
  std::vector<Warp> warps;
  SharedMemory shared;
  std::map<int, Barrier> barriers;
  std::map<std::uint32_t, MBarrier> mbarriers;
  std::map<int, Visit> visits;  ///< The last of each agent.
  int spare_registers = 0;      ///< Handed back by set_registers.
  std::array<Turn, 4> turns{};
  bool exited = false;
};

struct Machine {
  Machine(const Program& kernel, const ir::Invocation& launch, int grid_blocks);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() = default;

  void start_cluster(int cluster);

  const Program& program;
  const ir::Invocation& invocation;
  int block_count;
  RegisterMap register_map;
  Ordering ordering;
  GlobalMemory global;
  std::uint32_t fault_flag = no_fault;
  bool has_bare_barriers = false;
  BankConflicts* bank_conflicts = nullptr;

  std::vector<Block> blocks;
  Barrier cluster_barrier;
  int agents = 0;
  SharedClock initial_clock = std::make_shared<Clock>();
};

inline const Bits* Warp::read(Reg reg) const {
  const RegisterMap& map = machine->register_map;
  const bool constant = machine->program.registers[reg].kind == Register::Kind::constant;
  return (constant ? map.constants : registers).data() + map.rows[reg] * lanes;
}

inline DType Warp::dtype(Reg reg) const { return machine->program.registers[reg].dtype; }

inline std::uint64_t Warp::address(const Instruction& instruction, int lane) const {
  return read(instruction.inputs[0])[lane] + instruction.offset;
}

inline Accessor Warp::accessor(const Instruction& instruction, int lane, Access::Kind kind) const {
  return {.access = {.instruction = &instruction,
                     .lanes = only(lane),
                     .time = time,
                     .cluster = machine->ordering.cluster(),
                     .agent = static_cast<std::uint16_t>(first_agent),
                     .kind = kind},
          .clock = clocks[lane].get(),
          .thread = first_agent + lane};
}

}  // namespace safetile::detail::gpu::simulator
