// The thread-level IR: what one GPU thread does, with tiles unrolled into registers. The source printers and the
// simulator both read it, so what the simulator checks is what the GPU runs.
#pragma once

#include <safetile/detail/location.hpp>
#include <safetile/detail/parameter.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "backends/gpu/launch_plan.hpp"
#include "ir/operations.hpp"

namespace safetile::detail::gpu {

/// An index into Program::registers.
using Reg = int;
inline constexpr Reg no_reg = -1;
using Regs = std::vector<Reg>;

struct Register {
  enum class Kind : std::uint8_t {
    value,     ///< Written by one instruction, and read only after it, in its region or one inside that.
    variable,  ///< Written by any number of instructions, anywhere.
    constant,
  };

  DType dtype = DType::none;
  Kind kind = Kind::value;
  Bits bits = 0;  ///< Of a constant.
};

inline constexpr int word_bytes = 4;
inline constexpr std::uint32_t nowhere = 0xFFFF'FF00;

constexpr bool is_fp8(DType dtype) { return dtype == DType::f8e4m3 || dtype == DType::f8e5m2; }

/// Inputs are listed in brackets. A *word* is a u32. Global addresses are u64, and shared ones u32; an access adds
/// `offset` bytes to its address, is aligned to its whole size, and moves its registers' bytes in order.
enum class Code : std::uint8_t {
  // Values.
  compute,       ///< An element-wise `opcode` of the tile IR, with its meaning; on NVIDIA, fmin and fmax too.
  move,          ///< [source], to or from a variable.
  pack,          ///< [2 or 4 narrow elements], first lowest, to a word.
  pack_cast,     ///< [2 or 4 f32] to a word of `dtype`, a float of 16 or 8 bits, rounded as by `cast`.
  unpack,        ///< [word] to its element number `index`.
  widen_pair,    ///< [word of an 8-bit float `dtype`] to a word of two f16: its pair number `index`.
  pick_bytes,    ///< [2 words, u32] to a word: each of the last one's 4 hexadecimal digits names one of their 8 bytes.
  compute_pair,  ///< [2 words of a 16-bit float `dtype`] to a word: `opcode` (add, sub or mul), rounded once.
  add_elements,  ///< [u64 address, i32 n] to the address n elements of `index` bytes further on.
  thread_id,     ///< i32, as are the next two. The blocks of a cluster are consecutive.
  block_id,
  block_count,
  parameter,      ///< LaunchPlan::parameters[`index`].
  shared_buffer,  ///< The address of byte `offset` of shared memory, whose start is aligned to 1024.

  // Memory. Where a load's guard is false its outputs take the fallbacks, if it has any.
  load_global,    ///< [address, fallbacks...]. `read_only`: nothing writes it during the launch.
  store_global,   ///< [address, values...]
  atomic_global,  ///< [address, value, expected if any] by `combine`, to the old value if there is an output.
  load_shared,    ///< [address, fallbacks...]
  store_shared,   ///< [address, values...]
  atomic_shared,  ///< [address, value] by `combine`.
  raise,  ///< [fault flag, i32 if any]: sets it to that, or `index`. Of several that threads raise, any one stays.
  print,  ///< [64-bit values...] by the printf format Program::formats[`index`].

  // Within a warp; every lane takes part. Only warp_barrier orders memory between lanes.
  shuffle_xor,   ///< [value] from lane (own lane ^ `index`).
  shuffle_from,  ///< [value] from lane `index`, or [value, i32] from the lane that each names.
  load_matrix,   ///< [address] to 1, 2 or 4 words, as ldmatrix.m8n8.b16; `transposed` is .trans.
  store_matrix,  ///< [address, 1, 2 or 4 words], as stmatrix.
  mma,           ///< [words of A, words of B, sums] to sums, by `matrix`.
  warp_barrier,

  // Barriers. They order all earlier accesses of their threads before all later ones.
  barrier,          ///< Number [i32, the same in all lanes] or else `index`, among `count` threads.
  barrier_arrive,   ///< The same, but it only counts towards the barrier: it neither waits nor learns anything.
  barrier_any,      ///< NVIDIA: a barrier, number `index`, that gives whether [bool] holds in any of its threads.
  cluster_barrier,  ///< Among all threads of the cluster; it also publishes the mbarriers that they initialised.

  // Asynchronous copies of each thread (cp.async).
  copy_async,   ///< [shared address, global address, i32 n]: reads n of 16 bytes, and fills the rest with zeros.
  copy_commit,  ///< Closes a group.
  copy_wait,    ///< Until at most `count` of this thread's groups are pending.

  // mbarriers: 8 bytes of shared memory each, at [address] + `offset`.
  mbarrier_init,    ///< Each phase takes `count` arrivals.
  mbarrier_arrive,  ///< With a second input, at the same address in the block of that rank in the cluster.
  mbarrier_expect,  ///< Arrives, and adds `count` bytes that the phase waits for.
  mbarrier_wait,    ///< [address, parity]: until the current phase has the other parity.

  // The copy engine (TMA), through LaunchPlan::tensor_maps[`index`]. Coordinates are i32, innermost first.
  /// [shared address, mbarrier, coordinates...]. With `count` above 1, to the same addresses in that many blocks.
  tensor_load,
  tensor_store,  ///< [shared address, coordinates...]
  store_commit,  ///< Closes a group of this thread's tensor stores.
  store_wait,  ///< Until at most `count` groups are pending; with `read_only`, only until they have read their source.
  /// Orders this thread's ordinary shared-memory writes before later reads by the copy engine and by warpgroup_mma.
  proxy_fence,

  // wgmma: asynchronous, by four warps.
  /// [u64 descriptor of A or 4 words of it, u64 descriptor of B] are multiplied and added to the outputs, by `matrix`.
  warpgroup_mma,
  warpgroup_fence,   ///< Must stand between any other write of the registers of a warpgroup_mma and it.
  warpgroup_commit,  ///< Closes a group.
  /// Until at most `count` groups of this warp are pending. The inputs of a fence or wait, and the outputs of a
  /// wait, only pin registers in place for the vendor's compiler.
  warpgroup_wait,
  set_registers,  ///< Changes this warpgroup's register budget to `count`, from `index`.

  // AMD. A buffer is [u64 base, the same in all lanes, u32 offset] in a Ref. At the offset `nowhere` lie zeros.
  load_buffer,  ///< [buffer] to 1, 2 or 4 words.
  /// [shared address, the same in all lanes, buffer]: the 16 bytes of lane i go 16 i bytes past the address. Each is a
  /// group of its own to copy_wait.
  copy_direct,
  shared_wait,   ///< Until this warp's loads and stores of shared memory are complete.
  bare_barrier,  ///< Among all `count` threads. It orders only the accesses to shared memory that a wait has completed.
  set_priority,  ///< Of this warp over the others on its SIMD, to `count`.
  keep_order,    ///< The vendor's compiler may move no instruction across it.

  // Programmatic dependent launch (griddepcontrol).
  launch_dependents,  ///< Once every block has passed it, the next kernel may start.
  await_predecessor,  ///< Until the kernel before this one has ended, and its writes can be seen. Inputs are pins.

  // Control.
  branch,       ///< [condition]: `body`, else `otherwise`. Lanes may diverge.
  loop,         ///< Repeats `body` until exit_unless leaves it. With `count` 1, it must not be unrolled.
  exit_unless,  ///< [condition], directly in a loop's body.

  /// An access to a buffer follows; plan_shared turns these marks into barriers, or drops them.
  hazard,
};

enum class Architecture : std::uint8_t { nvidia, cdna2, cdna3, cdna4, rdna3 };

/// The instruction set that a matrix instruction belongs to, which fixes how lanes hold its operands.
enum class MatrixFamily : std::uint8_t {
  mma_sync,  ///< NVIDIA, one warp: A row-major, B column-major.
  wgmma,     ///< NVIDIA, four warps.
  mfma,      ///< AMD CDNA, one wave of 64 lanes.
  wmma,      ///< AMD RDNA3, one wave of 32 lanes.
};

struct MatrixInstruction {
  MatrixFamily family = MatrixFamily::mma_sync;
  int m = 0;
  int n = 0;
  int k = 0;
  DType operand = DType::none;
  /// The operand in shared memory has M, or N, as its axis of unit stride, and not K. wgmma transposes one of 16 bits.
  /// Otherwise this only steers the compiler's layouts.
  bool a_transposed = false;
  bool b_transposed = false;
  bool overwrites = false;  ///< wgmma: the outputs become the product, whatever they held.
  /// With `overwrites`: they still count as read, so that the vendor's compiler keeps them in the same registers.
  bool stays_in_place = false;
  bool follows_product = false;  ///< Its A is computed from a sum. This only steers the compiler's layouts.
};

struct Instruction {
  Code code = Code::compute;
  Regs inputs{};
  Regs outputs{};
  Reg guard = no_reg;  ///< A bool: lanes where it is false skip the instruction.
  Opcode opcode = Opcode::constant;
  Combine combine = Combine::exchange;
  DType dtype = DType::none;
  int index = 0;
  int count = 0;
  std::int64_t offset = 0;
  bool read_only = false;
  bool transposed = false;
  bool streaming = false;  ///< A global load or store whose data the caches should give up first.
  bool atomic = false;     ///< A load or store whose elements may race with other atomic accesses.
  MatrixInstruction matrix{};
  std::vector<Instruction> body{};
  std::vector<Instruction> otherwise{};
  Location location{};
};

using Instructions = std::vector<Instruction>;

struct Program {
  std::string name;
  Architecture architecture = Architecture::nvidia;
  int lanes = 32;
  LaunchPlan plan;
  std::vector<Parameter> signature;  ///< Of the kernel; it tells the simulator which bytes are elements.
  std::vector<Register> registers;
  Instructions body;
  std::vector<std::string> formats;
  /// For `resources()`.
  std::string schedule;
  int stages = 0;
};

/// Calls `visit` on each instruction, before those inside it.
template <class List, class Visitor>
void walk(List& instructions, const Visitor& visit) {
  for (auto& instruction : instructions) {
    visit(instruction);
    walk(instruction.body, visit);
    walk(instruction.otherwise, visit);
  }
}

}  // namespace safetile::detail::gpu
