// st::KernelExport.
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <stdexcept>

#include "ir/diagnostics.hpp"
#include "jit/cache/file.hpp"
#include "jit/export/format.hpp"
#include "jit/export/variants.hpp"
#include "jit/kernel_state.hpp"
#include "jit/targets.hpp"
#include "runtime/graph/plan.hpp"
#include "runtime/process.hpp"

namespace safetile {
namespace detail {
namespace {

std::string proper_name(const std::string& target) {
  // Every chip that runs sm_90 is opened as sm_90a.
  if (target == "sm_90") return "sm_90a";
  if (find_real_gpu_target(target)) return target;
  if (const std::optional<std::string> level = find_cpu_level(target)) return *level;
  throw CompileError(fmt::format(
      "there is no target '{}' to export for; use cpu, a level of this machine's architecture such as x86-64-v3, "
      "gfx90a, gfx942, gfx950, gfx1100, or sm_80 to sm_121, such as sm_90a",
      target));
}

gpu::Binary compile_variant(const ir::Function& function, const ir::Specialization& facts, const std::string& target) {
  const ir::Function optimized = Dump().optimize(function, facts);
  const std::optional<gpu::Target> chip = find_real_gpu_target(target);
  gpu::Binary binary = !chip            ? gpu::Binary{{}, {}, {.bytes = export_for_cpu(optimized, facts, target)}}
                       : chip->is_amd() ? compile_for_amd(optimized, facts, *chip)
                                        : compile_for_cuda(optimized, facts, *chip);
  binary.artifacts = {.bytes = std::move(binary.artifacts.bytes)};
  ++counters.compiles;
  return binary;
}

// Slower code can need more shared memory than there is. A launch that would take it is refused, as it is with a
// compiler.
std::optional<Variant> try_variant(const ir::Function& function, const ir::Specialization& facts,
                                   const std::string& target, bool is_needed) {
  try {
    return Variant{target, facts, compile_variant(function, facts, target)};
  } catch (const CompileError& error) {
    if (is_needed) throw;
    warn("the code for some strides or alignments is not exported: ", error.what());
    return std::nullopt;
  }
}

SupportBinaries support_code_for(const gpu::Target& chip) {
  return chip.is_amd() ? support_code_for_amd(chip) : support_code_for_cuda(chip);
}

StoredKernel describe(std::string_view name, const KernelState& kernel) {
  const ir::Function& function = kernel.function();
  const auto is_placed = [](const Parameter& parameter) { return parameter.placement.kind != PlacementKind::none; };
  StoredKernel stored{.name = std::string(name),
                      .location = function.location,
                      .fingerprint = fingerprint_of(kernel.traced()),
                      .parameters = function.parameters,
                      .is_placed = std::ranges::any_of(function.parameters, is_placed),
                      .prints = ir::contains(function.body, Opcode::print),
                      .checks = function.checks,
                      .contract = kernel.contract()};
  for (std::size_t i = 0; i < function.parameters.size(); ++i) stored.uses.push_back(kernel.use_of(i));
  return stored;
}

/// Puts it before the first that could take all its launches.
void insert(std::vector<Variant>& variants, Variant variant, std::span<const Parameter> parameters) {
  const auto is_weaker = [&](const Variant& other) {
    return other.target == variant.target && other.facts.options == variant.facts.options &&
           serves(other.facts, variant.facts, parameters);
  };
  const auto place = std::ranges::find_if(variants, is_weaker);
  variants.insert(place, std::move(variant));
}

// Nothing is added unless the best variant compiles for every target.
void add_kernel(StoredFile& file, std::string_view name, const KernelState& kernel, const ir::Specialization& example) {
  kernel.require_source("exported again");
  StoredKernel stored = describe(name, kernel);
  const auto known = std::ranges::find_if(file.kernels, [&](const StoredKernel& other) {
    return other.name == stored.name && other.fingerprint == stored.fingerprint;
  });
  if (known != file.kernels.end()) stored.variants = known->variants;

  for (const std::string& target : file.targets) {
    std::vector<std::future<std::optional<Variant>>> compiling;
    const std::vector<ir::Specialization> wanted =
        variants_of(best_facts_for(find_real_gpu_target(target), kernel, example), stored.parameters);
    for (const ir::Specialization& facts : wanted) {
      const auto is_this = [&](const Variant& other) { return other.target == target && other.facts == facts; };
      if (std::ranges::any_of(stored.variants, is_this)) continue;
      compiling.push_back(std::async(
          std::launch::async | std::launch::deferred,
          [&, facts, is_best = facts == wanted[0]] { return try_variant(kernel.function(), facts, target, is_best); }));
    }
    for (auto& compiled : compiling) {
      if (std::optional<Variant> variant = compiled.get())
        insert(stored.variants, std::move(*variant), stored.parameters);
    }
  }
  (known != file.kernels.end() ? *known : file.kernels.emplace_back()) = std::move(stored);
}

}  // namespace
}  // namespace detail

KernelExport::KernelExport(const std::vector<std::string>& targets) : file_(std::make_unique<detail::StoredFile>()) {
  if (targets.empty()) throw CompileError("KernelExport was given no target; name one, such as cpu or sm_90a");
  for (const std::string& given : targets) {
    const std::string target = detail::proper_name(given);
    if (std::ranges::count(file_->targets, target) > 0) continue;
    file_->targets.push_back(target);
    if (const auto chip = detail::find_real_gpu_target(target)) {
      for (auto& [source, bytes] : detail::support_code_for(*chip))
        file_->support.push_back({target, source, std::move(bytes)});
    }
  }
}

KernelExport::~KernelExport() = default;

void KernelExport::add(std::string_view name, const detail::KernelBase& kernel, const Options& options) {
  const detail::KernelState& state = *kernel.state();
  detail::check_options(state.function(), {}, options);
  detail::add_kernel(*file_, name, state, detail::ir::assume_dense(state.function().parameters, options));
}

void KernelExport::add_steps(const Graph& example) {
  bool has_code = false;
  for (const detail::GraphStep& step : detail::plan_of(detail::Access::data(example)).steps) {
    if (!step.kernel.code) continue;
    has_code = true;
    detail::ir::Specialization facts = step.specialization;
    facts.even_grid_axes = detail::ir::even_axes(step.kernel.grid);
    detail::add_kernel(*file_, step.source->function().name, *step.source, facts);
  }
  if (!has_code) throw ShapeError("the example to export launches no program; give it tensors that have elements");
}

void KernelExport::save(const std::filesystem::path& path) const {
  try {
    // A link stays a link.
    const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    detail::cache::refuse_if_read_only(real);
    const detail::cache::File folder(open(real.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    replace(folder, real.filename(), encode_file(*file_), fmt::format(".{}", gettid()));
  } catch (const std::runtime_error& error) {
    throw FileError(fmt::format("cannot save kernels as '{}': {}", path.string(), error.what()));
  }
}

}  // namespace safetile
