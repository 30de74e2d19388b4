// Finds which threads of a block may reach one element in two accesses by index, whatever turns of loops they are in.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "backends/gpu/lanes/fixed_values.hpp"
#include "backends/gpu/lanes/linear_forms.hpp"
#include "backends/gpu/lanes/sites.hpp"
#include "backends/gpu/layout/layout.hpp"
#include "backends/gpu/passes/plan_shared.hpp"

namespace safetile::detail::gpu {

class Meetings {
 public:
  Meetings(const Analysis& analysis, const LinearForms& forms, const FixedValues& fixed, BlockShape block)
      : analysis_(analysis), forms_(forms), fixed_(fixed), block_(block) {}

  /// A new negative number that stands for an access in a layout.
  int add_pattern(const Site& site, const Layout& layout);
  /// For two patterns of one memory.
  Meeting between(int first, int second);

 private:
  /// A lane's coordinate is its `fixed` part, plus the `steady` terms, plus any multiple of `step`.
  struct Axis {
    std::vector<ir::Wide> fixed;
    Terms steady{};
    std::uint64_t step = 0;
  };
  struct Pattern {
    std::vector<Axis> axes;
    std::vector<std::pair<int, int>> active;  // The lanes that may take part, each with a thread that runs it.
  };

  Axis describe(const Site& site, Value coordinate) const;
  std::uint64_t step_of(const Term& term, ir::Wide coefficient) const;
  std::uint64_t common_step(const Axis& a, const Axis& b) const;
  Meeting compare(const Pattern& a, const Pattern& b) const;

  const Analysis& analysis_;
  const LinearForms& forms_;
  const FixedValues& fixed_;
  BlockShape block_;
  std::vector<Pattern> patterns_;
  std::map<std::pair<int, int>, Meeting> known_;
  std::size_t work_ = 0;
};

}  // namespace safetile::detail::gpu
