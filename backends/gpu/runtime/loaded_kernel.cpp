#include "backends/gpu/runtime/loaded_kernel.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <optional>

#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {
namespace {

bool reports_faults(const LaunchPlan& plan) {
  return std::ranges::count(plan.parameters, KernelParameter::Kind::fault_flag, &KernelParameter::kind) > 0;
}

std::optional<std::size_t> offset_in_arguments(const KernelParameter& parameter) {
  using Kind = KernelParameter::Kind;
  static_assert(sizeof(std::byte*) == sizeof(Bits));
  const std::size_t start = parameter.argument * sizeof(ir::Argument);
  switch (parameter.kind) {
    case Kind::address: return start + offsetof(ir::Argument, data);
    case Kind::extent: return start + offsetof(ir::Argument, extents) + parameter.axis * sizeof(std::int64_t);
    case Kind::scalar: return start + offsetof(ir::Argument, scalar);
    default: return std::nullopt;
  }
}

}  // namespace

LoadedKernel::LoadedKernel(const Chip& chip, const std::shared_ptr<const ir::Function>& traced, const LaunchPlan& plan,
                           const std::string& entry, std::vector<std::byte> binary, std::int64_t most_blocks)
    : Launchable(traced, reports_faults(plan), ir::contains(traced->body, Opcode::print)),
      chip_(chip),
      name_(traced->name),
      plan_(plan),
      module_(chip, std::move(binary)),
      function_(module_.function(entry.c_str())),
      most_blocks_(most_blocks),
      values_(plan_.parameters.size()),
      addresses_(plan_.tensor_maps.size()) {
  static_assert(std::endian::native == std::endian::little, "a narrow parameter is read from the start of its Bits");
  for (std::size_t i = 0; i < values_.size(); ++i) {
    addresses_.push_back(&values_[i]);
    if (const auto offset = offset_in_arguments(plan_.parameters[i])) {
      copied_.push_back({*offset, &values_[i]});
    } else {
      computed_.push_back({plan_.parameters[i], &values_[i]});
    }
  }
}

void LoadedKernel::set_resident_blocks(const ir::Function& traced, std::int64_t blocks) {
  if (blocks == 0) ir::refuse(traced, {}, "this GPU has no room for one block; use smaller tiles or fewer stages");
  resident_blocks_ = blocks;
}

void LoadedKernel::check_launch(Status status) const {
  if (status != success) chip_.fail(status, fmt::format("launch kernel '{}'", name_));
}

void LoadedKernel::refuse_grid(std::int64_t blocks) const {
  throw ShapeError(fmt::format("kernel '{}': {} programs are more than a {} grid holds; use larger tiles", name_,
                               blocks, chip_.api));
}

}  // namespace safetile::detail::gpu
