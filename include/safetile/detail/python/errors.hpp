// safetile's errors as Python's. Each extension has classes of its own, so that two in one process do not mix.
#pragma once

#include <nanobind/nanobind.h>

#include <safetile/errors.hpp>

#include <array>
#include <string>

namespace safetile::detail::python {

namespace nb = nanobind;

template <class Kind>
bool is_a(const Error* error) {
  return dynamic_cast<const Kind*>(error) != nullptr;
}

struct ErrorClass {
  const char* name;
  bool (*matches)(const Error*);
  bool is_bad_value = false;
  PyObject* type = nullptr;
};

/// The base of the others comes first.
inline std::array error_classes{ErrorClass{"Error", is_a<Error>},
                                ErrorClass{"OwnershipError", is_a<OwnershipError>, true},
                                ErrorClass{"ShapeError", is_a<ShapeError>, true},
                                ErrorClass{"KernelError", is_a<KernelError>},
                                ErrorClass{"CompileError", is_a<CompileError>},
                                ErrorClass{"DeviceError", is_a<DeviceError>}};

inline void add_error_classes(nb::module_& scope) {
  for (ErrorClass& kind : error_classes) {
    if (kind.type == nullptr) {
      const nb::handle base = &kind == error_classes.data() ? PyExc_RuntimeError : error_classes[0].type;
      const nb::tuple bases =
          kind.is_bad_value ? nb::make_tuple(base, nb::handle(PyExc_ValueError)) : nb::make_tuple(base);
      const std::string name = std::string(nb::str(scope.attr("__name__")).c_str()) + "." + kind.name;
      kind.type = PyErr_NewException(name.c_str(), bases.ptr(), nullptr);
      if (kind.type == nullptr) throw nb::python_error();
    }
    scope.attr(kind.name) = nb::handle(kind.type);
  }
}

[[noreturn]] inline void raise(PyObject* type, const std::string& message) {
  // A file's name in it need not be UTF-8.
  PyErr_Format(type, "%s", message.c_str());
  throw nb::python_error();
}

[[noreturn]] inline void raise(const Error& error, const std::string& prefix = "") {
  PyObject* type = nullptr;
  for (const ErrorClass& kind : error_classes) {
    if (kind.matches(&error)) type = kind.type;
  }
  raise(type, prefix + error.what());
}

}  // namespace safetile::detail::python
