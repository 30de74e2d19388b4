// Runs a launch of a `Program`: block after block, and each thread until it has to wait for others.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "translate/verify/emulator/memory.hpp"

namespace safetile::detail::port {

/// What all launches of a kernel have in common.
struct LaunchShape {
  Dim3 block{1, 1, 1};
  std::int64_t shared_bytes = 0;  ///< If 0, `extern __shared__` has all that a launch may ask for.
  bool may_use_tf32 = false;
};

/// The last two run only the first and last warps, or the first and last few threads, of the corner blocks.
enum class Sampling { all, corner_blocks, corner_warps, corner_threads };

struct RunOptions {
  std::int64_t most_steps = 0;
  std::int64_t most_extent = 0;  ///< The bytes of one buffer.
  std::int64_t most_memory = 0;
  /// Runs blocks and threads from last to first, with other garbage in what is not initialised.
  bool is_reversed = false;
  bool stops_at_race = true;
  Sampling sampling = Sampling::all;
};

enum class Ending { finished, faulted, raced, too_large, too_long };

struct Run {
  Ending ending = Ending::finished;
  Fault fault;                     ///< With its line.
  std::vector<RacingAccess> race;  ///< The first, if there was one.
  bool races_within_block = false;
  bool races_in_shared = false;
  std::int64_t steps = 0;
  std::vector<std::int64_t> edges;   ///< How often each side of each branch was taken.
  std::vector<bool> telling_stores;  ///< The instructions that changed global memory to a value that can be checked.
  std::int64_t writing_threads = 0;  ///< Those that stored to global memory.
  std::int64_t writing_blocks = 0;
  bool has_uneven_blocks = false;  ///< Some stored less than others.
  bool has_equal_writes = false;
  bool is_dubious = false;         ///< It did what C++ leaves undefined and a GPU lets pass, such as a signed overflow.
  bool had_toss_up = false;        ///< Rounding could have sent a thread another way.
  bool tells_order = false;        ///< A thread could learn from an atomic when its turn came.
  std::int64_t dynamic_bytes = 0;  ///< Of `extern __shared__` that were used.
};

class Machine {
 public:
  Machine(const Program&, const LaunchShape&);

  /// Throws CannotVerify if it comes to something that the emulator lacks.
  Run run(const Input&, const RunOptions&);

  const Program& program() const { return program_; }
  const LaunchShape& shape() const { return shape_; }
  /// As the last run left it.
  const Storage& buffer(std::size_t index) const { return memory_.storage(program_.buffer_regions[index]); }

 private:
  struct Thread {
    int next = 0;  ///< The instruction that it runs next, or waits at.
    std::uint32_t warp_sync = 0;
    bool is_shaky = false;  ///< It has branched on a toss-up, so all that it stores is in doubt.
    bool has_written = false;
    std::vector<Value> registers;
    Bytes frame;
    Bytes frame_doubt;
  };

  // In machine.cpp.
  void run_grid(const Input&);
  void run_block(std::int64_t block, const Dim3& grid);
  void start_thread(int number, const Dim3& block_index, const Dim3& grid);
  void run_warp(int first, int count);
  std::uint32_t next_group(std::span<const Thread> lanes) const;
  void exchange(std::span<Thread> lanes, std::uint32_t group);
  bool pass_barrier();
  RacingAccess describe(const Touch&, bool writes) const;

  // In interpreter.cpp.
  void resume(int thread);
  Value load(Thread&, std::uint64_t address, int size);
  void store(Thread&, std::uint64_t address, int size, Value, Type);
  void check_alignment(std::uint64_t address, int shift) const;
  void copy(Thread&, const Instruction&);
  Value atomic(Thread&, const Instruction&);

  const Program& program_;
  LaunchShape shape_;
  Memory memory_;
  std::vector<Thread> threads_;
  RunOptions options_;
  Run run_;
  Bytes first_frame_;

  std::uint32_t time_ = 0;
  std::int64_t block_ = 0;
  std::int64_t block_stores_ = 0;
};

}  // namespace safetile::detail::port
