#include "backends/gpu/passes/choose_schedule.hpp"

#include <algorithm>
#include <bit>

#include "backends/gpu/layout/matrix_layout.hpp"
#include "backends/gpu/passes/operand_order.hpp"
#include "ir/lane_profile.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int most_threads = 1024;
constexpr int usual_threads = 128;
// Elements in each thread: fewer than the first wastes threads, and more than the second risks occupancy.
constexpr int few_elements = 8;
constexpr int many_elements = 32;
constexpr int most_sums = 128;

int floor_to_power_of_two(std::int64_t value) {
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1))));
}

std::vector<const Op*> operand_loads(const Analysis& analysis, const Op& product) {
  std::vector<const Op*> loads;
  for (const Value operand : {product.operands[0], product.operands[1]}) {
    const Op* source = analysis.definition(analysis.source_of_view(operand));
    if (source != nullptr && source->code == Opcode::load) loads.push_back(source);
  }
  return loads;
}

// The loads that a product's operands are computed from, element by element.
std::set<const Op*> feeding_loads(const Analysis& analysis, const Op& product) {
  std::set<const Op*> loads;
  std::set<Value> seen;
  ir::Values waiting{analysis.source_of_view(product.operands[0]), analysis.source_of_view(product.operands[1])};
  seen.insert(waiting.begin(), waiting.end());
  const ir::Values operands = waiting;
  while (!waiting.empty()) {
    const Op* op = analysis.definition(waiting.back());
    waiting.pop_back();
    if (op == nullptr) continue;
    if (op->code == Opcode::load && std::ranges::count(operands, op->result()) == 0) loads.insert(op);
    if (!ir::is_elementwise(op->code) && ir::info(op->code).form != ir::Form::rearrange) continue;
    for (const Value operand : op->operands) {
      if (!analysis.type(operand).is_scalar() && seen.insert(operand).second) waiting.push_back(operand);
    }
  }
  return loads;
}

bool is_in_loop(const Analysis& analysis, const Op& op) {
  return analysis.parent(op) != nullptr && analysis.parent(op)->code == Opcode::for_loop;
}

bool producer_can_load(const Analysis& analysis, const Op& load) {
  return analysis.fits_tensor_map(load) && analysis.grid_dependence(load).has_value();
}

bool wants_warp_specialization(const Analysis& analysis, const std::vector<const Op*>& products, bool spares_memory) {
  if (!allows_warp_specialization(analysis)) return false;
  int by_producer = 0;
  int by_threads = 0;
  for (const Op* product : products) {
    for (const Op* load : operand_loads(analysis, *product)) {
      if (!producer_can_load_operand(analysis, *load)) {
        by_threads += analysis.can_copy_async(*load) && is_in_loop(analysis, *load) ? 1 : 0;
      } else if (wgmma_for(analysis, *product)) {
        ++by_producer;
      }
    }
    for (const Op* load : feeding_loads(analysis, *product))
      by_producer +=
          !spares_memory && producer_can_load_operand(analysis, *load) && wgmma_for(analysis, *product) ? 1 : 0;
  }
  // A loop that only cp.async can feed would stall on each of its loads here.
  return by_producer > 0 && by_threads == 0;
}

// CDNA: two waves on each of the four SIMDs for ping-pong, or one to interleave, unless the sum is too small to share
// out.
int threads_for_waves(const Analysis& analysis, const Shape& sum, int usual) {
  const Schedule schedule = analysis.specialization.options.schedule;
  const std::int64_t each = ir::element_count(sum) / (8 * analysis.target.lanes);
  const bool is_large = each >= 32 || (each >= 16 && sum[0] >= 128);
  if (schedule == Schedule::ping_pong || (is_large && schedule != Schedule::multistage) || each > most_sums)
    return 8 * analysis.target.lanes;
  return each >= 4 ? 4 * analysis.target.lanes : usual;
}

int threads_for_products(const Analysis& analysis, const ScheduleChoice& choice) {
  int threads = 0;
  for (const auto& [product, instruction] : choice.instructions) {
    const Shape& shape = analysis.type(product->result()).shape;
    const std::int64_t sums = ir::element_count(shape);
    // Sums that live through one loop together, as a gated product's do, share the registers.
    std::int64_t live = 0;
    for (const auto& other : choice.instructions) {
      if (analysis.parent(*other.first) == analysis.parent(*product) &&
          analysis.definition(other.first->operands[2]) == nullptr) {
        live += ir::element_count(analysis.type(other.first->result()).shape);
      }
    }
    // A WMMA's operands take twice the registers, since both halves of a wave hold them.
    const int each = instruction && instruction->family != MatrixFamily::wmma ? most_sums : most_sums / 2;
    int wanted = std::min(floor_to_power_of_two(sums / few_elements), usual_threads);
    if (instruction && instruction->family == MatrixFamily::wgmma) {
      wanted = shape[0] % (2 * instruction->m) == 0 ? 2 * usual_threads : usual_threads;
    }
    // Past 256 threads each has too few registers for its share to shrink usefully.
    while (wanted < 2 * usual_threads && std::max(sums, live) > std::int64_t{wanted} * each) wanted *= 2;
    // An A that is computed stays in registers if there are enough of them.
    const ir::Type& a = analysis.type(product->operands[0]);
    const Op* maker = analysis.definition(analysis.source_of_view(product->operands[0]));
    if (instruction && maker != nullptr && maker->code != Opcode::load &&
        ir::element_count(a.shape) * size_of(a.dtype) >
            std::int64_t{usual_threads} * most_operand_registers * word_bytes) {
      wanted = 2 * usual_threads;
    }
    if (sums > std::int64_t{wanted} * 3 * most_sums / 2) wanted *= 2;
    if (instruction && analysis.target.is_amd() && analysis.target.warp_matrix == MatrixFamily::mfma)
      wanted = threads_for_waves(analysis, shape, wanted);
    threads = std::max(threads, wanted);
  }
  return threads;
}

int threads_for_tiles(const Analysis& analysis) {
  std::int64_t largest = 1;
  std::int64_t largest_access = 0;
  bool streams = true;
  ir::walk(analysis.function.body, [&](const Op& op) {
    for (const Value result : op.results) largest = std::max(largest, ir::element_count(analysis.type(result).shape));
    const ir::Form form = ir::info(op.code).form;
    if (form == ir::Form::block_access) {
      const std::int64_t elements = ir::element_count(ir::accessed_shape(analysis.function, op));
      largest = std::max(largest, elements);
      largest_access =
          std::max(largest_access, elements * size_of(analysis.function.parameters[op.attributes.parameter].dtype));
      streams = streams && (elements == 1 || analysis.vector_width(op) > 1);
    }
    streams = streams && op.regions.empty() && form != ir::Form::product && op.code != Opcode::permute &&
              op.code != Opcode::extract;
  });
  int threads = std::min(floor_to_power_of_two(largest / few_elements), usual_threads);
  // Where threads never meet, memory is fastest with one vector in each.
  if (streams)
    threads = std::max(threads, std::min(floor_to_power_of_two(largest_access / ir::vector_bytes), most_threads / 2));
  while (threads < most_threads && largest > std::int64_t{threads} * many_elements) threads *= 2;
  return threads;
}

bool is_straight(const Analysis& analysis) {
  return std::ranges::none_of(analysis.function.body.ops, [](const Op& op) {
    return !op.regions.empty() || op.code == Opcode::extract || op.code == Opcode::insert;
  });
}

// Unless it is told the warps, straight code that only walks along rows does better with a vector in each thread.
std::optional<Shape> choose_lanes(const Analysis& analysis) {
  const int warps = analysis.specialization.options.warps;
  const auto is_scattered = [&](const Op& op) {
    return ir::info(op.code).form == ir::Form::indexed_access &&
           ir::element_count(ir::accessed_shape(analysis.function, op)) > 1 && analysis.vector_width(op) == 1;
  };
  if (warps == 0 && is_straight(analysis) && std::ranges::none_of(analysis.function.body.ops, is_scattered))
    return std::nullopt;
  return ir::LaneProfile(analysis.function).lanes(warps);
}

int threads_for_lanes(const Analysis& analysis, const Shape& lanes) {
  std::int64_t threads = ir::element_count(lanes);
  // With several lanes in each thread, more loads are in flight.
  if (is_straight(analysis)) threads = std::min<std::int64_t>(threads, 2 * usual_threads);
  ir::walk(analysis.function.body, [&](const Op& op) {
    for (const Value result : op.results) {
      if (!analysis.resident.holds(result) && !analysis.constant(result))
        threads = std::max(threads, ir::element_count(analysis.type(result).shape) / many_elements);
    }
  });
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(threads)));
}

// One warpgroup must hold all of a program's sums. Unasked, it pays where loops only multiply and tiles are not small.
bool wants_teams(const Analysis& analysis, const ScheduleChoice& choice) {
  const Options& options = analysis.specialization.options;
  std::int64_t sums = 0;
  bool only_multiplies = true;
  for (const auto& entry : choice.instructions) {
    const Op& product = *entry.first;
    sums += ir::element_count(analysis.type(product.result()).shape);
    const auto is_staged = [&](Value operand) {
      return choice.staged_loads.contains(analysis.definition(analysis.source_of_view(operand)));
    };
    only_multiplies = only_multiplies && choice.is_wgmma(product) && is_in_loop(analysis, product) &&
                      analysis.definition(product.operands[2]) == nullptr && is_staged(product.operands[0]) &&
                      is_staged(product.operands[1]);
  }
  const std::int64_t most = std::int64_t{usual_threads} * most_sums;
  if (options.schedule == Schedule::ping_pong)
    return sums <= most && (options.warps == 0 || options.warps == warpgroup_warps);
  return options.schedule == Schedule::automatic && options.warps == 0 && only_multiplies && sums <= most &&
         2 * sums > most;
}

}  // namespace

bool allows_warp_specialization(const Analysis& analysis) {
  const Options& options = analysis.specialization.options;
  return analysis.target.warpgroup_matrix && options.schedule != Schedule::multistage &&
         options.warps % warpgroup_warps == 0 && options.warps * analysis.target.lanes < most_threads;
}

// A row comes with no swizzle, which a product needs.
bool producer_can_load_operand(const Analysis& analysis, const Op& load) {
  return analysis.is_matrix(load) && producer_can_load(analysis, load);
}

bool ScheduleChoice::is_wgmma(const Op& op) const {
  const auto found = instructions.find(&op);
  if (found == instructions.end()) return false;
  const std::optional<MatrixInstruction>& instruction = found->second;
  return instruction && instruction->family == MatrixFamily::wgmma;
}

ScheduleChoice choose_schedule(const Analysis& analysis, bool spares_memory) {
  std::vector<const Op*> products;
  ir::walk(analysis.function.body, [&](const Op& op) {
    if (op.code == Opcode::mma) products.push_back(&op);
  });
  ScheduleChoice choice;
  choice.warp_specialized = wants_warp_specialization(analysis, products, spares_memory);
  for (const Op* product : products) {
    std::optional<MatrixInstruction>& instruction = choice.instructions[product];
    if (choice.warp_specialized) instruction = wgmma_for(analysis, *product);
    if (!instruction) instruction = warp_mma_for(analysis, *product);
    for (const Op* load : operand_loads(analysis, *product)) {
      if (choice.warp_specialized ? producer_can_load_operand(analysis, *load) : analysis.can_copy_async(*load)) {
        choice.staged_loads.insert(load);
      }
    }
    for (const Op* load : feeding_loads(analysis, *product)) {
      const bool is_in_its_loop = is_in_loop(analysis, *load) && analysis.parent(*load) == analysis.parent(*product);
      if (!spares_memory && instruction &&
          (choice.warp_specialized ? producer_can_load(analysis, *load)
                                   : is_in_its_loop && analysis.is_matrix(*load) && analysis.can_copy_async(*load))) {
        choice.staged_loads.insert(load);
      }
    }
  }
  for (const Op* product : products) {
    for (const Op* load : operand_loads(analysis, *product)) {
      if (choice.warp_specialized && !analysis.is_matrix(*load)) choice.staged_loads.erase(load);
    }
  }
  const Options& options = analysis.specialization.options;
  const int lanes = analysis.target.lanes;
  int threads = options.warps * lanes;
  if (choice.warp_specialized && !spares_memory && wants_teams(analysis, choice)) {
    choice.teams = 2;
    threads = usual_threads;
  }
  choice.lanes = choose_lanes(analysis);
  if (threads == 0 && choice.lanes) threads = threads_for_lanes(analysis, *choice.lanes);
  if (threads == 0) {
    threads = threads_for_tiles(analysis);
    // Products set the size, unless they are small beside the other tiles.
    if (!products.empty())
      threads = std::max(threads_for_products(analysis, choice), std::min(threads / 4, 2 * usual_threads));
  }
  choice.block = {log2_of(lanes), log2_of(std::clamp(threads, lanes, most_threads) / lanes)};
  const Schedule in_step = analysis.target.is_amd() ? Schedule::multistage : Schedule::warp_specialized;
  choice.takes_turns =
      choice.block.warps() == 8 && options.schedule != in_step && analysis.target.architecture != Architecture::rdna3;
  return choice;
}

}  // namespace safetile::detail::gpu
