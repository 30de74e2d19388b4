#include <safetile/kernels/conv2d.hpp>

#include "bench/peers/operations/operation.hpp"

namespace safetile::bench {
namespace {

Op<> conv2d(Arguments& given) {
  const auto both = [](int value) { return std::array{value, value}; };
  return kernels::conv2d(given.tensor<4>(0), given.tensor<4>(1), given.tensor<4>(2),
                         {.stride = both(given.take("stride")),
                          .padding = both(given.take("padding")),
                          .dilation = both(given.take("dilation")),
                          .groups = given.take("groups"),
                          .tile = {given.take("rows"), given.take("columns"), given.take("depth")},
                          .options = given.take_options()});
}

const bool registered = add_operation("conv2d", conv2d);

}  // namespace
}  // namespace safetile::bench
