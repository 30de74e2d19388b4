// Turns formulas back into tile IR, for whichever tile the kernel around them needs.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "fusion/formula.hpp"
#include "fusion/stage.hpp"

namespace safetile::detail::fusion {

class Emitter {
 public:
  /// A loop with an online product takes `keys` terms in each turn.
  Emitter(Formulas& formulas, Stage& stage, ir::Builder& builder, int keys = 64)
      : formulas_(formulas), stage_(stage), builder_(builder), keys_(keys) {}

  /// Gives the tile a next axis, along which a variable counts up from `origin`.
  void add_axis(Expr variable, ir::Value origin, int length);
  /// In place of that: the variables are tiles of `shape`, with any values.
  void set_indices(const Exprs& variables, const ir::Values& indices, const ir::Shape& shape);
  /// Has `read` give the tile for any load of the very elements that `view` has at `indices`.
  void provide(const View& view, const Exprs& indices, std::function<ir::Value()> read);
  /// Elements for which a variable is past its extent hold any value, but are safe to compute.
  ir::Values emit(const Exprs& formulas);

 private:
  /// A value with one axis for each of some variables, whose lengths are above 1.
  struct Tile {
    ir::Value value = ir::no_value;
    Exprs axes{};
  };
  struct Span {
    Expr variable;
    ir::Value origin;
    int length;
  };
  struct Source {
    int storage;
    DType dtype;
    Expr address;
    std::function<ir::Value()> read;
  };

  Tile tile_of(Expr formula);
  Tile compute(Expr formula);
  Tile counter(const Span& span);
  Tile apply(Opcode code, const std::vector<Tile>& operands, DType result = DType::none);
  Tile sum_of(const Linear& linear);
  Tile constant(DType dtype, Bits bits) { return {builder_.constant(dtype, bits)}; }
  /// The variables with long axes that a formula differs along, in the order in which they were added.
  Exprs axes_of(Expr formula) const;
  const Span* span_of(Expr variable) const;
  ir::Shape shape_of(const Exprs& axes) const;
  ir::Value arrange(const Tile& tile, const Exprs& axes);
  Tile whole(ir::Value value);

  // emit_loads.cpp
  Tile load(Expr formula);
  std::optional<Tile> load_block(const View& view, const Exprs& indices, Expr padding);
  Tile gather(Expr formula);

  // emit_reductions.cpp
  void reduce(Expr reduction);
  Exprs companions_of(Expr reduction) const;
  bool is_matrix_product(Expr reduction) const;
  int piece_length(const Exprs& reductions) const;
  Tile advance(Expr reduction);
  Tile within_extent(Expr term, Expr variable, Bits otherwise);

  Formulas& formulas_;
  Stage& stage_;
  ir::Builder& builder_;
  int keys_;
  ir::Shape shape_;
  std::vector<Span> spans_;
  Exprs tile_axes_;
  std::map<Expr, Tile, ById> indices_;
  std::vector<Source> sources_;
  Exprs reductions_;
  std::map<Expr, Tile, ById> known_;
};

}  // namespace safetile::detail::fusion
