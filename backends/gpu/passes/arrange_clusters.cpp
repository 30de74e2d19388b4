#include "backends/gpu/passes/arrange_clusters.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

namespace safetile::detail::gpu {
namespace {

bool is_priority(const Instruction& instruction) { return instruction.code == Code::set_priority; }

bool moves_data(const Instruction& instruction) {
  constexpr std::array codes{Code::load_shared, Code::load_matrix, Code::store_shared, Code::load_buffer,
                             Code::copy_direct};
  return std::ranges::find(codes, instruction.code) != codes.end();
}

bool can_be_put_off(const Instruction& instruction) {
  constexpr std::array codes{Code::compute,   Code::pack,      Code::pack_cast,    Code::unpack,       Code::pick_bytes,
                             Code::parameter, Code::thread_id, Code::shuffle_from, Code::shared_buffer};
  return moves_data(instruction) || std::ranges::find(codes, instruction.code) != codes.end();
}

// Takes from the end of `before` what the cluster does not need.
Instructions take_unneeded(Instructions& before, std::size_t first, Instructions& cluster) {
  std::set<Reg> needed;
  const auto need = [&](const Instruction& instruction) {
    needed.insert(instruction.inputs.begin(), instruction.inputs.end());
    needed.insert(instruction.guard);
  };
  walk(cluster, need);
  Instructions unneeded;
  for (std::size_t i = before.size(); i > first && can_be_put_off(before[i - 1]); --i) {
    Instruction& instruction = before[i - 1];
    if (std::ranges::any_of(instruction.outputs, [&](Reg reg) { return needed.contains(reg); })) {
      need(instruction);
      continue;
    }
    unneeded.push_back(std::move(instruction));
    before.erase(before.begin() + static_cast<std::ptrdiff_t>(i - 1));
  }
  std::ranges::reverse(unneeded);
  return unneeded;
}

}  // namespace

void separate_clusters(Instructions& body, const Instruction& bare_barrier) {
  Instructions result;
  for (Instruction& instruction : body) {
    const Instructions border{{.code = Code::keep_order}, bare_barrier, {.code = Code::keep_order}};
    const bool raises = is_priority(instruction) && instruction.count > 0;
    const bool lowers = is_priority(instruction) && !raises;
    if (raises) result.insert(result.end(), border.begin(), border.end());
    if (lowers) result.push_back({.code = Code::keep_order});
    result.push_back(std::move(instruction));
    if (raises) result.push_back({.code = Code::keep_order});
    if (lowers) result.insert(result.end(), border.begin(), border.end());
  }
  body = std::move(result);
}

void double_barriers(Instructions& body) {
  for (auto instruction = body.begin(); instruction != body.end(); ++instruction) {
    double_barriers(instruction->body);
    double_barriers(instruction->otherwise);
    if (instruction->code == Code::barrier) instruction = body.insert(instruction, Instruction(*instruction)) + 1;
  }
}

void interleave_clusters(Instructions& body) {
  Instructions result;
  for (auto next = body.begin(); next != body.end();) {
    const std::size_t first = result.size();
    const auto start = std::find_if(next, body.end(), is_priority);
    std::move(next, start, std::back_inserter(result));
    if (start == body.end()) break;
    const auto end = std::find_if(start + 1, body.end(), is_priority);
    Instructions cluster(std::make_move_iterator(start + 1), std::make_move_iterator(end));
    next = end + 1;

    Instructions others = take_unneeded(result, first, cluster);
    const auto moves = std::ranges::count_if(others, moves_data);
    auto other = others.begin();
    std::ptrdiff_t moved = 0;
    for (std::ptrdiff_t i = 0; i < std::ssize(cluster); ++i) {
      result.push_back(std::move(cluster[i]));
      while (moved * std::ssize(cluster) < (i + 1) * moves) {
        const bool is_move = moves_data(*other);
        if (is_move) result.push_back({.code = Code::keep_order});
        result.push_back(std::move(*other++));
        if (is_move) result.push_back({.code = Code::keep_order});
        moved += is_move ? 1 : 0;
      }
    }
    std::move(other, others.end(), std::back_inserter(result));
  }
  body = std::move(result);
}

}  // namespace safetile::detail::gpu
