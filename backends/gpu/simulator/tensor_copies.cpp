// The copy engine (TMA), in its tiled mode.
#include <algorithm>
#include <cstring>

#include "backends/gpu/simulator/instructions.hpp"
#include "backends/gpu/simulator/violation.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

constexpr int max_map_rank = 5;
constexpr int max_box_extent = 256;
constexpr int max_box_step = 8;
constexpr int box_alignment = 128;

/// Sixteen bytes of a box.
struct Piece {
  std::uint32_t shared;
  std::uint64_t global;
  int bytes_inside;  ///< How many of them, from the first, lie inside the tensor.
};

/// The box that one lane's instruction names. Its coordinates start at input `first_coordinate`.
std::vector<Piece> cut_box(const Warp& warp, const Instruction& instruction, int lane, int first_coordinate) {
  const TensorMap& map = warp.machine->program.plan.tensor_maps.at(instruction.index);
  const ir::Argument argument = mapped_tensor(map, warp.machine->invocation.arguments[map.argument]);
  const int rank = static_cast<int>(map.axes.size());
  const int size = size_of(map.dtype);
  if (std::ssize(instruction.inputs) != first_coordinate + rank) fail("its tensor map needs {} coordinates", rank);

  std::array<std::int64_t, max_map_rank> origin{};
  int rows = 1;
  for (int axis = 0; axis < rank; ++axis) {
    origin[axis] = static_cast<std::int32_t>(warp.read(instruction.inputs[first_coordinate + axis])[lane]);
    if (origin[axis] < 0 && instruction.code == Code::tensor_store) fail("it starts at coordinate {}", origin[axis]);
    if (axis > 0) rows *= map.box[axis];
  }
  if (origin[0] * size % line_bytes != 0) fail("misaligned: its box starts {} bytes into a row", origin[0] * size);
  auto shared = static_cast<std::uint32_t>(warp.address(instruction, lane));
  if (shared % box_alignment != 0) fail("misaligned: a box at shared byte {}", shared - SharedMemory::base);

  const std::int64_t row_bytes = argument.extents[map.axes[0]] * size;
  std::vector<Piece> pieces;
  for (int row = 0; row < rows; ++row) {
    auto start = reinterpret_cast<std::uint64_t>(argument.data);
    bool inside = true;
    for (int axis = 1, rest = row; axis < rank; rest /= map.box[axis++]) {
      const std::int64_t coordinate = origin[axis] + std::int64_t{rest % map.box[axis]} * map.step(axis);
      inside = inside && coordinate >= 0 && coordinate < argument.extents[map.axes[axis]];
      if (inside) start += coordinate * argument.strides[map.axes[axis]] * size;
    }
    for (std::int64_t byte = origin[0] * size; byte < (origin[0] + map.box[0]) * size; byte += line_bytes) {
      const std::int64_t left = inside && byte >= 0 ? std::clamp<std::int64_t>(row_bytes - byte, 0, line_bytes) : 0;
      pieces.push_back({swizzle(shared, map.swizzle_bytes), start + byte, static_cast<int>(left)});
      shared += line_bytes;
    }
  }
  return pieces;
}

void load_box(Warp& warp, const Instruction& instruction, int lane, const std::vector<Piece>& pieces, Block& block) {
  Machine& machine = *warp.machine;
  const auto address = static_cast<std::uint32_t>(warp.read(instruction.inputs[1])[lane]);
  MBarrier& mbarrier = open_phase(warp, instruction, lane, block, address);
  const Accessor reader = warp.accessor(instruction, lane, Access::Kind::constant_read);
  Accessor writer = warp.accessor(instruction, lane, Access::Kind::write);
  writer.access.end = Access::End::phase;
  writer.access.agent = static_cast<std::uint16_t>(mbarrier.agent);
  writer.access.lanes = only(0);
  writer.access.time = mbarrier.phases + 1;
  for (const Piece& piece : pieces) {
    std::byte* target = block.shared.access(machine.ordering, writer, piece.shared, line_bytes);
    std::memset(target, 0, line_bytes);
    if (piece.bytes_inside == 0) continue;
    std::memcpy(target, machine.global.access(machine.ordering, reader, piece.global, piece.bytes_inside),
                piece.bytes_inside);
    if (!machine.program.plan.tensor_maps[instruction.index].rounds) continue;
    for (std::byte* element = target; element < target + piece.bytes_inside; element += word_bytes) {
      const Bits value = ir::read_element(DType::f32, element);
      ir::write_element(DType::tf32, element, ir::evaluate(Opcode::cast, DType::tf32, DType::f32, value, value, value));
    }
  }
  block.visits[mbarrier.agent] = {&instruction, writer.access.time};
  mbarrier.missing_bytes -= std::ssize(pieces) * line_bytes;
  warp.release(only(lane), mbarrier.arrived);
  complete_phase_if_due(mbarrier);
}

}  // namespace

void check_tensor_map(const Program& program, const ir::Invocation& invocation, int index) {
  const TensorMap& map = program.plan.tensor_maps[index];
  const auto require = [&](bool condition, const char* rule) {
    if (!condition) fail("tensor map {}, of argument {}, is refused: {}", index, map.argument, rule);
  };
  require(map.argument >= 0 && map.argument < std::ssize(invocation.arguments), "there is no such argument");
  const int size = size_of(map.dtype);
  require(!map.axes.empty() && map.axes.size() <= max_map_rank && map.box.size() == map.axes.size(),
          "its rank must be 1 to 5");
  const ir::Argument argument = mapped_tensor(map, invocation.arguments[map.argument]);
  require(reinterpret_cast<std::uintptr_t>(argument.data) % line_bytes == 0, "its base must be a multiple of 16 bytes");
  for (std::size_t axis = 0; axis < map.axes.size(); ++axis) {
    const std::int64_t extent = argument.extents.at(map.axes[axis]);
    const std::int64_t stride = argument.strides.at(map.axes[axis]);
    require(extent > 0, "no axis may be empty");
    require(extent <= std::int64_t{1} << 32, "no extent may be above 2^32");
    require(map.step(axis) >= 1 && map.step(axis) <= (axis == 0 ? 1 : max_box_step),
            "steps must be 1 to 8, and 1 on the first axis");
    require(map.box[axis] >= 1 && map.box[axis] * map.step(axis) <= max_box_extent,
            "box extents must be 1 to 256, with the elements that they skip");
    if (extent == 1) continue;
    if (axis == 0) {
      require(stride == 1, "its first axis must have unit stride");
    } else {
      require(stride > 0 && stride * size % line_bytes == 0 && stride * size < std::int64_t{1} << 40,
              "outer strides must be positive multiples of 16 bytes, below 2^40");
    }
  }
  const int span = map.swizzle_bytes;
  const int row_bytes = map.box[0] * size;
  require(row_bytes % line_bytes == 0, "the rows of a box must be a multiple of 16 bytes");
  require(span == 0 || span == 32 || span == 64 || span == 128, "a swizzle spans 32, 64 or 128 bytes");
  require(span == 0 || row_bytes <= span, "the rows of a box must fit the swizzle");
  require(span == 0 || row_bytes == span, "the simulator does not model rows that are shorter than the swizzle");
}

void tensor_load(Warp& warp, const Instruction& instruction, LaneMask active) {
  std::vector<Block>& blocks = warp.machine->blocks;
  if (instruction.count > std::ssize(blocks)) {
    fail("it multicasts to {} blocks in a cluster of {}", instruction.count, blocks.size());
  }
  for_each_lane(active, [&](int lane) {
    const std::vector<Piece> pieces = cut_box(warp, instruction, lane, 2);
    if (instruction.count <= 1) return load_box(warp, instruction, lane, pieces, *warp.block);
    for (int rank = 0; rank < instruction.count; ++rank) load_box(warp, instruction, lane, pieces, blocks[rank]);
  });
}

void tensor_store(Warp& warp, const Instruction& instruction, LaneMask active) {
  Machine& machine = *warp.machine;
  warp.queues.resize(warp.lanes);
  for_each_lane(active, [&](int lane) {
    Accessor reader = warp.accessor(instruction, lane, Access::Kind::read);
    Accessor writer = warp.accessor(instruction, lane, Access::Kind::write);
    reader.needs_fence = true;
    reader.access.end = writer.access.end = Access::End::thread_wait;
    reader.access.time = warp.queues[lane].store_reads.add(machine.ordering, instruction);
    writer.access.time = warp.queues[lane].store_writes.add(machine.ordering, instruction);
    for (const Piece& piece : cut_box(warp, instruction, lane, 1)) {
      const std::byte* source = warp.block->shared.access(machine.ordering, reader, piece.shared, line_bytes);
      // Like the chip, this writes all 16 bytes even where the row ends among them.
      if (piece.bytes_inside == 0) continue;
      std::memcpy(machine.global.access(machine.ordering, writer, piece.global, line_bytes), source, line_bytes);
    }
  });
}

}  // namespace safetile::detail::gpu::simulator
