// Groups within a block. A group of fixed size holds nothing: all follows from threadIdx and blockDim.
#pragma once

#pragma clang force_cuda_host_device begin
namespace cooperative_groups {

// These have no bodies, so a kernel that needs one is refused under its name.
void grid_wide_sync();
void sync_of_a_tile_of_several_warps();
void nested_tile_without_its_parent_type();
template <class T>
T exchange_in_a_tile_of_several_warps(T value);

struct thread_block {
  static dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
  static dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
  static dim3 group_dim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
  static dim3 dim_threads() { return group_dim(); }
  static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static void sync() { __syncthreads(); }
};
inline thread_block this_thread_block() { return {}; }

struct grid_group {
  static bool is_valid() { return true; }
  static dim3 block_index() { return thread_block::group_index(); }
  static dim3 dim_blocks() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
  static dim3 group_dim() { return dim_blocks(); }
  static unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block_rank() {
    return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned long long size() { return num_blocks() * thread_block::size(); }
  static unsigned long long num_threads() { return size(); }
  static void sync() { grid_wide_sync(); }
};
inline grid_group this_grid() { return {}; }

namespace details {

inline unsigned first_lane(unsigned size) { return thread_block::thread_rank() % 32 / size * size; }

template <class T>
struct Pieces {
  using Piece =
      std::conditional_t<sizeof(T) % 4 == 0, unsigned, std::conditional_t<sizeof(T) % 2 == 0, uint16_t, uint8_t>>;
  static constexpr int count = sizeof(T) / sizeof(Piece);
  Piece pieces[count];
};

}  // namespace details

#define SAFETILE_TILE_SHUFFLE(name)                                           \
  template <class T>                                                          \
  static T name(T value, unsigned lane) {                                     \
    if constexpr (N > 32) {                                                   \
      return exchange_in_a_tile_of_several_warps(value);                      \
    } else if constexpr (std::is_class_v<T>) {                                \
      auto parts = __builtin_bit_cast(details::Pieces<T>, value);             \
      for (int i = 0; i < details::Pieces<T>::count; ++i) {                   \
        parts.pieces[i] = __##name##_sync(lanes(), parts.pieces[i], lane, N); \
      }                                                                       \
      return __builtin_bit_cast(T, parts);                                    \
    } else {                                                                  \
      return __##name##_sync(lanes(), value, lane, N);                        \
    }                                                                         \
  }

template <unsigned N, class Parent = void>
struct thread_block_tile {
  using Whole = std::conditional_t<std::is_void_v<Parent>, thread_block, Parent>;

  thread_block_tile() = default;
  template <class Other>
  thread_block_tile(const thread_block_tile<N, Other>&) {
    // Its meta_group_rank would count from the wrong parent.
    if constexpr (!std::is_same_v<typename thread_block_tile<N, Other>::Whole, Whole>) {
      nested_tile_without_its_parent_type();
    }
  }

  static constexpr unsigned size() { return N; }
  static constexpr unsigned num_threads() { return N; }
  static unsigned thread_rank() { return thread_block::thread_rank() % N; }
  static unsigned meta_group_rank() { return Whole::thread_rank() / N; }
  static unsigned meta_group_size() { return (Whole::size() + N - 1) / N; }

  static unsigned lanes() {
    if constexpr (N >= 32) {
      return 0xffffffffu;
    } else {
      return ((1u << N) - 1) << details::first_lane(N);
    }
  }
  static void sync() {
    if constexpr (N > 32) {
      sync_of_a_tile_of_several_warps();
    } else {
      __syncwarp(lanes());
    }
  }

  SAFETILE_TILE_SHUFFLE(shfl)
  SAFETILE_TILE_SHUFFLE(shfl_up)
  SAFETILE_TILE_SHUFFLE(shfl_down)
  SAFETILE_TILE_SHUFFLE(shfl_xor)

  static unsigned ballot(int predicate) {
    if constexpr (N > 32) {
      return exchange_in_a_tile_of_several_warps(predicate);
    } else if constexpr (N == 32) {
      return __ballot_sync(lanes(), predicate);
    } else {
      return (__ballot_sync(lanes(), predicate) & lanes()) >> details::first_lane(N);
    }
  }
  static int any(int predicate) { return ballot(predicate) != 0; }
  static int all(int predicate) { return ballot(!predicate) == 0; }
  template <class T>
  static unsigned match_any(T value);
  template <class T>
  static unsigned match_all(T value, int& predicate);
};

template <unsigned N>
thread_block_tile<N> tiled_partition(const thread_block&) {
  return {};
}
template <unsigned N, unsigned M, class Parent>
thread_block_tile<N, thread_block_tile<M, Parent>> tiled_partition(const thread_block_tile<M, Parent>&) {
  return {};
}
inline thread_block_tile<1> this_thread() { return {}; }

template <unsigned MaxBlockSize = 1024>
struct block_tile_memory {};
template <unsigned MaxBlockSize>
thread_block this_thread_block(block_tile_memory<MaxBlockSize>&) {
  return {};
}

struct thread_group {
  unsigned threads;

  explicit thread_group(unsigned threads) : threads(threads) {}
  thread_group(const thread_block&) : threads(thread_block::size()) {}
  template <unsigned N, class Parent>
  thread_group(const thread_block_tile<N, Parent>&) : threads(N) {}

  unsigned size() const { return threads; }
  unsigned num_threads() const { return threads; }
  unsigned thread_rank() const { return thread_block::thread_rank() % threads; }
  void sync() const {
    if (threads == thread_block::size()) {
      __syncthreads();
    } else if (threads <= 32) {
      __syncwarp(0xffffffffu >> (32 - threads) << details::first_lane(threads));
    } else {
      sync_of_a_tile_of_several_warps();
    }
  }
};
inline thread_group tiled_partition(const thread_group&, unsigned threads) { return thread_group(threads); }

// Which threads are coalesced depends on the scheduler, so nothing that makes such a group has a body.
struct coalesced_group : thread_block_tile<32> {};
coalesced_group coalesced_threads();
template <class Group>
coalesced_group binary_partition(const Group& group, bool predicate);
template <class Group, class Label>
coalesced_group labeled_partition(const Group& group, Label label);
template <class Group, class... Rest>
void memcpy_async(const Group& group, Rest...);
template <class Group>
void wait(const Group& group);

template <class Group>
void sync(const Group& group) {
  group.sync();
}
template <class Group>
void synchronize(const Group& group) {
  group.sync();
}
template <class Group>
auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
auto group_size(const Group& group) {
  return group.size();
}

#define SAFETILE_COMBINER(name, value)             \
  template <class T>                               \
  struct name {                                    \
    T operator()(T a, T b) const { return value; } \
  };
SAFETILE_COMBINER(plus, a + b)
SAFETILE_COMBINER(less, b < a ? b : a)
SAFETILE_COMBINER(greater, a < b ? b : a)
SAFETILE_COMBINER(bit_and, a& b)
SAFETILE_COMBINER(bit_or, a | b)
SAFETILE_COMBINER(bit_xor, a ^ b)

template <unsigned N, class Parent, class T, class Op>
T reduce(const thread_block_tile<N, Parent>& tile, T value, Op op) {
  for (int offset = N / 2; offset > 0; offset /= 2) value = op(value, tile.shfl_xor(value, offset));
  return value;
}

template <unsigned N, class Parent, class T, class Op = plus<T>>
T inclusive_scan(const thread_block_tile<N, Parent>& tile, T value, Op op = {}) {
  for (unsigned offset = 1; offset < N; offset *= 2) {
    T below = tile.shfl_up(value, offset);
    if (tile.thread_rank() >= offset) value = op(value, below);
  }
  return value;
}

template <unsigned N, class Parent, class T, class Op = plus<T>>
T exclusive_scan(const thread_block_tile<N, Parent>& tile, T value, Op op = {}) {
  T below = tile.shfl_up(inclusive_scan(tile, value, op), 1);
  return tile.thread_rank() == 0 ? T{} : below;
}

}  // namespace cooperative_groups
#pragma clang force_cuda_host_device end
