// st::on_host of a kernel: a host stage whose code is a launch on the CPU over the packed elements.
#include "jit/host_launch.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "jit/kernel_state.hpp"
#include "jit/targets.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/hand_back.hpp"
#include "runtime/host_stage.hpp"

namespace safetile::detail {
namespace {

std::vector<Use> uses_of(const KernelState& kernel) {
  std::vector<Use> uses(kernel.function().parameters.size());
  for (std::size_t i = 0; i < uses.size(); ++i) uses[i] = kernel.use_of(i);
  return uses;
}

class HostLaunch final : public HostStage {
 public:
  HostLaunch(std::shared_ptr<KernelState> kernel, std::vector<Use> uses, std::span<LaunchArgument> arguments)
      : HostStage(arguments, std::move(uses)), kernel_(std::move(kernel)) {}

  std::string name() const override { return fmt::format("kernel '{}' on the host", kernel_->function().name); }
  void set_options(const Options& options) override { options_ = options; }
  void set_grid(const GridRequest& grid) override {
    grid_ = grid;
    // With no programs, nothing is stored.
    if (std::ranges::count(grid.extents, 0) > 0) keep_old_elements();
  }
  void drop_checks() override { checked_ = false; }

  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    std::vector<LaunchArgument> rebound = rebinding(arguments());
    auto launch = std::make_unique<HostLaunch>(kernel_, uses(), rebound);
    launch->options_ = options_;
    launch->grid_ = grid_;
    launch->checked_ = checked_;
    return on_same_stream(std::move(launch));
  }

 private:
  std::function<void()> bind(std::vector<HostArray> arrays, Location where) override {
    Backend& host = backend_of(fastest_host_device());
    std::vector<LaunchArgument> packed = arguments();
    for (std::size_t i = 0; i < packed.size(); ++i) {
      TensorData& tensor = packed[i].tensor;
      if (!tensor.storage) continue;
      tensor.layout = Layout::row_major(tensor.layout.shape());
      tensor.storage = std::make_shared<Storage>(host, static_cast<std::byte*>(arrays[i].data),
                                                 tensor.layout.size() * size_of(tensor.dtype));
    }
    const std::unique_ptr<Task> launch = launch_of(kernel_, packed);
    launch->set_queue({std::shared_ptr<void>(), &host.default_queue()});
    launch->set_options(options_);
    if (grid_) launch->set_grid(*grid_);
    if (!checked_) launch->drop_checks();
    return bind_on_host(*launch, where);
  }

  std::shared_ptr<KernelState> kernel_;
  Options options_;
  std::optional<GridRequest> grid_;
  bool checked_ = true;
};

}  // namespace

TaskHandle make_host_launch(const KernelBase& kernel, std::span<LaunchArgument> arguments) {
  try {
    return TaskHandle(new HostLaunch(kernel.state(), uses_of(*kernel.state()), arguments));
  } catch (Error& refusal) {
    hand_back_unmade(refusal, given_of(arguments));
    throw;
  }
}

}  // namespace safetile::detail
