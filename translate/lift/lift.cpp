#include "translate/lift/lift.hpp"

#include <algorithm>

#include "translate/lift/passes/find_races.hpp"
#include "translate/lift/passes/passes.hpp"
#include "translate/lift/print/print.hpp"
#include "translate/lift/read/read_kernel.hpp"

namespace safetile::detail::port {
namespace lifter {
namespace {

// Still one thread's program, but with structured control, counted loops and few assignments.
void normalize(Kernel& kernel) {
  simplify(kernel);
  remove_exits(kernel);
  for (int round = 0; round < 3; ++round) {
    simplify(kernel);
    split_arrays(kernel);
    split_variables(kernel);
    simplify(kernel);
    require_unsigned_sizes(kernel);
    find_loops(kernel);
  }
  simplify(kernel);
  resolve_24_bit_products(kernel);
  widen_indices(kernel);
  simplify(kernel);
}

struct Attempt {
  Kernel kernel;
  std::vector<int> unproved;
};

Attempt make_tile_program(Kernel kernel, const LiftOptions& options, bool splits_indices) {
  recast_grid(kernel, splits_indices);
  choose_tiles(kernel);
  raise_products(kernel, options.tensor_cores);
  spread_row_loops(kernel);
  fold_by_ranges(kernel);
  hoist_single_lanes(kernel);
  simplify(kernel);
  predicate(kernel);
  privatize_shared_arrays(kernel);
  split_variables(kernel);
  simplify(kernel);
  std::vector<int> unproved = assign_ownership(kernel);
  simplify(kernel);
  return {std::move(kernel), std::move(unproved)};
}

Port finish(Kernel kernel, const LiftOptions& options) {
  count_tiles(kernel);
  mark_unrolled_loops(kernel);
  name_repeats(kernel);
  Port port{.name = kernel.name,
            .code = "",
            .parameters = {},
            .block = options.block,
            .atomics = kernel.atomics,
            .notes = kernel.notes,
            .uses_tensor_cores = kernel.uses_tensor_cores};
  for (Argument& argument : kernel.arguments) {
    argument.host.written = argument.host.is_tensor && kernel.buffers[argument.id].role != Role::ref;
    port.parameters.push_back(argument.host);
  }
  if (std::ranges::none_of(port.parameters, &HostParameter::written))
    throw Refusal{kernel.place, "a kernel that writes no memory",
                  "there is nothing to port; st::print prints from a kernel"};
  const LaunchPlan plan(kernel);
  port.code = print_kernel(kernel, plan) + '\n' + print_host_function(kernel, plan);
  return port;
}

Port lift(const clang::FunctionDecl& function, const LiftOptions& options) {
  Kernel thread = read_kernel(function, options);
  normalize(thread);
  check_lockstep(thread);
  const std::int64_t shared_bytes = size_dynamic_shared(thread, options.shared_bytes);
  refuse_races_within_blocks(thread);

  Kernel block = thread;
  align_loops(block);
  fold_by_ranges(block);
  simplify(block);
  split_variables(block);
  simplify(block);
  raise_reductions(block);
  simplify(block);
  promote_accumulators(block);
  Attempt best = make_tile_program(block, options, false);
  const auto has_product = [](const Attempt& attempt) { return contains(attempt.kernel.body, Op::mma); };
  if (!best.unproved.empty() || (contains(block.body, Kind::counted) && contains(block.body, Op::rem))) {
    Attempt split = make_tile_program(block, options, true);
    if (std::pair(split.unproved.size(), !has_product(split)) < std::pair(best.unproved.size(), !has_product(best)))
      best = std::move(split);
  }
  for (const int buffer : best.unproved) refuse_races_between_blocks(thread, buffer);
  Port port = finish(std::move(best.kernel), options);
  port.shared_bytes = shared_bytes;
  return port;
}

}  // namespace
}  // namespace lifter

Port lift(const clang::FunctionDecl& kernel, const LiftOptions& options) { return lifter::lift(kernel, options); }

std::string header_of(const std::vector<Port>& ports, const std::string& source_name) {
  std::string header = "// Ported from " + source_name +
                       " by safetile-port.\n#pragma once\n\n#include <safetile/ported.hpp>\n\nnamespace ported {\n\n"
                       "namespace st = safetile;\nusing st::dyn;\n\n";
  for (const Port& port : ports) header += port.code + '\n';
  return header + "}  // namespace ported\n";
}

}  // namespace safetile::detail::port
