#include "translate/verify/sampler.hpp"

namespace safetile::detail::port {

/// What an integer may stand for.
enum class Sampler::Role {
  small,
  zero,
  medium,
  multiple,
  power_of_two,
  covered,       // By the grid, exactly.
  half_covered,  // The last block is ragged.
  uncovered,     // It takes a grid-stride loop.
  pitch,
  related,  // To another.
  near_bound,
  count
};

Sampler::Sampler(const Program& program, const Dim3& block, const VerifyOptions& options)
    : program_(program),
      signature_(program.signature),
      block_(block),
      options_(options),
      state_(scrambled(options.seed)),
      factors_(program.factors.begin(), program.factors.end()),
      bounds_(program.bounds.begin(), program.bounds.end()) {
  for (std::size_t i = 0; i < signature_.numbers.size(); ++i) {
    const Number& number = signature_.numbers[i];
    if (is_integer(number.type) && number.choices.empty() && number.is_used) integers_.push_back(i);
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (program.reads_block_index[axis]) axes_.push_back(axis);
  }
  factors_.insert(factors_.end(), {4, 32});
  bounds_.push_back(block[0]);
}

bool Sampler::is_free(std::size_t number) const {
  const std::string& name = signature_.numbers[number].name;
  return std::ranges::count(integers_, number) > 0 && !options_.sizes.contains(name) && !options_.ranges.contains(name);
}

double Sampler::real_between(double low, double high) {
  return low + (high - low) * static_cast<double>(below(1 << 24)) / (1 << 24);
}

Sampler::Role Sampler::any_role() { return static_cast<Role>(below(static_cast<int>(Role::count))); }

/// How many elements a block might take along an axis.
std::int64_t Sampler::tile(int axis) {
  switch (below(10)) {
    case 0: return volume(block_);
    case 1: return std::max<std::int64_t>(1, volume(block_) / 32);
    case 2: return block_[axis] * one_of<std::int64_t>({2, 4, 8});
    case 3: return 1;
    case 4:
    case 5:
    case 6: return one_of(factors_);
    default: return block_[axis];
  }
}

std::int64_t Sampler::other_integer(const Input& input) {
  const double value = integers_.empty() ? 0 : input.numbers[one_of(integers_)];
  return value >= 1 && value <= 1 << 30 ? static_cast<std::int64_t>(value) : between(2, 5);
}

std::int64_t Sampler::integer(Role role, const Input& input, std::int64_t unit) {
  const int axis = axes_.empty() ? 0 : one_of(axes_);
  const std::int64_t blocks = input.grid[axis];
  if (one_in(3)) unit = tile(axis);
  switch (role) {
    case Role::small: return one_of<std::int64_t>({1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 8});
    case Role::zero: return 0;
    case Role::medium: return one_in(3) ? 4 * between(2, 24) : between(5, 70);
    case Role::multiple: return unit * between(1, 4);
    case Role::power_of_two: return std::int64_t{1} << between(1, 11);
    case Role::covered: return blocks * unit;
    case Role::half_covered: return blocks * unit - below(unit) / (one_in(3) ? 4 : 1) * (one_in(3) ? 4 : 1);
    case Role::uncovered: return blocks * unit * between(1, 4) + between(1, unit);
    case Role::pitch: return 16 * between(4, 80);
    case Role::near_bound: return one_of(bounds_) + between(-1, 1);
    default: break;
  }
  const std::int64_t other = other_integer(input);
  switch (below(6)) {
    case 0: return other;
    case 1: return other + between(-1, 3);
    case 2: return std::max<std::int64_t>(1, other / one_of<std::int64_t>({2, 4}));
    case 3: return other * other_integer(input);
    default: return other * one_of<std::int64_t>({2, 3, 4, 8, 16});
  }
}

double Sampler::real() {
  switch (below(12)) {
    case 0: return one_of<double>({0, 1, -1});
    case 1: return real_between(-2, 0);
    case 2: return real_between(1, 4);
    case 3: return real_between(4, 100);
    default: return real_between(0.2, 0.9);
  }
}

void Sampler::choose_number(Input& input, std::size_t index, Role role, std::int64_t unit) {
  const Number& number = signature_.numbers[index];
  double value = 0;
  if (const auto given = options_.sizes.find(number.name); given != options_.sizes.end()) {
    value = one_of(given->second);
  } else if (!number.choices.empty()) {
    value = one_of(number.choices);
  } else if (number.type == Type::boolean) {
    value = static_cast<double>(below(2));
  } else {
    value = is_float(number.type) ? real() : static_cast<double>(integer(role, input, unit));
    if (is_unsigned(number.type)) value = std::abs(value);
    if (const auto range = options_.ranges.find(number.name); range != options_.ranges.end()) {
      const auto [low, high] = range->second;
      if (value < low || value > high) {
        value = is_float(number.type) ? real_between(low, high) : std::floor(real_between(std::ceil(low), high + 1));
        value = std::min(value, high);
      }
    }
  }
  input.numbers[index] = decode(number.type, encode(number.type, value));
}

void Sampler::choose_small_grid(Input& input) {
  input.grid = {1, 1, 1};
  if (!options_.grids.empty()) {
    input.grid = one_of(options_.grids);
  } else if (!one_in(8)) {
    for (const int axis : axes_) input.grid[axis] = one_of<std::int64_t>({1, 1, 2, 2, 2, 3, 3, 4, 5});
  }
}

/// As host code does: a size, or a product of sizes, over a tile.
void Sampler::derive_grid(Input& input, int axis) {
  if (!options_.grids.empty()) return;
  double total = static_cast<double>(integers_.empty() || one_in(8) ? one_of(bounds_) : other_integer(input));
  if (one_in(3) && !integers_.empty()) {
    total = 1;
    for (const std::size_t i : integers_) total *= input.numbers[i] >= 1 && !one_in(4) ? input.numbers[i] : 1;
  }
  const double blocks = std::ceil(total / static_cast<double>(tile(axis))) + (one_in(8) ? 1 : 0);
  const std::int64_t most =
      std::min<std::int64_t>(most_blocks / (volume(input.grid) / input.grid[axis]), axis == 0 ? most_blocks : 65535);
  if (blocks >= 1 && blocks <= static_cast<double>(most)) input.grid[axis] = static_cast<std::int64_t>(blocks);
}

Recipe Sampler::real_recipe() {
  switch (below(12)) {
    case 0: return {Pattern::whole, -3, 3};  // Has ties and zeros.
    case 1: return {Pattern::uniform, -20, 20};
    case 2: return {Pattern::uniform, 0, one_of<double>({0.1, 10, 255})};
    case 3: return {Pattern::sorted, 0.5, one_of<double>({0.01, 1})};
    case 4:
    case 5: return {Pattern::uniform, 0.01, 1};
    case 6:
    case 7: return {Pattern::uniform, 0.5, 1.5};
    default: return {Pattern::uniform, -1, 1};
  }
}

Recipe Sampler::integer_recipe(const Input& input) {
  switch (below(14)) {
    case 0: return {Pattern::whole, 0, one_of<double>({0, 1})};
    case 1: return {Pattern::whole, one_of<double>({0, 1}), one_of<double>({1, 3, 7, 40})};
    case 2: return {Pattern::whole, one_of<double>({-1, -2}), one_of<double>({3, 15})};
    case 3: return {Pattern::whole, -100, 100};
    case 4: return {Pattern::whole, 0, static_cast<double>(one_of(factors_) - 1)};
    case 5:
    case 6: return {Pattern::whole, 0, static_cast<double>(other_integer(input) - 1)};
    case 7: return {Pattern::whole, 0, one_of<double>({15, 255, 1000})};
    case 8: return {Pattern::bits};
    case 9: return {Pattern::sorted, 0, one_of<double>({0.25, 1, 1, 3, 10})};
    case 10: return {Pattern::sorted, 0, static_cast<double>(one_of(factors_))};
    case 11: return {Pattern::whole, 0, 7};
    default: return {Pattern::shuffled, 0};
  }
}

void Sampler::choose_recipes(Input& input, std::size_t index, const Recipe& for_reals, const Recipe& for_integers) {
  const Buffer& buffer = signature_.buffers[index];
  input.recipes[index].clear();
  for (const Field& field : buffer.fields) {
    Recipe recipe = for_reals;
    if (!is_float(field.type)) recipe = buffer.fields.size() > 1 && one_in(2) ? integer_recipe(input) : for_integers;
    if (is_unsigned(field.type) && recipe.low < 0) recipe.low = 0;
    if (field.type == Type::boolean) recipe = {Pattern::whole, 0, one_of<double>({0, 1, 1, 1, 1, 9})};
    if (!field.choices.empty()) {
      recipe = {Pattern::whole, std::ranges::min(field.choices), std::ranges::max(field.choices)};
      const bool has_gaps = recipe.high - recipe.low >= static_cast<double>(field.choices.size());
      if (has_gaps) recipe.low = recipe.high = one_of(field.choices);
    }
    for (const std::string& name : {buffer.name, buffer.name + field.name}) {
      const auto range = options_.ranges.find(name);
      if (range != options_.ranges.end()) recipe = {Pattern::uniform, range->second.low, range->second.high};
    }
    input.recipes[index].push_back(recipe);
  }
}

void Sampler::choose_all_recipes(Input& input) {
  const Recipe for_reals = real_recipe();
  const Recipe for_integers = integer_recipe(input);
  const bool mixes = one_in(2);
  for (std::size_t i = 0; i < signature_.buffers.size(); ++i) {
    const Recipe reals = mixes && one_in(3) ? real_recipe() : for_reals;
    choose_recipes(input, i, reals, mixes ? integer_recipe(input) : for_integers);
  }
  input.seed = scrambled(++state_);
}

Input Sampler::fresh() {
  Input input{.numbers = std::vector<double>(signature_.numbers.size()),
              .recipes = std::vector<std::vector<Recipe>>(signature_.buffers.size()),
              .is_null = std::vector<bool>(signature_.buffers.size())};
  choose_small_grid(input);
  // A precondition often binds several numbers at once, so all draw on the same few roles and one unit.
  std::vector<Role> roles{any_role()};
  if (roles[0] == Role::zero || one_in(2)) roles.push_back(any_role());
  if (one_in(4)) roles.push_back(any_role());
  if (integers_.size() > 1 && !one_in(3)) roles.insert(roles.end(), 1 + integers_.size() / 4, Role::small);
  const std::int64_t unit = tile(axes_.empty() ? 0 : one_of(axes_));
  const auto count = std::ssize(input.numbers);
  const std::int64_t first = count == 0 ? 0 : below(count);
  for (std::int64_t i = 0; i < count; ++i) choose_number(input, (first + i) % count, one_of(roles), unit);
  if (one_in(2)) {
    for (const int axis : axes_) derive_grid(input, axis);
  }
  choose_all_recipes(input);
  return input;
}

/// Doubles or halves a number, and perhaps the grid with it, which keeps most preconditions.
void Sampler::rescale(Input& input, int axis) {
  const std::size_t index = one_of(integers_);
  const Number& number = signature_.numbers[index];
  if (!is_free(index)) return;
  const double factor = one_of<double>({2, 2, 3, 0.5, 0.5, 0.25});
  const double old = input.numbers[index];
  const double value = old == 0 ? static_cast<double>(one_of(factors_)) : std::ceil(old * factor);
  input.numbers[index] = decode(number.type, encode(number.type, std::min(value, 0x1p30)));
  if (axis < 0 || !options_.grids.empty() || one_in(2)) return;
  const auto blocks = static_cast<std::int64_t>(std::ceil(static_cast<double>(input.grid[axis]) * factor));
  if (blocks <= std::min<std::int64_t>(most_blocks, 65535)) input.grid[axis] = blocks;
}

void Sampler::mutate(Input& input) {
  const int axis = axes_.empty() ? -1 : one_of(axes_);
  const std::int64_t kind = below(15);
  if (kind >= 12 && !integers_.empty()) {
    rescale(input, axis);
  } else if (kind < 5 && !input.numbers.empty()) {
    const std::size_t number = integers_.empty() || one_in(4) ? below(std::ssize(input.numbers)) : one_of(integers_);
    const Role role = any_role();
    choose_number(input, number, role, tile(std::max(axis, 0)));
    if (axis >= 0 && one_in(3)) derive_grid(input, axis);
  } else if (kind < 8 && !options_.grids.empty()) {
    choose_small_grid(input);
  } else if (kind < 8 && axis >= 0) {
    const std::int64_t old = input.grid[axis];
    input.grid[axis] = one_of<std::int64_t>({old + 1, old + 1, 2 * old, std::max<std::int64_t>(1, old - 1), 1, 2});
    if (volume(input.grid) > most_blocks || input.grid[axis] > 65535) input.grid[axis] = old;
    if (one_in(3)) derive_grid(input, axis);
  } else if (kind < 10 || signature_.buffers.empty()) {
    choose_all_recipes(input);
  } else {
    const std::size_t buffer = below(std::ssize(signature_.buffers));
    const Recipe reals = real_recipe();
    choose_recipes(input, buffer, reals, integer_recipe(input));
    if (program_.tests_pointers && !signature_.buffers[buffer].is_variable()) input.is_null[buffer] = one_in(2);
  }
}

Input Sampler::mutated(Input input) {
  do {
    mutate(input);
  } while (one_in(3));
  return input;
}

}  // namespace safetile::detail::port
