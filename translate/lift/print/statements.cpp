#include <fmt/format.h>

#include "translate/lift/print/kernel_printer.hpp"
#include "translate/lift/print/print.hpp"

namespace safetile::detail::port::lifter {
namespace {

std::string quoted(const std::string& message) {
  std::string result = "\"";
  for (const char c : message)
    result += c == '"' || c == '\\' ? std::string{'\\', c} : std::string(1, c < ' ' ? ' ' : c);
  return result + '"';
}

// What a named constant is declared as, whatever the types that it is used in.
Expr declared_form(const Expr& constant) {
  if (is_float(constant->type)) return real_number(constant->type, constant->real);
  return number(constant->bits == static_cast<int>(constant->bits) && (constant->bits >= 0 || is_signed(constant->type))
                    ? Type::i32
                    : constant->type,
                constant->bits);
}

}  // namespace

std::string extents_of(const Shape& shape) { return fmt::format("{}", fmt::join(shape, ", ")); }

std::string tile_type(Type type, const Shape& shape) {
  if (!shape.empty()) return fmt::format("st::Tile<{}, {}>", name_of(type), extents_of(shape));
  return type == Type::i64 ? "st::Index" : fmt::format("st::Scalar<{}>", name_of(type));
}

std::string KernelPrinter::parameter(Op op, int id) {
  std::string& name = inputs_[{op, id}];
  if (op == Op::grid) return "st::Index " + (name = names_.take(std::string("grid_") + "xyz"[id]));
  if (op == Op::present) return "st::Scalar<bool> " + (name = names_.take("has_" + kernel_.buffers[id].name));
  if (op == Op::parameter)
    return tile_type(kernel_.parameters[id].type, {}) + ' ' + (name = names_.take(kernel_.parameters[id].name));
  const Buffer& buffer = kernel_.buffers[id];
  std::vector<std::string> extents(std::max<std::size_t>(buffer.view.size(), 1), "dyn");
  for (std::size_t i = 0; i < buffer.view.size(); ++i) {
    if (buffer.view[i].tile != 0) extents[i] = std::to_string(buffer.view[i].tile);
  }
  const char* kind = buffer.role == Role::ref ? "Ref" : buffer.role == Role::mut ? "Mut" : "Atomic";
  return fmt::format("st::{}<{}, {}> {}", kind, name_of(buffer.element), joined(extents),
                     name = names_.take(buffer.name));
}

void KernelPrinter::reserve_constants() {
  visit(kernel_.body, [&](const Expr& expr) {
    if (expr->op != Op::constant || expr->name.empty() || size_of(expr->type) < 4) return;
    const auto [entry, is_new] = constants_.emplace(expr->name, declared_form(expr));
    if (is_new ? !names_.is_free(expr->name) : entry->second && !same(entry->second, declared_form(expr)))
      entry->second = nullptr;
    if (is_new && entry->second) names_.take(expr->name);
  });
}

std::string KernelPrinter::declaration(const Statement& statement) {
  const Expr& value = statement.args[0];
  const bool is_assigned = assigned_.contains(statement.id);
  const Text initial = value->op == Op::atomic ? Text{atomic(value, true)} : is_assigned ? loose(value) : text(value);
  const std::string name = names_.take(kernel_.variables[statement.id].name);
  variables_[statement.id] = {name, Text::primary, initial.is_plain && !is_assigned};
  const std::string type = tile_type(value->type, shapes_.of(kernel_.variable(statement.id)));
  if (is_assigned) return fmt::format("{} {} = {};\n", type, name, initial.code);
  return fmt::format("const {} {} = {};\n", value->op == Op::atomic ? type : "auto", name, initial.code);
}

std::string KernelPrinter::assignment(const Statement& statement) {
  const Expr& value = statement.args[0];
  const std::string& name = variables_.at(statement.id).code;
  const bool is_update = value->op >= Op::add && value->op <= Op::shr && is_variable(value->args[0], statement.id);
  if (is_update) return fmt::format("{} {}= {};\n", name, symbol_of(value->op), loose(value->args[1]).code);
  return fmt::format("{} = {};\n", name, loose(value).code);
}

std::string KernelPrinter::counted_loop(const Statement& loop) {
  const Variable& counter = kernel_.variables[loop.id];
  std::vector<std::string> bounds;
  for (const Expr& arg : loop.args) bounds.push_back(loose(arg).code);
  names_.open();
  const std::string name = names_.take(counter.name);
  variables_[loop.id] = {name, Text::primary, counter.is_unrolled};
  std::string header;
  if (!loop.values.empty()) {
    header = fmt::format("const int {} : {{{}}}", name, fmt::join(loop.values, ", "));
  } else if (counter.is_unrolled) {
    const std::int64_t step = loop.args[2]->bits;
    const std::string advance =
        std::abs(step) == 1 ? (step > 0 ? "++" : "--") + name : fmt::format("{} += {}", name, bounds[2]);
    header = fmt::format("int {0} = {1}; {0} {2} {3}; {4}", name, bounds[0], step > 0 ? '<' : '>',
                         loose(loop.args[1]).within(4), advance);
  } else {
    if (is_number(loop.args[2], 1)) bounds.pop_back();
    if (bounds.size() == 2 && is_number(loop.args[0], 0)) bounds.erase(bounds.begin());
    header = fmt::format("auto {} : st::range({})", name, joined(bounds));
  }
  const std::string body = block(loop.body);
  names_.close();
  return fmt::format(
      "for ({}{}) {{\n{}}}\n",
      counter.is_unrolled && !loop.values.empty() && !mentions(loop.body, loop.id) ? "[[maybe_unused]] " : "", header,
      body);
}

std::string KernelPrinter::statement(const Statement& statement) {
  switch (statement.kind) {
    case Kind::let: return declaration(statement);
    case Kind::assign: return assignment(statement);
    case Kind::effect:
      return (statement.args[0]->op == Op::store ? store(statement.args[0]) : atomic(statement.args[0], false)) + ";\n";
    case Kind::counted: return counted_loop(statement);
    case Kind::check:
      return fmt::format("st::check({}, {});\n", traced(statement.args[0]).code, quoted(statement.text));
    case Kind::declare: {
      const Buffer& array = kernel_.buffers[statement.id];
      const std::string& name = inputs_[{Op::load, statement.id}] = names_.take(array.name);
      if (array.space == Space::shared)
        return fmt::format("{} {};\n", tile_type(array.element, {static_cast<int>(array.size)}), name);
      return fmt::format("std::array<{}, {}> {};\n", tile_type(array.element, shapes_.of_array(statement.id)),
                         array.size, name);
    }
    case Kind::repeat: {
      const std::string condition = traced(statement.args[0]).code;
      return fmt::format("st::while_([&] {{ return {}; }}, [&] {{\n{}}});\n", condition, block(statement.body));
    }
    default: {
      const Text condition = text(statement.args[0]);
      const std::string then = block(statement.body);
      const std::string otherwise = block(statement.otherwise);
      if (condition.is_plain)
        return fmt::format("if ({}) {{\n{}}}{}\n", condition.code, then,
                           otherwise.empty() ? "" : " else {\n" + otherwise + '}');
      return fmt::format("st::if_({}, [&] {{\n{}}}{});\n", condition.code, then,
                         otherwise.empty() ? "" : ", [&] {\n" + otherwise + '}');
    }
  }
}

std::string KernelPrinter::block(const Block& statements) {
  names_.open();
  std::string code;
  for (const Statement& one : statements) code += one.comment + statement(one);
  names_.close();
  return code;
}

std::string KernelPrinter::print() {
  std::vector<std::string> parameters;
  for (const auto& [op, id] : plan_.inputs) parameters.push_back(parameter(op, id));
  reserve_constants();
  std::string body;
  for (const Requirement& requirement : kernel_.requirements)
    body += fmt::format("st::require({}, {});\n", traced(requirement.condition).code, quoted(requirement.why));
  body += block(kernel_.body);
  std::string constants;
  for (const std::string& name : used_constants_) {
    const Expr& value = constants_.at(name);
    constants += fmt::format("constexpr {} {} = {};\n", name_of(value->type), name, literal(*value).code);
  }
  return fmt::format("{}inline const st::Kernel {}{{\"{}\", []({}) {{\n{}{}}}}};\n", kernel_.comment, plan_.kernel_name,
                     kernel_.name, joined(parameters), constants, body);
}

std::string print_kernel(const Kernel& kernel, const LaunchPlan& plan) { return KernelPrinter(kernel, plan).print(); }

}  // namespace safetile::detail::port::lifter
