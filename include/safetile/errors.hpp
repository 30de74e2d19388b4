#pragma once

#include <safetile/detail/tensor_data.hpp>
#include <safetile/element.hpp>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

namespace safetile {

template <class T, int Rank>
class Tensor;

/// The base of everything that safetile throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// Hands back a tensor that was given to a refused launch; `index` counts those that were given, from 0.
  /// Throws OwnershipError if there is no such tensor, or it was taken already.
  template <class T, int Rank>
  Tensor<T, Rank> reclaim(std::size_t index = 0) const {
    return detail::Access::make<Tensor<T, Rank>>(take(index, detail::dtype_of<T>, Rank));
  }

 private:
  friend detail::Access;
  detail::TensorData take(std::size_t index, detail::DType dtype, int rank) const;

  std::shared_ptr<std::vector<detail::TensorData>> data_;  // Shared, as an exception must be copyable.
};

/// A launch could race, or a tensor was used after it was given away.
class OwnershipError : public Error {
 public:
  using Error::Error;
};

/// Extents do not fit each other, a kernel's signature or its `require`.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// A running kernel failed a check.
class KernelError : public Error {
 public:
  using Error::Error;
};

/// A kernel could not be traced or compiled.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// A device is missing, is the wrong one, or has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A bug in safetile, not in the program that uses it.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace safetile
