#include <safetile/kernels/packed_attention.hpp>

#include "tests/attention/suite.hpp"

namespace safetile::test {
namespace {

constexpr int heads = 4;
constexpr int kv_heads = 2;

/// A token's heads lie side by side in one row. Rows that no sequence has are NaN.
struct Packed {
  Packed(const Device& device, int token_count, int head_size, const std::vector<int>& bounds)
      : tokens(token_count),
        width(head_size),
        q(tokens_of(heads, 1, bounds)),
        k(tokens_of(kv_heads, 2, bounds)),
        v(tokens_of(kv_heads, 3, bounds)),
        placed_q(device, q),
        placed_k(device, k),
        placed_v(device, v),
        o(device, filled(tokens, q.columns, 7)),
        offsets(from_host(device, bounds)) {}

  Matrix tokens_of(int count, unsigned seed, const std::vector<int>& bounds) const {
    const Matrix noise = random_matrix(tokens, std::int64_t{count} * width, seed);
    return generate(tokens, noise.columns, [&](auto token, auto column) {
      return token >= bounds.front() && token < bounds.back() ? noise(token, column) : not_a_number;
    });
  }

  Op<> attend(bool causal) {
    const auto split = [&](Placed<bf16>& x, int count) { return x.view().reshape({tokens, count, width}); };
    return kernels::packed_attention(split(o, heads), split(placed_q, heads), split(placed_k, kv_heads),
                                     split(placed_v, kv_heads), offsets, {.causal = causal});
  }

  /// Puts the results for these sequences into `result`.
  Matrix expected(const std::vector<int>& bounds, bool causal, Matrix result) const {
    for (std::size_t s = 0; s + 1 < bounds.size(); ++s) {
      const int length = bounds[s + 1] - bounds[s];
      if (length == 0) continue;
      const auto by_head = [&](const Matrix& x) {
        return generate(x.columns / width * length, width, [&](auto row, auto column) {
          return x(bounds[s] + row % length, row / length * width + column);
        });
      };
      const Matrix found =
          expected_attention({1, heads, kv_heads, length, length, width, causal}, by_head(q), by_head(k), by_head(v)).o;
      for (std::int64_t row = 0; row < found.rows; ++row) {
        for (int column = 0; column < width; ++column)
          result.values[(bounds[s] + row % length) * result.columns + row / length * width + column] =
              found(row, column);
      }
    }
    return result;
  }

  int tokens;
  int width;
  Matrix q;
  Matrix k;
  Matrix v;
  Placed<bf16> placed_q;
  Placed<bf16> placed_k;
  Placed<bf16> placed_v;
  Placed<bf16> o;
  Tensor<int, 1> offsets;
};

TEST_CASE("packed sequences attend to themselves alone", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const std::vector bounds{3, 4, 4, 204, 333};
  Packed packed(device, 340, 128, bounds);
  packed.attend(true).sync();
  CHECK_HOLDS(packed.o, packed.expected(bounds, true, filled(340, packed.q.columns, 7)), attention_tolerance<bf16>);
}

TEST_CASE("a graph of packed attention follows new offsets, and bad ones write nothing") {
  ON_EACH_DEVICE(device);
  Packed packed(device, 100, 64, {0, 30, 100});
  auto graph = capture(packed.attend(false));
  Matrix expected = filled(100, packed.q.columns, 7);
  for (const std::vector<int>& bounds : {std::vector{0, 30, 100}, std::vector{10, 81, 90}}) {
    copy(packed.offsets, from_host(device, bounds)).then(graph.replay()).sync();
    expected = packed.expected(bounds, false, expected);
    CHECK_HOLDS(packed.o, expected, attention_tolerance<bf16>);
  }
  CHECK_FAILS(copy(packed.offsets, from_host(device, std::vector{0, 60, 50})).then(graph.replay()), KernelError,
              "offsets");
  CHECK_HOLDS(packed.o, expected, attention_tolerance<bf16>);
}

}  // namespace
}  // namespace safetile::test
