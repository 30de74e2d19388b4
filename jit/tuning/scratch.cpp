#include "jit/tuning/scratch.hpp"

#include <safetile/detail/host_call.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "runtime/graph/rebinding.hpp"
#include "runtime/transfer.hpp"

namespace safetile::detail::tuning {
namespace {

/// That of every allocation.
constexpr std::uintptr_t alignment = 256;

Layout bytes_between(std::int64_t begin, std::int64_t end) {
  Layout line = Layout::row_major(std::array{end - begin});
  line.offset = begin;
  return line;
}

/// Exactly the views that a copy of the task would have replaced.
template <class Visitor>
void for_each_view(const Task& task, const Visitor& visit) {
  task.copy(Rebinding([&](const TensorData& view) {
    if (view.layout.size() > 0) visit(view);
    return view;
  }));
}

}  // namespace

void Scratch::include(const TensorData& view) {
  std::int64_t last = view.layout.offset;
  for (int axis = 0; axis < view.layout.rank; ++axis)
    last += (view.layout.extents[axis] - 1) * view.layout.strides[axis];
  Range& range = ranges_[view.storage.get()];
  range.original = view.storage;
  range.begin = std::min(range.begin, view.layout.offset * size_of(view.dtype));
  range.end = std::max(range.end, (last + 1) * size_of(view.dtype));
}

void Scratch::include(Task& task) {
  for_each_view(task, [&](const TensorData& view) { include(view); });
  std::vector<Step*> steps;
  task.list_steps(steps);
  for (const Step* step : steps) {
    for (const Claim& claim : step->claims()) {
      const auto range = ranges_.find(claim.storage);
      if (range != ranges_.end() && claim.use != Use::read) range->second.is_written = true;
    }
  }
}

void Scratch::allocate() {
  for (auto& [storage, range] : ranges_) {
    Backend& device = storage->backend();
    // Fusion has spared it so far, and must be free to spare its stand-in.
    if (storage->lacks_memory()) {
      range.begin = 0;
      range.is_blank = true;
      range.stand_in = make_blank(Access::make<Device>(device), DType::u8, std::array{range.end});
      continue;
    }
    {
      const std::lock_guard lock(device.mutex());
      range.is_blank = storage->zeros_owed() != 0;
    }
    if (!range.is_written && !range.is_blank) continue;
    if (range.end - range.begin >= ir::unknown_extent)
      throw OwnershipError("what a pointer from a bare address reaches cannot be copied");
    const auto lead =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(storage->data() + range.begin) % alignment);
    const std::int64_t bytes = lead + range.end - range.begin;
    range.stand_in = allocate_tensor(device.allocation_queue(), DType::u8, std::array{bytes},
                                     storage->is_pinned() ? Memory::pinned : Memory::device);
    range.stand_in.layout = bytes_between(lead, bytes);
  }
}

TensorData Scratch::substitute(const TensorData& view) const {
  if (view.layout.size() == 0) return view;
  const Range& range = ranges_.at(view.storage.get());
  if (!range.stand_in.storage) return view;
  TensorData moved{range.stand_in.storage, view.dtype, view.layout};
  moved.layout.offset += (range.stand_in.layout.offset - range.begin) / size_of(view.dtype);
  return moved;
}

void Scratch::restore_for(const Task& original) const {
  std::unordered_set<const Storage*> restored;
  for_each_view(original, [&](const TensorData& view) {
    const Range& range = ranges_.at(view.storage.get());
    if (!range.stand_in.storage || range.stand_in.storage->lacks_memory()) return;
    if (!restored.insert(view.storage.get()).second) return;
    const TensorData source{range.original, DType::u8, bytes_between(range.begin, range.end)};
    Pending restoring = (range.is_blank ? make_fill(range.stand_in, 0) : make_copy(range.stand_in, source)).run({});
    try {
      restoring.collect();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the stand-in is now as poisoned as the original.
    }
  });
}

}  // namespace safetile::detail::tuning
