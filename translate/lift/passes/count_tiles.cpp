#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {

void count_tiles(Kernel& kernel) {
  replace_all(kernel.body, [&](Statement loop, Block& result) {
    if (loop.kind == Kind::counted && loop.values.empty() && as_integer(loop.args[2]) > 1) {
      const Expr counter = kernel.variable(loop.id);
      const Expr turn = (counter - loop.args[0]) / loop.args[2];
      const Expr tile = kernel.add_like(loop.id);
      Block body = loop.body;
      rewrite(body, [&](const Expr& expr) { return same(expr, turn) ? tile : expr; });
      if (!mentions(body, loop.id)) {
        loop.args = {index(0), ceil_div(loop.args[1] - loop.args[0], loop.args[2]), index(1)};
        loop.id = tile->id;
        loop.body = std::move(body);
        std::string& name = kernel.variables[tile->id].name;
        if (name.ends_with("_first")) name.replace(name.rfind('_'), std::string::npos, "_tile");
      }
    }
    result.push_back(std::move(loop));
  });
}

}  // namespace safetile::detail::port::lifter
