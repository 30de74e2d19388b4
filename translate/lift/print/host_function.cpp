#include <fmt/format.h>

#include <algorithm>

#include "translate/lift/print/names.hpp"
#include "translate/lift/print/print.hpp"
#include "translate/lift/print/text.hpp"

namespace safetile::detail::port::lifter {
namespace {

class HostPrinter {
 public:
  HostPrinter(const Kernel& kernel, const LaunchPlan& plan) : kernel_(kernel), plan_(plan) {
    names_.take(plan.kernel_name);
    for (const Argument& argument : kernel.arguments) known_[key_of(argument)] = names_.take(argument.host.name);
    grid_ = names_.take("grid");
  }

  std::string print() {
    std::vector<std::string> arguments{plan_.kernel_name};
    for (const auto& [op, id] : plan_.inputs)
      arguments.push_back(op == Op::load ? tensor(id) : text(leaf(op, id)).code);
    std::string launch = fmt::format("st::launch({})", joined(arguments));
    if (!plan_.is_inferred) {
      std::vector<std::string> counts(std::max<std::size_t>(plan_.grid_axes.size(), 1), "1");
      for (const auto& [axis, position] : plan_.grid_axes) counts[position] = argument(kernel_.axes[axis].programs);
      launch += fmt::format(".programs({{{}}})", joined(counts));
    }
    if (kernel_.warps != 0) launch += fmt::format(".with(st::Options{{.warps = {}}})", kernel_.warps);
    for (const std::string& copy : copies_) launch = fmt::format("{}.then({})", copy, launch);
    return fmt::format("inline st::Op<> {}({}) {{\n{}return {};\n}}\n", kernel_.name, signature(), lines_, launch);
  }

 private:
  using Key = std::pair<Op, int>;
  static Key key_of(const Argument& argument) {
    return {argument.host.is_tensor ? Op::load : Op::parameter, argument.id};
  }

  std::string signature() const {
    const auto declared = [](const std::string& type, const std::string& name, bool is_used) {
      return is_used ? type + ' ' + name : type + " /*" + name + "*/";
    };
    std::vector<std::string> parameters;
    for (const Argument& argument : kernel_.arguments) {
      const HostParameter& host = argument.host;
      const std::string type =
          host.is_tensor ? fmt::format("const st::View<{}{}, 1>&", host.written ? "" : "const ", name_of(host.type))
                         : name_of(host.type);
      parameters.push_back(declared(type, known_.at(key_of(argument)), used_.contains(key_of(argument))));
    }
    parameters.push_back(declared("st::Grid", grid_, uses_grid_) + (kernel_.needs_grid ? "" : " = st::Grid::enough"));
    return joined(parameters);
  }

  std::string name(Op op, int id) {
    used_.emplace(op, id);
    if (known_.contains({op, id})) return known_.at({op, id});
    if (op == Op::parameter) {
      const std::string value = argument(kernel_.parameters[id].value);
      known_[{op, id}] = names_.take(kernel_.parameters[id].name);
      lines_ += fmt::format("const std::int64_t {} = {};\n", known_.at({op, id}), value);
    } else {
      const Buffer& copy = kernel_.buffers[id];
      const std::string source = name(op, copy.copy_of);
      const std::string& own = known_[{op, id}] = names_.take(copy.name);
      lines_ += fmt::format("auto {0} = st::temporary<{1}>({2}.device(), {2}.shape());\n", own, name_of(copy.element),
                            source);
      copies_.push_back(fmt::format("st::copy({}, {})", own, source));
    }
    return known_.at({op, id});
  }

  static bool widens(const Expr& expr) {
    return expr->op == Op::cast && expr->type == Type::i64 && is_integer(expr->args[0]->type) &&
           expr->args[0]->type != Type::u64;
  }

  // Where it is converted to 64 bits anyway.
  std::string argument(const Expr& expr) { return text(widens(expr) ? expr->args[0] : expr).code; }

  Text function(const std::string& function_name, const Exprs& args, bool converts) {
    std::vector<std::string> parts;
    for (const Expr& arg : args) parts.push_back(converts ? argument(arg) : text(arg).code);
    return {fmt::format("{}({})", function_name, joined(parts))};
  }

  Text operation(const Expr& expr) {
    const Expr& a = expr->args[0];
    const Expr& b = expr->args[1];
    const bool is_right_wide = !widens(b) && b->op != Op::constant && expr->op != Op::shl;
    Text left = text(widens(a) && is_right_wide ? a->args[0] : a);
    // A shift has the type of its left side alone.
    if (expr->op == Op::shl && expr->type == Type::i64 && a->op == Op::constant)
      left = {fmt::format("std::int64_t{{{}}}", left.code)};
    const Text right = text(widens(b) && a->op != Op::constant ? b->args[0] : b);
    Text result = binary(*expr, left, right);
    if ((expr->op != Op::div && expr->op != Op::rem) || is_float(expr->type) || b->op == Op::constant) return result;
    return {fmt::format("{} == 0 ? 0 : {}", right.within(4), result.code), Text::conditional};
  }

  Text text(const Expr& expr) {
    const Exprs& args = expr->args;
    switch (expr->op) {
      case Op::constant: return literal(*expr);
      case Op::parameter: return {name(Op::parameter, expr->id)};
      case Op::present: return {name(Op::load, expr->id) + ".size() != 0", 8};
      case Op::grid: uses_grid_ = true; return {grid_ + '.' + "xyz"[expr->id]};
      case Op::negate:
      case Op::invert: return unary(*expr, text(args[0]));
      case Op::min:
      case Op::max:
        return function(fmt::format("std::{}<{}>", expr->op == Op::min ? "min" : "max", name_of(expr->type)), args,
                        true);
      case Op::select:
        return {
            fmt::format("{} ? {} : {}", text(args[0]).within(13), text(args[1]).within(13), text(args[2]).within(13)),
            Text::conditional};
      case Op::cast:
        if (expr->type == args[0]->type) return text(args[0]);
        if (widens(expr)) return {fmt::format("std::int64_t{{{}}}", text(args[0]).code)};
        return function(fmt::format("static_cast<{}>", name_of(expr->type)), args, false);
      case Op::call:
        if (expr->name == "ceil_div") return function("st::ceil_div", args, false);
        for (const char* known :
             {"abs", "ceil", "floor", "sqrt", "log2", "log", "pow", "round", "trunc", "fmin", "fmax"}) {
          if (expr->name == known) return function("std::" + expr->name, args, false);
        }
        [[fallthrough]];
      default:
        if (symbol_of(expr->op) != nullptr) return operation(expr);
        throw Refusal{kernel_.place, "a size that the host cannot work out",
                      "compute it before the launch, and pass it as a parameter"};
    }
  }

  std::string view(int id) {
    const Buffer& buffer = kernel_.buffers[id];
    std::string whole =
        name(Op::load, buffer.part_of >= 0 ? buffer.part_of : id) + (buffer.copy_of >= 0 ? ".view()" : "");
    if (buffer.view.empty()) return whole;
    std::vector<std::string> extents;
    std::vector<std::string> strides;
    for (const ViewAxis& axis : buffer.view) {
      extents.push_back(axis.extent ? argument(axis.extent) : "st::as_many_as_fit");
      strides.push_back(argument(axis.stride));
    }
    const std::string offset = is_number(buffer.offset, 0) ? "" : ", " + argument(buffer.offset);
    return fmt::format("st::strided{}({}, {{{}}}, {{{}}}{})", buffer.must_fit ? "" : "_within", whole, joined(extents),
                       joined(strides), offset);
  }

  std::string tensor(int id) {
    const Buffer& buffer = kernel_.buffers[id];
    if (buffer.role != Role::mut) return buffer.role == Role::atomic ? "st::atomic(" + view(id) + ')' : view(id);
    std::string partition = "st::partition(" + view(id) + ')';
    if (buffer.view[0].chunk) partition += fmt::format(".chunks(0, {})", argument(buffer.view[0].chunk));
    if (plan_.is_inferred) return partition;
    std::vector<std::string> axes;
    for (const ViewAxis& axis : buffer.view)
      axes.push_back(std::to_string(axis.axis < 0 ? -1 : plan_.grid_axes.at(axis.axis)));
    return partition + fmt::format(".along({{{}}})", joined(axes));
  }

  const Kernel& kernel_;
  const LaunchPlan& plan_;
  Names names_;
  std::map<Key, std::string> known_;
  std::set<Key> used_;
  std::string grid_;
  bool uses_grid_ = false;
  std::string lines_;
  std::vector<std::string> copies_;
};

}  // namespace

std::string print_host_function(const Kernel& kernel, const LaunchPlan& plan) {
  return HostPrinter(kernel, plan).print();
}

}  // namespace safetile::detail::port::lifter
