// Loads, stores, atomics and cp.async.
#include <algorithm>
#include <cstring>
#include <span>

#include "backends/gpu/simulator/instructions.hpp"
#include "backends/gpu/simulator/violation.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

using Kind = Access::Kind;

int access_size(const Warp& warp, std::span<const Reg> registers) {
  int size = 0;
  for (const Reg reg : registers) size += size_of(warp.dtype(reg));
  if (size > line_bytes || !std::has_single_bit<unsigned>(size)) fail("no access has {} bytes", size);
  return size;
}

std::byte* touch(Warp& warp, const Instruction& instruction, int lane, Kind kind, int size) {
  Machine& machine = *warp.machine;
  const std::uint64_t address = warp.address(instruction, lane);
  switch (instruction.code) {
    case Code::load_global:
    case Code::store_global:
    case Code::atomic_global:
      return machine.global.access(machine.ordering, warp.accessor(instruction, lane, kind), address, size);
    default:
      return warp.block->shared.access(machine.ordering, warp.shared_accessor(instruction, lane, kind),
                                       static_cast<std::uint32_t>(address), size);
  }
}

// ds_read_b64_tr_b16. Of each 16 lanes, lane 4 r + c gives the address of columns 4 c to 4 c + 3 of row r, and lane i
// gets column i of the four rows.
void load_columns(Warp& warp, const Instruction& instruction) {
  if (instruction.code != Code::load_matrix || !instruction.transposed || instruction.outputs.size() != 2)
    fail("gfx950 only loads two words, transposed");
  std::array<const std::byte*, max_lanes> pieces{};
  for (int lane = 0; lane < warp.lanes; ++lane)
    pieces[lane] = touch(warp, instruction, lane, Kind::read, 2 * word_bytes);
  for (int word = 0; word < 2; ++word) {
    Row held{};
    for (int lane = 0; lane < warp.lanes; ++lane) {
      for (int half = 0; half < 2; ++half) {
        const std::byte* piece = pieces[lane / 16 * 16 + 4 * (2 * word + half) + lane % 16 / 4];
        held[lane] |= ir::read_element(DType::u16, piece + 2 * (lane % 4)) << 16 * half;
      }
    }
    warp.write(instruction.outputs[word], held.data(), warp.all());
  }
}

}  // namespace

void load(Warp& warp, const Instruction& instruction, LaneMask active) {
  const int size = access_size(warp, instruction.outputs);
  Kind kind = instruction.atomic ? Kind::atomic_read : Kind::read;
  if (instruction.read_only && instruction.code == Code::load_global) kind = Kind::constant_read;
  std::array<const std::byte*, max_lanes> sources{};
  for_each_lane(active, [&](int lane) { sources[lane] = touch(warp, instruction, lane, kind, size); });
  int offset = 0;
  for (const Reg reg : instruction.outputs) {
    const DType dtype = warp.dtype(reg);
    Row row;
    for_each_lane(active, [&](int lane) { row[lane] = ir::read_element(dtype, sources[lane] + offset); });
    warp.write(reg, row.data(), active);
    offset += size_of(dtype);
  }
}

void take_fallbacks(Warp& warp, const Instruction& instruction, LaneMask reached, LaneMask active) {
  if (instruction.inputs.size() != instruction.outputs.size() + 1) fail("it needs one fallback for each output");
  for (std::size_t index = 0; index < instruction.outputs.size(); ++index) {
    const Bits* loaded = warp.read(instruction.outputs[index]);
    const Bits* fallback = warp.read(instruction.inputs[index + 1]);
    Row row;
    for_each_lane(reached, [&](int lane) { row[lane] = contains(active, lane) ? loaded[lane] : fallback[lane]; });
    warp.write(instruction.outputs[index], row.data(), reached);
  }
}

void store(Warp& warp, const Instruction& instruction, LaneMask active) {
  const auto values = std::span(instruction.inputs).subspan(1);
  const int size = access_size(warp, values);
  for_each_lane(active, [&](int lane) {
    std::byte* target = touch(warp, instruction, lane, instruction.atomic ? Kind::atomic_write : Kind::write, size);
    for (const Reg reg : values) {
      ir::write_element(warp.dtype(reg), target, warp.read(reg)[lane]);
      target += size_of(warp.dtype(reg));
    }
  });
}

void update_atomically(Warp& warp, const Instruction& instruction, LaneMask active) {
  const DType dtype = warp.dtype(instruction.inputs[1]);
  const Bits* values = warp.read(instruction.inputs[1]);
  const Bits* expected = warp.read(instruction.inputs.back());
  Row old;
  for_each_lane(active, [&](int lane) {
    std::byte* target = touch(warp, instruction, lane, Kind::atomic_write, size_of(dtype));
    old[lane] = ir::read_element(dtype, target);
    ir::write_element(dtype, target, ir::combine(instruction.combine, dtype, old[lane], values[lane], expected[lane]));
  });
  if (!instruction.outputs.empty()) warp.write(instruction.outputs[0], old.data(), active);
}

// Lanes 8i to 8i + 7 give the addresses of the rows of matrix i, each of eight 16-bit elements. Lane l holds elements
// 2 (l % 4) and the next of row l / 4, or of that column if the instruction transposes.
void move_matrices(Warp& warp, const Instruction& instruction, LaneMask active) {
  warp.require_all(active);
  if (warp.machine->program.architecture == Architecture::cdna4) return load_columns(warp, instruction);
  const bool loads = instruction.code == Code::load_matrix;
  const auto words = loads ? std::span(instruction.outputs) : std::span(instruction.inputs).subspan(1);
  if (warp.lanes != 32 || words.size() > 4 || !std::has_single_bit(words.size())) {
    fail("it moves 1, 2 or 4 matrices among 32 lanes");
  }
  std::array<std::byte*, 32> rows{};
  for (int lane = 0; lane < 8 * std::ssize(words); ++lane) {
    rows[lane] = touch(warp, instruction, lane, loads ? Kind::read : Kind::write, line_bytes);
  }
  for (int matrix = 0; matrix < std::ssize(words); ++matrix) {
    Row held{};
    if (!loads) std::copy_n(warp.read(words[matrix]), warp.lanes, held.begin());
    for (int lane = 0; lane < warp.lanes; ++lane) {
      for (int half = 0; half < 2; ++half) {
        int row = lane / 4;
        int column = lane % 4 * 2 + half;
        if (instruction.transposed) std::swap(row, column);
        std::byte* in_memory = rows[8 * matrix + row] + 2 * column;
        std::byte* in_register = reinterpret_cast<std::byte*>(&held[lane]) + 2 * half;
        std::memcpy(loads ? in_register : in_memory, loads ? in_memory : in_register, 2);
      }
    }
    if (!loads) continue;
    for (Bits& word : held) word = ir::normalize(warp.dtype(words[matrix]), word);
    warp.write(words[matrix], held.data(), active);
  }
}

void copy_async(Warp& warp, const Instruction& instruction, LaneMask active) {
  Machine& machine = *warp.machine;
  warp.queues.resize(warp.lanes);
  for_each_lane(active, [&](int lane) {
    const auto size = static_cast<std::int32_t>(warp.read(instruction.inputs[2])[lane]);
    if (size < 0 || size > line_bytes) fail("it cannot read {} of 16 bytes", size);
    Accessor writer = warp.accessor(instruction, lane, Kind::write);
    writer.access.end = Access::End::thread_wait;
    writer.access.time = warp.queues[lane].copies.add(machine.ordering, instruction);
    const auto address = static_cast<std::uint32_t>(warp.address(instruction, lane));
    std::byte* target = warp.block->shared.access(machine.ordering, writer, address, line_bytes);
    std::memset(target, 0, line_bytes);
    if (size == 0) return;
    const Bits source = warp.read(instruction.inputs[1])[lane];
    if (source % line_bytes != 0) fail("misaligned: a copy of 16 bytes from global address {:#x}", source);
    const Accessor reader = warp.accessor(instruction, lane, Kind::constant_read);
    std::memcpy(target, machine.global.access(machine.ordering, reader, source, size), size);
  });
}

void manage_groups(Warp& warp, const Instruction& instruction, LaneMask active) {
  Ordering& ordering = warp.machine->ordering;
  warp.queues.resize(warp.lanes);
  for_each_lane(active, [&](int lane) {
    Warp::Queues& queues = warp.queues[lane];
    switch (instruction.code) {
      case Code::copy_commit: queues.copies.commit(); break;
      case Code::copy_wait: queues.copies.wait(ordering, instruction.count, warp.time); break;
      case Code::store_commit:
        queues.store_reads.commit();
        queues.store_writes.commit();
        break;
      default:
        queues.store_reads.wait(ordering, instruction.count, warp.time);
        if (!instruction.read_only) queues.store_writes.wait(ordering, instruction.count, warp.time);
    }
  });
}

}  // namespace safetile::detail::gpu::simulator
