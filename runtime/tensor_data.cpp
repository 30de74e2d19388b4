// Making tensors, and the transfers that the host waits for. Pageable memory never reaches a driver, which would
// copy it while the device's mutex is held: it passes through pinned pieces.
#include <fmt/core.h>
#include <safetile/detail/host_call.hpp>
#include <safetile/detail/tensor_data.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "partition/describe.hpp"
#include "runtime/process.hpp"
#include "runtime/transfer.hpp"

namespace safetile::detail {
namespace {

constexpr std::int64_t piece_bytes = std::int64_t{4} << 20;

std::int64_t bytes_of(const TensorData& tensor) { return tensor.layout.size() * size_of(tensor.dtype); }

TensorData without_storage(DType dtype, Integers shape) {
  TensorData tensor{nullptr, dtype, Layout::row_major(shape)};
  if (tensor.layout.size() > max_extent / size_of(dtype)) {
    throw ShapeError(fmt::format("shape {} is too large: it takes more than 2^62 bytes", describe(shape)));
  }
  return tensor;
}

Pending queue_copy(Queue& queue, const TensorData& target, const TensorData& source) {
  const Footprint written = footprint_of(target);
  const Footprint read = footprint_of(source);
  const std::array claims{Claim{target.storage.get(), &written, Use::overwrite},
                          Claim{source.storage.get(), &read, Use::read}};
  return submit(queue, claims, false, [&](const auto& outcome) {
    queue.copy(elements_of(target), elements_of(source), size_of(source.dtype), outcome);
  });
}

TensorData pack(Queue& queue, const TensorData& source) {
  TensorData packed = allocate_tensor(queue, source.dtype, source.layout.shape());
  if (bytes_of(packed) > 0) queue_copy(queue, packed, source);
  return packed;
}

void finish(const Pending& copy) {
  copy.ticket.queue->wait(copy.ticket.serial);
  if (copy.outcome) copy.outcome->collect(poisoned_tensor);
}

/// The bytes of a row-major tensor from `begin`, up to one piece of them.
TensorData piece_of(const TensorData& tensor, std::int64_t begin) {
  Layout line = Layout::row_major(std::array{std::min(piece_bytes, bytes_of(tensor) - begin)});
  line.offset = tensor.layout.offset * size_of(tensor.dtype) + begin;
  return {tensor.storage, DType::u8, line};
}

/// Memory of the caller's, which outlasts the copy because the caller waits for it.
TensorData borrow_like(const TensorData& tensor, const void* elements) {
  auto* const data = static_cast<std::byte*>(const_cast<void*>(elements));
  return {std::make_shared<Storage>(tensor.storage->backend(), data, bytes_of(tensor)), tensor.dtype,
          Layout::row_major(tensor.layout.shape())};
}

// In both directions the host copies one piece while the device copies another.
void upload_pieces(Queue& queue, const TensorData& target, const std::byte* elements) {
  std::array<TensorData, 2> staging;
  std::array<Pending, 2> copies;
  for (std::int64_t begin = 0; begin < bytes_of(target); begin += piece_bytes) {
    const std::size_t turn = begin / piece_bytes % 2;
    const TensorData piece = piece_of(target, begin);
    if (staging[turn].storage) {
      finish(copies[turn]);
    } else {
      staging[turn] = allocate_idle(queue, DType::u8, piece.layout.shape());
    }
    std::memcpy(address_of(staging[turn]), elements + begin, bytes_of(piece));
    copies[turn] = queue_copy(queue, piece, staging[turn].with(Layout::row_major(piece.layout.shape())));
  }
  for (const Pending& copy : copies) {
    if (copy.ticket.queue != nullptr) finish(copy);
  }
}

void download_pieces(Queue& queue, const TensorData& source, std::byte* elements) {
  std::array<TensorData, 2> staging;
  const auto start = [&](std::int64_t begin) {
    const TensorData piece = piece_of(source, begin);
    TensorData& staged = staging[begin / piece_bytes % 2];
    staged = staged.storage ? staged.with(Layout::row_major(piece.layout.shape()))
                            : allocate_tensor(queue, DType::u8, piece.layout.shape(), Memory::pinned);
    return queue_copy(queue, staged, piece);
  };
  Pending copy = start(0);
  for (std::int64_t begin = 0; begin < bytes_of(source); begin += piece_bytes) {
    finish(copy);
    if (begin + piece_bytes < bytes_of(source)) copy = start(begin + piece_bytes);
    const TensorData& staged = staging[begin / piece_bytes % 2];
    std::memcpy(elements + begin, address_of(staged), bytes_of(staged));
  }
}

std::uint64_t writes_to(const TensorData& tensor) {
  const std::lock_guard lock(tensor.storage->backend().mutex());
  return tensor.storage->history().writes();
}

}  // namespace

TensorData allocate_tensor(Queue& queue, DType dtype, Integers shape, Memory memory) {
  TensorData tensor = without_storage(dtype, shape);
  tensor.storage = std::make_shared<Storage>(queue, bytes_of(tensor), memory);
  return tensor;
}

TensorData allocate_idle(Queue& queue, DType dtype, Integers shape) {
  TensorData tensor = allocate_tensor(queue, dtype, shape, Memory::pinned);
  wait_for_conflicts(claim_whole(tensor));
  return tensor;
}

const TensorData& TensorData::live() const {
  if (storage) return *this;
  throw OwnershipError(
      "this tensor was moved from; if an operation was given it, use the tensor that its result hands back");
}

Device device_of(const TensorData& tensor) { return Access::make<Device>(tensor.live().storage->backend()); }

TensorData make_filled(const Device& device, DType dtype, Integers shape, Bits value) {
  Queue& queue = backend_of(device).allocation_queue();
  TensorData tensor = allocate_tensor(queue, dtype, shape);
  if (bytes_of(tensor) == 0) return tensor;
  submit(queue, std::array{claim_whole(tensor)}, false,
         [&](const auto& /*outcome*/) { queue.fill(address_of(tensor), tensor.layout.size(), size_of(dtype), value); });
  return tensor;
}

TensorData make_blank(const Device& device, DType dtype, Integers shape) {
  TensorData tensor = without_storage(dtype, shape);
  tensor.storage = std::make_shared<Storage>(backend_of(device), bytes_of(tensor));
  return tensor;
}

TensorData make_pinned(const Device& device, DType dtype, Integers shape) {
  TensorData tensor = allocate_idle(backend_of(device).transfer_queue(), dtype, shape);
  std::fill_n(address_of(tensor), bytes_of(tensor), std::byte{0});
  return tensor;
}

TensorData upload(const Device& device, DType dtype, Integers shape, const void* elements, std::int64_t count) {
  if (const std::int64_t needed = Layout::row_major(shape).size(); needed != count) {
    throw ShapeError(
        fmt::format("from_host was given {} elements, but shape {} has {}", count, describe(shape), needed));
  }
  Queue& queue = backend_of(device).transfer_queue();
  TensorData tensor = allocate_tensor(queue, dtype, shape);
  if (count == 0) return tensor;
  if (queue.backend().shares_host_memory()) {
    finish(queue_copy(queue, tensor, borrow_like(tensor, elements)));
  } else {
    upload_pieces(queue, tensor, static_cast<const std::byte*>(elements));
  }
  ++counters.transfers;
  return tensor;
}

void download(const TensorData& source, void* elements) {
  if (source.live().layout.size() == 0) return;
  Queue& queue = source.storage->backend().transfer_queue();
  const Footprint read = footprint_of(source);
  // Waiting here, and not in the queue, keeps it free for other threads.
  wait_for_conflicts({source.storage.get(), &read, Use::read});
  if (queue.backend().shares_host_memory()) {
    finish(queue_copy(queue, borrow_like(source, elements), source));
  } else {
    auto* const bytes = static_cast<std::byte*>(elements);
    const std::uint64_t writes = writes_to(source);
    if (source.layout.is_row_major()) download_pieces(queue, source, bytes);
    // Another thread's write may have come between two pieces. A copy on the device is made in one step.
    const bool may_be_torn = bytes_of(source) > piece_bytes && writes_to(source) != writes;
    if (!source.layout.is_row_major() || may_be_torn) download_pieces(queue, pack(queue, source), bytes);
  }
  ++counters.transfers;
}

TensorData copy_to(const Device& device, const TensorData& source) {
  if (device == device_of(source)) return pack(backend_of(device).default_queue(), source);
  std::vector<std::byte> staged(static_cast<std::size_t>(source.layout.size()) * size_of(source.dtype));
  download(source, staged.data());
  return upload(device, source.dtype, source.layout.shape(), staged.data(), source.layout.size());
}

}  // namespace safetile::detail
