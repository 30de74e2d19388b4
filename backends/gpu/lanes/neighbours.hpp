// Finds the accesses of one thread that lie a constant apart. They share an address, and an aligned run of them under
// one mask becomes one wide access.
#pragma once

#include <map>
#include <vector>

#include "backends/gpu/lanes/linear_forms.hpp"
#include "backends/gpu/lanes/sites.hpp"
#include "backends/gpu/passes/assign_layouts.hpp"

namespace safetile::detail::gpu {

class Neighbours {
 public:
  Neighbours(const Analysis& analysis, const LayoutPlan& layouts, const LinearForms& forms);

  /// An earlier access of the same region, or itself, and how many elements past that one an access lies.
  struct Anchor {
    const Op* op;
    std::int64_t distance;
  };
  Anchor anchor_of(const Op& access) const { return anchors_.at(&access); }

  /// The accesses to make where this one stands, by address: itself, its whole run, or none if that is made elsewhere.
  /// A run of loads stands at its first, and one of stores at its last.
  std::vector<const Op*> made_at(const Op& access) const;

 private:
  /// An operation that touches memory, or holds some that may.
  struct Step {
    const Op* op;
    std::optional<Site> site;
    LinearForm position{};  // Along the unit axis.
    int divisor = 1;        // Of its terms.
  };
  using Steps = std::vector<Step>;

  void study(const ir::Block& block);
  Steps list_steps(const ir::Block& block);
  const Layout* only_layout(const Op& op) const;
  bool may_widen(const Step& step) const;
  bool are_alike(const Step& first, const Step& other) const;
  bool must_keep_order(const Step& moved, const Step& passed, int width) const;
  bool join_run(const Steps& steps, std::size_t first, int width);

  const Analysis& analysis_;
  const LayoutPlan& layouts_;
  const LinearForms& forms_;
  std::map<const Op*, Anchor> anchors_;
  std::map<const Op*, std::vector<const Op*>> runs_;
};

}  // namespace safetile::detail::gpu
