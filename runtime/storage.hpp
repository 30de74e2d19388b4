#pragma once

#include <safetile/detail/tensor_data.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/backend.hpp"
#include "runtime/history.hpp"

namespace safetile::detail {

enum class Memory : std::uint8_t { device, pinned };

/// One allocation on a device. Its destructor does not wait: it queues the release behind every step that uses the
/// memory, so queued work needs no reference to it. Neither end of its life may hold the device's mutex.
class Storage {
 public:
  Storage(Queue& queue, std::int64_t bytes, Memory memory = Memory::device);
  /// An st::temporary, which gets its memory when its address or history is first asked for. That takes the device's
  /// mutex, so a step asks while it is prepared.
  Storage(Backend& backend, std::int64_t bytes);
  /// Memory that belongs to someone else, and is not freed.
  Storage(Backend& backend, std::byte* data, std::int64_t bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  Backend& backend() const { return backend_; }
  std::byte* data() { return placed().data_; }
  /// For checks alone: the address, or while there is none, one that no other storage has.
  const std::byte* nominal_data() const { return lacks_memory() ? nominal_data_ : data_; }
  std::int64_t bytes() const { return bytes_; }
  /// One that has been exported is no longer, as others may read it.
  bool is_temporary() const { return nominal_data_ != nullptr && share_.load(std::memory_order_relaxed) == nullptr; }
  bool lacks_memory() const { return lack_.load(std::memory_order_acquire) == Lack::memory; }
  bool is_pinned() const { return pinned_bytes_ > 0; }
  bool is_in_host_memory() const { return is_pinned() || backend_.shares_host_memory(); }
  bool is_borrowed() const { return borrowed_; }
  /// All of its bytes.
  const Footprint& whole() { return placed().whole_; }
  /// Needs the device's mutex.
  History& history() {
    SharedMemory::Share* const share = placed().share_.load(std::memory_order_relaxed);
    return share != nullptr ? share->history() : history_;
  }

  /// From now on, work on it is ordered with that on any other shared storage that has the same bytes.
  void share();
  /// For borrowed memory, before any other thread knows it: shares it when its address or history is first asked for.
  void share_later() { lack_.store(bytes_ > 0 ? Lack::share : Lack::nothing, std::memory_order_relaxed); }
  /// For borrowed memory, before any other thread knows it: what to keep until its work has ended.
  void keep(std::shared_ptr<const void> owner) { owner_ = std::move(owner); }
  /// Notes that another library's graph uses it, which may be replayed at any time, so it is never given up.
  /// Needs the device's mutex.
  void note_capture() { is_captured_ = true; }

  /// How many bytes should read as zeros, and have not been written yet. Guarded by the device's mutex.
  std::int64_t zeros_owed() const { return zeros_owed_; }
  void owe_zeros(std::int64_t bytes) { zeros_owed_ = bytes; }
  /// Notes that fusion has left out what was to be written here. It owes zeros again, but reading them is an error.
  void fuse_away();
  /// Valid while it owes zeros.
  bool is_fused_away() const { return is_fused_away_; }

 private:
  struct Remains;
  /// What it must get before its first use.
  enum class Lack : std::uint8_t { nothing, memory, share };

  Storage& placed() {
    if (lack_.load(std::memory_order_acquire) != Lack::nothing) [[unlikely]]
      take_place();
    return *this;
  }
  void take_place();
  // These two need the device's mutex.
  void allocate(Queue& queue);
  void join_shared_memory();

  Backend& backend_;
  std::byte* data_ = nullptr;
  std::atomic<Lack> lack_{Lack::nothing};
  bool is_fused_away_ = false;
  bool is_captured_ = false;
  std::atomic<SharedMemory::Share*> share_{nullptr};
  std::int64_t zeros_owed_ = 0;
  std::int64_t pinned_bytes_ = 0;
  bool borrowed_ = false;
  std::int64_t bytes_;
  const std::byte* nominal_data_ = nullptr;
  History history_;  // Unless it has a share.
  Footprint whole_;
  std::shared_ptr<const void> owner_;
};

/// The device address of element (0, ..., 0).
inline std::byte* address_of(const TensorData& tensor) {
  return tensor.storage->data() + tensor.layout.offset * size_of(tensor.dtype);
}

inline Footprint footprint_of(const TensorData& tensor) {
  return {address_of(tensor), tensor.layout, size_of(tensor.dtype)};
}

}  // namespace safetile::detail
