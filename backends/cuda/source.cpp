#include "backends/cuda/source.hpp"

#include "ir/diagnostics.hpp"

namespace safetile::detail::cuda {

std::string entry_name(const gpu::Program& program) { return program.name; }

std::string print_source(const gpu::Program& program) { ir::internal_error("no CUDA source for " + program.name); }

}  // namespace safetile::detail::cuda
