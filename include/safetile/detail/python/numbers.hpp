// Python's numbers as Scalars.
#pragma once

#include <nanobind/nanobind.h>

#include <safetile/detail/bind_argument.hpp>

#include <cstdint>

namespace safetile::detail::python {

namespace nb = nanobind;

/// Whether it can be a Scalar of this type at all. A float is no integer.
inline bool is_number_for(DType type, nb::handle object) {
  return PyIndex_Check(object.ptr()) != 0 || (!is_integer(type) && PyNumber_Check(object.ptr()) != 0);
}

template <class T>
LaunchArgument bind_python_number(nb::handle object) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    const nb::object whole = nb::steal(PyNumber_Index(object.ptr()));
    if (!whole.is_valid()) throw nb::python_error();
    std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t> value = 0;
    return nb::try_cast(whole, value) ? bind_number<T>(value) : LaunchArgument{.fits = false};
  } else {
    const double value = PyFloat_AsDouble(object.ptr());
    if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    if constexpr (std::is_same_v<T, bool>) {
      return {.fits = value == 0 || value == 1, .scalar = value != 0 ? 1U : 0U};
    } else {
      return bind_number<T>(value);
    }
  }
}

}  // namespace safetile::detail::python
