#include "backends/cuda/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <utility>

namespace safetile::detail::cuda {

SharedLibrary::SharedLibrary(std::initializer_list<std::string> files, std::string remedy)
    : remedy_(std::move(remedy)) {
  std::string first_error;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    const char* const error = dlerror();
    if (first_error.empty()) first_error = error;
  }
  throw DeviceError(fmt::format("CUDA is not available ({}); {}", first_error, remedy_));
}

void* SharedLibrary::find(const char* symbol) const {
  void* const address = dlsym(handle_, symbol);
  if (address == nullptr) throw DeviceError(fmt::format("CUDA is too old ({}); {}", dlerror(), remedy_));
  return address;
}

}  // namespace safetile::detail::cuda
