#pragma once

#include <functional>
#include <string>

#include "ir/ir.hpp"

namespace safetile::detail::ir {

struct PrintOptions {
  /// Ends a line with the user's file and line where they change. Without them the text depends on the meaning alone.
  bool locations = true;
  /// Text to put after the type of a value, such as its layout.
  std::function<std::string(Value)> annotate{};
};

/// The function as text for people, with its values numbered in order.
std::string print(const Function& function, const PrintOptions& options = {});

}  // namespace safetile::detail::ir
