// Pieces of C++ that know how tightly they bind.
#pragma once

#include "translate/lift/ir/expr.hpp"

namespace safetile::detail::port::lifter {

struct Text {
  static constexpr int primary = 0;
  static constexpr int prefix = 1;
  static constexpr int conditional = 14;

  std::string code;
  int looseness = primary;
  bool is_plain = false;  ///< A C++ number, not a traced value.

  /// With parentheses if it binds more loosely than this.
  std::string within(int most) const { return looseness > most ? '(' + code + ')' : code; }
};

/// Of a float or an integer of 32 or 64 bits.
Text literal(const Node& constant);
/// Null for what is no C++ operator.
const char* symbol_of(Op op);
Text unary(const Node& node, const Text& operand);
Text binary(const Node& node, Text left, Text right);
std::string joined(const std::vector<std::string>& parts);

}  // namespace safetile::detail::port::lifter
