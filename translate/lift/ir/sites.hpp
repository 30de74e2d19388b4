// Each memory access of a kernel, with what holds when it happens.
#pragma once

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

struct Site {
  Expr access;
  Exprs guards;                   ///< Of the branches and loops around it, and of its mask.
  bool may_follow_write = false;  ///< To the same buffer, by the same block.

  bool writes() const { return access->op != Op::load; }
  const Expr& position() const { return access->args[index_arg]; }
};

/// In program order.
std::vector<Site> sites_of(const Kernel& kernel, int buffer);

bool descends(const Statement& loop);

}  // namespace safetile::detail::port::lifter
