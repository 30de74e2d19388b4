#include <safetile/kernels/attention_backward.hpp>

#include "bench/peers/operations/attention.hpp"

namespace safetile::bench {
namespace {

Op<> backward(Arguments& given) {
  const auto heads = [&](std::size_t position) { return given.tensor<4>(position); };
  return kernels::attention_backward(heads(0), heads(1), heads(2), heads(3), heads(4), heads(5), heads(6), heads(7),
                                     given.tensor<3, float>(8), take_attention_options(given));
}

const bool registered = add_operation("attention/backward", backward);

}  // namespace
}  // namespace safetile::bench
