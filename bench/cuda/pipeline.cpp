// Upload, compute and download in chunks, against the slowest of the three alone.
#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/cuda/data.hpp"

namespace safetile::bench {
namespace {

using Word = std::uint32_t;

constexpr int chunks = 32;
constexpr std::int64_t chunk_size = 1 << 21;
constexpr std::int64_t count = chunks * chunk_size;
constexpr int distinct_inputs = 251;

const Kernel stir{"stir", [](Mut<Word, 1024> z, Ref<Word, dyn> x, Index turns) {
  Tile<Word, 1024> value = x.load_like(z);
  for ([[maybe_unused]] auto turn : range(turns)) value = value * value + value + 1;
  z.store(value);
}};

auto chunk(auto& tensor, int i) { return tensor.slice(0, i * chunk_size, (i + 1) * chunk_size); }

class Pipeline {
 public:
  explicit Pipeline(int turns) : turns_(turns) {
    input_.write([](std::span<Word> elements) {
      for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = i % distinct_inputs;
    });
  }

  Op<> upload(int i) { return copy(chunk(x_, i), chunk(input_, i)); }
  Op<> compute(int i) { return launch(stir, partition(chunk(z_, i)), chunk(x_, i), turns_); }
  Op<> download(int i) { return copy(chunk(output_, i), chunk(z_, i)); }
  Op<> all_stages(int i) { return upload(i).then(compute(i)).then(download(i)); }

  /// Runs one of those on every chunk, and waits.
  Work over_chunks(Op<> (Pipeline::*stage)(int)) {
    return [this, stage] {
      for (int i = 0; i < chunks; ++i) (this->*stage)(i).async();
      gpu().sync();
    };
  }

  double count_wrong_outputs() const {
    std::vector<Word> expected;
    for (Word input = 0; input < distinct_inputs; ++input) {
      Word& value = expected.emplace_back(input);
      for (int turn = 0; turn < turns_; ++turn) value = value * value + value + 1;
    }
    std::int64_t wrong = 0;
    output_.read([&](std::span<const Word> elements) {
      for (std::size_t i = 0; i < elements.size(); ++i) wrong += elements[i] != expected[i % distinct_inputs] ? 1 : 0;
    });
    return static_cast<double>(wrong);
  }

 private:
  int turns_;
  Pinned<Word, 1> input_ = pinned<Word>(gpu(), {count});
  Pinned<Word, 1> output_ = pinned<Word>(gpu(), {count});
  Tensor<Word, 1> x_ = zeros<Word>(gpu(), {count});
  Tensor<Word, 1> z_ = zeros<Word>(gpu(), {count});
};

struct Peer {
  const char* name;
  Op<> (Pipeline::*stage)(int);
};

void compare_with_slowest(Comparison& comparison, int turns, const std::vector<Peer>& peers) {
  Pipeline pipeline(turns);
  const Work ours = pipeline.over_chunks(&Pipeline::all_stages);
  ours();
  comparison.check(pipeline.count_wrong_outputs(), 0);
  const Peer slowest = std::ranges::max(peers, {}, [&](const Peer& peer) {
    const Work alone = pipeline.over_chunks(peer.stage);
    return std::min(time_on_host(alone), time_on_host(alone));
  });
  comparison.race({slowest.name, bytes(sizeof(Word) * count), ours, pipeline.over_chunks(slowest.stage), time_on_host});
}

template <int Turns>
void compare_with_stages(Comparison& comparison) {
  compare_with_slowest(
      comparison, Turns,
      {{"upload", &Pipeline::upload}, {"compute", &Pipeline::compute}, {"download", &Pipeline::download}});
}

/// Chunks in one direction, by the CUDA runtime alone, on a stream and in buffers that nothing else uses.
class BareTransfer {
 public:
  explicit BareTransfer(cudaMemcpyKind direction) : direction_(direction) {
    check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    check_cuda(cudaMallocHost(&host_, sizeof(Word) * count), "cudaMallocHost");
    wait_for_gpu();
  }
  BareTransfer(const BareTransfer&) = delete;
  BareTransfer& operator=(const BareTransfer&) = delete;
  ~BareTransfer() {
    cudaFreeHost(host_);
    cudaStreamDestroy(stream_);
  }

  void queue(int i) const {
    Word* from = static_cast<Word*>(host_) + i * chunk_size;
    Word* to = address(device_) + i * chunk_size;
    if (direction_ == cudaMemcpyDeviceToHost) std::swap(from, to);
    check_cuda(cudaMemcpyAsync(to, from, sizeof(Word) * chunk_size, direction_, stream_), "cudaMemcpyAsync");
  }

 private:
  cudaMemcpyKind direction_;
  cudaStream_t stream_ = nullptr;
  void* host_ = nullptr;
  Tensor<Word, 1> device_ = zeros<Word>(gpu(), {count});
};

// A link that is slower in both directions at once than in one sets a limit that no schedule can pass.
void compare_with_link(Comparison& comparison) {
  Pipeline pipeline(1);
  const Work ours = pipeline.over_chunks(&Pipeline::all_stages);
  ours();
  comparison.check(pipeline.count_wrong_outputs(), 0);
  BareTransfer up(cudaMemcpyHostToDevice);
  BareTransfer down(cudaMemcpyDeviceToHost);
  const auto both = [&] {
    for (int i = 0; i < chunks; ++i) {
      up.queue(i);
      down.queue(i);
    }
    wait_for_gpu();
  };
  comparison.race({"bare copies", bytes(sizeof(Word) * count), ours, both, time_on_host});
}

const bool registered =
    add({.name = "cuda/pipeline/light_kernel", .goal = 0.91, .needs = gpu, .body = compare_with_stages<1>}) &&
    add({.name = "cuda/pipeline/light_kernel/duplex", .needs = gpu, .body = compare_with_link}) &&
    add({.name = "cuda/pipeline/heavy_kernel", .goal = 0.91, .needs = gpu, .body = compare_with_stages<2000>});

}  // namespace
}  // namespace safetile::bench
