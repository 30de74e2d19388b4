// What the host may not pass to a kernel.
#include <utility>

#include "tests/compile_fail/mistake.hpp"

using Vector = st::Tensor<float, 1>;
using Counts = st::Tensor<int, 1>;

const st::Kernel copy{"copy", [](st::Mut<float, 8> z, st::Ref<float, dyn> x) { z.store(x.load_like(z)); }};
const st::Kernel count{"count", [](st::Atomic<int, dyn> a, st::Scalar<int> n) { st::atomic_add(a, {0}, n, st::all); }};

#if TWINS || A_PLAIN_TENSOR_AS_A_MUT  // this parameter is a Mut: pass st::partition(t)
auto plain(Vector& z, const Vector& x) { return st::launch(copy, MISTAKE(z, st::partition(z)), x); }
#endif

#if TWINS || A_CONST_TENSOR_AS_A_MUT  // a const tensor cannot be written: remove the const
auto constant(MISTAKE(const, ) Vector& z) { return st::partition(z); }
#endif

#if TWINS || A_VIEW_OF_A_CONST_TENSOR_AS_A_MUT  // cannot be written: take it from a non-const tensor
auto constant_view(MISTAKE(const, ) Vector& z) { return st::partition(z.slice(0, 0, 8)); }
#endif

#if TWINS || A_CONST_TENSOR_AS_AN_ATOMIC  // give st::atomic a non-const variable
auto constant_counts(MISTAKE(const, ) Counts& a) { return st::atomic(a); }
#endif

#if TWINS || A_PARTITION_AS_A_REF  // this parameter is a Ref: pass a plain tensor or view
auto read(Vector& z, Vector& x) { return st::launch(copy, st::partition(z), MISTAKE(st::partition(x), x)); }
#endif

#if TWINS || A_PLAIN_TENSOR_AS_AN_ATOMIC  // this parameter is an Atomic: pass st::atomic(t)
auto shared(Counts& a) { return st::launch(count, MISTAKE(a, st::atomic(a)), 1); }
#endif

#if TWINS || A_TENSOR_AS_A_SCALAR  // this parameter is a Scalar: pass a number
auto tensor(Counts& a) { return st::launch(count, st::atomic(a), MISTAKE(a, 1)); }
#endif

#if TWINS || A_FRACTION_AS_AN_INTEGER_SCALAR  // does not fit an integer Scalar: pass an integer
auto fraction(Counts& a) { return st::launch(count, st::atomic(a), MISTAKE(1.5, 1)); }
#endif

#if TWINS || AN_ARGUMENT_OF_THE_WRONG_TYPE  // wrong element type: pass one of the type that the kernel declares
auto mistyped(Vector& z, MISTAKE(Counts, Vector) & x) { return st::launch(copy, st::partition(z), x); }
#endif

#if TWINS || AN_ARGUMENT_OF_THE_WRONG_RANK  // wrong rank: reshape it
auto misranked(Vector& z, st::Tensor<float, 2>& x) {
  return st::launch(copy, st::partition(z), MISTAKE(x, x.reshape({8})));
}
#endif

#if TWINS || A_SPARE_ARGUMENT  // pass one argument for each Ref, Mut, Atomic and Scalar
auto spare(Counts& a) { return MISTAKE(st::launch(count, st::atomic(a), 1, 2), st::launch(count, st::atomic(a), 1)); }
#endif

#if TWINS || A_LAUNCH_OF_A_NAMED_PARTITION  // a partition cannot be copied: use std::move
auto named(st::Partition<float, 1> z, const Vector& x) { return st::launch(copy, MISTAKE(z, std::move(z)), x); }
#endif

#if TWINS || FRACTIONS_AS_INDICES  // give indices and offsets the type int32_t or int64_t
auto listed(Vector& z, const MISTAKE(Vector, Counts) & slots) { return st::partition(z).at(slots); }
#endif

#if TWINS || A_FRACTION_AS_A_POSITION  // give window its position as an integer
auto windowed(Vector& z) { return st::partition(z).window(0, MISTAKE(1.5, 1), 8); }
#endif
