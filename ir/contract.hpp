// A kernel's `require`s, as a short scalar program that the host runs at each launch.
#pragma once

#include <vector>

#include "ir/arguments.hpp"
#include "ir/ir.hpp"

namespace safetile::detail::ir {

struct Contract {
  struct Step {
    Opcode code;
    DType result;
    DType operand;
    std::array<int, 3> inputs;  ///< Earlier steps.
    int parameter;
    int axis;
    Bits bits;
  };
  struct Requirement {
    int condition;
    std::vector<std::pair<int, bool>> guards;  ///< It applies only where these steps have these values.
    Check check;
  };

  /// Takes every `require` out of a traced function, and numbers its checks.
  static Contract extract(Function& function);

  /// Throws ShapeError, naming the line and the values compared, for the first requirement that does not hold.
  void enforce(const Function& function, const Invocation& invocation) const;

  std::vector<Step> steps;
  std::vector<Requirement> requirements;
};

}  // namespace safetile::detail::ir
