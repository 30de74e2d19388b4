#include "translate/verify/search.hpp"

#include <fmt/format.h>

namespace safetile::detail::port {
namespace {

// Work is counted in steps, not seconds, so that a verdict does not depend on the machine or its load.
constexpr std::int64_t first_step_limit = 1'000'000;
constexpr std::int64_t last_step_limit = 256'000'000;
constexpr std::int64_t deep_step_limit = 128'000'000;
constexpr std::int64_t deepening_steps = 150'000'000;
constexpr std::int64_t usual_steps = 50'000'000;
constexpr double steps_a_second_of_limit = 20'000'000;
constexpr int usual_attempts = 800;
constexpr int most_attempts = 20'000;
constexpr std::size_t enough_candidates = 12;

constexpr std::string_view never_ends = "does not end within the limit on steps";
constexpr std::string_view needs_memory = "needs more memory than the limit allows";

/// Without the floats if `is_costly`, since the integers are what most needs to be varied.
std::uint64_t hash_of(const Signature& signature, const Input& input, bool is_costly) {
  std::uint64_t hash = 0;
  const auto add = [&](auto value) {
    hash = scrambled(hash ^ std::bit_cast<std::uint64_t>(static_cast<double>(value)));
  };
  for (std::size_t i = 0; i < input.numbers.size(); ++i) {
    const Number& number = signature.numbers[i];
    if (number.is_used && !(is_costly && is_float(number.type))) add(input.numbers[i]);
  }
  std::ranges::for_each(input.grid, add);
  for (std::size_t i = 0; i < input.recipes.size(); ++i) {
    add(input.is_null[i]);
    for (std::size_t j = 0; j < input.recipes[i].size(); ++j) {
      if (is_costly && is_float(signature.buffers[i].fields[j].type)) continue;
      const Recipe& recipe = input.recipes[i][j];
      std::ranges::for_each(std::array{static_cast<double>(recipe.pattern), recipe.low, recipe.high}, add);
    }
  }
  return hash;
}

}  // namespace

Search::Search(Machine& machine, const VerifyOptions& options)
    : machine_(machine),
      options_(options),
      sampler_(machine.program(), machine.shape().block, options),
      most_steps_(first_step_limit),
      all_steps_(static_cast<std::int64_t>(std::min(options.time_limit_seconds, 1e6) * steps_a_second_of_limit)) {
  // There must be room for a grid that covers the sizes which the user gave.
  for (const Number& number : machine.program().signature.numbers) {
    const auto given = options.sizes.find(number.name);
    if (given == options.sizes.end()) continue;
    const double steps = std::min<double>(100 * std::ranges::max(given->second), deep_step_limit);
    if (steps > static_cast<double>(most_steps_)) most_steps_ = static_cast<std::int64_t>(steps);
  }
}

RunOptions Search::run_options() const {
  const std::int64_t memory = options_.memory_limit_mib << 20;
  const bool is_sized = !options_.sizes.empty() || !options_.grids.empty();
  return {.most_steps = 4 * std::max(most_steps_, deep_step_limit),
          .most_extent = is_sized ? memory / 16 : std::min<std::int64_t>(memory / 16, 80 << 20),
          .most_memory = memory / 4};
}

bool Search::has_all_given() const {
  const std::vector<Number>& numbers = machine_.program().signature.numbers;
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    const auto given = options_.sizes.find(numbers[i].name);
    for (std::int64_t j = 0; given != options_.sizes.end() && j < std::ssize(given->second); ++j) {
      if (!seen_.contains({Trait::given_number, i, 2 * j})) return false;
    }
  }
  for (std::int64_t i = 0; i < std::ssize(options_.grids); ++i) {
    if (!seen_.contains({Trait::given_grid, i})) return false;
  }
  return true;
}

bool Search::has_variety() const {
  const bool has_grid = machine_.program().reads_block_index != std::array<bool, 3>{} && options_.grids.empty();
  return candidates_.size() >= 4 && glimpsed_.empty() && (!has_grid || seen_.contains(several_blocks)) &&
         has_all_given();
}

void Search::explore(const std::vector<Input>& parents) {
  const std::int64_t first_step = steps_;
  const std::size_t first_count = candidates_.size();
  const int first_attempt = attempts_;
  for (int draws = 0; steps_ < all_steps_ && draws < most_attempts; ++draws) {
    const double effort =
        std::max(static_cast<double>(steps_ - first_step) / static_cast<double>(usual_steps + most_steps_),
                 (attempts_ - first_attempt + draws / 4.0) / usual_attempts);
    const bool has_enough = candidates_.size() >= first_count + enough_candidates;
    if (has_variety() ? effort >= (has_enough ? 1 : 2)
                      : candidates_.size() >= 4 && effort >= (has_all_given() ? 3 : 12))
      break;
    draw(parents);
  }
  if (parents.empty() && !candidates_.empty()) deepen();
}

void Search::draw(const std::vector<Input>& parents) {
  sampler_.most_blocks = std::max<std::int64_t>(8, most_steps_ / volume(machine_.shape().block) / 32);
  if (!options_.sizes.empty()) sampler_.most_blocks *= 4;
  const auto later_of_two = [&](std::int64_t count) {  // The later ones build on the earlier.
    const std::int64_t one = sampler_.below(count);
    return std::max(one, sampler_.below(count));
  };
  if (!parents.empty() && sampler_.one_in(2)) {
    attempt(sampler_.mutated(parents[sampler_.below(std::ssize(parents))]), most_steps_);
  } else if (!candidates_.empty() && sampler_.one_in(2)) {
    attempt(sampler_.mutated(candidates_[later_of_two(std::ssize(candidates_))].input), most_steps_);
  } else if (!near_misses_.empty() && !has_variety() && sampler_.one_in(2)) {
    attempt(sampler_.mutated(near_misses_[later_of_two(std::ssize(near_misses_))]), most_steps_);
  } else {
    attempt(sampler_.fresh(), most_steps_);
  }
}

/// Where each run is costly, guessing seldom gets a loop over tiles to go round twice. So this enlarges the input that
/// runs most code, one number at a time and with one block, and then gives it more blocks.
void Search::deepen() {
  const auto is_code = [](const Trait& trait) { return gain_of(trait) == Gain::code; };
  const auto is_shallow = [&](std::int64_t edge) {
    return reached_.contains({Trait::edge, edge ^ 1}) && !seen_.contains({Trait::loop, edge, 1});
  };
  const Program& program = machine_.program();
  if (!options_.grids.empty() || std::ranges::none_of(program.loop_edges, is_shallow)) return;
  const auto depth = [&](const Candidate& one) {
    const auto is_path = [](const Trait& trait) { return trait.kind <= Trait::loop && trait.b == 0; };
    return std::tuple(!one.is_odd, std::ranges::count_if(one.traits, is_path), volume(one.input.grid));
  };
  Input best = std::ranges::max_element(candidates_, {}, depth)->input;
  const Dim3 grid = std::exchange(best.grid, {1, 1, 1});
  const std::int64_t last_step = std::min(all_steps_, steps_ + deepening_steps);
  for (std::size_t i = 0; i < best.numbers.size(); ++i) {
    const Number& number = program.signature.numbers[i];
    if (!sampler_.is_free(i)) continue;
    Input larger = best;
    std::int64_t cost = 0;
    for (int misses = 0; misses < 3 && steps_ < last_step; ++misses) {
      larger.numbers[i] = decode(number.type, encode(number.type, std::clamp(larger.numbers[i] * 4, 4.0, 0x1p24)));
      const auto code_before = std::ranges::count_if(seen_, is_code);
      const std::int64_t steps_before = steps_;
      if (!attempt(larger, deep_step_limit / 2)) break;
      // If it took much longer, then the loop that this number bounds has gone round again.
      const bool has_looped = cost > 0 && steps_ - steps_before > cost * 3 / 2;
      cost = steps_ - steps_before;
      if (std::ranges::count_if(seen_, is_code) > code_before) {
        best = larger;
        misses = 0;
      }
      if (has_looped) break;
    }
  }
  for (const Dim3& more : {Dim3{2, 2, 1}, Dim3{2, 1, 1}, Dim3{1, 2, 1}, grid}) {
    for (int axis = 0; axis < 3; ++axis) best.grid[axis] = program.reads_block_index[axis] ? more[axis] : 1;
    if (steps_ < all_steps_ && attempt(best, deep_step_limit)) break;
  }
}

bool Search::attempt(const Input& input, std::int64_t most_steps) {
  const Signature& signature = machine_.program().signature;
  const std::uint64_t hash = hash_of(signature, input, /*is_costly=*/false);
  const std::uint64_t outline = hash_of(signature, input, /*is_costly=*/true) + most_steps;
  if (tried_.contains(hash) || (costly_tries_[outline] > 0 && !sampler_.one_in(8 * costly_tries_[outline])))
    return false;
  tried_.insert(hash);
  ++attempts_;
  RunOptions options = run_options();
  options.most_steps = most_steps;
  // A race is worth reporting only from a run that has nothing else wrong with it.
  options.stops_at_race = has_several_writers_in_block_ || !races_[1].race.empty();
  const Run run = machine_.run(input, options);
  steps_ += run.steps;
  if (run.steps >= first_step_limit || run.ending == Ending::too_long) ++costly_tries_[outline];
  for (std::int64_t i = 0; i < std::ssize(run.edges); ++i) {
    if (run.edges[i] > 0) reached_.insert({Trait::edge, i});
  }
  for (std::size_t i = 0; i < input.is_null.size(); ++i) {
    if (machine_.buffer(i).extent > 0) touched_buffers_.insert(i);
  }

  switch (run.ending) {
    case Ending::finished: return consider(input, run);
    case Ending::faulted: reject(input, run, run.fault); break;
    case Ending::too_large: reject(input, run, {std::string(needs_memory)}); break;
    case Ending::raced:
      have_blocks_raced_ |= !run.races_within_block;
      if (const int kind = run.races_within_block ? 1 : 0; !options.stops_at_race && races_[kind].race.empty()) {
        races_[kind] = run;
        racing_inputs_[kind] = describe(signature, input);
      }
      reject(input, run, {"races"});
      break;
    case Ending::too_long:
      reject(input, run, {std::string(never_ends)});
      note_timeout(run);
      tried_.erase(hash);
  }
  return false;
}

/// Runs may be longer if it is their length that keeps them from showing more.
void Search::note_timeout(const Run& run) {
  for (const Trait& trait : paths_of(machine_.program(), run)) {
    if (!seen_.contains(trait)) glimpsed_.insert(trait);
  }
  const int patience = candidates_.empty() && machine_.program().signature.numbers.empty() ? 2 : 8;
  const std::int64_t limit = candidates_.size() < 4 || !has_all_given() ? last_step_limit : last_step_limit / 16;
  if (has_variety() || ++timeouts_ < patience || most_steps_ >= limit) return;
  most_steps_ *= 4;
  timeouts_ = 0;
}

void Search::reject(const Input& input, const Run& run, const Fault& fault) {
  ++rejections_[fault.kind];
  const bool is_new = kinds_of_miss_.emplace(fault.kind, std::ranges::count(run.edges, 0)).second;
  if (is_new) near_misses_.push_back(input);
}

bool Search::consider(const Input& input, const Run& run) {
  const std::vector<ExpectedBuffer> buffers = expected_buffers(machine_, input);
  std::int64_t changed = 0;
  std::int64_t telling = 0;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    changed += buffers[i].changed;
    telling += buffers[i].telling;
    steps_ += 8 * std::ssize(buffers[i].checks);
    if (buffers[i].changed > 0) changed_buffers_.insert(i);
  }
  if (telling == 0) {
    const char* const idle = run.writing_threads == 0 ? "writes nothing" : "changes nothing";
    reject(input, run, {changed == 0 ? idle : "writes only NaNs, or numbers that are all rounding error"});
    return false;
  }
  // Writes that collide are equal when all are NaN.
  const auto is_mostly_nan = [](const ExpectedBuffer& buffer) { return buffer.telling * 2 < buffer.changed; };
  if (run.has_equal_writes && std::ranges::any_of(buffers, is_mostly_nan)) {
    reject(input, run, {"writes NaNs over each other"});
    return false;
  }
  has_several_writers_ |= run.writing_threads > 1;
  has_several_writers_in_block_ |= run.writing_threads > run.writing_blocks;

  Candidate candidate = candidate_of(machine_, options_, input, run, buffers);
  const std::size_t seen_before = seen_.size();
  seen_.insert(candidate.traits.begin(), candidate.traits.end());
  for (const Trait& trait : candidate.traits) glimpsed_.erase(trait);
  // Some are kept that show nothing new, since a port may decline the others.
  const auto untaken = std::ranges::count(candidates_, false, &Candidate::is_taken);
  if (seen_.size() > seen_before || untaken < 40 ||
      (untaken < 200 && candidate.has_several_blocks && !candidate.is_odd)) {
    candidates_.push_back(std::move(candidate));
  }
  return true;
}

std::optional<Candidate> Search::take(const std::set<Trait>& shown, Gain least) {
  Candidate* best = nullptr;
  double best_score = 0;
  for (Candidate& candidate : candidates_) {
    double weight = candidate.has_several_blocks ? 0.5 : 0.1;
    Gain gain = Gain::nothing;
    for (const Trait& trait : candidate.traits) {
      if (shown.contains(trait)) continue;
      weight += weight_of(trait);
      gain = std::max(gain, gain_of(trait));
    }
    const double cost = (candidate.is_odd ? 4 : 1) * std::sqrt(1 + static_cast<double>(candidate.steps) / 1e7);
    if (candidate.is_taken || gain < least || weight / cost <= best_score) continue;
    best = &candidate;
    best_score = weight / cost;
  }
  if (best == nullptr) return std::nullopt;
  best->is_taken = true;
  return *best;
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
