#include <algorithm>
#include <map>

#include "translate/lift/ir/sites.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {

void split_arrays(Kernel& kernel) {
  std::map<int, Exprs> elements;
  for (int id = 0; id < std::ssize(kernel.buffers); ++id) {
    const Buffer& array = kernel.buffers[id];
    const auto is_fixed = [&](const Site& site) {
      const std::int64_t position = as_integer(site.position()).value_or(-1);
      return position >= 0 && position < array.size;
    };
    if (array.space != Space::local || !std::ranges::all_of(sites_of(kernel, id), is_fixed)) continue;
    for (std::int64_t i = 0; i < array.size; ++i)
      elements[id].push_back(kernel.add_variable(array.name + '_' + std::to_string(i), array.element, true));
  }
  const auto element = [&](const Expr& access) { return elements.at(access->id)[access->args[index_arg]->bits]; };
  rewrite(kernel.body,
          [&](const Expr& expr) { return expr->op == Op::load && elements.contains(expr->id) ? element(expr) : expr; });
  replace_all(kernel.body, [&](Statement statement, Block& result) {
    if (statement.kind == Kind::declare && elements.contains(statement.id)) {
      for (const Expr& variable : elements.at(statement.id)) result.push_back(let(variable, number(variable->type, 0)));
    } else if (statement.kind == Kind::effect && elements.contains(statement.args[0]->id)) {
      result.push_back(assign(element(statement.args[0]), statement.args[0]->args[data_arg]));
    } else {
      result.push_back(std::move(statement));
    }
  });
}

}  // namespace safetile::detail::port::lifter
