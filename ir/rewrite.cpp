#include "ir/rewrite.hpp"

#include <numeric>
#include <utility>

namespace safetile::detail::ir {
namespace {

class Rewriter {
 public:
  Rewriter(Builder& builder, const RewriteRule& rule)
      : builder_(builder), rule_(rule), replacements_(builder.function().types.size()) {
    std::iota(replacements_.begin(), replacements_.end(), 0);
  }

  Block rebuild(Block block) {
    builder_.open();
    for (const Value argument : block.arguments) builder_.adopt_argument(argument);
    for (Op& op : block.ops) rebuild(op);
    replace(block.yields);
    return builder_.close(std::move(block.yields));
  }

 private:
  void replace(Values& values) const {
    for (Value& value : values) value = replacements_[value];
  }

  void rebuild(Op& op) {
    replace(op.operands);
    builder_.set_location(op.location);
    const Values results = op.results;
    if (const std::optional<Values> replaced = rule_(op)) {
      for (std::size_t i = 0; i < results.size(); ++i) replacements_[results[i]] = (*replaced)[i];
      return;
    }
    for (Block& region : op.regions) region = rebuild(std::move(region));
    builder_.append(std::move(op));
  }

  Builder& builder_;
  const RewriteRule& rule_;
  Values replacements_;
};

}  // namespace

void rewrite(Builder& builder, const RewriteRule& rule) {
  Function& function = builder.function();
  function.body = Rewriter(builder, rule).rebuild(std::move(function.body));
}

void substitute(Block& block, const std::function<Value(Value)>& replacement) {
  for (Op& op : block.ops) {
    for (Value& operand : op.operands) operand = replacement(operand);
    for (Block& region : op.regions) substitute(region, replacement);
  }
  for (Value& value : block.yields) value = replacement(value);
}

}  // namespace safetile::detail::ir
