#include "backends/gpu/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "backends/gpu/occupancy.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr std::size_t page_width = 116;

enum class Work : std::uint8_t { mma, read, write, load, copy, store, shuffle, alu };

struct Term {
  const char* name;
  const char* meaning;
};

constexpr std::array<Term, 8> terms{{{"mma", "matrix instructions"},
                                     {"read", "from shared memory"},
                                     {"write", "to shared memory"},
                                     {"load", "from global memory to registers"},
                                     {"copy", "between global and shared memory, asynchronous"},
                                     {"store", "to global memory"},
                                     {"shuffle", "between lanes"},
                                     {"alu", "arithmetic, before the vendor's compiler has optimised it"}}};

std::optional<Work> work_of(Code code) {
  switch (code) {
    case Code::mma:
    case Code::warpgroup_mma: return Work::mma;
    case Code::load_shared:
    case Code::load_matrix: return Work::read;
    case Code::store_shared:
    case Code::store_matrix:
    case Code::atomic_shared: return Work::write;
    case Code::load_global:
    case Code::load_buffer: return Work::load;
    case Code::copy_async:
    case Code::copy_direct:
    case Code::tensor_load:
    case Code::tensor_store: return Work::copy;
    case Code::store_global:
    case Code::atomic_global: return Work::store;
    case Code::shuffle_xor:
    case Code::shuffle_from: return Work::shuffle;
    case Code::compute:
    case Code::compute_pair:
    case Code::pack_cast:
    case Code::widen_pair:
    case Code::pick_bytes: return Work::alu;
    default: return std::nullopt;
  }
}

bool is_barrier(Code code) {
  return code == Code::barrier || code == Code::bare_barrier || code == Code::cluster_barrier;
}

// Empty unless the instruction can hold a warp up.
std::string stop_of(const Instruction& instruction) {
  if (is_barrier(instruction.code)) return "barrier";
  switch (instruction.code) {
    case Code::mbarrier_wait: return "wait stage";
    case Code::shared_wait: return "wait shared";
    case Code::copy_wait:
    case Code::store_wait: return "wait copy";
    case Code::warpgroup_wait: return "wait mma";
    default: return "";
  }
}

/// The work up to a barrier or wait.
struct Cluster {
  std::map<Work, int> work;
  std::vector<std::string> stops;
  bool has_priority = false;

  std::vector<std::string> lines() const {
    std::vector<std::string> text;
    for (const auto& [kind, count] : work) {
      text.push_back(fmt::format("{} {}{}", count, terms[static_cast<int>(kind)].name,
                                 kind == Work::mma && has_priority ? "*" : ""));
    }
    text.insert(text.end(), stops.begin(), stops.end());
    return text;
  }
};

struct Row {
  std::vector<std::string> label;
  std::vector<Cluster> clusters;
};

using Path = std::vector<const Instruction*>;

// What one pass runs, outside inner loops. Of a branch it takes the arm that does more.
Path longest_path(const Instructions& instructions) {
  Path path;
  for (const Instruction& instruction : instructions) {
    if (instruction.code != Code::branch) {
      path.push_back(&instruction);
      continue;
    }
    const Path taken = longest_path(instruction.body);
    const Path other = longest_path(instruction.otherwise);
    const Path& arm = taken.size() >= other.size() ? taken : other;
    path.insert(path.end(), arm.begin(), arm.end());
  }
  return path;
}

// The loop with the most matrix instructions, or else copies, or else instructions. Null if there is none.
const Instruction* main_loop(const Instructions& instructions) {
  const Instruction* found = nullptr;
  std::array<std::ptrdiff_t, 3> most{};
  walk(instructions, [&](const Instruction& loop) {
    if (loop.code != Code::loop) return;
    const Path path = longest_path(loop.body);
    const auto count = [&](Work kind) {
      return std::ranges::count_if(path, [&](const Instruction* step) { return work_of(step->code) == kind; });
    };
    const std::array weight{count(Work::mma), count(Work::copy), std::ssize(path)};
    if (weight <= most) return;
    most = weight;
    found = &loop;
  });
  return found;
}

// Staggered rows stay in step at every barrier, so only barriers end their clusters, even empty ones.
std::vector<Cluster> list_clusters(const Instructions& instructions, bool is_staggered) {
  const Instruction* const loop = main_loop(instructions);
  std::vector<Cluster> clusters(1);
  bool has_ended = false;
  int priority = 0;
  for (const Instruction* instruction : longest_path(loop == nullptr ? instructions : loop->body)) {
    const std::optional<Work> work = work_of(instruction->code);
    const std::string stop = stop_of(*instruction);
    if (has_ended && (work || (is_staggered && !stop.empty()))) {
      clusters.emplace_back();
      has_ended = false;
    }
    Cluster& cluster = clusters.back();
    if (work) ++cluster.work[*work];
    if (instruction->code == Code::set_priority) priority = instruction->count;
    if (work == Work::mma) cluster.has_priority = priority > 0;
    if (stop.empty()) continue;
    if (std::ranges::count(cluster.stops, stop) == 0) cluster.stops.push_back(stop);
    has_ended = has_ended || !is_staggered || is_barrier(instruction->code);
  }
  // What follows the last stop runs on into the next turn.
  if (loop != nullptr && !has_ended && clusters.size() > 1) {
    for (const auto& [kind, count] : clusters.back().work) clusters.front().work[kind] += count;
    clusters.front().has_priority |= clusters.back().has_priority;
    const std::vector<std::string>& waits = clusters.back().stops;
    clusters.front().stops.insert(clusters.front().stops.begin(), waits.begin(), waits.end());
    clusters.pop_back();
  }
  return clusters;
}

const char* warp_word(const Target& target) { return target.is_amd() ? "wave" : "warp"; }

std::string counted(int count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::vector<Row> list_rows(const Program& program, const Target& target) {
  const int warps = program.plan.threads / program.lanes;
  const auto group = [&](int first, int end) {
    return end - first == 1 ? fmt::format("{} {}", warp_word(target), first)
                            : fmt::format("{}s {}-{}", warp_word(target), first, end - 1);
  };
  if (program.schedule == "warp_specialized") {
    constexpr int producers = 4;
    const Instruction& roles =
        *std::ranges::find(program.body.rbegin(), program.body.rend(), Code::branch, &Instruction::code);
    Row consumers{{group(0, warps - producers), "consumers"}, list_clusters(roles.body, false)};
    bool passes_baton = false;
    walk(roles.body,
         [&](const Instruction& step) { passes_baton = passes_baton || step.code == Code::barrier_arrive; });
    if (passes_baton) consumers.label.emplace_back("by turns");
    return {consumers, {{group(warps - producers, warps), "producer"}, list_clusters(roles.otherwise, false)}};
  }
  if (program.schedule != "ping_pong") return {{{group(0, warps)}, list_clusters(program.body, false)}};
  const Row first{{group(0, warps / 2)}, list_clusters(program.body, true)};
  Row second{{group(warps / 2, warps), "one behind"}, first.clusters};
  std::ranges::rotate(second.clusters, second.clusters.end() - 1);
  return {first, second};
}

using Cell = std::vector<std::string>;
using Column = std::vector<Cell>;  // A cell for each row.

std::size_t width_of(const Column& column) {
  std::size_t width = 0;
  for (const Cell& cell : column) {
    for (const std::string& line : cell) width = std::max(width, line.size());
  }
  return width;
}

std::string draw_columns(const std::vector<Column>& columns) {
  std::string rule;
  for (const Column& column : columns) rule += "+" + std::string(width_of(column) + 2, '-');
  rule += "+\n";
  std::string text = rule;
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    std::size_t height = 0;
    for (const Column& column : columns) height = std::max(height, column[row].size());
    for (std::size_t line = 0; line < height; ++line) {
      for (const Column& column : columns)
        text += fmt::format("| {:{}} ", line < column[row].size() ? column[row][line] : "", width_of(column));
      text += "|\n";
    }
    text += rule;
  }
  return text;
}

// A timeline that is wider than the page goes on below.
std::string draw_timeline(const std::vector<Row>& rows) {
  Column labels{{"cluster"}};
  std::size_t count = 0;
  for (const Row& row : rows) {
    labels.push_back(row.label);
    count = std::max(count, row.clusters.size());
  }
  std::string text;
  std::vector<Column> page{labels};
  for (std::size_t i = 0; i < count; ++i) {
    Column column{{std::to_string(i + 1)}};
    for (const Row& row : rows) column.push_back(i < row.clusters.size() ? row.clusters[i].lines() : Cell{});
    std::size_t width = width_of(column);
    for (const Column& earlier : page) width += width_of(earlier) + 3;
    if (width > page_width) text += draw_columns(std::exchange(page, {labels}));
    page.push_back(column);
  }
  return text + draw_columns(page);
}

std::string list_terms(const std::vector<Row>& rows) {
  const auto anywhere = [&](const auto& holds) {
    return std::ranges::any_of(rows, [&](const Row& row) { return std::ranges::any_of(row.clusters, holds); });
  };
  std::string text;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (anywhere([&](const Cluster& cluster) { return cluster.work.contains(static_cast<Work>(i)); }))
      text += fmt::format("  {:8}{}\n", terms[i].name, terms[i].meaning);
  }
  return anywhere(&Cluster::has_priority) ? text + fmt::format("  {:8}at raised priority\n", "*") : text;
}

}  // namespace

std::string explain(const Program& program, const Target& target, const Resources& resources) {
  const int warps = program.plan.threads / program.lanes;
  const char* const warp = warp_word(target);
  const std::vector<Row> rows = list_rows(program, target);
  std::string text = fmt::format("{} on {}: {}, {} of {} lanes{}\n\n", program.name, target.name, program.schedule,
                                 counted(warps, warp), program.lanes,
                                 program.stages > 0 ? ", " + counted(program.stages, "stage") : "");
  text += fmt::format("The instructions of each {} in {}:\n", warp,
                      main_loop(program.body) == nullptr ? "the whole kernel" : "one turn of the main loop");
  text += draw_timeline(rows) + list_terms(rows);

  const Occupancy resident = occupancy(target, resources);
  const char* const processor = !target.is_amd()                             ? "an SM"
                                : target.architecture == Architecture::rdna3 ? "a workgroup processor"
                                                                             : "a compute unit";
  text += fmt::format("\nregisters      {} a thread, {} bytes spilled\n", resources.registers, resources.spill_bytes);
  text += fmt::format("shared memory  {} of {} bytes\n", resources.shared_bytes, target.shared_bytes);
  return text + fmt::format("occupancy      {} on {}, {} of {} {}s; limited by {}\n", counted(resident.blocks, "block"),
                            processor, resident.blocks * warps, resident.most_warps, warp, resident.limit);
}

}  // namespace safetile::detail::gpu
