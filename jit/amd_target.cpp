#include "backends/amd/compile.hpp"
#include "jit/targets.hpp"

namespace safetile {
namespace detail {
namespace {

amd::Binary compile_and_dump(const ir::Function& optimized, const ir::Specialization& specialization,
                             const gpu::Target& target, const Dump& dump) {
  amd::Binary binary = amd::compile(optimized, specialization, target, dump.stage_writer());
  dump.write_binary("hsaco", binary.artifacts, optimized);
  return binary;
}

}  // namespace
}  // namespace detail

detail::Artifacts detail::compile_for_amd(const ir::Function& optimized, const ir::Specialization& specialization,
                                          const gpu::Target& target, const Dump& dump) {
  return compile_and_dump(optimized, specialization, target, dump).artifacts;
}

}  // namespace safetile
