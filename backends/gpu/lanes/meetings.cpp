#include "backends/gpu/lanes/meetings.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace safetile::detail::gpu {
namespace {

using ir::Wide;

// In lanes compared. Past it, the answer is the safe one.
constexpr std::size_t most_work = std::size_t{1} << 24;

bool is_in_loop(const Analysis& analysis, Value value) {
  const Op* around = analysis.parent(value);
  while (around != nullptr && around->code == Opcode::branch) around = analysis.parent(*around);
  return around != nullptr;
}

}  // namespace

std::uint64_t Meetings::step_of(const Term& term, Wide coefficient) const {
  const Wide step =
      (coefficient < 0 ? -coefficient : coefficient) * (term.counts_wraps ? 1 : analysis_.facts.divisor(term.value));
  return step <= ir::Interval::of(DType::i64).max ? static_cast<std::uint64_t>(step) : 1;
}

Meetings::Axis Meetings::describe(const Site& site, Value coordinate) const {
  const Shape& shape = analysis_.type(coordinate).shape;
  const LinearForm& form = forms_.of(coordinate);
  Axis axis{std::vector<Wide>(ir::element_count(shape), form.constant)};
  // One block may run several programs, and only a Mut keeps those apart.
  const bool is_owned = site.memory >= 0 && analysis_.function.parameters[site.memory].kind == ParameterKind::mut;
  const bool is_exact = forms_.stays_within(form, DType::i64);
  if (!is_exact) axis.step = std::uint64_t{1} << 32;
  for (const auto& [term, coefficient] : form.terms) {
    if (!term.counts_wraps && fixed_.is_fixed(term.value)) {
      const std::vector<Bits> elements = fixed_.elements(term.value, shape);
      for (std::size_t lane = 0; lane < elements.size(); ++lane) {
        const auto element = static_cast<std::int64_t>(elements[lane]);
        axis.fixed[lane] += Wide{coefficient} * (is_exact ? element : static_cast<std::int32_t>(element));
      }
    } else if (!term.counts_wraps && is_owned && ir::element_count(analysis_.type(term.value).shape) == 1 &&
               !is_in_loop(analysis_, term.value)) {
      axis.steady[term] = coefficient;
    } else {
      axis.step = std::gcd(axis.step, step_of(term, coefficient));
    }
  }
  return axis;
}

int Meetings::add_pattern(const Site& site, const Layout& layout) {
  Pattern& pattern = patterns_.emplace_back();
  for (const Value coordinate : site.coordinates) pattern.axes.push_back(describe(site, coordinate));
  const Shape& shape = layout.shape();
  const std::vector<int> strides = ir::row_major_strides(shape);
  const Truths wanted = site.mask == ir::no_value ? Truths{} : fixed_.truths(site.mask, shape);
  const std::vector<Point> registers = layout.registers();
  for (int thread = 0; thread < block_.threads(); ++thread) {
    // Of the threads that hold copies, all read, and the first writes.
    if (site.writes && (thread & layout.copy_mask()) != 0) continue;
    const Point own = select_bases(layout.threads(), thread);
    for (const Point& start : registers) {
      const Point point = start + own;
      if (!std::ranges::equal(shape, std::span(point).first(shape.size()), std::greater{})) continue;
      const int lane = std::inner_product(strides.begin(), strides.end(), point.begin(), 0);
      if (wanted.empty() || wanted[lane] != Truth::no) pattern.active.emplace_back(lane, thread);
    }
  }
  return -static_cast<int>(patterns_.size());
}

std::uint64_t Meetings::common_step(const Axis& a, const Axis& b) const {
  std::map<Term, Wide> differences(a.steady.begin(), a.steady.end());
  for (const auto& [term, coefficient] : b.steady) differences[term] -= coefficient;
  std::uint64_t step = std::gcd(a.step, b.step);
  for (const auto& [term, difference] : differences) step = std::gcd(step, step_of(term, difference));
  return step;
}

Meeting Meetings::compare(const Pattern& a, const Pattern& b) const {
  std::vector<std::uint64_t> steps;
  for (std::size_t axis = 0; axis < a.axes.size(); ++axis) steps.push_back(common_step(a.axes[axis], b.axes[axis]));
  // Lanes that may reach one element have one key. Two that share it by chance only cost a barrier.
  const auto key_of = [&](const Pattern& pattern, int lane) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    std::uint64_t key = 0;
    for (std::size_t axis = 0; axis < steps.size(); ++axis) {
      Wide part = pattern.axes[axis].fixed[lane];
      if (steps[axis] != 0) part = (part % steps[axis] + steps[axis]) % steps[axis];
      key = key * golden_ratio + static_cast<std::uint64_t>(part);
    }
    return key;
  };
  std::vector<std::pair<std::uint64_t, int>> reached;
  reached.reserve(a.active.size());
  for (const auto& [lane, thread] : a.active) reached.emplace_back(key_of(a, lane), thread);
  std::ranges::sort(reached);
  int differing_bits = 0;
  for (const auto& [lane, thread] : b.active) {
    const auto others = std::ranges::equal_range(reached, key_of(b, lane), {}, &std::pair<std::uint64_t, int>::first);
    if (others.empty()) continue;
    differing_bits |= (others.front().second ^ thread) | (others.back().second ^ thread);
    if (differing_bits >= block_.lanes()) return Meeting::anywhere;
  }
  return differing_bits == 0 ? Meeting::never : Meeting::within_warps;
}

Meeting Meetings::between(int first, int second) {
  const auto [entry, is_new] = known_.try_emplace(std::minmax(first, second), Meeting::anywhere);
  if (!is_new || work_ > most_work) return entry->second;
  const Pattern& a = patterns_[-1 - first];
  const Pattern& b = patterns_[-1 - second];
  work_ += a.active.size() + b.active.size();
  return entry->second = compare(a, b);
}

}  // namespace safetile::detail::gpu
