#pragma once

#include <safetile/detail/tensor_data.hpp>
#include <safetile/element.hpp>

#include <memory>

namespace safetile {
namespace detail {

/// The value of a Param, with its type erased. It uses builtins, as <atomic> would slow every program's build.
class ParamCell {
 public:
  Bits load() const { return __atomic_load_n(&bits_, __ATOMIC_ACQUIRE); }
  void store(Bits bits) { __atomic_store_n(&bits_, bits, __ATOMIC_RELEASE); }

 private:
  Bits bits_ = 0;
};

}  // namespace detail

/// A number for a Scalar<T>, which is read each time that a launch or a replay is queued. Copies share the value, and
/// any thread may set it.
template <class T>
class Param {
  static_assert(Element<T>,
                "a Param holds bool, an integer of 8 to 64 bits, float, double or one of st's narrow floats");

 public:
  using value_type = T;

  explicit Param(T value = T{}) { set(value); }
  // A move copies, so that there is no empty Param.
  Param(const Param&) = default;
  Param& operator=(const Param&) = default;
  ~Param() = default;

  /// Work that is already queued keeps the value that it had.
  void set(T value) { data_->store(detail::bits_of(value)); }
  T get() const {
    const detail::Bits bits = data_->load();
    T value{};
    __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
  }

 private:
  friend detail::Access;

  std::shared_ptr<detail::ParamCell> data_ = std::make_shared<detail::ParamCell>();
};

}  // namespace safetile
