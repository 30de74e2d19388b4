#include "backends/cuda/compile.hpp"

#include <utility>

#include "backends/cuda/source.hpp"
#include "backends/gpu/explain.hpp"
#include "backends/gpu/occupancy.hpp"
#include "backends/gpu/source/printer.hpp"
#include "ir/lane_profile.hpp"

namespace safetile::detail::cuda {
namespace {

constexpr int harmless_spill_bytes = 32;

// Checks take registers that the CUDA original did not need, and a few too many can halve the resident warps. If there
// are few of those, this asks for one more block, and keeps the result if little spills.
void try_one_more_block(const gpu::Program& program, const gpu::Target& target, std::string& source, Cubin& cubin) {
  Resources now;
  now.threads = program.plan.threads;
  now.shared_bytes = program.plan.shared_bytes;
  read_ptxas_report(cubin.log, now);
  const gpu::Occupancy resident = occupancy(target, now);
  Resources leaner = now;
  leaner.registers = now.registers * 3 / 4;
  const bool are_few = 2 * resident.blocks * now.threads < resident.most_warps * target.lanes;
  if (!are_few || occupancy(target, leaner).blocks == resident.blocks) return;
  std::string capped = print_source(program, resident.blocks + 1);
  Cubin attempt = compile_cubin(capped, program.name, target.name, Purpose::inspection);
  read_ptxas_report(attempt.log, leaner);
  if (leaner.spill_bytes > now.spill_bytes + harmless_spill_bytes) return;
  source = std::move(capped);
  cubin = std::move(attempt);
}

}  // namespace

Binary compile(const ir::Function& optimized, const ir::Specialization& specialization, const gpu::Target& target,
               Purpose purpose, const gpu::StageWriter& write_stage) {
  const gpu::Program program = gpu::lower(optimized, specialization, target, write_stage);
  Binary binary{entry_name(program), program.plan, {.source = print_source(program)}};
  if (write_stage) write_stage("5-source.cu", binary.artifacts.source);
  const bool has_lanes = ir::LaneProfile(optimized).lanes(specialization.options.warps).has_value();
  Cubin cubin =
      compile_cubin(binary.artifacts.source, optimized.name, target.name, has_lanes ? Purpose::inspection : purpose);
  if (has_lanes) {
    try_one_more_block(program, target, binary.artifacts.source, cubin);
    if (write_stage) write_stage("5-source.cu", binary.artifacts.source);
  }
  binary.artifacts.bytes = std::move(cubin.bytes);

  Resources& resources = binary.artifacts.resources;
  resources.threads = program.plan.threads;
  resources.shared_bytes = program.plan.shared_bytes;
  resources.cluster = program.plan.cluster;
  resources.stages = program.stages;
  resources.schedule = program.schedule;
  read_ptxas_report(cubin.log, resources);
  if (purpose == Purpose::inspection) binary.artifacts.explanation = explain(program, target, resources);
  if (target.waits_for_products || cubin.log.find("instructions are serialized") == std::string::npos) return binary;

  // ptxas then waits after every single instruction, which is far slower than waiting after each product.
  gpu::Target cautious = target;
  cautious.waits_for_products = true;
  return compile(optimized, specialization, cautious, purpose, write_stage);
}

}  // namespace safetile::detail::cuda
