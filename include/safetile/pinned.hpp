#pragma once

#include <safetile/on_host.hpp>
#include <safetile/tensor.hpp>

#include <array>
#include <span>
#include <utility>

namespace safetile {

/// A tensor in page-locked host memory, which its device can copy to and from while kernels run. It belongs to that
/// device, whose queue orders the uses of it and keeps it alive.
template <class T, int Rank>
class SAFETILE_CONSUMABLE Pinned : public Tensor<T, Rank> {
 public:
  /// Waits for the work that writes the elements, and for a call of `reader` with them as a `std::span<const T>`.
  /// As in any host stage, `reader` runs on a runtime thread and cannot use a device.
  template <class Reader>
  void read(Reader&& reader) const {
    detail::host_stage([&](std::span<const T> elements) { reader(elements); }, this->view())
        .on(Stream(this->device()))
        .sync();
  }
  /// The same, after all work on the elements, with a `std::span<T>`.
  template <class Writer>
  void write(Writer&& writer) {
    detail::host_stage([&](std::span<T> elements) { writer(elements); }, partition(this->view()))
        .on(Stream(this->device()))
        .sync();
  }

 private:
  friend detail::Access;
  SAFETILE_MAKES_LIVE explicit Pinned(detail::TensorData data)
      : Tensor<T, Rank>(detail::Access::make<Tensor<T, Rank>>(std::move(data))) {}
};

template <class T, int Rank>
struct detail::ArgumentTraits<Pinned<T, Rank>> : detail::ArgumentTraits<Tensor<T, Rank>> {};
template <class T, int Rank>
inline constexpr bool detail::is_tensor_or_view<Pinned<T, Rank>> = true;

/// A pinned buffer of zeros.
template <class T, std::size_t Rank>
Pinned<T, Rank> pinned(const Device& device, const std::array<std::int64_t, Rank>& shape) {
  return detail::Access::make<Pinned<T, Rank>>(detail::make_pinned(device, detail::dtype_of<T>, shape));
}
template <class T, std::size_t Rank>
Pinned<T, Rank> pinned(const Device& device, const detail::Integer (&shape)[Rank]) {
  return pinned<T>(device, detail::to_array(shape));
}
template <class T>
Pinned<T, 0> pinned(const Device& device, detail::NoAxes /*shape*/) {
  return pinned<T>(device, detail::no_axes);
}

}  // namespace safetile
