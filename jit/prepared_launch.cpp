#include "jit/prepared_launch.hpp"

#include <safetile/element.hpp>
#include <safetile/param.hpp>

#include <cstring>
#include <type_traits>
#include <utility>

namespace safetile::detail {
namespace {

constexpr LaunchChanges everything{.form = true, .addresses = true, .scalars = true};

Bits scalar_of(const LaunchArgument& argument) { return argument.param ? argument.param->load() : argument.scalar; }

bool is_same(const PartitionMap& one, const PartitionMap& other) {
  static_assert(std::has_unique_object_representations_v<PartitionMap>);
  return std::memcmp(&one, &other, sizeof one) == 0;
}

bool has_layout(const ir::Argument& value, const Layout& layout) {
  for (int axis = 0; axis < layout.rank; ++axis) {
    if (value.extents[axis] != layout.extents[axis] || value.strides[axis] != layout.strides[axis]) return false;
  }
  return true;
}

}  // namespace

LaunchChanges PreparedLaunch::update(const LaunchSettings& settings, std::span<const LaunchArgument> arguments) {
  if (!std::exchange(is_accepted_, false) || settings != settings_) return everything;
  LaunchChanges changes;
  Claim* claim = claims.data();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const LaunchArgument& argument = arguments[i];
    const TensorData& tensor = argument.tensor;
    const Form& form = forms_.data()[i];
    ir::Argument& value = values.data()[i];
    if (!argument.fits || form.is_tensor != (tensor.storage != nullptr)) return everything;
    if (!form.is_tensor) {
      const Bits scalar = scalar_of(argument);
      if (form.is_stride && (argument.param || ir::stride_class(scalar) != ir::stride_class(value.scalar)))
        return everything;
      if (std::exchange(value.scalar, scalar) != scalar) changes.scalars = true;
      continue;
    }
    if (&tensor.storage->backend() != device || tensor.dtype != form.dtype || tensor.layout.rank != form.rank ||
        !has_layout(value, tensor.layout) || !is_same(argument.partition, form.partition) ||
        argument.scalar != form.chunk_length) {
      return everything;
    }
    Footprint& footprint = footprints.data()[i];
    std::byte* const address = tensor.storage->data() + tensor.layout.offset * form.element_size;
    if (address != value.data) {
      const auto distance = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(value.data);
      if (distance % ir::vector_bytes != 0) return everything;
      value.data = address;
      footprint.move_by(distance);
      changes.addresses = true;
    }
    if (code != nullptr && !footprint.is_empty()) (claim++)->storage = tensor.storage.get();
  }
  return changes;
}

void PreparedLaunch::reset(const LaunchSettings& settings, std::span<const LaunchArgument> arguments) {
  settings_ = settings;
  code = nullptr;
  claims.clear();
  forms_.clear();
  values.clear();
  footprints.clear();
  for (const LaunchArgument& argument : arguments) {
    const TensorData& tensor = argument.tensor;
    forms_.push_back({tensor.storage != nullptr, tensor.dtype, tensor.layout.rank, size_of(tensor.dtype),
                      argument.partition, argument.scalar});
    if (tensor.storage) {
      values.push_back({address_of(tensor), tensor.layout.extents, tensor.layout.strides,
                        static_cast<Bits>(chunk_length(argument))});
      footprints.emplace_back(values.back().data, tensor.layout, size_of(tensor.dtype));
    } else {
      values.push_back({.scalar = scalar_of(argument)});
      footprints.emplace_back();
    }
  }
}

RecentLaunches::Loan RecentLaunches::borrow(std::span<const LaunchArgument> arguments) {
  // The first extent and stride tell most shapes apart. Two that share a slot only cost each other the full checks.
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  std::uint64_t hash = 0;
  for (const LaunchArgument& argument : arguments) {
    const Layout& layout = argument.tensor.layout;
    hash = ((hash + layout.extents[0]) * golden_ratio + layout.strides[0]) * golden_ratio;
  }
  Slot& slot = slots_[hash >> (64 - slot_bits)];
  if (slot.is_lent.exchange(true, std::memory_order_acquire)) return blank();
  if (!slot.launch) slot.launch = std::make_unique<PreparedLaunch>();
  return {slot.launch.get(), {&slot.is_lent}};
}

}  // namespace safetile::detail
