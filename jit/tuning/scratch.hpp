#pragma once

#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "runtime/step.hpp"

namespace safetile::detail::tuning {

/// Stand-ins for all that trials would change. The views of one storage share a stand-in, where they overlap and
/// align as they did. What is only read needs none.
class Scratch {
 public:
  /// Notes the tensors of a prepared task.
  void include(Task& task);
  /// Throws DeviceError if there is no room, and OwnershipError for memory that has no known end.
  void allocate();

  /// The same view of the stand-in, if it has one.
  TensorData substitute(const TensorData& view) const;
  /// Gives the stand-ins that a task has the values that the originals have now, and waits.
  void restore_for(const Task& original) const;

 private:
  /// The bytes of one storage from the first to the last that any task uses.
  struct Range {
    std::shared_ptr<Storage> original;
    std::int64_t begin = std::numeric_limits<std::int64_t>::max();
    std::int64_t end = 0;
    bool is_written = false;
    /// An unused temporary, which a capture must still find unused.
    bool is_blank = false;
    TensorData stand_in{};
  };

  void include(const TensorData& view);

  std::unordered_map<Storage*, Range> ranges_;
};

}  // namespace safetile::detail::tuning
