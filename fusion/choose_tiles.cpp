#include "fusion/choose_tiles.hpp"

#include <algorithm>
#include <bit>

namespace safetile::detail::fusion {
namespace {

int tile_for(std::int64_t extent, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<Bits>(std::min<std::int64_t>(extent, most))));
}

/// The longest axis that one operand of a product has and the other lacks, or -1.
int own_axis(const Exprs& coordinates, Expr operand, Expr other) {
  int longest = -1;
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    const Expr variable = coordinates[axis];
    if (operand->depends_on(variable) && !other->depends_on(variable) &&
        (longest < 0 || variable->number >= coordinates[longest]->number))
      longest = axis;
  }
  return longest;
}

// A program has all the columns that registers hold, since another would repeat whatever feeds the product.
std::vector<TileChoice> tiles_for_product(const Machine& machine, const Exprs& coordinates, Expr product) {
  const int rows = own_axis(coordinates, product->args[0], product->args[1]);
  const int columns = own_axis(coordinates, product->args[1], product->args[0]);
  const bool is_narrow = size_of(product->args[0]->dtype) <= 2;
  const bool is_roomy = !machine.is_gpu() || (is_narrow && machine.shared_bytes >= 200 * 1024);
  std::vector<TileChoice> choices;
  for (const auto& [most_rows, most_columns] : {std::pair(128, 128), std::pair(64, 128), std::pair(64, 256)}) {
    if (most_rows > 64 && machine.is_gpu() && !is_narrow) continue;
    if (most_columns > 128 && (columns < 0 || coordinates[columns]->number <= 128)) continue;
    ir::Shape tile(coordinates.size(), 1);
    if (rows >= 0) tile[rows] = std::max(tile_for(coordinates[rows]->number, most_rows), 16);
    if (columns >= 0) tile[columns] = std::max(tile_for(coordinates[columns]->number, most_columns), 16);
    choices.push_back({tile, is_roomy ? most_rows : 32});
  }
  return choices;
}

}  // namespace

std::vector<TileChoice> tiles_for_reductions(Formulas& formulas, const Machine& machine, const View& space,
                                             const Exprs& values) {
  const Exprs& coordinates = formulas.coordinates(space);
  const Exprs nodes = nodes_of(values);
  const auto outermost = std::ranges::find(nodes.rbegin(), nodes.rend(), Kind::product, &Node::kind);
  if (outermost != nodes.rend()) return tiles_for_product(machine, coordinates, *outermost);
  std::vector<int> axes;
  for (int axis = 0; axis < space.layout.rank; ++axis) {
    if (space.layout.extents[axis] > 1) axes.push_back(axis);
  }
  std::vector<TileChoice> choices;
  for (const int width : {1, 8, 64, 512, 4096, 16384}) {
    ir::Shape tile(coordinates.size(), 1);
    if (!axes.empty()) tile[axes.back()] = tile_for(space.layout.extents[axes.back()], width);
    const bool is_whole = axes.empty() || tile[axes.back()] >= space.layout.extents[axes.back()];
    choices.push_back({tile});
    if (!is_whole) continue;
    if (axes.size() > 1 && tile[axes.back()] <= 1024) {
      const int rows = axes[axes.size() - 2];
      tile[rows] = tile_for(space.layout.extents[rows], 2048 / tile[axes.back()]);
      choices.push_back({tile});
    }
    break;
  }
  return choices;
}

}  // namespace safetile::detail::fusion
