// Host stages and copies keep the rules of a launch.
#include <span>

#include "tests/compile_fail/mistake.hpp"

using Vector = st::Tensor<float, 1>;

#if TWINS || A_HOST_STAGE_THAT_CAPTURES  // a host stage cannot capture
auto scale(Vector& z, [[maybe_unused]] float a) {
  return st::on_host(MISTAKE([a](std::span<float> y) { y[0] *= a; }, [](std::span<float> y) { y[0] *= 2; }),
                     st::partition(z));
}
#endif

#if TWINS || A_POINTER_FOR_A_HOST_STAGE  // a host stage takes tensors, partitions and plain values
auto scale_by(Vector& z, float a) {
  return st::on_host([](std::span<float> /*y*/, auto /*factor*/) {}, st::partition(z), MISTAKE(&a, a));
}
#endif

#if TWINS || A_HOST_STAGE_THAT_WRITES_A_PLAIN_TENSOR  // pass st::partition(t) for each std::span<T> that it writes
auto clear(Vector& z) {
  return st::on_host([](std::span<float> y) { y[0] = 0; }, MISTAKE(z, st::partition(z)));
}
#endif

#if TWINS || A_COPY_TO_A_CONST_TENSOR  // a const tensor cannot be written
auto assign(Vector& z, const Vector& x) { return MISTAKE(st::copy(x, z), st::copy(z, x)); }
#endif
