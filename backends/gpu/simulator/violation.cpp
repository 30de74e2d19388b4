#include "backends/gpu/simulator/violation.hpp"

#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu::simulator {
namespace {

const char* mnemonic(const Instruction& instruction) {
  switch (instruction.code) {
    case Code::compute: return ir::info(instruction.opcode).name;
    case Code::move: return "move";
    case Code::pack: return "pack";
    case Code::pack_cast: return "pack_cast";
    case Code::unpack: return "unpack";
    case Code::widen_pair: return "widen_pair";
    case Code::pick_bytes: return "pick_bytes";
    case Code::compute_pair: return "compute_pair";
    case Code::thread_id: return "thread_id";
    case Code::block_id: return "block_id";
    case Code::block_count: return "block_count";
    case Code::parameter: return "parameter";
    case Code::shared_buffer: return "shared_buffer";
    case Code::load_global: return "load_global";
    case Code::store_global: return "store_global";
    case Code::atomic_global: return "atomic_global";
    case Code::load_shared: return "load_shared";
    case Code::store_shared: return "store_shared";
    case Code::atomic_shared: return "atomic_shared";
    case Code::print: return "print";
    case Code::raise: return "raise";
    case Code::shuffle_xor: return "shuffle_xor";
    case Code::shuffle_from: return "shuffle_from";
    case Code::load_matrix: return "load_matrix";
    case Code::store_matrix: return "store_matrix";
    case Code::mma: return "mma";
    case Code::warp_barrier: return "warp_barrier";
    case Code::barrier: return "barrier";
    case Code::barrier_arrive: return "barrier_arrive";
    case Code::cluster_barrier: return "cluster_barrier";
    case Code::copy_async: return "copy_async";
    case Code::copy_commit: return "copy_commit";
    case Code::copy_wait: return "copy_wait";
    case Code::mbarrier_init: return "mbarrier_init";
    case Code::mbarrier_arrive: return "mbarrier_arrive";
    case Code::mbarrier_expect: return "mbarrier_expect";
    case Code::mbarrier_wait: return "mbarrier_wait";
    case Code::tensor_load: return "tensor_load";
    case Code::tensor_store: return "tensor_store";
    case Code::store_commit: return "store_commit";
    case Code::store_wait: return "store_wait";
    case Code::proxy_fence: return "proxy_fence";
    case Code::warpgroup_mma: return "warpgroup_mma";
    case Code::warpgroup_fence: return "warpgroup_fence";
    case Code::warpgroup_commit: return "warpgroup_commit";
    case Code::warpgroup_wait: return "warpgroup_wait";
    case Code::set_registers: return "set_registers";
    case Code::launch_dependents: return "launch_dependents";
    case Code::await_predecessor: return "await_predecessor";
    case Code::branch: return "branch";
    case Code::loop: return "loop";
    case Code::exit_unless: return "exit_unless";
    case Code::hazard: return "hazard";
  }
  return "an unknown instruction";
}

}  // namespace

std::string describe(const Instruction& instruction) {
  if (instruction.location.file == nullptr) return mnemonic(instruction);
  return fmt::format("{} at {}", mnemonic(instruction), ir::to_string(instruction.location));
}

}  // namespace safetile::detail::gpu::simulator
