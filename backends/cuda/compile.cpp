#include "backends/cuda/compile.hpp"

#include <utility>

#include "backends/cuda/source.hpp"
#include "backends/gpu/explain.hpp"
#include "backends/gpu/source/printer.hpp"

namespace safetile::detail::cuda {

Binary compile(const ir::Function& optimized, const ir::Specialization& specialization, const gpu::Target& target,
               Purpose purpose, const gpu::StageWriter& write_stage) {
  const gpu::Program program = gpu::lower(optimized, specialization, target, write_stage);
  Binary binary{entry_name(program), program.plan, {.source = print_source(program)}};
  if (write_stage) write_stage("5-source.cu", binary.artifacts.source);
  Cubin cubin = compile_cubin(binary.artifacts.source, optimized.name, target.name, purpose);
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
