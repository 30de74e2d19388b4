#pragma once

#include <future>

#include "jit/targets.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {

/// Holds up one queue of a device of its own, so that a test decides what is still in flight.
class Gate {
 public:
  Gate() = default;
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  const Device& device() const { return device_; }
  /// Work that is queued on `stream` from now on waits for open().
  void hold(const Stream& stream) { launch(stop_, partition(token_)).on(stream).async(); }
  /// The same for the device's own stream.
  void hold() { launch(stop_, partition(token_)).async(); }
  void open() {
    if (!std::exchange(is_open_, true)) opener_.set_value();
  }

 private:
  static Device make_device(const std::shared_future<void>& opened) {
    return detail::make_host_device("gated", [opened](const auto& traced, const auto& facts) -> detail::HostCode {
      if (traced.name != "stop") return detail::compile_for_reference(traced, facts);
      return [opened](const auto& /*invocation*/) {
        opened.wait();
        return detail::ir::Fault();
      };
    });
  }

  static inline const Kernel stop_{"stop", [](Mut<int> /*token*/) {}};

  bool is_open_ = false;
  std::promise<void> opener_;
  Device device_ = make_device(opener_.get_future().share());
  Tensor<int, 0> token_ = zeros<int>(device_, {});
};

}  // namespace safetile::testing
