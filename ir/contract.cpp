#include "ir/contract.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <map>

#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::ir {
namespace {

class ContractExtractor {
 public:
  explicit ContractExtractor(Function& function)
      : function_(function), definitions_(find_definitions(function)), known_(function.types.size()) {
    walk(function.body, [&](const Op& op) {
      const bool leaf = op.code == Opcode::constant || op.code == Opcode::extent || op.code == Opcode::argument ||
                        op.code == Opcode::grid_extent;
      if (leaf || (is_elementwise(op.code) && std::ranges::all_of(op.operands, [&](Value v) { return known_[v]; }))) {
        known_[op.result()] = true;
      }
    });
  }

  void extract(Block& block) {
    block.ops.remove_if([&](Op& op) {
      if (op.code == Opcode::require && known_[op.operands[0]]) {
        contract.requirements.push_back({step_of(op.operands[0]), guards_, {op.location, op.attributes.text}});
        return true;
      }
      if (op.code == Opcode::require && op.attributes.bits == 0) {
        refuse(
            function_, op.location,
            "st::require takes only what is known at launch: extents and Scalar arguments; use st::check for the rest");
      }
      if (info(op.code).form == Form::assertion) {
        op.code = Opcode::check;
        op.attributes.bits = function_.checks.size() | (op.attributes.bits & declining_check);
        function_.checks.push_back({op.location, op.attributes.text});
      }
      for (Block& region : op.regions) {
        const bool guarded = op.code == Opcode::branch && known_[op.operands[0]];
        if (guarded) guards_.emplace_back(step_of(op.operands[0]), &region == &op.regions.front());
        extract(region);
        if (guarded) guards_.pop_back();
      }
      return false;
    });
  }

  Contract contract;

 private:
  int step_of(Value value) {
    if (const auto found = steps_.find(value); found != steps_.end()) return found->second;
    const Op& op = *definitions_[value];
    Contract::Step step{
        op.code,           function_.type(value).dtype, DType::none, {}, op.attributes.parameter, op.attributes.axis,
        op.attributes.bits};
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      step.inputs[i] = step_of(op.operands[i]);
      step.operand = function_.type(op.operands[i]).dtype;
    }
    contract.steps.push_back(step);
    return steps_[value] = static_cast<int>(contract.steps.size()) - 1;
  }

  Function& function_;
  std::vector<const Op*> definitions_;
  std::vector<bool> known_;
  std::map<Value, int> steps_;
  std::vector<std::pair<int, bool>> guards_;
};

}  // namespace

Contract Contract::extract(Function& function) {
  ContractExtractor extractor(function);
  extractor.extract(function.body);
  return std::move(extractor.contract);
}

void Contract::enforce(const Function& function, const Invocation& invocation) const {
  // Most contracts are a few steps, and a launch should not allocate for them.
  std::array<Bits, 64> few;
  std::vector<Bits> many(steps.size() > few.size() ? steps.size() : 0);
  Bits* const values = many.empty() ? few.data() : many.data();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    switch (step.code) {
      case Opcode::constant: values[i] = step.bits; break;
      case Opcode::extent: values[i] = invocation.arguments[step.parameter].extents[step.axis]; break;
      case Opcode::argument: values[i] = invocation.arguments[step.parameter].scalar; break;
      case Opcode::grid_extent: values[i] = invocation.grid[step.axis]; break;
      default:
        values[i] = evaluate(step.code, step.result, step.operand, values[step.inputs[0]], values[step.inputs[1]],
                             values[step.inputs[2]]);
    }
  }
  for (const Requirement& requirement : requirements) {
    const auto taken = [&](const auto& guard) { return (values[guard.first] != 0) == guard.second; };
    if (values[requirement.condition] != 0 || !std::ranges::all_of(requirement.guards, taken)) continue;
    std::string message = requirement.check.message;
    if (const Step& step = steps[requirement.condition]; info(step.code).form == Form::compare) {
      constexpr std::array symbols{"==", "!=", "<", "<="};
      message += fmt::format(" ({} {} {} is false)", format_element(step.operand, values[step.inputs[0]]),
                             symbols[static_cast<int>(step.code) - static_cast<int>(Opcode::eq)],
                             format_element(step.operand, values[step.inputs[1]]));
    }
    throw ShapeError(describe(function, requirement.check.location, message));
  }
}

}  // namespace safetile::detail::ir
