// What st::fuse makes of plain launches, against those launches and against a kernel written by hand.
#include <fmt/core.h>
#include <safetile/kernels/attention.hpp>

#include "bench/cuda/data.hpp"
#include "bench/pipelines.hpp"

namespace safetile::bench {
namespace {

using Make = std::function<Op<>()>;

/// `ours` writes `got`, and `peer` writes `expected`.
template <class Output>
void race(Comparison& comparison, const char* peer_name, Amount amount, const Make& ours, const Output& got,
          const Make& peer, const Output& expected, double tolerance) {
  ours().sync();
  peer().sync();
  comparison.check(relative_error(got, expected), tolerance);
  comparison.race({peer_name, amount, [&] { ours().async(); }, [&] { peer().async(); }, time_on_gpu});
}

void compare_chain(Comparison& comparison, bool by_hand) {
  constexpr std::int64_t count = 1 << 27;
  auto x = normal<float>(1, count);
  auto got = poisoned<float>(count);
  auto expected = poisoned<float>(count);
  auto t = temporary<float>(gpu(), {count});
  auto u = temporary<float>(gpu(), {count});
  const Make peer = [&] {
    return by_hand ? launch(pipelines::unary<0, 1, 2, 3, 4, 5>, partition(expected), x)
                   : pipelines::six_launches(expected, x, t, u);
  };
  race(comparison, by_hand ? "by hand" : "unfused", bytes(8.0 * count),
       [&] { return fuse(pipelines::six_launches(got, x, t, u)); }, got, peer, expected, by_hand ? 1e-6 : 0);
}

void compare_layer(Comparison& comparison, int n) {
  auto a = normal<bf16>(1, n, n);
  auto b = normal<bf16>(2, n, n);
  auto bias = normal<bf16>(3, n);
  auto residual = normal<bf16>(4, n, n);
  auto got = poisoned<bf16>(n, n);
  auto expected = poisoned<bf16>(n, n);
  race(comparison, "by hand", flops(2.0 * n * n * n), [&] {
    return fuse(pipelines::layer_in_four(got, a, b, bias, residual));
  }, got, [&] { return launch(pipelines::whole_layer, partition(expected), a, b, bias, residual); }, expected, 6e-3);
}

void compare_attention(Comparison& comparison, int head) {
  constexpr int batches = 64;
  constexpr int length = 4096;
  auto q = normal<bf16>(1, batches, length, head);
  auto k = normal<bf16>(2, batches, length, head);
  auto v = normal<bf16>(3, batches, length, head);
  auto got = poisoned<bf16>(batches, length, head);
  auto expected = poisoned<bf16>(batches, length, head);
  const auto heads = [&](auto& tensor) { return tensor.reshape({1, batches, length, head}); };
  const float scale = 1 / std::sqrt(static_cast<float>(head));
  race(comparison, "the library", flops(4.0 * batches * length * length * head), [&] {
    return fuse(pipelines::attention_in_three(got, q, k, v, scale), {.online_reductions = true});
  }, got, [&] { return safetile::kernels::attention(heads(expected), heads(q), heads(k), heads(v)); }, expected, 6e-3);
}

bool add_all() {
  const auto add_one = [](const std::string& name, double goal, auto compare, auto setting) {
    add({.name = "cuda/fuse/" + name, .goal = goal, .needs = gpu, .body = [=](Comparison& comparison) {
      compare(comparison, setting);
    }});
  };
  add_one("chain/unfused", 4, compare_chain, false);
  add_one("chain/by_hand", 1 / 1.03, compare_chain, true);
  for (const int n : {4096, 8192}) add_one(fmt::format("layer/{}", n), 1 / 1.03, compare_layer, n);
  for (const int head : {128, 64}) add_one(fmt::format("attention/{}", head), 0.8, compare_attention, head);
  return true;
}

const bool registered = add_all();

}  // namespace
}  // namespace safetile::bench
