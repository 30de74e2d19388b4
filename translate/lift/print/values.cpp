#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "translate/lift/print/kernel_printer.hpp"

namespace safetile::detail::port::lifter {
namespace {

// The tile language does this by itself, beside an i64.
bool widens(const Expr& expr) {
  return is_named_cast(expr, "") && expr->type == Type::i64 && is_signed(expr->args[0]->type);
}
bool is_narrow_float(Type type) { return is_float(type) && size_of(type) < 4; }

}  // namespace

Text KernelPrinter::loose(const Expr& expr) { return text(widens(expr) ? expr->args[0] : expr); }

Text KernelPrinter::traced(const Expr& expr) {
  const Text value = text(expr);
  return value.is_plain ? Text{fmt::format("{}({})", tile_type(expr->type, {}), value.code)} : value;
}

std::string KernelPrinter::in_shape(const Expr& expr, const Shape& shape) {
  const Text value = text(expr);
  if (value.is_plain) return fmt::format("{}({})", tile_type(expr->type, shape), value.code);
  return shapes_.of(expr) == shape ? value.code : fmt::format("st::broadcast<{}>({})", extents_of(shape), value.code);
}

Text KernelPrinter::constant(const Expr& expr) {
  if (is_narrow_float(expr->type)) return {fmt::format("{}({})", tile_type(expr->type, {}), literal(*expr).code)};
  const auto named = constants_.find(expr->name);
  if (named == constants_.end() || !named->second || size_of(expr->type) < 4 || named->second->bits != expr->bits)
    return literal(*expr);
  used_constants_.insert(expr->name);
  return {expr->name, Text::primary, true};
}

Text KernelPrinter::counting(int position, int extent) const {
  const std::string line = fmt::format("st::iota<{}>()", extent);
  Shape shape(kernel_.rank, 1);
  shape[position] = extent;
  return {kernel_.rank == 1 ? line : fmt::format("st::reshape<{}>({})", extents_of(shape), line)};
}

std::vector<Text> KernelPrinter::operands(const Exprs& args) {
  std::vector<Text> texts;
  for (const Expr& arg : args) texts.push_back(loose(arg));
  bool has_wide_tile = false;
  for (std::size_t i = 0; i < args.size(); ++i) has_wide_tile |= !texts[i].is_plain && !widens(args[i]);
  for (std::size_t i = 0; i < args.size() && !has_wide_tile; ++i) {
    has_wide_tile = !texts[i].is_plain;
    if (has_wide_tile) texts[i] = {fmt::format("st::cast<std::int64_t>({})", texts[i].code)};
  }
  return texts;
}

Text KernelPrinter::function(const std::string& name, const Exprs& args) {
  const std::vector<Text> texts = operands(args);
  std::vector<std::string> parts;
  for (const Text& part : texts) parts.push_back(part.code);
  if (std::ranges::all_of(texts, &Text::is_plain)) {
    if (name == "min" || name == "max")
      return {fmt::format("std::{}<{}>({})", name, name_of(args[0]->type), joined(parts)), Text::primary, true};
    parts[0] = traced(args[0]).code;
  }
  // These take one type, and no number.
  if (name == "ldexp" || name == "fast::divide" || name == "fast::pow") parts[0] = traced(args[0]).code;
  return {fmt::format("st::{}({})", name, joined(parts))};
}

Text KernelPrinter::plain_arithmetic(const Expr& expr, Text left, const Text& right) {
  // Counters and named constants are ints in C++, whatever their types here.
  if (is_ring_operation(expr->op) && (expr->type == Type::i64 || (expr->op == Op::shl && is_unsigned(expr->type)))) {
    const Interval reach = algebra_.range(algebra_.of(expr));
    if (reach.low < INT32_MIN || reach.high > INT32_MAX)
      left = {fmt::format("static_cast<{}>({})", name_of(expr->type), left.code), Text::primary, true};
  }
  Text result = binary(*expr, left, right);
  if (expr->op != Op::div && expr->op != Op::rem) return result;
  // Both sides of a branch are traced, so the original's guard does not keep a zero away.
  const Interval divisor = algebra_.range(algebra_.of(expr->args[1]));
  if (divisor.low > 0 || divisor.high < 0) return result;
  return {fmt::format("{} == 0 ? 0 : {}", right.within(4), result.code), Text::conditional, true};
}

Text KernelPrinter::selection(const Expr& expr) {
  const Text condition = text(expr->args[0]);
  std::vector<Text> sides = operands({expr->args[1], expr->args[2]});
  if (sides[0].is_plain && sides[1].is_plain) {
    if (condition.is_plain)
      return {fmt::format("{} ? {} : {}", condition.within(13), sides[0].within(13), sides[1].within(13)),
              Text::conditional, true};
    if (expr->type != Type::i32 && !is_float(expr->type)) sides[0] = traced(expr->args[1]);
  }
  return {fmt::format("st::where({}, {}, {})",
                      condition.is_plain ? "st::Scalar<bool>(" + condition.code + ')' : condition.code, sides[0].code,
                      sides[1].code)};
}

Text KernelPrinter::exchange(const Expr& expr) {
  const Exprs& args = expr->args;
  const Shape lanes = kernel_.rank == 0 ? Shape{1} : kernel_.lanes();
  if (expr->op == Op::spread) return {in_shape(args[0], kernel_.lanes())};
  if (expr->op == Op::fold) {
    if (expr->id >= 0 && expr->name.starts_with("reduce_f")) {
      return {fmt::format("st::reduce<{}>({}, {}, [](auto a, auto b) {{ return st::{}(a, b); }})", expr->id,
                          traced(args[0]).code, literal(*real_number(expr->type, std::nan(""))).code,
                          expr->name.substr(expr->name.find('_') + 1))};
    }
    if (expr->id >= 0) return {fmt::format("st::{}<{}>({})", expr->name, expr->id, traced(args[0]).code)};
    return {fmt::format("st::block::{}({})", expr->name, traced(args[0]).code)};
  }
  if (expr->op == Op::mma) {
    const auto side = [&](int i) {
      return expr->name.empty() ? text(args[i]).code : fmt::format("st::cast<st::tf32>({})", text(args[i]).code);
    };
    return {fmt::format("st::mma({}, {}, {})", side(0), side(1), text(args[2]).code)};
  }
  const std::string value = in_shape(args[0], lanes);
  const std::string width = expr->bits == 32 ? "" : std::to_string(expr->bits);
  const std::string result =
      args.size() == 1 ? fmt::format("st::warp::{}{}({})", expr->name, width.empty() ? "" : '<' + width + '>', value)
                       : fmt::format("st::warp::{}({}, {}{})", expr->name, value, text(uncast(args[1])).code,
                                     width.empty() ? "" : ", " + width);
  return {kernel_.rank == 0 ? "st::reshape<>(" + result + ')' : result};
}

Text KernelPrinter::text(const Expr& expr) {
  const Exprs& args = expr->args;
  switch (expr->op) {
    case Op::constant: return constant(expr);
    case Op::variable: return variables_.at(expr->id);
    case Op::parameter:
    case Op::present:
    case Op::grid: return {inputs_.at({expr->op, expr->id})};
    case Op::block: return {fmt::format("st::program_id({})", plan_.grid_axes.at(expr->id))};
    case Op::thread: return counting(kernel_.axes[expr->id].position, kernel_.axes[expr->id].lanes);
    case Op::iota: return counting(expr->id, static_cast<int>(expr->bits));

    case Op::negate:
    case Op::invert: return unary(*expr, text(args[0]));
    case Op::min:
    case Op::max: return function(expr->op == Op::min ? "min" : "max", args);
    case Op::call: return function(expr->name, args);
    case Op::select: return selection(expr);
    case Op::bitcast:
      if (expr->type != Type::boolean && args[0]->type != Type::boolean)
        return {fmt::format("st::bitcast<{}>({})", name_of(expr->type), traced(args[0]).code)};
      [[fallthrough]];
    case Op::cast: {
      Text value = text(args[0]);
      if (expr->type == args[0]->type) return value;
      if (!value.is_plain || is_narrow_float(expr->type))
        return {
            fmt::format("st::cast<{}>({})", name_of(expr->type), value.is_plain ? traced(args[0]).code : value.code)};
      // A counter of a C++ loop is an int already.
      const bool is_same =
          is_signed(expr->type) && size_of(expr->type) >= 4 && is_signed(args[0]->type) && expr->name.empty();
      return is_same ? value
                     : Text{fmt::format("static_cast<{}>({})", name_of(expr->type), value.code), Text::primary, true};
    }
    case Op::load: return load(expr);
    default:
      if (is_lane_exchange(expr)) return exchange(expr);
      // Comparisons need not widen at all.
      const auto is_narrow = [](const Expr& side) {
        return widens(side) || (is_signed(side->type) && std::abs(as_integer(side).value_or(INT64_MAX)) < 128);
      };
      if (is_comparison(expr) && is_narrow(args[0]) && is_narrow(args[1]))
        return binary(*expr, loose(args[0]), loose(args[1]));
      const std::vector<Text> sides = operands(args);
      if (sides[0].is_plain && sides[1].is_plain && is_wide_integer(expr->type))
        return plain_arithmetic(expr, sides[0], sides[1]);
      return binary(*expr, sides[0], sides[1]);
  }
}

}  // namespace safetile::detail::port::lifter
