#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/graph/graph_step.hpp"

namespace safetile::detail {

/// What several steps do to one storage, seen from outside: to read what they have written themselves is no read.
class NetUse {
 public:
  struct Part {
    Footprint footprint;
    Use use;
  };

  explicit NetUse(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}

  void add(const Footprint& footprint, Use use);
  /// Leaves only a few parts, which may take in elements that lie between those used.
  void limit_parts();

  const std::shared_ptr<Storage>& storage() const { return storage_; }
  const std::vector<Part>& parts() const { return parts_; }

 private:
  void join_parts(Use use);

  std::shared_ptr<Storage> storage_;
  std::vector<Part> parts_;
};

/// One for each storage that the steps touch.
std::vector<NetUse> find_net_uses(std::span<const GraphStep> steps);

}  // namespace safetile::detail
