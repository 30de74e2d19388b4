#include <fmt/core.h>
#include <safetile/compile.hpp>

#include <set>

#include "ir/diagnostics.hpp"
#include "ir/passes/bind_partitions.hpp"
#include "ir/printer.hpp"
#include "jit/kernel_state.hpp"
#include "jit/targets.hpp"
#include "runtime/process.hpp"

namespace safetile {
namespace detail {

std::vector<std::string> list_checks(const ir::Function& function) {
  std::set<Bits> remaining;
  ir::walk(function.body, [&](const ir::Op& op) {
    if (op.code == Opcode::check) remaining.insert(ir::check_index(static_cast<int>(op.attributes.bits)));
  });
  std::vector<std::string> checks;
  for (const Bits index : remaining) {
    checks.push_back(
        fmt::format("{}: {}", ir::to_string(function.checks[index].location), function.checks[index].message));
  }
  return checks;
}

ir::Specialization best_facts_for(const std::optional<gpu::Target>& chip, const KernelState& kernel,
                                  ir::Specialization facts) {
  if (!chip || !chip->warpgroup_matrix || !kernel.has_mma()) facts.even_grid_axes = 0;
  const std::optional<std::int64_t> few = chip ? kernel.few_programs(facts.options.warps) : std::nullopt;
  facts.most_programs = few.value_or(ir::Specialization().most_programs);
  for (std::size_t i = 0; i < facts.arguments.size(); ++i) {
    if (kernel.is_stride(i)) facts.arguments[i].scalar_divisor = few ? ir::vector_bytes : 1;
  }
  return facts;
}

namespace {

Artifacts compile_for(std::string_view target, const KernelState& kernel, const Options& options) {
  kernel.require_source("compiled again");
  ir::Function function = kernel.function();
  check_options(function, {}, options);
  const std::optional<gpu::Target> chip = find_real_gpu_target(target);
  if (!chip && target != "cpu" && target != "reference") {
    ir::refuse(function, {},
               fmt::format("there is no target '{}'; use cpu, reference, gfx90a, gfx942, gfx950, gfx1100, or sm_80 to "
                           "sm_121, such as sm_90a",
                           target));
  }
  const ir::Specialization dense = best_facts_for(chip, kernel, ir::assume_dense(function.parameters, options));

  const Dump dump(function, dense, target);
  Artifacts artifacts;
  if (target == "reference") {
    ir::bind_partitions(function, dense);
  } else {
    function = dump.optimize(function, dense);
    artifacts = !chip            ? compile_for_cpu(function, dense, dump)
                : chip->is_amd() ? compile_for_amd(function, dense, *chip, dump).artifacts
                                 : compile_for_cuda(function, dense, *chip, dump).artifacts;
  }
  artifacts.ir = ir::print(function);
  artifacts.resources.checks = list_checks(function);
  ++counters.compiles;
  return artifacts;
}

}  // namespace
}  // namespace detail

CompiledKernel compile(const detail::KernelBase& kernel, std::string_view target, const Options& options) {
  return detail::Access::make<CompiledKernel>(detail::compile_for(target, *kernel.state(), options));
}

}  // namespace safetile
