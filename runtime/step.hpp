#pragma once

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/submit.hpp"
#include "runtime/task.hpp"

namespace safetile::detail {

struct GraphStep;

/// Most steps have few enough arguments for these to need no allocation.
template <class T>
using PerArgument = boost::container::small_vector<T, 6>;

template <class T>
std::span<const T> span_of(const PerArgument<T>& values) {
  return {values.data(), values.size()};
}

/// An operation that has no parts: a launch, fill, copy, host stage or external call. Once prepared, it is described
/// by what it reads and writes and by the calls that it makes on a queue, and may make them any number of times.
class Step : public Task {
 public:
  void set_options(const Options& /*options*/) override {}
  void set_grid(const GridRequest& /*grid*/) override {}
  void set_queue(std::shared_ptr<Queue> queue) final { stream_ = std::move(queue); }
  void drop_checks() override {}
  void list_steps(std::vector<Step*>& steps) final { steps.push_back(this); }
  Pending enqueue() override;
  std::vector<TensorData> take_given() override { return {}; }

  /// They point into the step, and none is empty.
  virtual PerArgument<Claim> claims() const = 0;
  /// Whether it can raise an error of its own, and so always needs an outcome.
  virtual bool may_fail() const { return false; }
  /// Whether it may do more than write its tensors, as the user's own code may.
  virtual bool has_side_effects() const { return false; }
  /// Makes the step's calls, in order, with the device's mutex held. One call at most is given the outcome.
  virtual void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const = 0;
  /// For a graph, of a prepared copy.
  virtual GraphStep describe_for_graph() const = 0;

  Backend& device() const { return *device_; }
  const std::shared_ptr<Queue>& chosen_stream() const { return stream_; }
  /// The stream that the user chose, or else the device's queue for this lane.
  Queue& queue() const { return stream_ ? stream_->for_next_step() : device_->lane_queue(lane); }

  /// Steps in different lanes may overlap. Set by prepare, and moved on by each when_all around the step.
  Lane lane;

 protected:
  /// The device of the stream that the user chose, or null.
  Backend* chosen_device() const { return stream_ ? &stream_->backend() : nullptr; }
  /// That, or else the device on which this step, or the one that it is a copy of, was prepared; or null.
  Backend* known_device() const { return stream_ ? chosen_device() : device_; }
  /// For prepare. Throws DeviceError, starting with `what`, if the stream is another device's.
  void run_on(Backend& device, std::string_view what) {
    device.check_usable();
    if (stream_ && chosen_device() != &device) refuse_stream(device, what);
    device_ = &device;
  }
  /// For prepare. Throws DeviceError if another library is capturing the stream.
  void refuse_foreign_capture(std::string_view remedy) const;
  /// For copy: gives it this step's stream and device. A replay drops the stream.
  std::unique_ptr<Task> on_same_stream(std::unique_ptr<Step> copy) const {
    copy->stream_ = stream_;
    copy->device_ = device_;
    return copy;
  }

 private:
  [[noreturn]] void refuse_stream(const Backend& device, std::string_view what) const;

  Backend* device_ = nullptr;
  std::shared_ptr<Queue> stream_;
};

inline void visit_tensors(std::span<const LaunchArgument> arguments, const TensorVisitor& visit) {
  for (const LaunchArgument& argument : arguments) {
    if (argument.tensor.dtype != DType::none) visit(argument.tensor);
  }
}

/// Moves out the tensors that an operation was given.
inline std::vector<TensorData> given_of(std::span<LaunchArgument> arguments) {
  std::vector<TensorData> given;
  for (LaunchArgument& argument : arguments) {
    if (argument.given) [[unlikely]]
      given.push_back(std::move(argument.tensor));
  }
  return given;
}

}  // namespace safetile::detail
