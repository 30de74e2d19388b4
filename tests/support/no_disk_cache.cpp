// Linked into every test, so that one run by hand neither fills the user's cache nor depends on it.
#include <cstdlib>

[[gnu::constructor(101)]] static void turn_disk_cache_off() { setenv("SAFETILE_CACHE", "off", /*replace=*/0); }
