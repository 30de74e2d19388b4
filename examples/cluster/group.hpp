// The ranks of an MPI job, each with one device, and the one collective that the example needs.
#pragma once

#include <safetile/safetile.hpp>

#include <memory>
#include <optional>

namespace cluster {

namespace st = safetile;

class Group {
 public:
  /// Each rank's CPU. MPI does the sums.
  static Group of_cpus();
  /// A GPU for each rank, with NCCL between them; nothing unless every rank can have one.
  static std::optional<Group> of_gpus();

  const st::Device& device() const { return device_; }
  /// The operation that adds up a row-major tensor over the ranks, in place. Every rank must run it, in one order.
  st::Op<> all_reduce(const st::View<float, 2>& sums) const;

 private:
  Group(st::Device device, std::shared_ptr<void> nccl) : device_(device), nccl_(std::move(nccl)) {}

  st::Device device_;
  std::shared_ptr<void> nccl_;  // The communicator; null on CPUs.
};

int own_rank();
int rank_count();

}  // namespace cluster
