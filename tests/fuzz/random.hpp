// Random choices that are the same with every compiler and standard library.
//
// C++ leaves the order of a call's arguments open, so two draws may meet only in a braced list.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <utility>
#include <vector>

namespace safetile::detail::fuzz {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) { state_ = bits(); }

  /// SplitMix64.
  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

  int below(std::int64_t count) { return static_cast<int>(bits() % static_cast<std::uint64_t>(count)); }
  /// Both ends are included.
  int between(int low, int high) { return low + below(high - low + 1); }
  bool percent(int chance) { return below(100) < chance; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  /// 0 to count - 1, shuffled with the given chance.
  std::vector<int> order(int count, int chance = 100) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    if (!percent(chance)) return numbers;
    for (int i = count - 1; i > 0; --i) std::swap(numbers[i], numbers[below(i + 1)]);
    return numbers;
  }

 private:
  std::uint64_t state_;
};

}  // namespace safetile::detail::fuzz
