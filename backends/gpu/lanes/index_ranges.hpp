// Builds, ahead of a loop, scalars that bound an index over all its lanes and turns.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "backends/gpu/lanes/linear_forms.hpp"
#include "ir/builder.hpp"

namespace safetile::detail::gpu {

/// What the analyses of a function say, and where a loop stands in it.
struct LoopFacts {
  const Expressions& expressions;
  const ir::Facts& facts;
  const LinearForms& forms;
  std::set<ir::Value> inside{};            ///< The values that the loop defines.
  std::map<ir::Value, ir::Value> trips{};  ///< By the index of the loop, and of each one in it.
};

class IndexRanges {
 public:
  /// `outer` gives the builder's name for a value from before the loop.
  IndexRanges(ir::Builder& builder, const LoopFacts& loop, std::function<ir::Value(ir::Value)> outer)
      : builder_(builder), loop_(loop), outer_(std::move(outer)) {}

  /// A scalar that is true only if this `lt` or `le` of i64s is, in every lane and turn.
  std::optional<ir::Value> always(const ir::Op& order);

 private:
  /// All i64 scalars but `holds`. Where that is false the bounds mean nothing: some step was too large to be exact.
  struct Range {
    ir::Value low;
    ir::Value high;
    ir::Value holds;
  };
  using Found = std::optional<Range>;

  Found of_value(ir::Value value);
  Found of_term(const Term& term);
  Found find_term(ir::Value value);
  Found of_operation(const ir::Op& op);
  Range limited(Range range, const ir::Interval& limits);

  ir::Builder& builder_;
  const LoopFacts& loop_;
  std::function<ir::Value(ir::Value)> outer_;
  std::map<ir::Value, Found> terms_;
};

}  // namespace safetile::detail::gpu
