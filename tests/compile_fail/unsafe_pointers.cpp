// A raw pointer is asked for by name, on both sides of a launch.
#include <safetile/unsafe.hpp>

#include "tests/compile_fail/mistake.hpp"

using Counts = st::Tensor<int, 1>;

const st::Kernel poke{"poke", [](st::unsafe::Pointer<int> p) { p.store(0, 1); }};
const st::Kernel count{"count", [](st::Atomic<int, dyn> a) { st::atomic_add(a, {0}, 1, st::all); }};

#if TWINS || AN_ATOMIC_AS_A_POINTER  // this parameter is a Pointer: pass st::unsafe::pointer(t)
auto raw(Counts& a) { return st::launch(poke, MISTAKE(st::atomic(a), st::unsafe::pointer(a))); }
#endif

#if TWINS || AN_ADDRESS_AS_AN_ATOMIC  // only a Pointer takes an address
auto safe(Counts& a) { return st::launch(count, MISTAKE(st::unsafe::pointer(a), st::atomic(a))); }
#endif
