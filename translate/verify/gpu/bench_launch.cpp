#include "translate/verify/gpu/bench_launch.hpp"

#include <fmt/format.h>

namespace safetile::detail::port {
namespace {

constexpr std::int64_t enough_threads = 1 << 24;
constexpr std::int64_t enough_bytes = 256 << 20;
constexpr std::int64_t enough_steps = 100'000'000'000;
constexpr std::int64_t most_bytes = std::int64_t{8} << 30;  // Of one buffer.

/// Each is tried if the one before takes more than its steps.
constexpr std::pair<Sampling, std::int64_t> samplings[] = {{Sampling::corner_blocks, 30'000'000},
                                                           {Sampling::corner_warps, 60'000'000},
                                                           {Sampling::corner_threads, 1'500'000'000}};

/// Doubles the grid along an axis, and some of the numbers with it.
struct Doubling {
  int axis = 0;
  std::vector<std::size_t> numbers;

  Input operator()(Input input) const {
    input.grid[axis] *= 2;
    for (const std::size_t number : numbers) input.numbers[number] *= 2;
    return input;
  }
};

std::int64_t corners_in(const Dim3& grid) { return std::int64_t{1} << (3 - std::ranges::count(grid, 1)); }

class Scaler {
 public:
  Scaler(Machine& machine, const VerifyOptions& options, const RunOptions& for_small)
      : machine_(machine), signature_(machine.program().signature), options_(options), for_small_(for_small) {}

  /// With data as like real data as leaves it valid: random floats, and indices that do not repeat.
  Input with_plain_data(const Input& input) {
    Input best = input;
    double best_share = 0;
    for (const bool shuffles : {true, false}) {
      for (const Recipe& reals : {Recipe{Pattern::uniform, -1, 1}, Recipe{Pattern::uniform, 0.5, 1.5}}) {
        const Input variant = with_data(input, reals, shuffles);
        const auto [telling, written] = results_of(variant);
        const double share = static_cast<double>(telling) / static_cast<double>(written + 1);
        if (share > best_share * 1.5) std::tie(best, best_share) = std::pair(variant, share);
        if (best_share > 0.7) return best;
      }
    }
    return best;
  }

  std::optional<BenchLaunch> as_given(Input input) {
    for (std::size_t i = 0; i < input.numbers.size(); ++i) {
      const auto given = options_.bench_sizes.find(signature_.numbers[i].name);
      if (given != options_.bench_sizes.end()) input.numbers[i] = given->second;
    }
    input.grid = options_.bench_grid.value_or(Dim3{1, 1, 1});
    for (int axis = 0; axis < 3 && !options_.bench_grid; ++axis) {
      if (machine_.program().reads_block_index[axis] && !cover(input, axis)) return std::nullopt;
    }
    return measure(input);
  }

  std::optional<BenchLaunch> scaled(const Input& input) {
    std::vector<Doubling> doublings;
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<Doubling> doubling =
          machine_.program().reads_block_index[axis] ? find(input, axis) : std::nullopt;
      if (doubling) doublings.push_back(*doubling);
    }
    std::optional<BenchLaunch> launch = doublings.empty() ? std::nullopt : measure(input);
    for (std::size_t i = 0; launch && !doublings.empty() && !fills_card(*launch); ++i) {
      const Input larger = doublings[i % doublings.size()](launch->input);
      std::optional<BenchLaunch> next =
          std::max(larger.grid[1], larger.grid[2]) > 65535 ? std::nullopt : measure(larger);
      if (next && last_.writing_blocks == corners_in(larger.grid)) {
        launch = std::move(next);
      } else {
        doublings.erase(doublings.begin() + static_cast<std::ptrdiff_t>(i % doublings.size()));
      }
    }
    return launch;
  }

  /// The corners need not come upon the largest of the random indices.
  BenchLaunch with_room_for_indices(BenchLaunch launch) {
    Input largest = launch.input;
    bool has_indices = false;
    for (std::size_t i = 0; i < largest.recipes.size(); ++i) {
      for (std::size_t j = 0; j < largest.recipes[i].size(); ++j) {
        Recipe& recipe = largest.recipes[i][j];
        if (!is_integer(signature_.buffers[i].fields[j].type) || recipe.pattern > Pattern::whole) continue;
        recipe.low = recipe.high;
        has_indices = true;
      }
    }
    if (const std::optional<BenchLaunch> other = has_indices ? measure(largest) : std::nullopt) {
      std::ranges::transform(launch.bytes, other->bytes, launch.bytes.begin(), std::ranges::max);
    }
    return launch;
  }

  std::string trouble = "no number grows with the grid";

 private:
  Input with_data(Input input, const Recipe& reals, bool shuffles) const {
    for (std::size_t i = 0; i < input.numbers.size(); ++i) {
      const Number& number = signature_.numbers[i];
      const bool is_given = options_.sizes.contains(number.name) || options_.ranges.contains(number.name);
      if (is_float(number.type) && !is_given) input.numbers[i] = 0.5 + static_cast<double>(i % 7) / 16;
    }
    for (std::size_t i = 0; i < input.recipes.size(); ++i) {
      const Buffer& buffer = signature_.buffers[i];
      input.is_null[i] = false;
      for (std::size_t j = 0; j < buffer.fields.size(); ++j) {
        const Field& field = buffer.fields[j];
        if (options_.ranges.contains(buffer.name) || options_.ranges.contains(buffer.name + field.name)) continue;
        if (is_float(field.type)) input.recipes[i][j] = reals;
        if (is_integer(field.type) && field.choices.empty() && shuffles) input.recipes[i][j] = {Pattern::shuffled};
      }
    }
    return input;
  }

  /// The numbers that a whole run writes which tell, and all of them; none if it is not valid.
  std::pair<std::int64_t, std::int64_t> results_of(const Input& input) {
    last_ = machine_.run(input, for_small_);
    std::pair<std::int64_t, std::int64_t> counts;
    if (last_.ending != Ending::finished) return counts;
    for (const ExpectedBuffer& buffer : expected_buffers(machine_, input)) {
      counts.first += buffer.telling;
      counts.second += std::ssize(buffer.checks);
    }
    return counts;
  }

  /// One that leaves no block idle, with as few numbers as will do.
  std::optional<Doubling> find(const Input& input, int axis) {
    std::vector<Doubling> choices;
    std::vector<Doubling> pairs;
    for (std::size_t i = 0; i < input.numbers.size(); ++i) {
      if (!is_integer(signature_.numbers[i].type) || input.numbers[i] < 1) continue;
      for (const Doubling& single : choices) pairs.push_back({axis, {single.numbers[0], i}});
      choices.push_back({axis, {i}});
    }
    choices.insert(choices.begin(), {axis, {}});
    choices.insert(choices.end(), pairs.begin(), pairs.begin() + std::min<std::ptrdiff_t>(std::ssize(pairs), 15));
    const std::int64_t written = results_of(input).second;
    for (const Doubling& doubling : choices) {
      const Input larger = doubling(doubling(input));
      if (results_of(larger).second >= 3 * written && last_.writing_blocks == volume(larger.grid)) return doubling;
    }
    return std::nullopt;
  }

  /// Gives an axis the most blocks of which the last still writes.
  bool cover(Input& input, int axis) {
    std::int64_t idle = axis == 0 ? std::int64_t{1} << 22 : 65535;
    const auto writes = [&](std::int64_t blocks) {
      Input line = input;
      line.grid = {1, 1, 1};
      line.grid[axis] = blocks;
      return measure(line) && last_.writing_blocks == 2;
    };
    if (writes(idle)) {
      trouble = "the kernel does not say how large its grid must be";
      return false;
    }
    while (idle - input.grid[axis] > 1) {
      const std::int64_t middle = (input.grid[axis] + idle) / 2;
      (writes(middle) ? input.grid[axis] : idle) = middle;
    }
    return true;
  }

  bool fills_card(const BenchLaunch& launch) const {
    const std::int64_t blocks = volume(launch.input.grid);
    return blocks * volume(machine_.shape().block) >= enough_threads ||
           std::ranges::max(launch.bytes) >= enough_bytes ||
           last_.steps / corners_in(launch.input.grid) * blocks >= enough_steps;
  }

  std::optional<BenchLaunch> measure(const Input& input) {
    for (const auto& [sampling, steps] : samplings) {
      last_ = machine_.run(input, {.most_steps = steps,
                                   .most_extent = most_bytes,
                                   .most_memory = for_small_.most_memory * 2,
                                   .sampling = sampling});
      if (last_.ending != Ending::too_long) break;
    }
    if (last_.ending != Ending::finished) {
      trouble = fmt::format("with {}, the original {}", describe(signature_, input),
                            last_.ending == Ending::faulted ? last_.fault.what : "is too large to emulate");
      return std::nullopt;
    }
    BenchLaunch launch{input, {}, last_.dynamic_bytes};
    for (std::size_t i = 0; i < signature_.buffers.size(); ++i) {
      const Buffer& buffer = signature_.buffers[i];
      const Storage& storage = machine_.buffer(i);
      // The other blocks may reach a little further. A port may spend time on what is spare in an output.
      std::int64_t bytes = storage.extent + storage.extent / (storage.is_watched ? 64 : 8) + (1 << 16);
      // The last turn of a grid-stride loop may end in any block.
      const std::int64_t turn =
          volume(input.grid) * volume(machine_.shape().block) * std::max<std::int64_t>(buffer.stride, 64);
      if (machine_.program().reads_grid_size) bytes += std::min(storage.extent, turn);
      const std::int64_t unit = 64 * buffer.stride;
      launch.bytes.push_back(buffer.is_variable() ? buffer.variable_bytes : (bytes / unit + 1) * unit);
      if (input.is_null[i]) launch.bytes.back() = 0;
    }
    return launch;
  }

  Machine& machine_;
  const Signature& signature_;
  const VerifyOptions& options_;
  RunOptions for_small_;
  Run last_;
};

}  // namespace

BenchLaunch find_bench_launch(Machine& machine, const std::vector<Candidate>& candidates, const VerifyOptions& options,
                              const RunOptions& for_small) {
  const std::vector<Number>& numbers = machine.program().signature.numbers;
  const bool is_given = options.bench_grid || std::ranges::any_of(numbers, [&](const Number& number) {
    return options.bench_sizes.contains(number.name);
  });
  Scaler scaler(machine, options, for_small);
  for (const Candidate& candidate : candidates) {
    const Input input = scaler.with_plain_data(candidate.input);
    if (const std::optional<BenchLaunch> launch = is_given ? scaler.as_given(input) : scaler.scaled(input)) {
      return scaler.with_room_for_indices(*launch);
    }
  }
  throw CannotVerify(scaler.trouble);
}

}  // namespace safetile::detail::port
