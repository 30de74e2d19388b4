#include "translate/lift/print/text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

namespace safetile::detail::port::lifter {
namespace {

struct Operator {
  const char* symbol;
  int looseness;
};

const std::map<Op, Operator> operators{
    {Op::mul, {"*", 3}},      {Op::div, {"/", 3}},     {Op::rem, {"%", 3}},    {Op::add, {"+", 4}},
    {Op::sub, {"-", 4}},      {Op::shl, {"<<", 5}},    {Op::shr, {">>", 5}},   {Op::lt, {"<", 7}},
    {Op::le, {"<=", 7}},      {Op::eq, {"==", 8}},     {Op::ne, {"!=", 8}},    {Op::bit_and, {"&", 9}},
    {Op::bit_xor, {"^", 10}}, {Op::bit_or, {"|", 11}}, {Op::both, {"&&", 12}}, {Op::either, {"||", 13}}};

std::string real_literal(Type type, double value) {
  const char* name = type == Type::f64 ? "double" : "float";
  if (!std::isfinite(value))
    return fmt::format("{}std::numeric_limits<{}>::{}()", value < 0 ? "-" : "", name,
                       std::isnan(value) ? "quiet_NaN" : "infinity");
  std::string digits = type == Type::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return type == Type::f64 ? digits : digits + 'F';
}

}  // namespace

Text literal(const Node& constant) {
  std::string code = std::to_string(constant.bits);
  if (is_float(constant.type)) code = real_literal(constant.type, constant.real);
  if (constant.type == Type::boolean) code = constant.bits != 0 ? "true" : "false";
  if (constant.type == Type::u32 || constant.type == Type::u64) {
    const auto bits = static_cast<std::uint64_t>(constant.bits);
    code =
        fmt::format(fmt::runtime(bits > 1U << 24 ? "{:#x}{}" : "{}{}"), bits, constant.type == Type::u64 ? "ULL" : "U");
  }
  if (constant.type == Type::i64 && constant.bits == INT64_MIN) code = "INT64_MIN";
  return {code, code[0] == '-' ? Text::prefix : Text::primary, true};
}

const char* symbol_of(Op op) { return operators.contains(op) ? operators.at(op).symbol : nullptr; }

Text unary(const Node& node, const Text& operand) {
  const char sign = node.op == Op::negate ? '-' : node.type == Type::boolean ? '!' : '~';
  return {sign + operand.within(Text::primary), Text::prefix, operand.is_plain};
}

Text binary(const Node& node, Text left, Text right) {
  auto [symbol, looseness] = operators.at(node.op);
  // `0 < n` was written `n > 0`.
  if ((node.op == Op::lt || node.op == Op::le) && node.args[1]->op != Op::constant &&
      uncast(node.args[0])->op <= Op::parameter && uncast(node.args[0])->op != Op::variable) {
    symbol = node.op == Op::lt ? ">" : ">=";
    std::swap(left, right);
  }
  // Compilers and readers alike want parentheses where bits, comparisons or && meet another operator.
  const bool is_bitwise = looseness == 5 || (looseness >= 9 && looseness <= 11);
  const int most = is_bitwise                         ? Text::prefix
                   : looseness == 8 || looseness == 7 ? 4
                   : node.op == Op::either            ? 8
                                                      : looseness;
  const bool chains = left.looseness == looseness && looseness >= 9;
  return {fmt::format("{} {} {}", chains ? left.code : left.within(most), symbol,
                      right.within(most == looseness ? most - 1 : most)),
          looseness, left.is_plain && right.is_plain};
}

std::string joined(const std::vector<std::string>& parts) { return fmt::format("{}", fmt::join(parts, ", ")); }

}  // namespace safetile::detail::port::lifter
