// Tensors and views with their types erased: what the library's compiled code works on.
#pragma once

#include <safetile/detail/layout.hpp>
#include <safetile/device.hpp>

#include <memory>

namespace safetile::detail {

class Storage;

struct TensorData {
  std::shared_ptr<Storage> storage;  ///< Null once moved from.
  DType dtype = DType::none;
  Layout layout;

  /// This, or OwnershipError if it was moved from.
  const TensorData& live() const;
  /// Other elements of the same storage.
  TensorData with(const Layout& other) const { return {storage, dtype, other}; }
};

/// The way in to the private parts of the public classes, for safetile's own code.
struct Access {
  template <class Public, class... Parts>
  static Public make(Parts&&... parts) {
    return Public(static_cast<Parts&&>(parts)...);
  }
  template <class Public>
  static auto& data(Public& object) {
    return object.data_;
  }
};

TensorData make_filled(const Device& device, DType dtype, Integers shape, Bits value);
/// Reads as zeros, which are not written if its first use overwrites it all.
TensorData make_blank(const Device& device, DType dtype, Integers shape);
TensorData upload(const Device& device, DType dtype, Integers shape, const void* elements, std::int64_t count);
/// Waits, and writes the elements in row-major order.
void download(const TensorData& source, void* elements);
/// A row-major copy.
TensorData copy_to(const Device& device, const TensorData& source);
Device device_of(const TensorData& tensor);

}  // namespace safetile::detail
