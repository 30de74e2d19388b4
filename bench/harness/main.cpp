#include <cstdlib>

#include "bench/harness/comparison.hpp"

int main(int argc, char** argv) {
  setenv("SAFETILE_CACHE", "off", /*replace=*/1);
  return safetile::bench::run_all(argc, argv);
}
