#include <safetile/kernels/decode_attention.hpp>

#include <numeric>
#include <optional>
#include <random>

#include "tests/products/suite.hpp"

namespace safetile::test {
namespace {

/// Sequences in shuffled pages. Every slot that none of them uses is NaN, and every unused entry of the table is -1.
struct Cache {
  Cache(std::vector<std::int32_t> sequence_lengths, int slots, int kv_head_count, int features)
      : lengths(std::move(sequence_lengths)),
        page_size(slots),
        kv_heads(kv_head_count),
        width(features),
        max_pages(ceil_div(std::ranges::max(lengths), page_size) + 1),
        table(lengths.size() * max_pages) {
    std::iota(table.begin(), table.end(), 0);
    std::shuffle(table.begin(), table.end(), std::mt19937(static_cast<unsigned>(table.size())));
    keys = filled(std::ssize(table) * page_size, std::int64_t{kv_heads} * width, not_a_number);
    values = keys;
    const Matrix noise = random_matrix(keys.rows, 2 * keys.columns, 1);
    for (int sequence = 0; sequence < std::ssize(lengths); ++sequence) {
      for (int token = 0; token < lengths[sequence]; ++token) {
        const std::int64_t row = slot(sequence, token);
        for (int column = 0; column < keys.columns; ++column) {
          keys.values[row * keys.columns + column] = noise(row, column);
          values.values[row * keys.columns + column] = noise(row, keys.columns + column);
        }
      }
      for (int entry = ceil_div(lengths[sequence], page_size); entry < max_pages; ++entry)
        table[sequence * max_pages + entry] = -1;
    }
  }

  std::int64_t slot(int sequence, int token) const {
    return std::int64_t{table[sequence * max_pages + token / page_size]} * page_size + token % page_size;
  }

  /// `queries` has a row for each head of each sequence.
  Matrix attend(const Matrix& queries, double scale) const {
    const std::int64_t group = queries.rows / std::ssize(lengths) / kv_heads;
    Matrix result{queries.rows, width};
    for (int i = 0; i < std::ssize(lengths) * kv_heads; ++i) {
      const int sequence = i / kv_heads;
      const auto own = [&](const Matrix& cache) {
        return generate(lengths[sequence], width, [&](auto token, auto feature) {
          return cache(slot(sequence, static_cast<int>(token)), i % kv_heads * width + feature);
        });
      };
      const Matrix scores =
          map(product(rows_of(queries, i * group, group), transposed(own(keys))), [&](double x) { return x * scale; });
      const Matrix heads = lengths[sequence] == 0 ? filled(group, width, 0) : product(row_softmax(scores), own(values));
      result.values.insert(result.values.end(), heads.values.begin(), heads.values.end());
    }
    return result;
  }

  std::vector<std::int32_t> lengths;
  int page_size;
  int kv_heads;
  int width;
  int max_pages;
  std::vector<std::int32_t> table;
  Matrix keys;  ///< A row for each slot.
  Matrix values;
};

template <class T>
struct Decoding {
  Decoding(const Device& device, const Cache& cache, int head_count)
      : batch(std::ssize(cache.lengths)),
        heads(head_count),
        queries(random_matrix(batch * heads, cache.width, 2)),
        o(device, queries.rows, cache.width),
        q(device, queries),
        keys(as_cache(device, cache, cache.keys)),
        // These lie head by head within a page.
        values(as_cache(device, cache, cache.values).permute({0, 2, 1, 3}).clone().permute({0, 2, 1, 3})),
        table(from_host(device, cache.table, {batch, cache.max_pages})),
        lengths(from_host(device, cache.lengths)) {}

  static View<T, 4> as_cache(const Device& device, const Cache& cache, const Matrix& slots) {
    return Placed<T>(device, slots)
        .view()
        .reshape({std::ssize(cache.table), cache.page_size, cache.kv_heads, cache.width});
  }

  Op<> operation(std::optional<double> scale = {}) {
    return kernels::decode_attention(o.view().reshape({batch, heads, queries.columns}),
                                     q.view().reshape({batch, heads, queries.columns}), keys, values, table, lengths,
                                     scale);
  }

  void check(const Cache& cache, std::optional<double> scale = {}) const {
    CHECK_HOLDS(o, cache.attend(queries, scale.value_or(1 / std::sqrt(cache.width))),
                {.relative = rounding_of<T>, .absolute = std::max(rounding_of<T>, 1e-5)});
  }

  std::int64_t batch;
  int heads;
  Matrix queries;
  Placed<T> o;
  Placed<T> q;
  View<T, 4> keys;
  View<T, 4> values;
  Tensor<std::int32_t, 2> table;
  Tensor<std::int32_t, 1> lengths;
};

template <class T>
void check_decoding(const Device& device, const Cache& cache, int heads, std::optional<double> scale = {}) {
  CAPTURE(cache.lengths, cache.page_size, cache.kv_heads, cache.width, heads);
  Decoding<T> decoding(device, cache, heads);
  decoding.operation(scale).sync();
  decoding.check(cache, scale);
}

TEST_CASE("decode attention reads only the slots within each length", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_decoding<bf16>(device, {{150, 0, 1, 32}, 16, 2, 128}, 8);
  check_decoding<f16>(device, {{70, 300}, 256, 1, 64}, 20, -0.5);
  check_decoding<float>(device, {{50, 24}, 24, 2, 80}, 2);
}

TEST_CASE("decode attention splits a long sequence, and gives the same bits on every run") {
  ON_EACH_DEVICE(device);
  const Cache cache({is_cuda(device) ? 40001 : device.name() == "sim:sm_90a" ? 4501 : 701}, 64, 1, 128);
  Decoding<bf16> decoding(device, cache, 4);
  decoding.operation().sync();
  decoding.check(cache);
  const std::vector<bf16> first = decoding.o.view().to_host();
  decoding.operation().sync();
  CHECK(decoding.o.view().to_host() == first);
}

TEST_CASE("decode attention takes each page size, and many sequences") {
  const Device device = Device::best();
  std::vector<std::int32_t> lengths(is_cuda(device) ? 70 : 5);
  for (int i = 0; i < std::ssize(lengths); ++i) lengths[i] = i * 129 % 600;
  check_decoding<bf16>(device, {lengths, GENERATE(1, 32, 128), 2, 128}, 8);
}

TEST_CASE("a graph of decode attention reads the lengths at each replay") {
  const Device device = Device::best();
  Cache cache({200, 200}, 32, 2, 128);
  Decoding<bf16> decoding(device, cache, 8);
  auto graph = capture(decoding.operation());
  for (const int length : {200, 33, 0}) {
    cache.lengths = {length, length};
    fill(decoding.lengths, length).then(graph.replay()).sync();
    decoding.check(cache);
  }
}

TEST_CASE("decode attention reports pages and lengths outside the cache") {
  ON_EACH_DEVICE(device);
  Decoding<bf16> decoding(device, {{40}, 16, 2, 128}, 8);
  const auto check = [&](int page, int length, const char* message) {
    fill(decoding.table, page).then(fill(decoding.lengths, length)).sync();
    CHECK_FAILS(decoding.operation(), KernelError, message);
  };
  check(4, 40, "a page outside the cache");
  check(-1, 40, "a page outside the cache");
  check(0, 65, "a length must be from 0");
  check(0, -1, "a length must be from 0");
}

TEST_CASE("decode attention takes empty batches and caches, and refuses shapes that do not fit") {
  const Device device = Device::best();
  const auto run = [&](int batch, int heads, int width, int rows) {
    auto o = full<bf16>(device, {batch, heads, width}, 1);
    const auto cache = zeros<bf16>(device, {0, 16, 2, width});
    kernels::decode_attention(o, o.clone(), cache, cache, zeros<std::int32_t>(device, {rows, 0}),
                              zeros<std::int32_t>(device, {batch}))
        .sync();
    return o.to_host();
  };
  CHECK(run(0, 2, 64, 0).empty());
  CHECK(run(1, 2, 64, 1) == std::vector<bf16>(128));
  CHECK_THROWS_WITH(run(1, 3, 64, 1), ContainsSubstring("q has 3 heads, and must have a multiple of the cache's 2"));
  CHECK_THROWS_WITH(run(1, 2, 136, 1), ContainsSubstring("at most 128"));
  CHECK_THROWS_WITH(run(1, 2, 64, 2), ContainsSubstring("page_table has shape [2, 0], and must have [1, 0]"));
}

}  // namespace
}  // namespace safetile::test
