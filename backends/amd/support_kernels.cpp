#include "backends/amd/support_kernels.hpp"

#include "backends/amd/toolchain.hpp"

namespace safetile::detail::amd {
namespace {

// The names of CUDA C++ that the shared kernels use.
constexpr const char* preamble = R"(
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
struct Along { unsigned x; };
#define threadIdx Along{__builtin_amdgcn_workitem_id_x()}
#define blockIdx Along{__builtin_amdgcn_workgroup_id_x()}
#define blockDim Along{__builtin_amdgcn_workgroup_size_x()}
#define gridDim Along{__builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x()}
#define atomicMin(address, value) __atomic_fetch_min(address, value, __ATOMIC_RELAXED)
#define __syncthreads() \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
)";

}  // namespace

const char* const waiter_source = R"(
extern "C" __global__ void safetile_await_signal(unsigned* word) {
  while (__atomic_load_n(word, __ATOMIC_ACQUIRE) == 0) __builtin_amdgcn_s_sleep(16);
}
)";

std::vector<std::byte> compile_support_kernels(const std::string& source, std::string_view name,
                                               const gpu::Target& target) {
  return compile_code_object(preamble + source, std::string(name), target.name).bytes;
}

}  // namespace safetile::detail::amd
