#include <fmt/core.h>
#include <safetile/detail/tensor_data.hpp>
#include <safetile/errors.hpp>

#include <vector>

#include "partition/describe.hpp"
#include "runtime/process.hpp"
#include "runtime/submit.hpp"

namespace safetile::detail {
namespace {

std::int64_t bytes_of(const TensorData& tensor) { return tensor.layout.size() * size_of(tensor.dtype); }

TensorData allocate(Queue& queue, DType dtype, Integers shape) {
  TensorData tensor{nullptr, dtype, Layout::row_major(shape)};
  if (tensor.layout.size() > max_extent / size_of(dtype)) {
    throw ShapeError(fmt::format("shape {} is too large: it takes more than 2^62 bytes", describe(shape)));
  }
  tensor.storage = std::make_shared<Storage>(queue, bytes_of(tensor));
  return tensor;
}

Claim claim_new(const TensorData& tensor) {
  return {tensor.storage.get(), &tensor.storage->history().whole(), Use::overwrite};
}

TensorData pack(Queue& queue, const TensorData& source) {
  TensorData packed = allocate(queue, source.dtype, source.layout.shape());
  if (bytes_of(packed) == 0) return packed;
  const Footprint read = footprint_of(source);
  const std::array claims{claim_new(packed), Claim{source.storage.get(), &read, Use::read}};
  submit(queue, claims, false, [&](const auto& outcome) {
    queue.pack(address_of(packed), address_of(source), source.layout, size_of(source.dtype), outcome);
  });
  return packed;
}

}  // namespace

const TensorData& TensorData::live() const {
  if (storage) return *this;
  throw OwnershipError(
      "this tensor was moved from; if an operation was given it, use the tensor that its result hands back");
}

Device device_of(const TensorData& tensor) { return Access::make<Device>(tensor.live().storage->backend()); }

TensorData make_filled(const Device& device, DType dtype, Integers shape, Bits value) {
  Queue& queue = backend_of(device).allocation_queue();
  TensorData tensor = allocate(queue, dtype, shape);
  if (bytes_of(tensor) == 0) return tensor;
  submit(queue, std::array{claim_new(tensor)}, false,
         [&](const auto& /*outcome*/) { queue.fill(address_of(tensor), tensor.layout.size(), size_of(dtype), value); });
  return tensor;
}

TensorData make_blank(const Device& device, DType dtype, Integers shape) {
  TensorData tensor = allocate(backend_of(device).allocation_queue(), dtype, shape);
  tensor.storage->owe_zeros(bytes_of(tensor));
  return tensor;
}

TensorData upload(const Device& device, DType dtype, Integers shape, const void* elements, std::int64_t count) {
  if (const std::int64_t needed = Layout::row_major(shape).size(); needed != count) {
    throw ShapeError(
        fmt::format("from_host was given {} elements, but shape {} has {}", count, describe(shape), needed));
  }
  Queue& queue = backend_of(device).transfer_queue();
  TensorData tensor = allocate(queue, dtype, shape);
  if (count == 0) return tensor;
  submit(queue, std::array{claim_new(tensor)}, false, [&](const auto& /*outcome*/) {
    queue.upload(address_of(tensor), elements, bytes_of(tensor));
  }).collect();
  ++counters.transfers;
  return tensor;
}

void download(const TensorData& source, void* elements) {
  if (source.live().layout.size() == 0) return;
  Queue& queue = source.storage->backend().transfer_queue();
  Footprint read = footprint_of(source);
  // Waiting here, and not in the queue, keeps it free for other threads.
  wait_for_conflicts({source.storage.get(), &read, Use::read});
  const TensorData packed = source.layout.is_row_major() ? source : pack(queue, source);
  read = footprint_of(packed);
  const Pending copy =
      submit(queue, std::array{Claim{packed.storage.get(), &read, Use::read}}, false,
             [&](const auto& outcome) { queue.download(elements, address_of(packed), bytes_of(packed), outcome); });
  queue.wait(copy.ticket.serial);
  if (copy.outcome)
    copy.outcome->collect("this tensor is poisoned until it is overwritten, as work that led to it failed");
  ++counters.transfers;
}

TensorData copy_to(const Device& device, const TensorData& source) {
  if (device == device_of(source)) return pack(backend_of(device).default_queue(), source);
  std::vector<std::byte> staged(static_cast<std::size_t>(source.layout.size()) * size_of(source.dtype));
  download(source, staged.data());
  return upload(device, source.dtype, source.layout.shape(), staged.data(), source.layout.size());
}

}  // namespace safetile::detail
