// Tensors to and from other libraries, with no copy. It needs no header of DLPack's, and agrees with any.
#pragma once

#include <safetile/detail/dlpack_abi.hpp>
#include <safetile/tensor.hpp>
#include <safetile/view.hpp>

#include <optional>
#include <type_traits>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace safetile {
namespace detail {

/// Either kind of managed tensor.
struct Managed {
  Managed(DLManagedTensorVersioned* managed) : versioned(reinterpret_cast<dlpack::Versioned*>(managed)) {}
  Managed(DLManagedTensor* managed) : unversioned(reinterpret_cast<dlpack::Unversioned*>(managed)) {}

  /// Throws for a null pointer, or a version whose layout is unknown.
  const dlpack::Tensor& tensor() const;
  bool is_read_only() const { return versioned != nullptr && (versioned->flags & dlpack::read_only) != 0; }
  /// Calls its deleter.
  void release() const noexcept;

  dlpack::Versioned* versioned = nullptr;
  dlpack::Unversioned* unversioned = nullptr;
};

/// `none` for a type that safetile lacks.
DType dtype_for(dlpack::Type type);
/// For host memory, the device that SAFETILE_DEVICE names if that can reach it, and else the CPU.
Device device_for(dlpack::Device device);
/// A view that keeps nothing alive. Throws unless the tensor has this type and rank, and lies in the device's memory.
TensorData view_dlpack(const dlpack::Tensor& tensor, const Device& device, DType dtype, int rank);
TensorData import_dlpack(Managed managed, const Device& device, const Stream* ready, DType dtype, int rank,
                         bool is_writable);
DLManagedTensorVersioned* export_dlpack(const TensorData& tensor, bool is_writable, const Stream* consumer);
DLManagedTensor* export_unversioned_dlpack(const TensorData& tensor, const Stream* consumer);

template <class Source>
inline constexpr bool gives_writable_view =
    !std::is_const_v<typename decltype(std::declval<Source&>().view())::element_type>;

}  // namespace detail

/// A view of another library's tensor, whose elements must be ready. It takes `managed` over, and calls its deleter
/// once its views are gone and its work has ended; if it throws, `managed` is still the caller's. `T` must be const for
/// a tensor that is marked read-only.
template <class T, int Rank>
View<T, Rank> from_dlpack(detail::Managed managed, const std::optional<Device>& device = {}) {
  return detail::Access::make<View<T, Rank>>(
      detail::import_dlpack(managed, device ? *device : detail::device_for(managed.tensor().device), nullptr,
                            detail::dtype_of<T>, Rank, !std::is_const_v<T>));
}

/// The same for elements that are ready once `stream` has done what it holds by now. Work on any stream waits for that.
template <class T, int Rank>
View<T, Rank> from_dlpack(detail::Managed managed, const Stream& stream) {
  return detail::Access::make<View<T, Rank>>(
      detail::import_dlpack(managed, stream.device(), &stream, detail::dtype_of<T>, Rank, !std::is_const_v<T>));
}

/// A tensor or view for another library, read-only if it is const. It keeps the memory until its deleter is called.
/// This waits for the work on those elements; on a GPU, `consumer` may do the waiting in place of the host.
template <class Source>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(Source&& source, const std::optional<Stream>& consumer = {}) {
  return detail::export_dlpack(detail::Access::data(source), detail::gives_writable_view<Source>,
                               consumer ? &*consumer : nullptr);
}

/// The same for a library that knows only DLPack 0.x.
template <class Source>
[[nodiscard]] DLManagedTensor* to_unversioned_dlpack(Source&& source, const std::optional<Stream>& consumer = {}) {
  static_assert(detail::gives_writable_view<Source>,
                "DLPack 0.x cannot mark a tensor read-only: use st::to_dlpack, or export its clone()");
  return detail::export_unversioned_dlpack(detail::Access::data(source), consumer ? &*consumer : nullptr);
}

}  // namespace safetile
