#include <safetile/errors.hpp>

#include "jit/targets.hpp"

namespace safetile {
namespace {

[[noreturn]] void refuse_without_cpu() {
  throw DeviceError(
      "this build of safetile has no CPU back end; install LLVM 22 (apt install llvm-22-dev) and build it again, or "
      "use Device::reference()");
}

}  // namespace

Device Device::cpu() { refuse_without_cpu(); }

detail::Artifacts detail::compile_for_cpu(const ir::Function& /*optimized*/,
                                          const ir::Specialization& /*specialization*/) {
  refuse_without_cpu();
}

}  // namespace safetile
