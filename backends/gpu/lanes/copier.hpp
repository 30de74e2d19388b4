// Rebuilds a function with new values, for the passes that make several copies of a region.
#pragma once

#include <vector>

#include "ir/builder.hpp"

namespace safetile::detail::gpu {

class Copier : protected ir::Builder {
 public:
  explicit Copier(ir::Function& function) : Builder(function), copies_(function.types.size(), ir::no_value) {}

  /// Replaces the function's body. Until it ends the old one stands, and so do all analyses of it.
  void run();

 protected:
  /// Copies an operation with its regions. An override may instead `bind` its results to anything.
  virtual void copy(const ir::Op& op);
  /// Copies a region's operations into the open one, and gives what it yields.
  ir::Values copy_inline(const ir::Block& block, const ir::Values& arguments);

  /// The latest copy.
  ir::Value copy_of(ir::Value value) const { return copies_[value]; }
  ir::Values copies_of(ir::Values values) const;
  void bind(const ir::Values& originals, const ir::Values& copies);
  std::vector<ir::Type> types_of(const ir::Values& values) const;

 private:
  ir::Values copies_;
};

}  // namespace safetile::detail::gpu
