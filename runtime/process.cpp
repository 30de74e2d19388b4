#include "runtime/process.hpp"

#include <cstdio>

namespace safetile::detail {
namespace {

constinit thread_local bool is_in_host_stage = false;

}  // namespace

constinit Counters counters;
constinit unsigned fork_generation = 0;
constinit std::atomic<int> HostStageScope::in_process{0};

HostStageScope::HostStageScope() {
  is_in_host_stage = true;
  ++in_process;
}

HostStageScope::~HostStageScope() {
  --in_process;
  is_in_host_stage = false;
}

bool HostStageScope::is_open_on_this_thread() { return is_in_host_stage; }

void warn(std::string_view what, std::string_view detail) noexcept {
  std::fprintf(stderr, "safetile: %.*s%.*s\n", static_cast<int>(what.size()), what.data(),
               static_cast<int>(detail.size()), detail.data());
}

}  // namespace safetile::detail
