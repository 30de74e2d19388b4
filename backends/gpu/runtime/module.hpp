#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "backends/gpu/runtime/chip.hpp"

namespace safetile::detail::gpu {

/// A loaded binary. No kernel of it may be running when it is destroyed.
class Module {
 public:
  Module(const Chip& chip, std::vector<std::byte> binary) : chip_(chip), binary_(std::move(binary)) {
    const ChipScope scope(chip_);
    chip_.check(chip_.load_module(&module_, binary_.data()), "load a kernel");
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() {
    clean_up(chip_, [&] { chip_.unload_module(module_); });
  }

  FunctionHandle function(const char* name) const {
    const ChipScope scope(chip_);
    FunctionHandle function = nullptr;
    chip_.check(chip_.find_function(&function, module_, name), "find a kernel in its module");
    return function;
  }

 private:
  const Chip& chip_;
  std::vector<std::byte> binary_;  // HIP does not promise to copy it.
  ModuleHandle module_ = nullptr;
};

}  // namespace safetile::detail::gpu
