#pragma once

#include <cstddef>
#include <span>

#include "backends/cuda/driver.hpp"

namespace safetile::detail::cuda {

/// A loaded cubin. No kernel of it may be running when it is destroyed.
class Module {
 public:
  Module(CUcontext context, std::span<const std::byte> cubin) : context_(context) {
    const ContextScope scope(context_);
    check(driver().cuModuleLoadData(&module_, cubin.data()), "load a kernel");
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() {
    try {
      const ContextScope scope(context_);
      driver().cuModuleUnload(module_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): a global kernel outlives the driver, which unloads everything.
    }
  }

  CUfunction function(const char* name) const {
    const ContextScope scope(context_);
    CUfunction function = nullptr;
    check(driver().cuModuleGetFunction(&function, module_, name), "find a kernel in its module");
    return function;
  }

 private:
  CUcontext context_;
  CUmodule module_ = nullptr;
};

}  // namespace safetile::detail::cuda
