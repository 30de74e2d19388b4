// What a kernel may not look like.
#include "tests/compile_fail/mistake.hpp"

using Output = st::Mut<float, 8>;

#if TWINS || A_CAPTURE_BY_VALUE  // a kernel must not capture: pass the value as an st::Scalar
void by_value([[maybe_unused]] float scale) {
  const st::Kernel k{"k", [MISTAKE(scale, )](Output z) { z.store(MISTAKE(scale, 2)); }};
}
#endif

#if TWINS || A_CAPTURE_BY_REFERENCE  // a kernel must not capture: pass the value as an st::Scalar
void by_reference([[maybe_unused]] float scale) {
  const st::Kernel k{"k", [MISTAKE(&, )](Output z) { z.store(MISTAKE(scale, 2)); }};
}
#endif

#if TWINS || A_FUNCTION_POINTER  // give st::Kernel a lambda
void clear(Output z) { z.store(0); }
const st::Kernel pointer{"k", MISTAKE(&clear, [](Output z) { clear(std::move(z)); })};
#endif

#if TWINS || AN_AUTO_PARAMETER  // spell out the type of each kernel parameter
const st::Kernel generic{"k", [](MISTAKE(auto, Output) z) { z.store(0); }};
#endif

#if TWINS || A_PLAIN_PARAMETER  // declare each parameter as st::Ref, st::Mut, st::Atomic or st::Scalar
const st::Kernel plain{"k", [](Output z, MISTAKE(float, st::Scalar<float>) a) { z.store(a); }};
#endif

#if TWINS || A_SPARE_CONSTANT  // give the lambda one trailing parameter for each constant
const st::Kernel spare{"k", [](MISTAKE(, int)) {}, 1};
#endif

#if TWINS || A_RETURNED_VALUE  // a kernel returns nothing: store its result to a Mut
const st::Kernel returning{"k", [](Output z) { return MISTAKE(z.load(), z.store(0)); }};
#endif

#if TWINS || A_TENSOR_OF_POINTERS  // a tensor holds bool, an integer
const st::Kernel pointers{"k", [](st::Ref<MISTAKE(float*, float), 8> x) { x.load(); }};
#endif

#if TWINS || AN_EXTENT_OF_ZERO  // give each axis an extent of at least 1, or st::dyn
const st::Kernel empty{"k", [](st::Ref<float, MISTAKE(0, 1)> x) { x.load(); }};
#endif
