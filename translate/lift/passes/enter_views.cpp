#include "translate/lift/passes/enter_views.hpp"

#include <algorithm>

#include "translate/lift/ir/shapes.hpp"

namespace safetile::detail::port::lifter {
namespace {

struct Rectangle {
  std::vector<Polynomial> origin;
  std::vector<Run> runs;
};

std::optional<Rectangle> rectangle_of(const Kernel& kernel, Algebra& algebra,
                                      const std::vector<Polynomial>& coordinates) {
  Rectangle found;
  std::set<int> positions;
  for (Polynomial origin : coordinates) {
    Run run;
    for (const auto& [monomial, factor] : Polynomial(origin).terms) {
      const Expr source = monomial.size() == 1 && factor == 1 ? algebra.atom(monomial[0]).expr : index(0);
      if (run.position >= 0 || (source->op != Op::thread && source->op != Op::iota)) continue;
      run = source->op == Op::iota ? Run{source->id, static_cast<int>(source->bits)}
                                   : Run{kernel.axes[source->id].position, kernel.axes[source->id].lanes};
      origin = origin - Polynomial::term(monomial);
    }
    const Dependence varies = algebra.dependence(origin);
    if (varies.on_lane || varies.on_place || varies.on_data ||
        (run.position >= 0 && !positions.insert(run.position).second))
      return std::nullopt;
    found.origin.push_back(origin);
    found.runs.push_back(run);
  }
  return positions.size() <= 2 ? std::optional(found) : std::nullopt;
}

class Rewriting {
 public:
  Rewriting(Kernel& kernel, Algebra& algebra, const std::map<int, View>& views)
      : kernel_(kernel), algebra_(algebra), views_(views), shapes_(kernel) {}

  void walk(Block& block) {
    const std::size_t outer = named_.size();
    for (Statement& statement : block) {
      for (Expr& arg : statement.args) arg = entered(arg);
      const std::size_t before = named_.size();
      const bool is_fixed =
          statement.kind == Kind::counted || (statement.kind == Kind::let && algebra_.definition(statement.id));
      if (is_fixed &&
          (kernel_.variables[statement.id].type == Type::i64 || kernel_.variables[statement.id].type == Type::i32))
        named_.emplace_back(kernel_.variable(statement.id), algebra_.of(kernel_.variable(statement.id)));
      walk(statement.body);
      walk(statement.otherwise);
      if (statement.kind == Kind::counted) named_.resize(before);
    }
    named_.resize(outer);
  }

 private:
  // In the source's own variables, where they make up part of it.
  Expr spelled(Polynomial value) {
    Expr sum = index(0);
    for (;;) {
      const std::pair<Expr, Polynomial>* best = nullptr;
      Polynomial best_times;
      std::size_t fewest = value.terms.size() + 1;
      for (const auto& entry : named_) {
        const Polynomial moving = algebra_.varying_part(entry.second);
        const Polynomial times = algebra_.varying_part(value).quotient(moving);
        if (times.terms.size() != 1 || times.terms.begin()->second < 0 || !algebra_.dependence(times).is_invariant())
          continue;
        const std::size_t left = (value - times * entry.second).terms.size();
        if (left >= std::min(fewest, value.terms.size())) continue;
        best = &entry;
        best_times = times;
        fewest = left;
      }
      if (best == nullptr) break;
      sum = sum + cast(Type::i64, best->first) * algebra_.expr(best_times);
      value = value - best_times * best->second;
    }
    const bool subtracts = value != 0 && value.terms.begin()->second < 0 && value.terms.size() == 1;
    return subtracts ? sum - entered(algebra_.expr(value * -1)) : sum + entered(algebra_.expr(value));
  }

  // A rectangle's load pads, and its store drops, what lies beyond the view.
  bool is_implied(const Expr& condition, const View& view, const std::vector<Polynomial>& coordinates) {
    const auto facts = algebra_.facts_of(condition);
    if (!facts || facts->size() != 1 || condition->op == Op::ne) return false;
    for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
      const Polynomial bound = coordinates[axis] - facts->front() + 1;
      if (algebra_.dependence(bound).is_invariant() &&
          algebra_.is_at_most(view.axes[axis].extent, algebra_.expr(bound)))
        return true;
    }
    return false;
  }

  int owner_alike(const View& view, const Rectangle& rectangle) {
    for (const auto& [buffer, other] : views_) {
      bool is_alike =
          kernel_.buffers[buffer].role == Role::mut && other.is_exact && other.axes.size() == view.axes.size();
      for (std::size_t i = 0; is_alike && i < view.axes.size(); ++i) {
        const ViewAxis& axis = other.axes[i];
        is_alike = axis.tile == rectangle.runs[i].extent && same(axis.extent, view.axes[i].extent) &&
                   rectangle.origin[i] == algebra_.of(leaf(Op::block, axis.axis)) * axis.tile;
      }
      if (is_alike) return buffer;
    }
    return -1;
  }

  bool make_rectangle(Node& node, const View& view, const std::vector<Polynomial>& whole,
                      const std::vector<Polynomial>& local) {
    const auto rectangle = view.is_exact ? rectangle_of(kernel_, algebra_, local) : std::nullopt;
    if (!rectangle) return false;
    Shape shape;
    bool is_whole = true;
    bool counts_tiles = true;
    bool is_in_order = std::ssize(rectangle->runs) == kernel_.rank;
    for (std::size_t i = 0; i < local.size(); ++i) {
      const Run& run = rectangle->runs[i];
      if (run.position >= 0) {
        shape.resize(kernel_.rank, 1);
        shape[run.position] = run.extent;
      }
      is_whole &= view.axes[i].tile == run.extent && rectangle->origin[i] == 0;
      counts_tiles &= rectangle->origin[i].content() % run.extent == 0;
      is_in_order &= run.position < 0 || run.position == static_cast<int>(i);
    }
    Exprs mask = conjuncts(node.args[mask_arg]);
    std::erase_if(mask, [&](const Expr& condition) { return is_implied(condition, view, whole); });
    const Shape needed = joined(shapes_.of(conjunction(mask)), shapes_.of(node.args[data_arg]));
    if (joined(shape, needed) != shape || (shape.empty() && (!is_whole || node.op == Op::load)) ||
        (!mask.empty() && !is_in_order))
      return false;

    const int alike = kernel_.buffers[node.id].role == Role::ref ? owner_alike(view, *rectangle) : -1;
    node.args = {entered(conjunction(mask)), entered(node.args[data_arg])};
    node.runs = rectangle->runs;
    node.name = is_whole ? "whole" : alike >= 0 ? "like" : counts_tiles ? "tile" : "at";
    node.bits = alike;
    for (std::size_t i = 0; !is_whole && alike < 0 && i < local.size(); ++i)
      node.args.push_back(spelled(rectangle->origin[i].quotient(counts_tiles ? node.runs[i].extent : 1)));
    return true;
  }

  Expr entered(const Expr& expr) {
    if (!is_access(expr) || !views_.contains(expr->id))
      return map_args(expr, [&](const Expr& arg) { return entered(arg); });
    const View& view = views_.at(expr->id);
    const std::vector<Polynomial>& whole = view.coordinates.at(algebra_.of(expr->args[index_arg]));
    std::vector<Polynomial> local = whole;
    for (std::size_t i = 0; i < local.size(); ++i) {
      const ViewAxis& axis = view.axes[i];
      if (axis.axis >= 0)
        local[i] =
            local[i] - algebra_.of(leaf(Op::block, axis.axis)) * (axis.chunk ? algebra_.of(axis.chunk) : axis.tile);
    }
    Node node = *expr;
    if (!make_rectangle(node, view, whole, local)) {
      node.args = {entered(node.args[mask_arg]), entered(node.args[data_arg])};
      for (const Polynomial& coordinate : local) node.args.push_back(spelled(coordinate));
    }
    return make(std::move(node));
  }

  Kernel& kernel_;
  Algebra& algebra_;
  const std::map<int, View>& views_;
  Shapes shapes_;
  std::vector<std::pair<Expr, Polynomial>> named_;
};

}  // namespace

void enter_views(Kernel& kernel, Algebra& algebra, const std::map<int, View>& views) {
  Rewriting(kernel, algebra, views).walk(kernel.body);
}

bool has_rectangle(const Kernel& kernel, Algebra& algebra, const View& view) {
  return std::ranges::any_of(view.coordinates, [&](const auto& entry) {
    const auto rectangle = rectangle_of(kernel, algebra, entry.second);
    return rectangle && std::ranges::any_of(rectangle->runs, [](const Run& run) { return run.position >= 0; });
  });
}

}  // namespace safetile::detail::port::lifter
