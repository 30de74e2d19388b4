#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "translate/verify/verify.hpp"

namespace safetile::detail::port {
namespace {

/// The value of a flag, which knows how to complain.
struct Flag {
  std::string_view text;
  std::string_view usage;

  [[noreturn]] void reject() const { throw std::invalid_argument(fmt::format("expected {}, not '{}'", usage, text)); }

  std::vector<double> numbers(std::string_view list, char separator) const {
    std::vector<double> values;
    for (const char *at = list.data(), *end = at + list.size();; ++at) {
      double value = 0;
      const auto [rest, error] = std::from_chars(at, end, value);
      if (error != std::errc{} || !std::isfinite(value) || (rest != end && *rest != separator)) reject();
      values.push_back(value);
      if (rest == end) return values;
      at = rest;
    }
  }

  std::pair<std::string, std::vector<double>> named_numbers(char separator) const {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) reject();
    return {std::string(text.substr(0, equals)), numbers(text.substr(equals + 1), separator)};
  }
};

Dim3 read_grid(std::string_view text) {
  const Flag flag{text, "X[,Y[,Z]] within CUDA's limits of 2147483647, 65535 and 65535"};
  const std::vector<double> extents = flag.numbers(text, ',');
  if (extents.size() > 3) flag.reject();
  Dim3 grid{1, 1, 1};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const double extent = extents[axis];
    if (extent < 1 || extent > (axis == 0 ? 2147483647 : 65535) || extent != std::floor(extent)) flag.reject();
    grid[axis] = static_cast<std::int64_t>(extent);
  }
  return grid;
}

}  // namespace

void VerifyOptions::add_size(std::string_view text) {
  const auto [name, values] = Flag{text, "NAME=VALUE[,VALUE...], such as n=1000,4097"}.named_numbers(',');
  sizes[name].insert(sizes[name].end(), values.begin(), values.end());
}

void VerifyOptions::add_range(std::string_view text) {
  const Flag flag{text, "NAME=LOW:HIGH, such as idx=0:99"};
  const auto [name, ends] = flag.named_numbers(':');
  if (ends.size() != 2 || ends[0] > ends[1]) flag.reject();
  ranges[name] = {ends[0], ends[1]};
}

void VerifyOptions::add_grid(std::string_view text) { grids.push_back(read_grid(text)); }

void VerifyOptions::add_bench_size(std::string_view text) {
  const Flag flag{text, "NAME=VALUE, such as n=16777216"};
  const auto [name, values] = flag.named_numbers(',');
  if (values.size() != 1) flag.reject();
  bench_sizes[name] = values[0];
}

void VerifyOptions::set_bench_grid(std::string_view text) { bench_grid = read_grid(text); }

}  // namespace safetile::detail::port
