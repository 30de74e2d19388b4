#include <safetile/kernels/attention.hpp>

#include "tests/attention/suite.hpp"

namespace safetile::test {
namespace {

template <class T>
struct Inputs {
  Inputs(const Device& device, const Heads& heads, Layout layout = Layout::aligned)
      : size(heads),
        q(size.random_q(1)),
        k(size.random_k(2)),
        v(size.random_k(3)),
        placed_q(device, q, layout),
        placed_k(device, k, layout),
        placed_v(device, v, layout),
        o(device, q.rows, size.width, layout) {}

  template <class... Rule>
  Op<> attend(const Rule&... rule) {
    return kernels::attention(size.like_q(o), size.like_q(placed_q), size.like_k(placed_k), size.like_k(placed_v),
                              {.causal = size.causal}, rule...);
  }
  void check(const ScoreRule& rule = {}) {
    CHECK_HOLDS(o, expected_attention(size, q, k, v, rule).o, attention_tolerance<T>);
  }

  Heads size;
  Matrix q;
  Matrix k;
  Matrix v;
  Placed<T> placed_q;
  Placed<T> placed_k;
  Placed<T> placed_v;
  Placed<T> o;
};

void check_plain(const Device& device, const Heads& size, Layout layout = Layout::aligned) {
  CAPTURE(size.heads, size.queries, size.keys, size.width, size.causal, layout);
  Inputs<bf16> inputs(device, size, layout);
  inputs.attend().sync();
  inputs.check();
}

TEST_CASE("attention is right at any length, with grouped queries and a causal mask", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_plain(device, {1, 2, 1, 200, 300, 128});
  check_plain(device, {2, 1, 1, 300, 330, 64, true});
  check_plain(device, {1, 2, 2, 1, 70, 64, true});
}

TEST_CASE("attention on many programs of uneven length") {
  ON_EACH_DEVICE(device);
  if (!is_cuda(device) && !is_full_run()) SKIP("it runs on a GPU, and in a full run");
  for (const bool causal : {false, true}) {
    check_plain(device, {3, is_cuda(device) ? 16 : 2, 2, 384, 300, 128, causal});
    check_plain(device, {1, 1, 1, 1000, 777, 64, causal});
  }
}

TEST_CASE("a head may have any size up to 128, and any alignment") {
  ON_EACH_DEVICE(device);
  check_plain(device, {1, 1, 1, 50, 40, 37, true}, Layout::dense);
}

TEST_CASE("a query that sees no key gives zeros, and a log-sum-exp of minus infinity") {
  ON_EACH_DEVICE(device);
  for (const int keys : {20, 0}) {
    Inputs<f16> in(device, {1, 2, 1, 60, keys, 64, true});
    Placed<float> lse(device, in.q.rows, 1, Layout::dense);
    kernels::attention(in.size.like_q(in.o), lse.view().reshape({1, 2, 60}), in.size.like_q(in.placed_q),
                       in.size.like_k(in.placed_k), in.size.like_k(in.placed_v), {.causal = true})
        .sync();
    in.check();
    CHECK_HOLDS(lse, expected_attention(in.size, in.q, in.k, in.v).lse, {.absolute = 1e-4});
  }
}

TEST_CASE("a rule may change the scores, with tensors and numbers of its own") {
  ON_EACH_DEVICE(device);
  Inputs<bf16> inputs(device, {1, 2, 2, 130, 130, 64, true});
  const auto slopes = from_host(device, std::vector{0.25F, 0.0625F});
  inputs
      .attend(
          [](auto scores, const auto& at, const auto& slope, auto cap) {
    return cap * fast::tanh(scores / cap) - slope.at(at.head) * cast<float>(at.query - at.key);
  }, slopes, 2.0F)
      .sync();
  inputs.check([](double score, int head, auto query, auto key) {
    return 2 * std::tanh(score / 2) - (head == 0 ? 0.25 : 0.0625) * static_cast<double>(query - key);
  });
}

TEST_CASE("a rule that returns bools is a mask") {
  ON_EACH_DEVICE(device);
  Inputs<bf16> inputs(device, {1, 1, 1, 60, 200, 64});
  inputs.attend([](auto /*scores*/, const auto& at) { return at.key >= 130 && at.key - 130 < at.query; }).sync();
  inputs.check([](double score, int /*head*/, auto query, auto key) {
    return key >= 130 && key - 130 < query ? score : -infinity;
  });
}

TEST_CASE("a scale too small for a float gives every key one weight") {
  const Device device = Device::reference();
  const auto x = from_host(device, std::vector<bf16>{1, 3}, {1, 1, 2, 1});
  auto o = zeros<bf16>(device, x.shape());
  kernels::attention(o, x, x, x, {.scale = 1e-60}).sync();
  for (const float mean : o.to_host()) CHECK(mean == 2);
}

TEST_CASE("attention says what is wrong with its arguments") {
  const Device device = Device::reference();
  const auto tensor = [&](int heads, int width) { return zeros<bf16>(device, {1, heads, 8, width}); };
  auto o = tensor(3, 64);
  const auto q = tensor(3, 64);
  CHECK_FAILS(kernels::attention(o, q, tensor(2, 64), tensor(2, 64)), ShapeError,
              "3 heads, which must be a multiple of the 2");
  CHECK_FAILS(kernels::attention(o, q, q, tensor(3, 32)), ShapeError,
              "v has shape [1, 3, 8, 32], and must have [1, 3, 8, 64]");
  CHECK_FAILS(kernels::attention(o, q, q, q, {.scale = -1}), Error, "must be positive");
  CHECK_FAILS(kernels::attention(o, q, q, q, {.scale = 1e39}), Error, "fit a float");
  CHECK_THROWS_AS(kernels::attention(o, o, q, q).sync(), OwnershipError);
  auto wide = tensor(1, 136);
  CHECK_FAILS(kernels::attention(wide, tensor(1, 136), tensor(1, 136), tensor(1, 136)), ShapeError, "at most 128");
  auto flat = tensor(1, 0);
  auto lse = zeros<float>(device, {1, 1, 8});
  CHECK_FAILS(kernels::attention(flat, lse, flat, flat, flat), ShapeError, "the head size is 0");
}

}  // namespace
}  // namespace safetile::test
