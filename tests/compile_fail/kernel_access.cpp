// What a kernel may not do to its parameters.
#include "tests/compile_fail/mistake.hpp"

using Output = st::Mut<float, 8>;
using Input = st::Ref<float, 8>;
using Counters = st::Atomic<int, dyn>;

#if TWINS || A_STORE_TO_A_REF  // a Ref is read-only: declare the parameter as st::Mut
void store(Output z, Input x) { MISTAKE(x, z).store(x.load() + z.load()); }
#endif

#if TWINS || A_TILE_STORE_TO_A_REF  // a Ref is read-only: declare the parameter as st::Mut
void store_tile(Output z, Input x) { st::store_tile(MISTAKE(x, z), {0}, x.load()); }
#endif

#if TWINS || AN_OFFSET_STORE_TO_A_REF  // a Ref is read-only: declare the parameter as st::Mut
void store_at(Output z, Input x) { st::store_at(MISTAKE(x, z), {0}, x.load()); }
#endif

#if TWINS || A_SCATTER_TO_A_REF  // a Ref is read-only: declare the parameter as st::Mut
void scatter(Output z, Input x) { st::scatter(MISTAKE(x, z), {st::iota<8>()}, x.load(), st::all); }
#endif

#if TWINS || A_STORE_TO_A_ROW_OF_A_REF  // a Ref is read-only: declare the parameter as st::Mut
void store_row(st::Mut<float, 2, 8> z, st::Ref<float, 2, 8> x) { MISTAKE(x, z)[0].store(x[1].load()); }
#endif

#if TWINS || AN_ATOMIC_ON_A_MUT  // declare the parameter as st::Atomic, and pass st::atomic(t)
void count(st::Mut<int, 8> z, Counters a) { st::atomic_add(MISTAKE(z, a), {st::iota<8>()}, z.load(), st::all); }
#endif

#if TWINS || A_PLAIN_STORE_TO_AN_ATOMIC  // write an Atomic by index
void overwrite(st::Mut<int, 8> z, Counters a) { st::store_tile(MISTAKE(a, z), {a.extent(0)}, z.load()); }
#endif

#if TWINS || A_SCATTER_WITH_NO_MASK  // add st::mask(m), or st::all
void unmasked(Output z) { MISTAKE(st::scatter(z, {0}, 1), st::scatter(z, {0}, 1, st::all)); }
#endif

#if TWINS || A_BARE_CONDITION_AS_A_MASK  // wrap the condition in st::mask
void bare(Output z) { z.store(1, MISTAKE(z.valid(), st::mask(z.valid()))); }
#endif

#if TWINS || A_COPY_OF_A_MUT  // a Mut cannot be copied: pass it by reference
void fill(MISTAKE(Output, Output&) z);
void lend(Output z) { fill(z); }
#endif

#if TWINS || A_WHOLE_LOAD_OF_A_DYN_AXIS  // a dyn axis has no tile extent: use st::load_tile
void whole(Output z, st::Ref<float, dyn> x) { z.store(MISTAKE(x.load(), x.load_like(z))); }
#endif

#if TWINS || A_LOAD_OF_THE_WRONG_RANK  // give the tile one extent for each axis
void flat(st::Ref<float, dyn, dyn> x) { st::load_tile<8>(MISTAKE(x, x[0]), {0}); }
#endif

#if TWINS || TOO_FEW_INDICES  // give one index for each axis of the tensor
void element(st::Ref<float, dyn, dyn> x) { MISTAKE(x.at(0), x.at(0, 0)); }
#endif

#if TWINS || A_STORE_OF_THE_WRONG_TYPE  // is not the tensor's: convert it with st::cast
void retype(Output z, st::Ref<int, 8> x) { z.store(MISTAKE(x.load(), st::cast<float>(x.load()))); }
#endif

#if TWINS || A_STORE_OF_THE_WRONG_SHAPE  // change its extents, or use st::reshape
void resize(Output z, st::Ref<float, dyn> x) { z.store(st::load_tile<MISTAKE(4, 8)>(x, {0})); }
#endif
