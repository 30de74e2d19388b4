#include "translate/verify/candidate.hpp"

namespace safetile::detail::port {
namespace {

enum Shape { dense = several_blocks.a + 1, all_axes, idle_blocks, uneven_blocks, ragged, distinct_numbers, written };

/// Values in one class tend to behave alike.
std::int64_t class_of(double number) {
  if (number <= 1) return number < 0 ? -1 : static_cast<std::int64_t>(number);
  return 2 + std::min(std::ilogb(number) / 3, 3) * 2 + (std::fmod(number, 4) == 0 ? 1 : 0);
}

std::vector<Trait> traits_of(const Machine& machine, const VerifyOptions& options, const Candidate& candidate,
                             const Run& run, const std::vector<ExpectedBuffer>& buffers) {
  const Program& program = machine.program();
  const Input& input = candidate.input;
  std::vector<Trait> traits = paths_of(program, run);
  const auto add = [&](bool holds, const Trait& trait) {
    if (holds) traits.push_back(trait);
  };

  for (std::int64_t i = 0; i < std::ssize(run.telling_stores); ++i) add(run.telling_stores[i], {Trait::store, i});
  std::int64_t telling = 0;
  bool is_dense = true;  // As most launches that people make are: no output has gaps.
  for (std::int64_t i = 0; i < std::ssize(buffers); ++i) {
    const std::vector<Check>& checks = buffers[i].checks;
    is_dense &= checks.empty() || std::ssize(checks) * size_of(checks[0].type) == buffers[i].needed;
    telling += buffers[i].telling;
    add(machine.buffer(i).extent > 0, {Trait::input, i});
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
    const auto given = options.sizes.find(number.name);
    for (std::int64_t j = 0; given != options.sizes.end() && j < std::ssize(given->second); ++j) {
      if (encode(number.type, given->second[j]) != encode(number.type, input.numbers[i])) continue;
      add(true, {Trait::given_number, i, 2 * j});
      // The grid reaches the end of what there is to do.
      add(has_idle_blocks || run.has_uneven_blocks, {Trait::given_number, i, 2 * j + 1});
    }
    if (is_float(number.type) || !number.is_used) continue;
    add(true, {Trait::number, i, class_of(input.numbers[i])});
    if (is_integer(number.type)) are_distinct &= input.numbers[i] > 1 && sizes.insert(input.numbers[i]).second;
  }
  for (std::int64_t i = 0; i < std::ssize(options.grids); ++i)
    add(input.grid == options.grids[i], {Trait::given_grid, i});

  bool uses_all_axes = !has_idle_blocks;
  for (int axis = 0; axis < 3; ++axis) {
    add(input.grid[axis] > 1 && !has_idle_blocks, {Trait::axis, axis});
    uses_all_axes &= input.grid[axis] > 1 || !program.reads_block_index[axis];
  }
  const std::int64_t several = candidate.has_several_blocks ? 1 : 0;
  add(candidate.has_several_blocks, several_blocks);
  add(uses_all_axes, {Trait::shape, all_axes, input.grid[0] != input.grid[1] ? 1 : 0});
  add(is_dense && !has_idle_blocks && several == 1, {Trait::shape, dense, uses_all_axes ? 1 : 0});
  add(has_idle_blocks, {Trait::shape, idle_blocks});
  add(run.has_uneven_blocks && !has_idle_blocks, {Trait::shape, uneven_blocks, uses_all_axes ? 1 : 0});
  add(candidate.is_ragged, {Trait::shape, ragged, several});
  add(are_distinct, {Trait::shape, distinct_numbers, several});
  for (std::int64_t count = 1; count <= std::min<std::int64_t>(telling, 4096); count *= 16) {
    add(true, {Trait::shape, written, count});
  }
  return traits;
}

}  // namespace

double weight_of(const Trait& trait) {
  switch (trait.kind) {
    case Trait::given_number:
    case Trait::given_grid: return 32;
    case Trait::store:
    case Trait::input:
    case Trait::output: return 8;
    case Trait::shape: return trait.a == dense ? 16 : 4;
    case Trait::edge:
    case Trait::whole_output:
    case Trait::axis: return 4;
    case Trait::loop: return 2;
    default: return 1;
  }
}

Gain gain_of(const Trait& trait) {
  if (trait.kind == Trait::given_number || trait.kind == Trait::given_grid) return Gain::asked_for;
  const bool is_code = trait.kind <= Trait::output || trait == several_blocks;
  return is_code ? Gain::code : (weight_of(trait) > 1 ? Gain::variety : Gain::nothing);
}

std::vector<Trait> paths_of(const Program& program, const Run& run) {
  std::vector<Trait> traits;
  for (std::int64_t i = 0; i < std::ssize(run.edges); ++i) {
    if (run.edges[i] > 0) traits.push_back({Trait::edge, i});
    if (!program.loop_edges.contains(i) || run.edges[i] <= run.edges[i ^ 1]) continue;
    traits.push_back({Trait::loop, i, 0});
    if (run.writing_blocks > 1 || program.reads_block_index == std::array<bool, 3>{})
      traits.push_back({Trait::loop, i, 1});
  }
  return traits;
}

Candidate candidate_of(const Machine& machine, const VerifyOptions& options, const Input& input, const Run& run,
                       const std::vector<ExpectedBuffer>& buffers) {
  Candidate candidate{.input = input,
                      .traits = {},
                      .steps = run.steps,
                      .has_several_blocks = run.writing_blocks > 1,
                      .is_odd = run.is_dubious || run.has_equal_writes};
  const Signature& signature = machine.program().signature;
  const auto width = static_cast<double>(std::clamp<std::int64_t>(machine.shape().block[0], 2, 32));
  for (std::size_t i = 0; i < input.numbers.size(); ++i) {
    const Number& number = signature.numbers[i];
    const double value = input.numbers[i];
    candidate.is_ragged |= is_integer(number.type) && number.is_used && value > width && std::fmod(value, width) != 0;
  }
  candidate.traits = traits_of(machine, options, candidate, run, buffers);
  for (const ExpectedBuffer& buffer : buffers) candidate.steps += buffer.needed;
  return candidate;
}

}  // namespace safetile::detail::port
