#include "translate/lift/passes/split_last_row.hpp"

#include <algorithm>

#include "translate/lift/ir/sites.hpp"
#include "translate/lift/passes/digits.hpp"
#include "translate/lift/passes/find_view.hpp"

namespace safetile::detail::port::lifter {
namespace {

class RowSplitter {
 public:
  RowSplitter(Kernel& kernel, int buffer) : kernel_(kernel), buffer_(buffer), algebra_(kernel) {}

  bool run() {
    const std::vector<Site> sites = sites_of(kernel_, buffer_);
    std::vector<Polynomial> indices;
    for (const Site& site : sites) indices.push_back(algebra_.of(site.position()));
    const auto digits = find_digits(kernel_, algebra_, indices, true);
    if (!digits || digits->places.size() < 2) return false;
    digits_ = *digits;
    row_ = digits_.places.size() - 2;
    if (digits_.places[row_].axis >= 0 || digits_.places.back().axis < 0 || digits_.places.back().stride != 1)
      return false;
    std::set<std::optional<Polynomial>> lengths;
    for (const Site& site : sites) lengths.insert(length_in(site.access).second);
    if (lengths.size() != 1 || !lengths.begin()->has_value()) return false;

    const Expr length = make(Op::max, {algebra_.expr(**lengths.begin()), index(0)});
    const Expr width = algebra_.expr(digits_.places[row_].stride);
    rows_ = kernel_.add_parameter("whole_rounds", length / width);
    rest_ = kernel_.add_parameter("last_round", make(Op::rem, {length, width}));
    last_ = static_cast<int>(kernel_.buffers.size());
    kernel_.buffers.push_back(Buffer(kernel_.buffers[buffer_]));
    kernel_.buffers.back().name += "_last";
    kernel_.buffers.back().part_of = buffer_;
    replace_all(kernel_.body, [&](Statement statement, Block& result) { split(std::move(statement), result); });
    return true;
  }

 private:
  // The mask without its bound on the place in all rows together, and that bound.
  std::pair<Expr, std::optional<Polynomial>> length_in(const Expr& access) {
    const std::vector<Polynomial>& digits = digits_.of.at(algebra_.of(access->args[index_arg]));
    const Polynomial place = digits[row_] * digits_.places[row_].stride + digits.back();
    Exprs mask = conjuncts(access->args[mask_arg]);
    for (auto part = mask.begin(); part != mask.end(); ++part) {
      const Facts facts = algebra_.facts_of(*part).value_or(Facts{});
      if (facts.size() != 1 || algebra_.varying_part(place - facts[0]) != 0) continue;
      mask.erase(part);
      return {conjunction(mask), place - facts[0] + 1};
    }
    return {};
  }

  // In the whole rows, and in the last.
  std::array<Node, 2> halves(const Expr& access) {
    const Polynomial position = algebra_.of(access->args[index_arg]);
    const std::vector<Polynomial>& digits = digits_.of.at(position);
    const Polynomial& stride = digits_.places[row_].stride;
    const Expr row = algebra_.expr(digits[row_]);
    const Expr mask = length_in(access).first;
    std::array<Node, 2> both_halves{*access, *access};
    auto& [whole, last] = both_halves;
    whole.args[mask_arg] = both(mask, make(Op::lt, {row, rows_}));
    last.id = last_;
    last.args[mask_arg] =
        both(mask, both(make(Op::eq, {row, rows_}), make(Op::lt, {algebra_.expr(digits.back()), rest_})));
    last.args[index_arg] = algebra_.expr(position - digits[row_] * stride) + rows_ * algebra_.expr(stride);
    return both_halves;
  }

  void split(Statement statement, Block& result) {
    for (Expr& arg : statement.args) {
      arg = rewrite(arg, [&](const Expr& expr) {
        if (expr->op != Op::load || expr->id != buffer_) return expr;
        const auto [whole, last] = halves(expr);
        return select(whole.args[mask_arg], make(whole), make(last));
      });
    }
    if (statement.kind != Kind::effect || statement.args[0]->id != buffer_)
      return result.push_back(std::move(statement));
    const Expr value = kernel_.add_variable("value", statement.args[0]->type);
    result.push_back(let(value, statement.args[0]->args[data_arg]));
    for (Node half : halves(statement.args[0])) {
      half.args[data_arg] = value;
      result.push_back(effect(make(std::move(half))));
    }
  }

  Kernel& kernel_;
  int buffer_;
  Algebra algebra_;
  Digits digits_;
  std::size_t row_ = 0;
  int last_ = -1;
  Expr rows_;
  Expr rest_;
};

}  // namespace

bool split_last_row(Kernel& kernel, int buffer) {
  Kernel changed = kernel;
  const bool reads_for_an_index = std::ranges::any_of(
      sites_of(kernel, buffer), [](const Site& site) { return contains(site.position(), Op::load); });
  if (reads_for_an_index || !RowSplitter(changed, buffer).run()) return false;
  Algebra algebra(changed);
  for (const int id : {buffer, static_cast<int>(kernel.buffers.size())}) {
    if (!find_owned_view(changed, algebra, sites_of(changed, id))) return false;
  }
  kernel = std::move(changed);
  return true;
}

}  // namespace safetile::detail::port::lifter
