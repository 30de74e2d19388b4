#include "backends/gpu/passes/index_runs.hpp"

#include <algorithm>

#include "backends/gpu/layout/layout.hpp"

namespace safetile::detail::gpu {
namespace {

// No access is wider, and an aligned run this short cannot wrap in any integer type.
constexpr int longest_run = ir::vector_bytes;

class RunFinder {
 public:
  RunFinder(const ir::Function& function, const ir::Facts& facts)
      : function_(function), facts_(facts), runs_(function.types.size()) {}

  std::vector<IndexRuns> find() {
    ir::walk(function_.body, [&](const ir::Op& op) {
      if (op.results.size() != 1) return;
      const Shape& shape = function_.type(op.result()).shape;
      for (int axis = 0; axis < std::ssize(shape); ++axis) {
        const int most = std::min(power_of_two_factor(shape[axis]), longest_run);
        if (most == 1) continue;
        const IndexRun run = along(op, axis);
        runs_[op.result()][axis] = {std::min(run.constant, most), std::min(run.counting, most)};
      }
    });
    return std::move(runs_);
  }

 private:
  IndexRun along(const ir::Op& op, int axis) const {
    constexpr IndexRun still{.constant = longest_run};
    if (op.code == Opcode::iota) return op.attributes.axis == axis ? IndexRun{.counting = longest_run} : still;
    if (ir::is_elementwise(op.code)) return elementwise(op, axis);
    if (ir::info(op.code).form != ir::Form::rearrange) return {};
    const Shape& from = function_.type(op.operands[0]).shape;
    const IndexRuns& source = runs_[op.operands[0]];
    switch (op.code) {
      case Opcode::broadcast: return from.empty() || from[axis] == 1 ? still : source[axis];
      case Opcode::permute: return source[op.attributes.axes[axis]];
      case Opcode::reshape: {
        const Basis before = reshape_basis({axis, 1}, function_.type(op.result()).shape, from);
        return before.step == 1 ? source[before.axis] : IndexRun{};
      }
      default: return {};
    }
  }

  // The run over which `counter` counts and stays on one side of `other`, or keeps counting once that is added.
  int against(ir::Value counter, ir::Value other, int axis) const {
    const auto divisor = static_cast<int>(facts_.divisor(other));
    return std::min({runs_[counter][axis].counting, runs_[other][axis].constant, divisor});
  }

  IndexRun elementwise(const ir::Op& op, int axis) const {
    IndexRun run{.constant = longest_run};
    for (const ir::Value operand : op.operands) run.constant = std::min(run.constant, runs_[operand][axis].constant);
    const ir::Value a = op.operands.front();
    const ir::Value b = op.operands.back();
    switch (op.code) {
      case Opcode::add: run.counting = std::max(against(a, b, axis), against(b, a, axis)); break;
      case Opcode::sub: run.counting = against(a, b, axis); break;
      case Opcode::lt: run.constant = std::max(run.constant, against(a, b, axis)); break;
      case Opcode::le: run.constant = std::max(run.constant, against(b, a, axis)); break;
      case Opcode::cast:
        run.counting = is_integer(function_.type(op.result()).dtype) ? runs_[a][axis].counting : 1;
        break;
      default: break;
    }
    return run;
  }

  const ir::Function& function_;
  const ir::Facts& facts_;
  std::vector<IndexRuns> runs_;
};

}  // namespace

std::vector<IndexRuns> find_index_runs(const ir::Function& function, const ir::Facts& facts) {
  return RunFinder(function, facts).find();
}

}  // namespace safetile::detail::gpu
