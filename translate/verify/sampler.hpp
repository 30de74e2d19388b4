// Guesses at inputs. Kernels seldom state their preconditions, so the guesses take the forms that those tend to have.
#pragma once

#include <cstdint>
#include <vector>

#include "translate/verify/emulator/program.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

/// The same options give the same guesses on every machine.
class Sampler {
 public:
  Sampler(const Program&, const Dim3& block, const VerifyOptions&);

  Input fresh();
  /// With one or two things changed.
  Input mutated(Input);

  /// From 0 to `count` - 1.
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(scrambled(++state_) % count); }
  bool one_in(int count) { return below(count) == 0; }

  /// Whether a number may be a size, and the user has said nothing of it.
  bool is_free(std::size_t number) const;

  std::int64_t most_blocks = 64;

 private:
  enum class Role;

  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  double real_between(double low, double high);

  Role any_role();
  std::int64_t tile(int axis);
  std::int64_t other_integer(const Input&);
  std::int64_t integer(Role, const Input&, std::int64_t unit);
  double real();
  void choose_number(Input&, std::size_t number, Role, std::int64_t unit);
  void choose_small_grid(Input&);
  void derive_grid(Input&, int axis);
  Recipe real_recipe();
  Recipe integer_recipe(const Input&);
  void choose_recipes(Input&, std::size_t buffer, const Recipe& for_reals, const Recipe& for_integers);
  void choose_all_recipes(Input&);
  void rescale(Input&, int axis);
  void mutate(Input&);

  const Program& program_;
  const Signature& signature_;
  Dim3 block_;
  const VerifyOptions& options_;
  std::uint64_t state_;
  std::vector<std::size_t> integers_;  ///< Of the numbers.
  std::vector<int> axes_;              ///< Those on which blocks can tell themselves apart.
  std::vector<std::int64_t> factors_;
  std::vector<std::int64_t> bounds_;
};

}  // namespace safetile::detail::port
