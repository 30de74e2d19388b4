#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {

void count_tiles(Kernel& kernel) {
  replace_all(kernel.body, [&](Statement loop, Block& result) {
    if (loop.kind == Kind::counted && loop.values.empty() && as_integer(loop.args[2]).value_or(2) > 1) {
      const Expr counter = kernel.variable(loop.id);
      const Expr turn = (counter - loop.args[0]) / loop.args[2];
      if (contains(loop.body, [&](const Expr& expr) { return same(expr, turn); })) {
        std::string name = kernel.variables[loop.id].name;
        if (name.ends_with("_first")) name.resize(name.rfind('_'));
        const Expr tile = kernel.add_variable(name + (as_integer(loop.args[2]) ? "_tile" : "_round"), Type::i64);
        rewrite(loop.body, [&](const Expr& expr) { return same(expr, turn) ? tile : expr; });
        kernel.variables[loop.id].is_temporary |= name != kernel.variables[loop.id].name;
        loop.body.insert(loop.body.begin(), let(counter, loop.args[0] + tile * loop.args[2]));
        loop.args = {index(0), ceil_div(loop.args[1] - loop.args[0], loop.args[2]), index(1)};
        loop.id = tile->id;
      }
    }
    result.push_back(std::move(loop));
  });
  simplify(kernel);
}

}  // namespace safetile::detail::port::lifter
