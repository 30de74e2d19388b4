#pragma once

#include <stdexcept>

namespace safetile {

/// The base of everything that safetile throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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
