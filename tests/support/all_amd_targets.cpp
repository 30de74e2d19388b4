// Linked into the suites that always simulate every AMD target; the others do so only in a full run.
#include <cstdlib>

[[gnu::constructor(101)]] static void simulate_all_amd_targets() { setenv("SAFETILE_ALL_AMD", "1", /*replace=*/0); }
