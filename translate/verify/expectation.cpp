#include "translate/verify/expectation.hpp"

#include <bitset>
#include <numeric>

namespace safetile::detail::port {
namespace {

Check check_of(Type type, std::int64_t offset, Value value) {
  Check check{.offset = offset, .type = type, .bits = value.bits};
  if (!is_float(type)) {
    if (value.doubt != 0) check.certainty = Certainty::fragile;
    return check;
  }
  const Real real = real_of(type, value);
  const double magnitude = std::isfinite(real.value) ? std::abs(real.value) : 0;
  // Reductions differ in what they make of a NaN.
  if (std::isnan(real.value) || !std::isfinite(real.tolerance)) {
    check.certainty = Certainty::fragile;
    check.tolerance = magnitude * std::max(2 * epsilon_of(type), 1e-4);
  } else if (real.tolerance != 0) {
    // A device may flush what is smaller than this to zero.
    const double tiny = type == Type::f64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
    check.tolerance = real.tolerance + magnitude * epsilon_of(type) + tiny;
  }
  return check;
}

void count_changes(ExpectedBuffer& buffer, const Filling& filling) {
  buffer.changed = buffer.telling = 0;
  std::array<std::uint8_t, page_bytes> before{};
  std::int64_t begin = -1;
  for (const Check& check : buffer.checks) {
    if (begin != check.offset / page_bytes * page_bytes) {
      begin = check.offset / page_bytes * page_bytes;
      before.fill(0);
      fill(filling, begin, before);
    }
    const std::uint64_t old = load_bits(&before[check.offset - begin], size_of(check.type));
    if (old == check.bits) continue;
    ++buffer.changed;
    const double value = decode(check.type, check.bits);
    if (check.certainty != Certainty::undecided && !std::isnan(value) && check.tolerance <= std::abs(value) / 8 &&
        !is_close(check.type, check.bits, old, check.tolerance)) {
      ++buffer.telling;
    }
  }
}

void add_checks(const Storage& storage, std::int64_t begin, std::vector<Check>& checks) {
  const Page& page = *storage.pages[begin / page_bytes];
  std::bitset<page_bytes> is_checked;
  for_each_number(storage.filling, begin, begin + page_bytes,
                  [&](const Column& column, std::int64_t, std::int64_t offset) {
    const int size = size_of(column.type);
    bool is_written = false;
    for (int i = 0; i < size; i += 1 << storage.grain_shift) is_written |= storage.is_written(offset + i);
    if (!is_written) return;
    const std::int64_t at = offset - begin;
    checks.push_back(
        check_of(column.type, offset, {load_bits(&page.bits[at], size), load_bits(&page.doubt[at], size)}));
    for (int i = 0; i < size; ++i) is_checked.set(at + i);
  });
  // A copy of a whole struct writes its padding too.
  for (std::int64_t at = 0; at < page_bytes; ++at) {
    if (is_checked[at] || !storage.is_written(begin + at)) continue;
    checks.push_back({.offset = begin + at, .type = Type::u8, .certainty = Certainty::undecided});
  }
}

bool have_same_numbers(const std::vector<Check>& a, const std::vector<Check>& b) {
  const auto sorted = [](const std::vector<Check>& checks) {
    std::vector<std::pair<std::uint64_t, Type>> numbers;
    for (const Check& check : checks) numbers.emplace_back(check.bits, check.type);
    std::ranges::sort(numbers);
    return numbers;
  };
  return std::ranges::equal(a, b, {}, &Check::offset, &Check::offset) && sorted(a) == sorted(b);
}

/// Takes back what a run in the other order does not bear out.
void reconcile(ExpectedBuffer& buffer, const ExpectedBuffer& other, bool tells_order) {
  buffer.needed = std::max(buffer.needed, other.needed);
  const bool is_permuted = tells_order && have_same_numbers(buffer.checks, other.checks);
  std::vector<Check> both;
  std::ranges::merge(buffer.checks, other.checks, std::back_inserter(both), {}, &Check::offset, &Check::offset);
  buffer.checks.clear();
  bool differs = false;
  for (std::size_t i = 0; i < both.size(); ++i) {
    Check& check = buffer.checks.emplace_back(both[i]);
    bool agrees = i + 1 < both.size() && both[i + 1].offset == check.offset;
    if (agrees) {
      const Check& second = both[++i];
      check.tolerance = std::max(check.tolerance, second.tolerance);
      check.certainty = std::max(check.certainty, second.certainty);
      agrees = is_close(check.type, check.bits, second.bits, check.tolerance);
    }
    if (!agrees) check.certainty = Certainty::undecided;
    differs |= !agrees;
  }
  // Two orders may agree on an element by chance, and a third need not.
  if (!differs || !tells_order) return;
  for (Check& check : buffer.checks) check.certainty = is_permuted ? Certainty::any_order : Certainty::undecided;
}

}  // namespace

std::vector<ExpectedBuffer> expected_buffers(const Machine& machine, const Input& input) {
  const std::vector<Buffer>& buffers = machine.program().signature.buffers;
  std::vector<ExpectedBuffer> expected(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (input.is_null[i]) continue;
    const Storage& storage = machine.buffer(i);
    const std::int64_t unit = std::lcm(buffers[i].stride, buffers[i].size_unit);
    expected[i].needed = std::max<std::int64_t>(1, (storage.extent + unit - 1) / unit) * unit;
    if (buffers[i].is_variable()) expected[i].needed = buffers[i].variable_bytes;
    if (!storage.is_watched) continue;
    for (std::int64_t page = 0; page < std::ssize(storage.pages); ++page) {
      if (storage.pages[page]) add_checks(storage, page * page_bytes, expected[i].checks);
    }
    if (!std::ranges::is_sorted(expected[i].checks, {}, &Check::offset)) {
      std::ranges::sort(expected[i].checks, {}, &Check::offset);
    }
    count_changes(expected[i], storage.filling);
  }
  return expected;
}

std::optional<Expectation> expect(Machine& machine, const Input& input, RunOptions options) {
  Expectation expectation{machine.run(input, options), {}};
  if (expectation.run.ending != Ending::finished) return std::nullopt;
  expectation.buffers = expected_buffers(machine, input);

  options.is_reversed = true;
  const Run reversed = machine.run(input, options);
  if (reversed.ending != Ending::finished) return std::nullopt;
  expectation.run.had_toss_up |= reversed.had_toss_up;
  const std::vector<ExpectedBuffer> others = expected_buffers(machine, input);
  for (std::size_t i = 0; i < others.size(); ++i) {
    reconcile(expectation.buffers[i], others[i], reversed.tells_order);
    count_changes(expectation.buffers[i], machine.buffer(i).filling);
  }
  return expectation;
}

std::int64_t with_slack(const Buffer& buffer, std::int64_t needed) {
  if (buffer.is_variable() || needed == 0) return needed;
  const std::int64_t spare = std::min<std::int64_t>(needed + 1024 * buffer.stride, 4 << 20);
  return needed + (spare / buffer.stride / 64 + 1) * 64 * buffer.stride;
}

}  // namespace safetile::detail::port
