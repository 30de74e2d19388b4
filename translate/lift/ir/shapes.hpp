// Along which axes of the lanes' tile each value differs. A value that differs along none is a scalar.
#pragma once

#include <map>

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

Shape joined(Shape a, const Shape& b);

class Shapes {
 public:
  explicit Shapes(const Kernel& kernel);

  Shape of(const Expr& expr) const;
  bool varies(const Expr& expr) const { return !of(expr).empty(); }
  /// Whether a branch or a loop treats lanes differently.
  bool diverges(const Statement& statement) const;
  /// Of each element of a private array.
  Shape of_array(int buffer) const;

 private:
  void walk(const Block& block);
  void grow(std::map<int, Shape>& shapes, int id, Shape shape, std::size_t declared_depth);

  const Kernel& kernel_;
  std::map<int, Shape> variables_;
  std::map<int, Shape> arrays_;
  std::map<int, std::size_t> variable_depths_;
  std::map<int, std::size_t> array_depths_;
  struct Guard {
    Shape shape;
    bool masks_every_load;
  };
  std::vector<Guard> guards_;
  std::set<Expr> varying_conditions_;  ///< Their loads vary by the guards around them, which `of` sees only in a walk.
  bool has_grown_ = true;
};

}  // namespace safetile::detail::port::lifter
