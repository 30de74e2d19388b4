#include "bench/harness/comparison.hpp"

int main(int argc, char** argv) { return safetile::bench::run_all(argc, argv); }
