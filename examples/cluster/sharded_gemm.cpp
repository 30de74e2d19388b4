// relu(A x B), with the inner axis cut among MPI ranks: each multiplies its shards, and an all-reduce adds the parts.
// Usage: mpirun -n RANKS sharded_gemm [cpu | gpu]
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <string_view>
#include <vector>

#include "examples/cluster/group.hpp"

namespace {

namespace st = safetile;
using st::dyn;

constexpr int rows = 150;
constexpr int columns = 200;
constexpr int depth = 333;
constexpr int skipped = 77;

const st::Kernel gemm{"gemm", [](st::Mut<float, 64, 64> c, st::Ref<float, dyn, dyn> a, st::Ref<float, dyn, dyn> b) {
  st::require(a.extent(1) == b.extent(0), "inner extents must agree");
  st::Tile<float, 64, 64> sum = 0;
  for (auto k : st::range(st::ceil_div(a.extent(1), 32)))
    sum = st::mma(st::load_tile<64, 32>(a, {c.index(0), k}), st::load_tile<32, 64>(b, {k, c.index(1)}), sum);
  c.store(sum);
}};

const st::Kernel relu{"relu", [](st::Mut<float, 8, 128> c) { c.store(st::max(c.load(), 0)); }};

/// The same on every rank.
std::vector<float> random_values(int count, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(engine);
  return values;
}

/// `a` is stored as [depth, rows], so that a shard of either is a range of its elements.
double largest_error(const std::vector<float>& a, const std::vector<float>& b, const std::vector<float>& c) {
  double largest = 0;
  for (int i = 0; i < rows * columns; ++i) {
    double sum = 0;
    for (int k = 0; k < depth; ++k) sum += double{a[k * rows + i / columns]} * b[k * columns + i % columns];
    const double error = std::abs(c[i] - std::max(sum, 0.0));
    largest = std::max(largest, std::isnan(error) ? INFINITY : error);
  }
  return largest;
}

bool is_right_on(const cluster::Group& group) {
  const std::vector<float> a = random_values(depth * rows, 1);
  const std::vector<float> b = random_values(depth * columns, 2);
  const int begin = depth * cluster::own_rank() / cluster::rank_count();
  const int count = depth * (cluster::own_rank() + 1) / cluster::rank_count() - begin;
  const auto shard_of = [&](std::span<const float> matrix, int width) {
    return st::from_host(group.device(), matrix.subspan(begin * width, count * width), {count, width});
  };
  const auto own_a = shard_of(a, rows);
  const auto own_b = shard_of(b, columns);
  auto c = st::zeros<float>(group.device(), {rows, columns});

  // The all-reduce declares what it writes, so it is ordered as a kernel is, in a graph too.
  const st::Graph layer = st::capture(st::launch(gemm, st::partition(c), own_a.transpose(), own_b)
                                          .then(group.all_reduce(c))
                                          .then(st::launch(relu, st::partition(c))));
  layer.replay().then(layer.replay()).sync();

  const double error = largest_error(a, b, c.to_host());
  std::printf("rank %d of %d on %s: largest error %.1e\n", cluster::own_rank(), cluster::rank_count(),
              group.device().name().c_str(), error);
  return error < 1e-4;
}

int run(std::string_view mode) {
  if (!mode.empty() && mode != "cpu" && mode != "gpu") {
    std::fputs("usage: mpirun -n RANKS sharded_gemm [cpu | gpu]\n", stderr);
    return 2;
  }
  const std::optional<cluster::Group> gpus = mode != "cpu" ? cluster::Group::of_gpus() : std::nullopt;
  if (!gpus && mode == "gpu") {
    std::puts("skipped: this needs NCCL, and a GPU for each rank");
    return skipped;
  }
  return is_right_on(gpus ? *gpus : cluster::Group::of_cpus()) ? 0 : 1;
}

}  // namespace

int main(int count, char** words) {
  // On the CPU, an external call runs on a thread of the runtime's.
  int threading = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_SERIALIZED, &threading);
  try {
    if (threading < MPI_THREAD_SERIALIZED) throw std::runtime_error("this MPI cannot be called from other threads");
    const int status = run(count > 1 ? words[1] : "");
    MPI_Finalize();
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
