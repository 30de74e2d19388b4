#include <safetile/kernels/attention_backward.hpp>

#include "tests/attention/suite.hpp"

namespace safetile::test {
namespace {

void add_rows(Matrix& to, std::int64_t first, const Matrix& rows) {
  for (std::size_t i = 0; i < rows.values.size(); ++i) to.values[first * to.columns + i] += rows.values[i];
}

// The error of a sum of rounded terms follows the size of its like, not its own.
Tolerance tolerance_for(const Matrix& expected) {
  double largest = 0;
  for (const double value : expected.values) largest = std::max(largest, std::abs(value));
  return {.absolute = 2 * rounding_of<bf16> * largest};
}

void check_gradients(const Device& device, const Heads& size) {
  CAPTURE(size.heads, size.queries, size.keys, size.width, size.causal);
  const Matrix q = size.random_q(1);
  const Matrix k = size.random_k(2);
  const Matrix v = size.random_k(3);
  const Matrix d_o = size.random_q(4);
  Matrix dq;
  Matrix dk = filled(k.rows, k.columns, 0);
  Matrix dv = dk;
  for (int head = 0; head < size.batch * size.heads; ++head) {
    const auto of_queries = [&](const Matrix& x) {
      return rows_of(x, std::int64_t{head} * size.queries, size.queries);
    };
    const auto of_keys = [&](const Matrix& x) { return rows_of(x, size.first_key(head), size.keys); };
    const Matrix weights = weights_of(size, q, k, head).weights;
    const Matrix d_weights = product(of_queries(d_o), transposed(of_keys(v)));
    const Matrix mean = reduce(zip(weights, d_weights, std::multiplies{}), 1, std::plus{});
    const Matrix d_scores =
        zip(weights, zip(d_weights, mean, std::minus{}), [&](double a, double b) { return a * b * size.scale(); });
    append(dq, product(d_scores, of_keys(k)));
    add_rows(dk, size.first_key(head), product(transposed(d_scores), of_queries(q)));
    add_rows(dv, size.first_key(head), product(transposed(weights), of_queries(d_o)));
  }

  const Expected forward = expected_attention(size, q, k, v);
  Placed<bf16> placed_q(device, q);
  Placed<bf16> placed_k(device, k);
  Placed<bf16> placed_v(device, v);
  Placed<bf16> placed_o(device, forward.o);
  Placed<bf16> placed_d_o(device, d_o);
  Placed<float> lse(device, forward.lse, Layout::dense);
  Placed<bf16> found_dq(device, q.rows, q.columns);
  Placed<bf16> found_dk(device, k.rows, k.columns);
  Placed<bf16> found_dv(device, k.rows, k.columns);
  kernels::attention_backward(size.like_q(found_dq), size.like_k(found_dk), size.like_k(found_dv),
                              size.like_q(placed_d_o), size.like_q(placed_q), size.like_k(placed_k),
                              size.like_k(placed_v), size.like_q(placed_o),
                              lse.view().reshape({size.batch, size.heads, size.queries}), {.causal = size.causal})
      .sync();
  CHECK_HOLDS(found_dq, dq, tolerance_for(dq));
  CHECK_HOLDS(found_dk, dk, tolerance_for(dk));
  CHECK_HOLDS(found_dv, dv, tolerance_for(dv));
}

TEST_CASE("the gradients of attention are right", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_gradients(device, {1, 2, 1, 201, 150, 128, true});
  check_gradients(device, {2, 1, 1, 30, 61, 64});
}

TEST_CASE("the gradients of attention on many programs") {
  ON_EACH_DEVICE(device);
  if (!is_cuda(device) && !is_full_run()) SKIP("it runs on a GPU, and in a full run");
  for (const bool causal : {false, true}) {
    check_gradients(device, {is_cuda(device) ? 9 : 1, 8, 8, 140, 140, 128, causal});
    check_gradients(device, {1, 2, 1, 333, 700, 64, causal});
  }
}

}  // namespace
}  // namespace safetile::test
