// The loop that most passes share: rebuild a function, operation by operation.
#pragma once

#include <functional>
#include <optional>

#include "ir/builder.hpp"

namespace safetile::detail::ir {

/// Gets an operation whose operands are already rewritten. It may build values that replace the operation's
/// results and return them, or return nothing to keep the operation, changed or not, and go on into its regions.
using RewriteRule = std::function<std::optional<Values>(Op& op)>;

/// Rebuilds the builder's function. A value that is kept keeps its number, so earlier analyses still hold for it.
void rewrite(Builder& builder, const RewriteRule& rule);

/// Replaces each use of a value below `block` by `replacement(value)`.
void substitute(Block& block, const std::function<Value(Value)>& replacement);

}  // namespace safetile::detail::ir
