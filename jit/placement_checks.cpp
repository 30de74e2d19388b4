#include "jit/placement_checks.hpp"

#include <safetile/language.hpp>

#include <algorithm>
#include <array>
#include <bit>

#include "ir/placement.hpp"
#include "jit/host_launch.hpp"
#include "jit/kernel_state.hpp"
#include "runtime/transfer.hpp"

namespace safetile::detail {
namespace {

using ir::TileField;
using ir::Verdict;
using Word = std::int64_t;

/// A list of up to this many entries is checked by a single launch.
constexpr int short_list = 512;
/// What one program takes of a longer list of offsets in each turn.
constexpr int long_turn = 4096;
constexpr int tiles_per_program = 128;

template <int N>
Index worst_of(const Tile<int, N>& verdicts) {
  return cast<Word>(reshape<>(reduce_max<0>(verdicts)));
}

// Inserts each index into a hash set, which starts at element 1 of `set`; the verdict is element 0. Both must be zeros,
// but for a short list.
template <class I>
const Kernel check_unique{"check_indices", [](Mut<Word, short_list> copy, Atomic<Word, dyn> set, Ref<I, dyn> indices,
                                              Index limit, Scalar<std::uint64_t> shift) {
  constexpr int n = short_list;
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  const Index size = set.extent(0);
  const auto in_set = [&](const auto& slot) { return slot >= 0 && slot < size; };
  if_(indices.extent(0) <= n, [&] {
    for (auto turn : range(ceil_div(size, n))) {
      const auto slot = turn * n + iota<n>();
      atomic_store(set, {slot}, 0, mask(in_set(slot)));
    }
  });
  const auto index = cast<Word>(indices.load_like(copy));
  copy.store(index);
  const auto is_outside = copy.valid() && (index < 0 || index >= limit);
  Tile<int, n> verdicts = where(is_outside, Tile<int, n>(Verdict::outside), Verdict::accepted);
  Tile<bool, n> is_pending = copy.valid() && !is_outside;
  Tile<Word, n> hash = cast<Word>(cast<std::uint64_t>(index) * golden_ratio >> shift);
  while_([&] { return worst_of(cast<int>(is_pending)) != 0; }, [&] {
    const auto slot = (hash & (size - 2)) + 1;
    const auto holder = atomic_compare_exchange(set, {slot}, 0, index + 1, mask(is_pending && in_set(slot)));
    verdicts = where(is_pending && holder == index + 1, Verdict::disordered, verdicts);
    is_pending = is_pending && holder != 0 && holder != index + 1;
    hash = hash + 1;
  });
  const Index verdict = worst_of(verdicts);
  atomic_max(set, {Index(0)}, verdict, mask(verdict != Verdict::accepted && in_set(Index(0))));
}};

/// N segments, of which those past the last offset are empty.
template <int N>
struct Segments {
  Tile<Word, N> begin;
  Tile<Word, N> end;

  Tile<int, N> verdicts(const Index& limit) const {
    return where(begin < 0 || begin > limit, Verdict::outside,
                 where(end < begin, Tile<int, N>(Verdict::disordered), Verdict::accepted));
  }
  // A GPU has no instruction that divides integers.
  Tile<Word, N> tile_counts(const Index& tile) const {
    const auto padded = end - begin + (tile - 1);
    return if_((tile & (tile - 1)) == 0, [&] { return padded >> countr_zero(tile); }, [&] { return padded / tile; });
  }
};

template <int N, class I>
Segments<N> load_segments(const Ref<I, dyn>& offsets, const Index& first) {
  const Scalar<I> last = reshape<>(load_at<1>(offsets, {offsets.extent(0) - 1}));
  return {cast<Word>(load_at<N>(offsets, {first}, pad(last))), cast<Word>(load_at<N>(offsets, {first + 1}, pad(last)))};
}

// One program. With a `tile`, it also counts the tiles that come before each offset.
template <class I, int N>
const Kernel check_ascending{"check_offsets", [](Mut<Word, dyn> copy, Mut<Word, dyn> tiles_before, Ref<I, dyn> offsets,
                                                 Index limit, Index tile) {
  Tile<int, N> verdicts = Verdict::accepted;
  Tile<Word, 1> total = 0;
  for (auto turn : range(ceil_div(offsets.extent(0), N))) {
    const Segments<N> segments = load_segments<N>(offsets, turn * N);
    verdicts = max(verdicts, segments.verdicts(limit));
    store_tile(copy, {turn}, segments.begin);
    if_(tile > 0, [&] {
      const auto counts = segments.tile_counts(tile);
      store_tile(tiles_before, {turn}, total + scan_sum<0>(counts, {.exclusive = true}));
      total = total + reduce_sum<0>(counts);
    });
  }
  store_at(copy, {offsets.extent(0)}, reshape<1>(worst_of(verdicts)));
}};

using TileTable = Mut<Word, TileField::count, tiles_per_program>;
using PerTile = Tile<Word, tiles_per_program>;

// Finds each tile's segment by bisection, so that the programs with work come first and the spare ones last.
template <class OffsetAt, class TilesBefore>
void describe_tiles(const TileTable& table, const Index& count, const Index& levels, const Index& tile,
                    const Index& verdict, const OffsetAt& offset_at, const TilesBefore& tiles_before) {
  const PerTile number = table.origin(1) + iota<tiles_per_program>();
  PerTile segment = 0;
  for (auto level : range(levels)) {
    const PerTile later = min(segment + (Index(1) << (levels - 1 - level)), count);
    segment = where(tiles_before(later) <= number, later, segment);
  }
  const auto write = [&](int field, const PerTile& values) {
    store_at(table, {field, 0}, reshape<1, tiles_per_program>(values));
  };
  const PerTile begin = offset_at(segment);
  write(TileField::segment, where(segment < count && verdict == Verdict::accepted, segment, -1 - verdict));
  write(TileField::begin, begin);
  write(TileField::end, offset_at(segment + 1));
  write(TileField::origin, begin + (number - tiles_before(segment)) * tile);
}

// Each program checks and counts the whole list for itself.
template <class I>
const Kernel tiles_of_few{"find_segment_tiles",
                          [](TileTable table, Ref<I, dyn> offsets, Index limit, Index tile, Index levels) {
  const auto segments = load_segments<short_list>(offsets, 0);
  const auto reader_of = [](const Tile<Word, short_list>& list) {
    return [&list](const PerTile& at) { return gather(list, {min(max(at, 0), short_list - 1)}); };
  };
  const auto tiles_before = scan_sum<0>(segments.tile_counts(tile), {.exclusive = true});
  describe_tiles(table, offsets.extent(0) - 1, levels, tile, worst_of(segments.verdicts(limit)),
                 reader_of(segments.begin), reader_of(tiles_before));
}};

// From what check_ascending wrote.
const Kernel tiles_of_many{"find_segment_tiles", [](TileTable table, Ref<Word, dyn> copy, Ref<Word, dyn> tiles_before,
                                                    Index tile, Index levels) {
  const auto reader_of = [](const Ref<Word, dyn>& list) {
    return [&list](const PerTile& at) { return gather(list, {at}, mask(at >= 0 && at < list.extent(0))); };
  };
  const Index verdict = reshape<>(load_at<1>(copy, {copy.extent(0) - 1}));
  describe_tiles(table, tiles_before.extent(0) - 1, levels, tile, verdict, reader_of(copy), reader_of(tiles_before));
}};

// A graph keeps its tables, and the poison of a failed replay must not outlast their next writing.
// The kernel waits for these few programs, so they get more warps than their tiles would earn.
template <const auto& Checker, int Warps = 8, class... Arguments>
std::unique_ptr<Task> step_of(const Arguments&... given) {
  static const auto* const state =
      new std::shared_ptr<KernelState>(std::make_shared<KernelState>(Checker.state()->traced(), true));
  const auto bind = []<class X>(const X& argument) -> LaunchArgument {
    if constexpr (std::is_integral_v<X>) {
      return {.scalar = static_cast<Bits>(argument)};
    } else {
      return {.tensor = argument};
    }
  };
  std::array arguments{bind(given)...};
  std::unique_ptr<Task> launch = launch_of(*state, arguments);
  launch->set_options({.warps = Warps});
  return launch;
}

TensorData allocate_words(Queue& queue, std::int64_t count) {
  return allocate_tensor(queue, DType::i64, std::array{count});
}

TensorData part_of(const TensorData& words, std::int64_t begin, std::int64_t count) {
  return words.with(words.layout.slice(0, begin, begin + count, 1));
}

template <class I>
std::unique_ptr<Task> survey(const TensorData& copy, const TensorData& tiles_before, const TensorData& offsets,
                             std::int64_t limit, int tile) {
  if (offsets.layout.size() <= short_list)
    return step_of<check_ascending<I, short_list>>(copy, tiles_before, offsets, limit, tile);
  return step_of<check_ascending<I, long_turn>, 32>(copy, tiles_before, offsets, limit, tile);
}

template <class Visitor>
std::unique_ptr<Task> with_type_of(const TensorData& list, const Visitor& visit) {
  return list.dtype == DType::i32 ? visit(std::int32_t{}) : visit(std::int64_t{});
}

}  // namespace

PlacementCheck check_indices(Queue& queue, const TensorData& indices, std::int64_t limit) {
  const std::int64_t count = indices.layout.size();
  // The set is at most a quarter full, so probes are few. Only indices inside the tensor enter it.
  const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::min(count, limit)))) + 2;
  const std::int64_t set_size = 1 + (std::int64_t{1} << std::min(bits, 60));
  const TensorData words = allocate_words(queue, count + set_size);
  const TensorData set = part_of(words, count, set_size);
  PlacementCheck check{part_of(words, 0, count + 1)};
  if (count == 0 || count > short_list) check.steps.emplace_back(make_fill(set, 0).release());
  check.steps.push_back(with_type_of(indices, [&]<class I>(I) {
    return step_of<check_unique<I>>(part_of(words, 0, count), set, indices, limit, 64 - bits);
  }));
  return check;
}

PlacementCheck check_segments(Queue& queue, const TensorData& offsets, std::int64_t limit) {
  PlacementCheck check{allocate_words(queue, offsets.layout.size() + 1)};
  check.steps.push_back(with_type_of(
      offsets, [&]<class I>(I) { return survey<I>(check.table, part_of(check.table, 0, 0), offsets, limit, 0); }));
  return check;
}

PlacementCheck check_segment_tiles(Queue& queue, const TensorData& offsets, std::int64_t limit, int tile) {
  const std::int64_t entries = offsets.layout.size();
  const std::int64_t count = entries - 1;
  // Each segment that is not empty has a first element and a tile for it; the other elements fill whole tiles. One
  // program is there to report bad offsets.
  const std::int64_t filled = std::min(count, limit);
  const std::int64_t tiles = count == 0 ? 0 : std::max<std::int64_t>(filled + (limit - filled) / tile, 1);
  const std::int64_t table_size = TileField::count * tiles;
  const bool is_short = entries <= short_list;
  const TensorData words = allocate_words(queue, table_size + (is_short ? 0 : 2 * entries + 1));
  PlacementCheck check{words.with(Layout::row_major(std::array{std::int64_t{TileField::count}, tiles}))};
  const auto levels = std::bit_width(static_cast<std::uint64_t>(count));
  if (is_short) {
    check.steps.push_back(with_type_of(
        offsets, [&]<class I>(I) { return step_of<tiles_of_few<I>>(check.table, offsets, limit, tile, levels); }));
    return check;
  }
  const TensorData copy = part_of(words, table_size, entries + 1);
  const TensorData tiles_before = part_of(words, table_size + entries + 1, entries);
  check.steps.push_back(
      with_type_of(offsets, [&]<class I>(I) { return survey<I>(copy, tiles_before, offsets, limit, tile); }));
  check.steps.push_back(step_of<tiles_of_many, 4>(check.table, copy, tiles_before, tile, levels));
  return check;
}

}  // namespace safetile::detail
