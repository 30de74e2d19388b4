#include "backends/gpu/runtime/graph.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/gpu/runtime/graph_instance.hpp"
#include "backends/gpu/runtime/loaded_kernel.hpp"
#include "backends/gpu/runtime/support_code.hpp"

namespace safetile::detail::gpu {

// A node's flag has one address in every replay. This kernel follows a replay that may fail, moves the first fault to
// the flag of that replay, and clears the rest. A fault that poisons comes before any that declines, being a lower
// number.
const char* const fault_collector_source = R"(
extern "C" __global__ void safetile_collect_faults(unsigned* result, unsigned* flags, unsigned count, unsigned stride) {
  __shared__ unsigned first;
  if (threadIdx.x == 0) first = ~0u;
  __syncthreads();
  for (unsigned node = threadIdx.x; node < count; node += blockDim.x) {
    if (flags[node] == ~0u) continue;
    atomicMin(&first, node * stride + flags[node]);
    flags[node] = ~0u;
  }
  __syncthreads();
  if (threadIdx.x == 0 && first != ~0u) *result = first;
}
)";

namespace {

constexpr const char* collector_name = "safetile_collect_faults";
constexpr int collector_threads = 256;

bool any_may_fail(const KernelGraph& kernels) {
  return std::ranges::any_of(kernels.nodes, [](const KernelNode& node) { return node.code && node.code->may_fail(); });
}

bool any_prints(const KernelGraph& kernels) {
  return std::ranges::any_of(kernels.nodes, [](const KernelNode& node) {
    return node.code && static_cast<const Launchable&>(*node.code).prints();
  });
}

class LoadedGraph final : public Launchable {
 public:
  /// `collector` is null if no kernel may fail.
  LoadedGraph(std::shared_ptr<const KernelGraph> kernels, std::shared_ptr<GraphInstance> instance,
              FunctionHandle collector)
      : Launchable(nullptr, any_may_fail(*kernels), any_prints(*kernels)),
        kernels_(std::move(kernels)),
        instance_(std::move(instance)),
        collector_(collector) {
    for (const KernelNode& node : kernels_->nodes) {
      if (node.code) most_checks_ = std::max(most_checks_, node.code->check_count());
    }
  }

  void launch(StreamHandle stream, const ir::Invocation& invocation, const std::uint32_t* fault_flag) const override {
    const Chip& chip = instance_->chip();
    const ChipScope scope(chip);
    instance_->launch(stream, kernels_, invocation.arguments);
    if (!may_fail()) return;
    std::uint32_t* flags = kernels_->fault_flags;
    auto count = static_cast<std::uint32_t>(kernels_->nodes.size());
    auto stride = static_cast<std::uint32_t>(most_checks_);
    std::array<void*, 4> parameters{static_cast<void*>(&fault_flag), static_cast<void*>(&flags), &count, &stride};
    chip.check(chip.launch({collector_, 1, collector_threads, 0, parameters.data()}, stream),
               "collect the faults of a graph");
  }
  std::exception_ptr error_for(ir::Fault fault) const override {
    if (!fault) return nullptr;
    const int index = ir::check_index(*fault);
    return kernels_->nodes.at(index / most_checks_).code->error_for(index % most_checks_ + (*fault - index));
  }

  const std::shared_ptr<GraphInstance>& instance() const { return instance_; }

 private:
  std::shared_ptr<const KernelGraph> kernels_;
  std::shared_ptr<GraphInstance> instance_;
  FunctionHandle collector_;
  int most_checks_ = 1;
};

}  // namespace

std::shared_ptr<const Executable> GraphLinker::link(KernelGraph kernels, const Executable* previous) {
  const auto shared = std::make_shared<const KernelGraph>(std::move(kernels));
  std::shared_ptr<GraphInstance> instance;
  if (previous != nullptr) instance = static_cast<const LoadedGraph&>(*previous).instance();
  if (!instance || !instance->fits(*shared)) instance = std::make_shared<GraphInstance>(chip_, mutex_, shared);
  return std::make_shared<LoadedGraph>(shared, std::move(instance),
                                       any_may_fail(*shared) ? fault_collector() : nullptr);
}

FunctionHandle GraphLinker::fault_collector() {
  const std::lock_guard lock(compiling_);
  if (!collector_) collector_.emplace(chip_, support_code(chip_, fault_collector_source, collector_name));
  return collector_->function(collector_name);
}

}  // namespace safetile::detail::gpu
