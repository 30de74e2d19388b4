// Prints a kernel in the tile language. Its statements, values and accesses each have a file.
#pragma once

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/ir/shapes.hpp"
#include "translate/lift/print/launch_plan.hpp"
#include "translate/lift/print/names.hpp"
#include "translate/lift/print/text.hpp"

namespace safetile::detail::port::lifter {

std::string extents_of(const Shape& shape);
std::string tile_type(Type type, const Shape& shape);

class KernelPrinter {
 public:
  KernelPrinter(const Kernel& kernel, const LaunchPlan& plan)
      : kernel_(kernel), plan_(plan), shapes_(kernel), algebra_(kernel), assigned_(assigned_variables(kernel.body)) {}

  std::string print();

 private:
  // statements.cpp
  std::string parameter(Op op, int id);
  void reserve_constants();
  std::string block(const Block& statements);
  std::string statement(const Statement& statement);
  std::string declaration(const Statement& statement);
  std::string assignment(const Statement& statement);
  std::string counted_loop(const Statement& loop);

  // values.cpp
  Text text(const Expr& expr);
  /// Where an int does as well as an i64.
  Text loose(const Expr& expr);
  /// Never a plain number.
  Text traced(const Expr& expr);
  std::string in_shape(const Expr& expr, const Shape& shape);
  Text constant(const Expr& expr);
  Text counting(int position, int extent) const;
  std::vector<Text> operands(const Exprs& args);
  Text function(const std::string& name, const Exprs& args);
  /// On two plain integers, which C++ works out while the port is traced.
  Text plain_arithmetic(const Expr& expr, Text left, const Text& right);
  Text selection(const Expr& expr);
  Text exchange(const Expr& expr);

  // accesses.cpp
  std::string coordinates(const Expr& access, bool as_list = true);
  std::string options(const Expr& access);
  /// The index into a private array: a plain number only if it is sure to be inside, whatever masks it.
  Text private_index(const Expr& access);
  Text load(const Expr& access);
  /// The tensor without the leading axes that a rectangle does not run along, which it takes out of `access`.
  std::string narrowed(Expr& access);
  Text load_rectangle(Expr access);
  std::string store(const Expr& access);
  std::string store_rectangle(Expr access);
  std::string atomic(const Expr& access, bool is_used);
  const std::string& name_of_buffer(int id) const { return inputs_.at({Op::load, id}); }

  const Kernel& kernel_;
  const LaunchPlan& plan_;
  Shapes shapes_;
  Algebra algebra_;
  std::set<int> assigned_;
  Names names_;
  std::map<std::pair<Op, int>, std::string> inputs_;  ///< Arrays too.
  std::map<int, Text> variables_;
  std::map<std::string, Expr> constants_;  ///< Null if the name cannot be kept.
  std::set<std::string> used_constants_;
};

}  // namespace safetile::detail::port::lifter
