#include "backends/amd/compile.hpp"

#include <utility>

#include "backends/amd/metadata.hpp"
#include "backends/amd/source.hpp"
#include "backends/gpu/explain.hpp"
#include "backends/gpu/source/printer.hpp"

namespace safetile::detail::amd {

Binary compile(const ir::Function& optimized, const ir::Specialization& specialization, const gpu::Target& target,
               const gpu::StageWriter& write_stage) {
  const gpu::Program program = gpu::lower(optimized, specialization, target, write_stage);
  Binary binary{entry_name(program), program.plan, {.source = print_source(program, target)}};
  Artifacts& artifacts = binary.artifacts;
  if (write_stage) write_stage("5-source.hip", artifacts.source);
  CodeObject object = compile_code_object(artifacts.source, optimized.name, target.name);
  if (write_stage) write_stage("6-binary.s", object.assembly);

  artifacts.resources = read_resources(object.bytes);
  artifacts.resources.cluster = program.plan.cluster;
  artifacts.resources.stages = program.stages;
  artifacts.resources.schedule = program.schedule;
  artifacts.bytes = std::move(object.bytes);
  artifacts.disassembly = std::move(object.assembly);
  artifacts.explanation = explain(program, target, artifacts.resources);
  return binary;
}

}  // namespace safetile::detail::amd
