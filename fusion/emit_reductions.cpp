// A reduction becomes a loop over pieces. Those over one variable share it, unless one needs another's result.
#include <algorithm>
#include <bit>
#include <set>

#include "fusion/emitter.hpp"

namespace safetile::detail::fusion {
namespace {

constexpr std::int64_t piece_elements = 4096;
/// The depth of a product that keeps tensor cores fed, and the most that is taken at once.
constexpr int product_bytes = 128;
constexpr int whole_product_bytes = 256;

bool is_progress(Expr node) { return node->kind == Kind::running || node->kind == Kind::previous; }
bool is_online(Expr reduction) { return reduction->args.size() > 2; }

/// The reductions whose results a reduction's loop needs at its start.
Exprs inputs_of(Expr reduction) {
  Exprs inputs;
  std::set<Expr> seen;
  Exprs waiting = reduction->args;
  while (!waiting.empty()) {
    const Expr node = waiting.back();
    waiting.pop_back();
    if (!node->has_reduction || !seen.insert(node).second) continue;
    if (node->kind == Kind::reduction && std::ranges::includes(reduction->variables, node->variables, ById())) {
      inputs.push_back(node);
    } else {
      const Exprs& args = is_progress(node) ? node->args[0]->args : node->args;
      waiting.insert(waiting.end(), args.begin(), args.end());
    }
  }
  return inputs;
}

int power_of_two_for(std::int64_t extent, std::int64_t most) {
  return static_cast<int>(std::min(std::bit_ceil(static_cast<Bits>(extent)), std::bit_floor(static_cast<Bits>(most))));
}

}  // namespace

Exprs Emitter::companions_of(Expr reduction) const {
  const auto is_bound = [&](Expr variable) { return span_of(variable) != nullptr || indices_.contains(variable); };
  const auto is_ready = [&](Expr input) { return known_.contains(input); };
  Exprs members;
  for (const Expr other : reductions_) {
    if (other->args[0] != reduction->args[0] || !std::ranges::all_of(other->variables, is_bound)) continue;
    if (other == reduction || (!known_.contains(other) && std::ranges::all_of(inputs_of(other), is_ready)))
      members.push_back(other);
  }
  for (const Expr node : nodes_of(members)) {
    if (is_progress(node) && node->args[0]->args[0] == reduction->args[0] &&
        std::ranges::count(members, node->args[0]) == 0)
      members.push_back(node->args[0]);
  }
  return members;
}

bool Emitter::is_matrix_product(Expr reduction) const {
  const Expr term = reduction->args[1];
  if (reduction->code != Opcode::add || term->kind != Kind::product) return false;
  Exprs rows = axes_of(term->args[0]);
  Exprs columns = axes_of(term->args[1]);
  std::erase(rows, reduction->args[0]);
  std::erase(columns, reduction->args[0]);
  return rows.size() == 1 && columns.size() == 1 && rows != columns;
}

int Emitter::piece_length(const Exprs& reductions) const {
  const std::int64_t extent = reductions.front()->args[0]->number;
  std::int64_t most = piece_elements;
  for (const Expr reduction : reductions) {
    if (!is_matrix_product(reduction)) {
      most = std::min(most, piece_elements / ir::element_count(shape_of(axes_of(reduction))));
      continue;
    }
    const int size = size_of(reduction->args[1]->args[0]->dtype);
    if (is_online(reduction)) return power_of_two_for(std::max<std::int64_t>(extent, 32), keys_);
    const int bytes = extent * size <= whole_product_bytes ? whole_product_bytes : product_bytes;
    return power_of_two_for(std::max<std::int64_t>(extent, 32 / size), bytes / size);
  }
  // Terms that are products themselves want a wide tile.
  if (std::ranges::any_of(reductions, [](Expr reduction) { return reduction->args[1]->has_reduction; }))
    most = std::max<std::int64_t>(most, keys_);
  return power_of_two_for(extent, std::max<std::int64_t>(most, 2));
}

Emitter::Tile Emitter::within_extent(Expr term, Expr variable, Bits otherwise) {
  if (variable->number % span_of(variable)->length == 0) return tile_of(term);
  bool is_padded = false;
  for (int axis = 0; term->kind == Kind::load && axis + 1 < std::ssize(term->args); ++axis) {
    is_padded |= term->args[axis] == variable && formulas_.view_of(term).layout.extents[axis] == variable->number &&
                 term->args.back()->is_constant(otherwise);
  }
  // A load may leave out an axis that its view only repeats, and the padding with it.
  if (is_padded && std::ranges::count(tile_of(term).axes, variable) > 0) return tile_of(term);
  const Tile exists = apply(Opcode::lt, {tile_of(variable), {builder_.index(variable->number)}});
  return apply(Opcode::select, {exists, tile_of(term), constant(term->dtype, otherwise)});
}

// A total that keeps the variable's axis is folded after the loop.
Emitter::Tile Emitter::advance(Expr reduction) {
  const Expr variable = reduction->args[0];
  const Expr term = reduction->args[1];
  Tile total = known_.at(formulas_.progress(Kind::previous, reduction));
  if (is_online(reduction)) {
    total = apply(Opcode::mul, {total, tile_of(reduction->args[2])});
    if (!reduction->args[3]->is_constant(0)) total = apply(Opcode::add, {total, tile_of(reduction->args[3])});
  }
  if (is_matrix_product(reduction)) {
    const Tile a = within_extent(term->args[0], variable, 0);
    const Tile b = within_extent(term->args[1], variable, 0);
    const Expr rows = axes_of(term->args[0]).front();
    const Expr columns = axes_of(term->args[1]).front();
    const ir::Values operands{arrange(a, {rows, variable}), arrange(b, {variable, columns}),
                              arrange(total, {rows, columns})};
    return {builder_.make({.code = Opcode::mma, .operands = operands}, builder_.type(operands[2])), {rows, columns}};
  }
  Tile piece = within_extent(term, variable, identity_bits(reduction));
  if (std::ranges::count(total.axes, variable) == 0) {
    Exprs axes = total.axes;
    axes.push_back(variable);
    const int last = static_cast<int>(total.axes.size());
    const ir::Value folded = builder_.fold(Opcode::reduce, reduction->code, arrange(piece, axes), last);
    piece = {builder_.reshape(folded, shape_of(total.axes)), total.axes};
  }
  return apply(reduction->code, {total, piece});
}

void Emitter::reduce(Expr reduction) {
  for (const Expr input : inputs_of(reduction)) tile_of(input);
  if (known_.contains(reduction)) return;
  const Expr variable = reduction->args[0];
  const Exprs members = companions_of(reduction);
  const int length = piece_length(members);
  const std::int64_t turns = (variable->number + length - 1) / length;
  const bool folds_late = turns > 1 && std::ranges::none_of(members, is_online);

  const auto outer = known_;
  spans_.push_back({variable, builder_.index(0), length});
  ir::Op loop{.code = Opcode::for_loop, .operands = {builder_.index(turns)}};
  std::vector<Tile> totals;
  std::vector<ir::Type> types;
  for (const Expr member : members) {
    Exprs axes = axes_of(member);
    if (is_matrix_product(member)) {
      axes = {axes_of(member->args[1]->args[0]).front(), axes_of(member->args[1]->args[1]).front()};
    } else if (folds_late) {
      axes.push_back(variable);
    }
    totals.push_back({arrange(constant(member->dtype, identity_bits(member)), axes), axes});
    loop.operands.push_back(totals.back().value);
    types.push_back(builder_.type(totals.back().value));
  }
  if (turns > 1) {
    builder_.open();
    const ir::Value turn = builder_.add_argument({DType::i64});
    for (std::size_t i = 0; i < members.size(); ++i) totals[i].value = builder_.add_argument(types[i]);
    spans_.back().origin = builder_.mul(turn, builder_.index(length));
  }
  for (std::size_t i = 0; i < members.size(); ++i) known_[formulas_.progress(Kind::previous, members[i])] = totals[i];
  ir::Values results(members.size());
  // Products come last, so that they may still be running when the next turn starts.
  for (const bool is_product : {false, true}) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (is_matrix_product(members[i]) == is_product)
        results[i] = arrange(tile_of(formulas_.progress(Kind::running, members[i])), totals[i].axes);
    }
  }
  if (turns > 1) {
    loop.regions.push_back(builder_.close(results));
    results = builder_.emit(std::move(loop), types);
  }
  known_ = outer;
  for (std::size_t i = 0; i < members.size(); ++i) {
    Exprs& axes = totals[i].axes;
    if (std::erase(axes, variable) > 0) {
      const int last = static_cast<int>(axes.size());
      results[i] = builder_.reshape(builder_.fold(Opcode::reduce, members[i]->code, results[i], last), shape_of(axes));
    }
    known_[members[i]] = {results[i], axes};
  }
  spans_.pop_back();
}

}  // namespace safetile::detail::fusion
