#include "jit/fusion/outline.hpp"

#include <algorithm>
#include <bit>

#include "jit/kernel_state.hpp"

namespace safetile::detail {

Outline::Outline(std::span<Task* const> steps, const Temporaries& needed, const FuseOptions& options)
    : options_(options) {
  key_.reserve(steps.size() * 64);
  for (const Task* step : steps) {
    if (const auto* const launch = dynamic_cast<const HeldLaunch*>(step)) {
      add_launch(*launch);
    } else {
      Entry& entry = entries_.emplace_back(Entry{nullptr});
      step->for_each_tensor([&](const TensorData& tensor) { entry.operands.push_back({view_of(tensor)}); });
      const auto* const plain = dynamic_cast<const Step*>(step);
      entry.has_side_effects = plain != nullptr && plain->has_side_effects();
      key_.push_back(entry.has_side_effects ? 1 : 0);
    }
    key_.push_back(std::ssize(entries_.back().operands));
    for (const fusion::Operand& operand : entries_.back().operands) add_to_key(operand);
  }
  for (const auto& storage : storages_) {
    is_scratch_.push_back(storage->is_temporary() && !needed.contains(storage.get()));
    key_.push_back(is_scratch_.back() ? storage->bytes() : -1);
  }
  shares_memory_ = shares_memory();
  key_.insert(key_.end(), {shares_memory_, options.online_reductions, options.ignore_costs, std::ssize(steps)});
}

fusion::View Outline::view_of(const TensorData& tensor) {
  const auto [known, is_new] = storage_numbers_.try_emplace(tensor.storage.get(), static_cast<int>(storages_.size()));
  if (is_new) storages_.push_back(tensor.storage);
  return {known->second, tensor.dtype, tensor.layout};
}

void Outline::add_launch(const HeldLaunch& launch) {
  const auto [kernel, arguments, settings] = launch.parts();
  const std::pair<const Backend*, const Queue*> queue{&launch.device(), launch.chosen_stream().get()};
  Entry& entry = entries_.emplace_back(Entry{&launch});
  entry.queue = static_cast<int>(std::ranges::find(queues_, queue) - queues_.begin());
  if (entry.queue == std::ssize(queues_)) queues_.push_back(queue);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].tensor.storage) {
      entry.operands.push_back(
          {view_of(arguments[i].tensor), arguments[i].partition, static_cast<Bits>(chunk_length(arguments[i]))});
    } else {
      entry.operands.push_back({.scalar = static_cast<int>(scalars_.size())});
      scalars_.push_back(launch.scalar(i));
      if (kernel->counts_turns(i) && !arguments[i].param) entry.operands.back().value = arguments[i].scalar;
    }
  }
  const auto& [schedule, warps, stages, cluster, fast_accumulation] = settings.options;
  key_.insert(key_.end(),
              {std::bit_cast<std::int64_t>(kernel.get()), std::bit_cast<std::int64_t>(queue.first), entry.queue,
               static_cast<int>(schedule), warps, stages, cluster, fast_accumulation, launch.tiling().rank});
  key_.insert(key_.end(), launch.tiling().grid.begin(), launch.tiling().grid.end());
}

void Outline::add_to_key(const fusion::Operand& operand) {
  const auto& [storage, dtype, layout] = operand.view;
  key_.insert(key_.end(), {operand.value.has_value(), static_cast<std::int64_t>(operand.value.value_or(0))});
  const auto& [grid_axis, cyclic_axes, chunked_axes, is_along] = operand.partition;
  key_.insert(key_.end(), {storage, static_cast<int>(dtype), layout.rank, layout.offset, cyclic_axes, chunked_axes,
                           is_along, static_cast<std::int64_t>(operand.chunk_length)});
  for (int axis = 0; axis < layout.rank; ++axis)
    key_.insert(key_.end(), {layout.extents[axis], layout.strides[axis], grid_axis[axis]});
}

// Borrowed memory may be another tensor's too.
bool Outline::shares_memory() const {
  const auto range_of = [](const auto& storage) { return Footprint(storage->nominal_data(), storage->bytes()); };
  return std::ranges::any_of(storages_, [&](const auto& storage) {
    return storage->is_borrowed() && std::ranges::any_of(storages_, [&](const auto& other) {
      return other != storage && range_of(storage).overlaps(range_of(other));
    });
  });
}

std::vector<std::shared_ptr<KernelState>> Outline::kernels() const {
  std::vector<std::shared_ptr<KernelState>> kernels;
  for (const Entry& entry : entries_) {
    if (entry.launch != nullptr) kernels.push_back(entry.launch->parts().kernel);
  }
  return kernels;
}

fusion::Pipeline Outline::pipeline() const {
  fusion::Pipeline pipeline{.steps = {}, .is_scratch = is_scratch_, .options = options_};
  for (const Entry& entry : entries_) {
    fusion::Pipeline::Step& step = pipeline.steps.emplace_back();
    step.queue = entry.queue;
    step.reaches_anything = shares_memory_;
    step.has_side_effects = entry.has_side_effects;
    for (const fusion::Operand& operand : entry.operands) {
      if (operand.scalar < 0) step.tensors.push_back(operand.view);
    }
    if (entry.launch == nullptr) {
      step.why_not = "is no plain launch";
      continue;
    }
    const LaunchParts launch = entry.launch->parts();
    const ir::Function& function = launch.kernel->function();
    step.machine = {entry.launch->device().processors(), entry.launch->device().shared_bytes()};
    step.reaches_anything |= std::ranges::any_of(function.parameters, &Parameter::raw);
    if (step.reaches_anything) {
      step.why_not = "may reach the memory of other tensors";
    } else if (launch.kernel->stored() != nullptr) {
      step.why_not = "was loaded from a file, which holds no IR";
    } else if (ir::program_count(entry.launch->tiling().grid) == 0 ||
               std::ranges::any_of(step.tensors, [](const fusion::View& view) { return view.layout.size() == 0; })) {
      step.why_not = "has an empty tensor or grid";
    } else {
      step.stage = {function, entry.operands, entry.launch->tiling(), launch.settings.options};
    }
  }
  return pipeline;
}

LaunchArgument Outline::argument_for(const fusion::Operand& operand) const {
  if (operand.scalar >= 0) return scalars_[operand.scalar];
  return {.tensor = {storages_[operand.view.storage], operand.view.dtype, operand.view.layout},
          .partition = operand.partition,
          .scalar = operand.chunk_length};
}

}  // namespace safetile::detail
