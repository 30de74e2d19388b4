// Other libraries' memory, streams and calls, with their types erased.
#pragma once

#include <safetile/detail/task.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace safetile::detail {

/// With no strides, it is row-major. Work on it is ordered with all other work that safetile queues on those bytes.
TensorData borrow_memory(const Device& device, DType dtype, const void* address, Integers shape, Integers strides);
TensorData borrow_address(const Device& device, DType dtype, const void* address);
/// For a tensor that was just borrowed: keeps `owner` until its views are gone and its work has ended.
void keep_with(const TensorData& tensor, std::shared_ptr<const void> owner);
/// Every element from the tensor's first to its last, on one axis.
TensorData as_pointer(const TensorData& tensor);

Stream borrow_stream(const Device& device, void* handle);
void* native_handle(const Stream& stream);
void collect_captured_faults(const Device& device);
/// Queues an empty step that reads or writes the tensor. So the stream waits for safetile's earlier work on it, and
/// later work waits for what the stream holds by now.
Pending note_foreign_use(const Stream& stream, const TensorData& tensor, bool writes);

/// The device address and layout of one argument of an external call.
struct ExternalArray {
  void* data;
  Layout layout;
};

/// Called with its state, the vendor's stream, and an array for each argument.
struct ExternalFunction {
  void (*call)(const void* state, void* stream, const ExternalArray* arrays);
  std::shared_ptr<const void> state;
};

enum class ExternalUse : std::uint8_t { read, update, overwrite };

/// Moves from `arguments`; `declared` has an entry for each.
TaskHandle make_external_call(std::string_view name, ExternalFunction function, std::span<LaunchArgument> arguments,
                              std::span<const ExternalUse> declared);

}  // namespace safetile::detail
