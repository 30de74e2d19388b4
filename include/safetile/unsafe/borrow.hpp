// Another library's memory and streams. <safetile/unsafe.hpp> includes this.
#pragma once

#include <safetile/detail/foreign.hpp>
#include <safetile/view.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace safetile::unsafe {

/// A row-major view of memory on `device` that safetile does not own. It must outlive all work queued on the view.
template <class T, std::size_t Rank>
View<T, Rank> borrow(const Device& device, T* address, const detail::Integer (&shape)[Rank]) {
  return detail::Access::make<View<T, Rank>>(
      detail::borrow_memory(device, detail::dtype_of<T>, address, detail::to_array(shape), {}));
}

/// The same with strides, which count elements.
template <class T, std::size_t Rank>
View<T, Rank> borrow(const Device& device, T* address, const detail::Integer (&shape)[Rank],
                     const detail::Integer (&strides)[Rank]) {
  return detail::Access::make<View<T, Rank>>(
      detail::borrow_memory(device, detail::dtype_of<T>, address, detail::to_array(shape), detail::to_array(strides)));
}

/// As `borrow`, with or without strides, but it keeps a copy of `memory` until its views are gone and its work has
/// ended. Any thread may then drop that.
template <class T, std::size_t Rank>
View<T, Rank> adopt(const Device& device, std::shared_ptr<T> memory, const detail::Integer (&shape)[Rank]) {
  View<T, Rank> view = borrow(device, memory.get(), shape);
  detail::keep_with(detail::Access::data(view), std::move(memory));
  return view;
}

template <class T, std::size_t Rank>
View<T, Rank> adopt(const Device& device, std::shared_ptr<T> memory, const detail::Integer (&shape)[Rank],
                    const detail::Integer (&strides)[Rank]) {
  View<T, Rank> view = borrow(device, memory.get(), shape, strides);
  detail::keep_with(detail::Access::data(view), std::move(memory));
  return view;
}

/// Another library's `cudaStream_t` or `hipStream_t` on that GPU; null is the default stream. It must exist whenever
/// work is queued on it, and is not touched at any other time.
inline Stream borrow_stream(const Device& device, void* handle) { return detail::borrow_stream(device, handle); }

/// The vendor's stream behind any Stream; null on the CPU. safetile does not see the work that others queue there.
inline void* native_handle(const Stream& stream) { return detail::native_handle(stream); }

/// Throws the KernelError of a check that has failed, since the last call, in a replay of a graph that another library
/// captured from a borrowed stream. It does not wait for replays.
inline void check_captured(const Device& device) { detail::collect_captured_faults(device); }

}  // namespace safetile::unsafe
