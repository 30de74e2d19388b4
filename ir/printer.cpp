#include "ir/printer.hpp"

#include <fmt/core.h>

#include <string_view>

#include "ir/access.hpp"
#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::ir {
namespace {

void append_item(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

class Printer {
 public:
  Printer(const Function& function, const PrintOptions& options)
      : function_(function), options_(options), names_(function.types.size(), "%undefined") {}

  std::string print() {
    std::string parameters;
    for (std::size_t i = 0; i < function_.parameters.size(); ++i) {
      append_item(parameters, fmt::format("arg{}: {}", i, to_string(function_.parameters[i])));
    }
    text_ = fmt::format("kernel {}({}) {{\n", function_.name, parameters);
    print(function_.body, 1);
    return text_ + "}\n";
  }

 private:
  std::string define(const Values& values) {
    std::string list;
    for (const Value value : values) {
      names_[value] = fmt::format("%{}", next_name_++);
      append_item(list, fmt::format("{}: {}{}", names_[value], to_string(function_.type(value)),
                                    options_.annotate ? options_.annotate(value) : ""));
    }
    return list;
  }

  std::string use(const Values& values) const {
    std::string list;
    for (const Value value : values) append_item(list, names_[value]);
    return list;
  }

  // Constants read better where they are used than on lines of their own.
  bool name_inline(const Op& op) {
    if (op.code == Opcode::constant) {
      const DType dtype = function_.type(op.result()).dtype;
      const bool implied = dtype == DType::i64 || dtype == DType::boolean;
      names_[op.result()] =
          format_element(dtype, op.attributes.bits) + (implied ? "" : fmt::format(":{}", name_of(dtype)));
      return true;
    }
    if (op.code == Opcode::broadcast && names_[op.operands[0]].find('%') == std::string::npos) {
      names_[op.result()] = names_[op.operands[0]] + to_string(function_.type(op.result()).shape);
      return true;
    }
    return false;
  }

  std::string block_access(const Op& op) const {
    const BlockAccess access = BlockAccess::of(op);
    std::string axes;
    for (std::size_t i = 0; i < access.axes.size(); ++i) {
      const AxisMap& axis = access.axes[i];
      std::string text = names_[axis.origin];
      if (names_[axis.step] != "1") text += " step " + names_[axis.step];
      if ((op.attributes.proved_low >> i & 1) == 0) text += " from " + names_[axis.low];
      if ((op.attributes.proved_high >> i & 1) == 0) text += " below " + names_[axis.high];
      append_item(axes, text);
    }
    std::string text = fmt::format("arg{}[{}], {}{}", op.attributes.parameter, axes,
                                   op.code == Opcode::load ? "pad " : "", names_[access.data]);
    if (!names_[access.mask].starts_with("true")) text += ", mask " + names_[access.mask];
    return text;
  }

  std::string operands(const Op& op) const {
    if (info(op.code).form == Form::block_access) return block_access(op);
    const Attributes& attributes = op.attributes;
    std::string list;
    if (op.code == Opcode::atomic || op.code == Opcode::insert) append_item(list, name_of(attributes.combine));
    if (attributes.parameter >= 0) append_item(list, fmt::format("arg{}", attributes.parameter));
    if (!op.operands.empty()) append_item(list, use(op.operands));
    if (attributes.axis >= 0) append_item(list, fmt::format("axis {}", attributes.axis));
    if (!attributes.axes.empty()) append_item(list, "axes " + to_string(attributes.axes));
    if (attributes.bits != 0) append_item(list, fmt::format("#{}", attributes.bits));
    const std::string text = attributes.text.substr(0, attributes.text.find('\n'));
    if (!text.empty()) append_item(list, fmt::format("\"{}\"", text));
    return list;
  }

  void end_line(Location location) {
    if (options_.locations && location.file != nullptr) {
      const std::string path = to_string(location);
      const std::string place = path.substr(path.find_last_of('/') + 1);
      if (place != last_place_) text_ += "  // " + place;
      last_place_ = place;
    }
    text_ += '\n';
  }

  void print(const Block& block, std::size_t depth) {
    const std::string indent(2 * depth, ' ');
    for (const Op& op : block.ops) {
      if (name_inline(op)) continue;
      const std::string list = operands(op);
      text_ += indent + (op.results.empty() ? "" : define(op.results) + " = ") + info(op.code).name;
      if (!list.empty()) text_ += " " + list;
      for (const Block& region : op.regions) {
        if (&region != &op.regions.front()) text_ += " else";
        text_ += region.arguments.empty() ? " {" : " (" + define(region.arguments) + ") {";
        end_line(op.location);
        print(region, depth + 1);
        text_ += indent + "}";
      }
      end_line(op.regions.empty() ? op.location : Location{});
    }
    if (!block.yields.empty()) text_ += indent + "yield " + use(block.yields) + "\n";
  }

  const Function& function_;
  const PrintOptions& options_;
  std::vector<std::string> names_;
  int next_name_ = 0;
  std::string last_place_;
  std::string text_;
};

}  // namespace

std::string print(const Function& function, const PrintOptions& options) { return Printer(function, options).print(); }

}  // namespace safetile::detail::ir
