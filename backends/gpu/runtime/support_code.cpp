#include "backends/gpu/runtime/support_code.hpp"

#include <map>
#include <mutex>

#include "backends/gpu/runtime/chip.hpp"

namespace safetile::detail::gpu {
namespace {

struct Provided {
  std::mutex mutex;
  std::map<std::string, std::map<std::string, std::vector<std::byte>>> binaries;  // By target, and then by source.
};

Provided& provided() {
  static auto* const all = new Provided;  // Global tensors outlive any static.
  return *all;
}

}  // namespace

void provide_support_code(const std::string& target, const std::string& source, const std::vector<std::byte>& binary) {
  const std::lock_guard lock(provided().mutex);
  provided().binaries[target].try_emplace(source, binary);
}

bool has_support_code(const std::string& target) {
  const std::lock_guard lock(provided().mutex);
  return provided().binaries.contains(target);
}

std::vector<std::byte> support_code(const Chip& chip, const std::string& source, std::string_view name) {
  {
    const std::lock_guard lock(provided().mutex);
    const auto target = provided().binaries.find(chip.target.name);
    if (target != provided().binaries.end() && target->second.contains(source)) return target->second.at(source);
  }
  return chip.compile_support(source, name);
}

}  // namespace safetile::detail::gpu
