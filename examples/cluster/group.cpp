#include "examples/cluster/group.hpp"

#include <mpi.h>
#include <safetile/unsafe.hpp>

#include <stdexcept>
#include <string>

#ifdef HAS_NCCL
#include <cuda_runtime_api.h>
#include <nccl.h>
#endif

namespace cluster {

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int rank_count() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

Group Group::of_cpus() {
  try {
    return {st::Device::cpu(), nullptr};
  } catch (const st::DeviceError&) {
    return {st::Device::reference(), nullptr};
  }
}

#ifdef HAS_NCCL

namespace {

void check(ncclResult_t result) {
  if (result != ncclSuccess) throw std::runtime_error(std::string("NCCL: ") + ncclGetErrorString(result));
}

int rank_on_this_machine() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int rank = 0;
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_free(&machine);
  return rank;
}

void sum_by_nccl(void* communicator, void* stream, float* data, std::size_t count) {
  check(ncclAllReduce(data, data, count, ncclFloat, ncclSum, static_cast<ncclComm_t>(communicator),
                      static_cast<cudaStream_t>(stream)));
}

}  // namespace

std::optional<Group> Group::of_gpus() {
  const int index = rank_on_this_machine();
  int has_gpu = cudaSetDevice(index) == cudaSuccess ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &has_gpu, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (has_gpu == 0) return std::nullopt;

  ncclUniqueId id{};
  if (own_rank() == 0) check(ncclGetUniqueId(&id));
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  ncclComm_t communicator = nullptr;
  check(ncclCommInitRank(&communicator, rank_count(), id, own_rank()));
  return Group(st::Device::cuda(index), {communicator, ncclCommDestroy});
}

#else

namespace {

void sum_by_nccl(void* /*communicator*/, void* /*stream*/, float* /*data*/, std::size_t /*count*/) {
  throw std::logic_error("this example was built without NCCL");
}

}  // namespace

std::optional<Group> Group::of_gpus() { return std::nullopt; }

#endif

st::Op<> Group::all_reduce(const st::View<float, 2>& sums) const {
  const auto sum = [nccl = nccl_](void* stream, st::unsafe::Array<float, 2> array) {
    if (!array.is_row_major) throw std::invalid_argument("all_reduce needs a row-major tensor");
    if (nccl) return sum_by_nccl(nccl.get(), stream, array.data, array.size);
    MPI_Allreduce(MPI_IN_PLACE, array.data, static_cast<int>(array.size), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  };
  return st::unsafe::external("all-reduce", sum, st::partition(sums));
}

}  // namespace cluster
