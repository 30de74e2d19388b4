#include "translate/verify/emulator/machine.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

namespace safetile::detail::port {
namespace {

constexpr int warp_size = 32;
constexpr std::int64_t most_blocks = 1 << 22;  // So that a Touch can name any thread.
constexpr std::int64_t most_dynamic_bytes = 48 << 10;

/// Huge as an integer or a float, and true as a bool; or else zero.
std::uint8_t garbage_of(const RunOptions& options) {
  return options.is_reversed || options.sampling != Sampling::all ? 0 : 0x7b;
}

Dim3 position_in(const Dim3& extents, std::int64_t number) {
  return {number % extents[0], number / extents[0] % extents[1], number / extents[0] / extents[1]};
}

std::set<std::int64_t> corners_of(const Dim3& grid) {
  std::set<std::int64_t> corners;
  for (int corner = 0; corner < 8; ++corner) {
    const auto along = [&](int axis) { return (corner >> axis & 1) * (grid[axis] - 1); };
    corners.insert(along(0) + grid[0] * (along(1) + grid[1] * along(2)));
  }
  return corners;
}

/// The lane that a shuffle reads.
int source_lane(WarpOp op, int lane, std::uint64_t operand, std::uint64_t width) {
  if (width > warp_size || !std::has_single_bit(width)) throw Fault{"shuffles with a width that is no power of two"};
  const auto size = static_cast<int>(width);
  const auto distance = static_cast<int>(operand % warp_size);
  const int first = lane / size * size;
  switch (op) {
    case WarpOp::shuffle_up: return lane - distance >= first ? lane - distance : lane;
    case WarpOp::shuffle_down: return lane + distance < first + size ? lane + distance : lane;
    case WarpOp::shuffle_xor: return (lane ^ distance) < first + size ? lane ^ distance : lane;
    default: return first + distance % size;
  }
}

}  // namespace

std::string line_of(const Program& program, std::size_t instruction) {
  const Place& place = program.places[instruction];
  return fmt::format("{}:{}", std::filesystem::path(place.file).filename().string(), place.line);
}

Machine::Machine(const Program& program, const LaunchShape& shape)
    : program_(program), shape_(shape), memory_(program) {
  if (volume(shape.block) < 1 || volume(shape.block) > 1024) throw CannotVerify("a block has 1 to 1024 threads");
  const Bytes frame(program.frame_bytes);
  threads_.assign(volume(shape.block), {.registers = program.registers, .frame = frame, .frame_doubt = frame});
}

Run Machine::run(const Input& input, const RunOptions& options) {
  options_ = options;
  for (std::int64_t earlier_steps = 0;;) {
    run_ = {};
    try {
      run_grid(input);
    } catch (const WatchCloser&) {
      earlier_steps += run_.steps;
      continue;
    } catch (const TooLarge&) {
      run_.ending = Ending::too_large;
    } catch (const TooLong&) {
      run_.ending = Ending::too_long;
    } catch (const Fault& fault) {
      const std::string line = " at " + line_of(program_, memory_.viewpoint.now.instruction);
      run_.ending = memory_.race && options.stops_at_race ? Ending::raced : Ending::faulted;
      run_.fault = {fault.what + line, fault.kind + line};
    }
    run_.steps += earlier_steps + memory_.pages_made * page_bytes;
    break;
  }
  if (const std::optional<Race>& race = memory_.race) {
    run_.race = {describe(race->first, race->first_writes), describe(race->second, race->second_writes)};
    run_.races_within_block = race->first.thread / 1024 == race->second.thread / 1024;
    run_.races_in_shared = race->space == Space::shared;
    if (run_.ending == Ending::finished) run_.ending = Ending::raced;
  }

  run_.has_equal_writes = memory_.has_equal_writes;
  for (std::size_t i = 0; i < program_.regions.size(); ++i) {
    const Region& region = program_.regions[i];
    if (region.space == Space::shared && region.bytes < 0) run_.dynamic_bytes = memory_.storage(i).extent;
  }
  return run_;
}

void Machine::run_grid(const Input& input) {
  const std::uint8_t garbage = garbage_of(options_);
  memory_.start_run(input, {.most_extent = options_.most_extent,
                            .most_bytes = options_.most_memory,
                            .dynamic_bytes = shape_.shared_bytes > 0 ? shape_.shared_bytes : most_dynamic_bytes,
                            .garbage = garbage,
                            .finds_races = options_.sampling == Sampling::all,
                            .stops_at_race = options_.stops_at_race});
  time_ = 0;
  run_.edges.resize(program_.edges);
  run_.telling_stores.resize(program_.code.size());

  const Signature& signature = program_.signature;
  const std::vector<Bytes> arguments = arguments_of(signature, input);
  first_frame_.assign(program_.frame_bytes, garbage);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::ranges::copy(arguments[i], first_frame_.begin() + program_.argument_offsets[i]);
  }
  for (std::size_t i = 0; i < signature.buffers.size(); ++i) {
    const Buffer& buffer = signature.buffers[i];
    if (buffer.is_variable() || input.is_null[i]) continue;
    store_bits(&first_frame_[program_.argument_offsets[buffer.argument] + buffer.offset], 8,
               address_of(program_.buffer_regions[i]));
  }
  for (Thread& thread : threads_) {
    for (const auto& [unset, width] : program_.unset_registers) {
      thread.registers[unset].bits = garbage * (~std::uint64_t{0} / 255) & low_bits(width);
    }
  }

  if (options_.sampling != Sampling::all) {
    for (const std::int64_t block : corners_of(input.grid)) run_block(block, input.grid);
    return;
  }
  const std::int64_t blocks = volume(input.grid);
  if (blocks > most_blocks) throw TooLong{};
  std::int64_t first_stores = 0;
  for (std::int64_t i = 0; i < blocks; ++i) {
    run_block(options_.is_reversed ? blocks - 1 - i : i, input.grid);
    if (i == 0) first_stores = block_stores_;
    run_.has_uneven_blocks |= block_stores_ != first_stores;
    // At this rate it would be stopped anyway, even if half of the blocks were idle.
    if (run_.steps / (i + 1) * blocks > 2 * options_.most_steps) throw TooLong{};
  }
}

void Machine::run_block(std::int64_t block, const Dim3& grid) {
  block_ = block;
  block_stores_ = 0;
  memory_.start_block();
  memory_.viewpoint.block_start = memory_.viewpoint.barrier = ++time_;
  memory_.viewpoint.block_used_atomics = false;

  const auto count = static_cast<int>(threads_.size());
  const int warps = (count + warp_size - 1) / warp_size;
  for (int i = 0; i < count; ++i) start_thread(i, position_in(grid, block), grid);
  do {
    for (int i = 0; i < warps; ++i) {
      const int first = (options_.is_reversed ? warps - 1 - i : i) * warp_size;
      run_warp(first, std::min(warp_size, count - first));
    }
  } while (pass_barrier());
  if (block_stores_ > 0) ++run_.writing_blocks;
}

void Machine::start_thread(int number, const Dim3& block_index, const Dim3& grid) {
  Thread& thread = threads_[number];
  const int edge = options_.sampling == Sampling::corner_warps ? warp_size : 4;
  const bool is_inner = number >= edge && number < std::ssize(threads_) - edge;
  // The code ends with an exit.
  thread.next =
      options_.sampling >= Sampling::corner_warps && is_inner ? static_cast<int>(program_.code.size()) - 1 : 0;
  thread.warp_sync = 0;
  thread.is_shaky = thread.has_written = false;
  thread.frame = first_frame_;
  std::ranges::fill(thread.frame_doubt, 0);
  std::uint8_t* builtin = thread.frame.data();
  for (const Dim3& vector : {position_in(shape_.block, number), block_index, shape_.block, grid}) {
    for (int axis = 0; axis < 3; ++axis) store_bits(builtin + 4 * axis, 4, vector[axis]);
    builtin += builtin_bytes;
  }
  run_.steps += 16 + program_.frame_bytes / 64;
  if (run_.steps > options_.most_steps) throw TooLong{};
}

void Machine::run_warp(int first, int count) {
  const std::span<Thread> lanes(&threads_[first], count);
  for (auto group = static_cast<std::uint32_t>(low_bits(count)); group != 0;) {
    for (int i = 0; i < count; ++i) {
      const int lane = options_.is_reversed ? count - 1 - i : i;
      if ((group >> lane & 1) != 0) resume(first + lane);
    }
    group = next_group(lanes);
    if (group != 0) exchange(lanes, group);
  }
}

/// Those that are furthest behind go first, which brings a warp together again after a branch.
std::uint32_t Machine::next_group(std::span<const Thread> lanes) const {
  std::uint32_t waiting = 0;
  std::uint32_t live = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    const Op op = program_.code[lanes[lane].next].op;
    if (op == Op::warp) waiting |= 1U << lane;
    if (op != Op::exit) live |= 1U << lane;
  }
  std::uint32_t incomplete = 0;
  for (std::uint32_t left = waiting; left != 0;) {
    std::size_t leader = std::countr_zero(left);
    for (std::size_t lane = leader; lane < lanes.size(); ++lane) {
      if ((left >> lane & 1) != 0 && lanes[lane].next < lanes[leader].next) leader = lane;
    }
    const Instruction& wanted = program_.code[lanes[leader].next];
    const bool has_mask = static_cast<WarpOp>(wanted.variant) >= WarpOp::sync;
    const auto mask = static_cast<std::uint32_t>(lanes[leader].registers[wanted.a].bits) | 1U << leader;
    std::uint32_t here = 0;
    std::uint32_t alike = 0;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      if ((waiting >> lane & 1) == 0) continue;
      if (lanes[lane].next == lanes[leader].next) here |= 1U << lane;
      if (program_.code[lanes[lane].next].variant == wanted.variant) alike |= 1U << lane;
    }
    if (!has_mask) return here;
    if ((mask & live & ~here) == 0) return here & mask;
    // Code from before masks names the whole warp in a branch; only a sync is meant to meet those in another.
    if (wanted.variant == static_cast<int>(WarpOp::sync) && (mask & live & ~alike) == 0) return alike & mask;
    if (incomplete == 0) incomplete = here & mask;
    if (wanted.variant != static_cast<int>(WarpOp::sync)) return incomplete;
    left &= ~(here & mask);
  }
  return incomplete;
}

void Machine::exchange(std::span<Thread> lanes, std::uint32_t group) {
  const auto is_member = [&](int lane) { return (group >> lane & 1) != 0; };
  std::array<Value, warp_size> offered;
  offered.fill({garbage_of(options_) * (~std::uint64_t{0} / 255), 0});
  Value ballot;
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    if (!is_member(lane)) continue;
    offered[lane] = lanes[lane].registers[program_.code[lanes[lane].next].b];
    if (lanes[lane].is_shaky) offered[lane].doubt = ~std::uint64_t{0};
    if (offered[lane].bits != 0) ballot.bits |= 1U << lane;
    if (offered[lane].doubt != 0) ballot.doubt |= 1U << lane;
  }
  ++time_;
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    if (!is_member(lane)) continue;
    Thread& thread = lanes[lane];
    memory_.viewpoint.now.instruction = thread.next;
    const Instruction& at = program_.code[thread.next++];
    Value result;
    switch (const auto op = static_cast<WarpOp>(at.variant)) {
      case WarpOp::converge:
      case WarpOp::sync: break;
      case WarpOp::active: result.bits = group; break;
      case WarpOp::ballot: result = ballot; break;
      case WarpOp::match:
        for (int other = 0; other < warp_size; ++other) {
          if (is_member(other) && offered[other].bits == offered[lane].bits) result.bits |= 1U << other;
        }
        break;
      default: result = offered[source_lane(op, lane, thread.registers[at.c].bits, thread.registers[at.d].bits)];
    }
    thread.registers[at.result] = {result.bits & low_bits(at.width), result.doubt & low_bits(at.width)};
    thread.warp_sync = time_;
    run_.steps += 4;
  }
}

/// Returns false if all threads have ended. Those that have are not waited for.
bool Machine::pass_barrier() {
  std::uint64_t waiting = 0;
  Value agreeing;
  for (const Thread& thread : threads_) {
    const Instruction& at = program_.code[thread.next];
    if (at.op != Op::barrier) continue;
    ++waiting;
    if (thread.registers[at.a].bits != 0) ++agreeing.bits;
    if (thread.registers[at.a].doubt != 0) agreeing.doubt = low_bits(32);
  }
  for (Thread& thread : threads_) {
    const Instruction& at = program_.code[thread.next];
    if (at.op != Op::barrier) continue;
    Value result = agreeing;
    if (at.variant == static_cast<int>(BarrierOp::all)) result.bits = agreeing.bits == waiting ? 1 : 0;
    if (at.variant == static_cast<int>(BarrierOp::any)) result.bits = agreeing.bits != 0 ? 1 : 0;
    thread.registers[at.result] = result;
    ++thread.next;
  }
  run_.steps += 2 * std::ssize(threads_);
  memory_.viewpoint.barrier = ++time_;
  return waiting > 0;
}

RacingAccess Machine::describe(const Touch& touch, bool writes) const {
  return {program_.places[touch.instruction],
          fmt::format("thread {} of block {} {} {}", touch.thread % 1024, touch.thread / 1024,
                      writes ? "writes" : "reads", memory_.race->element)};
}

}  // namespace safetile::detail::port
