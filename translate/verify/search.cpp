#include "translate/verify/search.hpp"

#include <fmt/format.h>

namespace safetile::detail::port {
namespace {

// Work is counted in steps, not seconds, so that a verdict does not depend on the machine or its load.
constexpr std::int64_t first_step_limit = 1'000'000;
constexpr std::int64_t last_step_limit = 256'000'000;
constexpr std::int64_t usual_steps = 50'000'000;
constexpr double steps_a_second_of_limit = 20'000'000;
constexpr int usual_attempts = 800;
constexpr int most_attempts = 20'000;
constexpr std::size_t enough_candidates = 12;

constexpr std::string_view never_ends = "does not end within the limit on steps";
constexpr std::string_view needs_memory = "needs more memory than the limit allows";

enum Shape { several_blocks, all_axes, idle_blocks, uneven_blocks, ragged, distinct_numbers, written };

double weight_of(const Trait& trait) {
  switch (trait.kind) {
    case Trait::given_number:
    case Trait::given_grid: return 32;
    case Trait::store:
    case Trait::output: return 8;
    case Trait::edge:
    case Trait::whole_output:
    case Trait::axis:
    case Trait::shape: return 4;
    default: return 1;
  }
}

std::uint64_t hash_of(const Input& input) {
  std::uint64_t hash = 0;
  const auto add = [&](auto value) {
    hash = scrambled(hash ^ std::bit_cast<std::uint64_t>(static_cast<double>(value)));
  };
  std::ranges::for_each(input.numbers, add);
  std::ranges::for_each(input.grid, add);
  for (std::size_t i = 0; i < input.recipes.size(); ++i) {
    add(input.is_null[i]);
    for (const Recipe& recipe : input.recipes[i]) {
      std::ranges::for_each(std::array{static_cast<double>(recipe.pattern), recipe.low, recipe.high}, add);
    }
  }
  return hash;
}

/// Values in one class tend to behave alike.
std::int64_t class_of(double number) {
  if (number <= 1) return number < 0 ? -1 : static_cast<std::int64_t>(number);
  return 2 + std::min(std::ilogb(number) / 3, 3) * 2 + (std::fmod(number, 4) == 0 ? 1 : 0);
}

}  // namespace

Search::Search(Machine& machine, const VerifyOptions& options)
    : machine_(machine),
      options_(options),
      sampler_(machine.program(), machine.shape().block, options),
      most_steps_(first_step_limit) {}

RunOptions Search::run_options() const {
  const std::int64_t memory = options_.memory_limit_mib << 20;
  const bool is_sized = !options_.sizes.empty() || !options_.grids.empty();
  return {.most_steps = 4 * most_steps_,
          .most_extent = is_sized ? memory / 16 : std::min<std::int64_t>(memory / 16, 80 << 20),
          .most_memory = memory / 4};
}

bool Search::has_variety() const {
  const Program& program = machine_.program();
  const bool has_grid = program.reads_block_index != std::array<bool, 3>{} && options_.grids.empty();
  if (has_grid && !seen_.contains({Trait::shape, several_blocks})) return false;
  for (std::int64_t i = 0; i < std::ssize(program.signature.numbers); ++i) {
    const auto given = options_.sizes.find(program.signature.numbers[i].name);
    for (std::int64_t j = 0; given != options_.sizes.end() && j < std::ssize(given->second); ++j) {
      if (!seen_.contains({Trait::given_number, i, 2 * j})) return false;
    }
  }
  return candidates_.size() >= 4;
}

void Search::explore(const std::vector<Input>& parents) {
  const auto all_steps = static_cast<std::int64_t>(options_.time_limit_seconds * steps_a_second_of_limit);
  const std::int64_t first_step = steps_;
  const std::size_t first_count = candidates_.size();
  // A kernel with few parameters has few inputs, so draws count even if they have been tried.
  for (int draws = 0; steps_ < all_steps && draws < most_attempts; ++draws) {
    const double effort =
        std::max(static_cast<double>(steps_ - first_step) / usual_steps, 1.0 * draws / usual_attempts);
    const bool has_enough = candidates_.size() >= first_count + enough_candidates;
    if (has_variety() ? effort >= (has_enough ? 1 : 5) : has_enough && effort >= 10) break;

    sampler_.most_blocks = std::max<std::int64_t>(8, most_steps_ / volume(machine_.shape().block) / 32);
    if (!options_.sizes.empty()) sampler_.most_blocks *= 4;
    if (!parents.empty() && sampler_.one_in(2)) {
      attempt(sampler_.mutated(parents[sampler_.below(std::ssize(parents))]));
    } else if (!candidates_.empty() && sampler_.one_in(2)) {
      attempt(sampler_.mutated(candidates_[sampler_.below(std::ssize(candidates_))].input));
    } else if (!near_misses_.empty() && !has_variety() && sampler_.one_in(2)) {
      attempt(sampler_.mutated(near_misses_[sampler_.below(std::ssize(near_misses_))]));
    } else {
      attempt(sampler_.fresh());
    }
  }
}

void Search::attempt(const Input& input) {
  const std::uint64_t hash = hash_of(input);
  if (!tried_.insert(hash).second) return;
  ++attempts_;
  RunOptions options = run_options();
  options.most_steps = most_steps_;
  // A race is worth reporting only from a run that has nothing else wrong with it.
  options.stops_at_race = has_several_writers_in_block_ || !races_[1].race.empty();
  const Run run = machine_.run(input, options);
  steps_ += run.steps;

  switch (run.ending) {
    case Ending::finished: return consider(input, run);
    case Ending::faulted: return reject(input, run, run.fault);
    case Ending::too_large: return reject(input, run, {std::string(needs_memory)});
    case Ending::raced:
      if (const int kind = run.races_within_block ? 1 : 0; !options.stops_at_race && races_[kind].race.empty()) {
        races_[kind] = run;
        racing_inputs_[kind] = describe(machine_.program().signature, input);
      }
      return reject(input, run, {"races"});
    case Ending::too_long:
      reject(input, run, {std::string(never_ends)});
      // Runs may be longer once most of the work has gone into those that were cut short.
      if (++timeouts_ >= 6 && timeouts_ * most_steps_ * 2 > steps_ && !has_variety() && most_steps_ < last_step_limit) {
        most_steps_ *= 4;
        timeouts_ = 0;
      }
      tried_.erase(hash);
  }
}

void Search::reject(const Input& input, const Run& run, const Fault& fault) {
  ++rejections_[fault.kind];
  const bool is_new = kinds_of_miss_.emplace(fault.kind, std::ranges::count(run.edges, true)).second;
  if (is_new && run.ending != Ending::too_long) near_misses_.push_back(input);
}

void Search::consider(const Input& input, const Run& run) {
  if (run.writing_threads == 0) return reject(input, run, {"writes nothing"});
  const std::vector<ExpectedBuffer> buffers = expected_buffers(machine_, input);
  std::int64_t changed = 0;
  std::int64_t telling = 0;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    changed += buffers[i].changed;
    telling += buffers[i].telling;
    steps_ += 8 * std::ssize(buffers[i].checks);
    if (buffers[i].changed > 0) changed_buffers_.insert(i);
  }
  if (changed == 0) return reject(input, run, {"changes nothing"});
  if (telling == 0) return reject(input, run, {"writes only NaNs, or numbers that are all rounding error"});
  has_several_writers_ |= run.writing_threads > 1;
  has_several_writers_in_block_ |= run.writing_threads > run.writing_blocks;

  Candidate candidate{.input = input,
                      .traits = {},
                      .steps = run.steps,
                      .has_several_blocks = run.writing_blocks > 1,
                      .is_odd = run.is_dubious || run.has_equal_writes};
  const Signature& signature = machine_.program().signature;
  const auto width = static_cast<double>(std::clamp<std::int64_t>(machine_.shape().block[0], 2, 32));
  for (std::size_t i = 0; i < input.numbers.size(); ++i) {
    const double value = input.numbers[i];
    candidate.is_ragged |= is_integer(signature.numbers[i].type) && value > width && std::fmod(value, width) != 0;
  }
  candidate.traits = traits_of(candidate, run, buffers);
  for (const ExpectedBuffer& buffer : buffers) candidate.steps += buffer.needed;

  const std::size_t seen_before = seen_.size();
  seen_.insert(candidate.traits.begin(), candidate.traits.end());
  // Some are kept that show nothing new, since a port may decline the others.
  const auto untaken = std::ranges::count(candidates_, false, &Candidate::is_taken);
  if (seen_.size() > seen_before || untaken < 40 ||
      (untaken < 200 && candidate.has_several_blocks && !candidate.is_odd)) {
    candidates_.push_back(std::move(candidate));
  }
}

std::vector<Trait> Search::traits_of(const Candidate& candidate, const Run& run,
                                     const std::vector<ExpectedBuffer>& buffers) const {
  const Program& program = machine_.program();
  const Input& input = candidate.input;
  std::vector<Trait> traits;
  const auto add = [&](bool holds, const Trait& trait) {
    if (holds) traits.push_back(trait);
  };
  for (std::int64_t i = 0; i < std::ssize(run.edges); ++i) add(run.edges[i], {Trait::edge, i});
  for (std::int64_t i = 0; i < std::ssize(run.telling_stores); ++i) add(run.telling_stores[i], {Trait::store, i});
  std::int64_t telling = 0;
  for (std::int64_t i = 0; i < std::ssize(buffers); ++i) {
    telling += buffers[i].telling;
    add(buffers[i].telling > 0, {Trait::output, i});
    add(buffers[i].telling * 4 > std::ssize(buffers[i].checks) * 3, {Trait::whole_output, i});
    add(input.is_null[i], {Trait::data, i, -1});
    for (const Recipe& recipe : input.recipes[i]) add(true, {Trait::data, i, recipe.low < 0 ? 1 : 0});
  }

  const bool has_idle_blocks = run.writing_blocks < volume(input.grid);
  std::set<double> sizes;
  bool are_distinct = true;
  for (std::int64_t i = 0; i < std::ssize(input.numbers); ++i) {
    const Number& number = program.signature.numbers[i];
    const auto given = options_.sizes.find(number.name);
    for (std::int64_t j = 0; given != options_.sizes.end() && j < std::ssize(given->second); ++j) {
      if (encode(number.type, given->second[j]) != encode(number.type, input.numbers[i])) continue;
      add(true, {Trait::given_number, i, 2 * j});
      // The grid reaches the end of what there is to do.
      add(has_idle_blocks || run.has_uneven_blocks, {Trait::given_number, i, 2 * j + 1});
    }
    if (is_float(number.type)) continue;
    add(true, {Trait::number, i, class_of(input.numbers[i])});
    if (is_integer(number.type)) are_distinct &= input.numbers[i] > 1 && sizes.insert(input.numbers[i]).second;
  }
  for (std::int64_t i = 0; i < std::ssize(options_.grids); ++i)
    add(input.grid == options_.grids[i], {Trait::given_grid, i});

  bool uses_all_axes = !has_idle_blocks;
  for (int axis = 0; axis < 3; ++axis) {
    add(input.grid[axis] > 1 && !has_idle_blocks, {Trait::axis, axis});
    uses_all_axes &= input.grid[axis] > 1 || !program.reads_block_index[axis];
  }
  const std::int64_t several = candidate.has_several_blocks ? 1 : 0;
  add(candidate.has_several_blocks, {Trait::shape, several_blocks});
  add(uses_all_axes, {Trait::shape, all_axes, input.grid[0] != input.grid[1] ? 1 : 0});
  add(has_idle_blocks, {Trait::shape, idle_blocks});
  add(run.has_uneven_blocks && !has_idle_blocks, {Trait::shape, uneven_blocks, uses_all_axes ? 1 : 0});
  add(candidate.is_ragged, {Trait::shape, ragged, several});
  add(are_distinct, {Trait::shape, distinct_numbers, several});
  for (std::int64_t count = 1; count <= std::min<std::int64_t>(telling, 4096); count *= 16) {
    add(true, {Trait::shape, written, count});
  }
  return traits;
}

std::optional<std::pair<Candidate, bool>> Search::take(const std::set<Trait>& shown) {
  Candidate* best = nullptr;
  double best_score = 0;
  bool adds = false;
  for (Candidate& candidate : candidates_) {
    if (candidate.is_taken) continue;
    double gain = 0;
    for (const Trait& trait : candidate.traits) gain += shown.contains(trait) ? 0 : weight_of(trait);
    const double cost = (candidate.is_odd ? 4 : 1) * std::sqrt(1 + static_cast<double>(candidate.steps) / 4e6);
    const double score = (gain + (candidate.has_several_blocks ? 0.5 : 0.1)) / cost;
    if (score <= best_score) continue;
    best = &candidate;
    best_score = score;
    adds = gain >= 2;
  }
  if (best == nullptr) return std::nullopt;
  best->is_taken = true;
  return std::pair(*best, adds);
}

std::optional<Verdict> Search::failure() const {
  // Any kernel is free of races at sizes that leave one thread with all the work.
  const bool is_trivial = !has_several_writers_ || (races_[1].races_in_shared && !has_several_writers_in_block_);
  const int kind = races_[1].race.empty() ? 0 : 1;
  if (const std::vector<RacingAccess>& race = races_[kind].race;
      !race.empty() && (candidates_.empty() || (kind == 1 && is_trivial))) {
    return Verdict{Outcome::races,
                   fmt::format("the original races, for one with {}: {}, and {}", racing_inputs_[kind], race[0].what,
                               race[1].what),
                   "if some precondition rules this out, give inputs that meet it with --size, --range and --grid",
                   race};
  }
  if (!candidates_.empty()) return std::nullopt;

  const auto commonest = std::ranges::max_element(rejections_, {}, &decltype(rejections_)::value_type::second);
  const std::string reason = commonest == rejections_.end() ? std::string(never_ends) : commonest->first;
  std::string advice = "give valid inputs with --size, --range and --grid, and check the block's size";
  if (reason == never_ends) advice += "; or raise --time-limit";
  if (reason == needs_memory) advice += "; or raise --memory-limit";
  return Verdict{Outcome::unverified,
                 fmt::format("none of {} inputs was valid; on most of them the original {}", attempts_, reason),
                 advice};
}

}  // namespace safetile::detail::port
