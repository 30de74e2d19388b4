// Kernels as Python functions, for an extension that is built with nanobind.
#pragma once

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <safetile/detail/python/function.hpp>
#include <safetile/safetile.hpp>

#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

namespace safetile {
namespace detail::python {

template <class Traits>
Slot slot_of() {
  static_assert(!Traits::description.raw, "Python has no address to pass for a Pointer: bind a function that launches");
  if constexpr (Traits::description.kind == ParameterKind::scalar) {
    return {Traits::description, bind_python_number<typename Traits::element>};
  } else {
    return {Traits::description};
  }
}

template <class Body, class... Constants>
Overload overload_of(const Kernel<Body, Constants...>& kernel) {
  using Signature = typename Kernel<Body, Constants...>::Signature;
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> Overload {
    return {{slot_of<typename Signature::template At<I>>()...},
            [kept = std::make_shared<Kernel<Body, Constants...>>(kernel)](std::span<LaunchArgument> arguments) {
      return make_launch(*kept, arguments);
    }};
  }(std::make_index_sequence<Signature::count>{});
}

/// One parameter of a function that makes an operation.
template <class T>
struct HostTraits {
  static_assert(std::is_arithmetic_v<T>, "a function for Python takes st::View, by value or const, and numbers");
  using element = T;
  static constexpr Parameter description{ParameterKind::scalar, dtype_of<T>};

  static T pass(const LaunchArgument& argument) {
    T value{};
    std::memcpy(&value, &argument.scalar, sizeof value);
    return value;
  }
};

template <class T, int Rank>
struct HostTraits<View<T, Rank>> {
  static constexpr Parameter description{std::is_const_v<T> ? ParameterKind::ref : ParameterKind::mut, dtype_of<T>,
                                         Rank};

  static View<T, Rank> pass(LaunchArgument& argument) {
    return Access::make<View<T, Rank>>(std::move(argument.tensor));
  }
};

template <class Result, class... Parameters>
Overload overload_of(std::function<Result(Parameters...)> function) {
  static_assert(std::is_same_v<Result, Op<>>, "a function for Python returns an st::Op<>, and does not run it");
  return {{slot_of<HostTraits<std::remove_cvref_t<Parameters>>>()...},
          [function = std::move(function)](std::span<LaunchArgument> arguments) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      Op<> operation = function(HostTraits<std::remove_cvref_t<Parameters>>::pass(arguments[I])...);
      return std::move(Access::data(operation));
    }(std::index_sequence_for<Parameters...>{});
  }};
}

template <class Target>
Overload any_overload(const Target& target) {
  if constexpr (std::is_base_of_v<KernelBase, Target>) {
    return overload_of(target);
  } else {
    return overload_of(std::function(target));
  }
}

inline void define(nb::module_& scope, KernelName name, std::vector<Overload> overloads) {
  [[maybe_unused]] static const bool waits_at_exit =
      nb::module_::import_("atexit").attr("register")(nb::cpp_function(Deleters::close)).is_valid();
  [[maybe_unused]] static const int forgets_at_fork = pthread_atfork(nullptr, nullptr, Deleters::forget_running);
  if (!nb::hasattr(scope, "check_errors")) {
    add_error_classes(scope);
    scope.def("check_errors", [] { InFlight::get().collect(true); },
              "Waits for the launches on a GPU that can fail a check, and raises the first KernelError.");
  }
  const std::string text(name.text);
  if (nb::hasattr(scope, text.c_str()))
    raise(PyExc_ImportError, text + " is defined already; give all its overloads to one call of st::python::def");
  const auto function = std::make_shared<const Function>(text, std::move(overloads), name.location);
  scope.def(text.c_str(), [function](const nb::args& arguments) { (*function)(arguments); },
            function->signatures().c_str());
}

}  // namespace detail::python

namespace python {

/// Defines a Python function that takes an array for each Mut, Ref and Atomic, and a number for each Scalar. A target
/// is a kernel, or a function from views and numbers to an `st::Op<>`. A call runs the first whose types and ranks fit.
template <class... Targets>
void def(nanobind::module_& scope, detail::KernelName name, const Targets&... targets) {
  static_assert(sizeof...(Targets) > 0, "give st::python::def a kernel or a function after the name");
  detail::python::define(scope, name, {detail::python::any_overload(targets)...});
}

}  // namespace python
}  // namespace safetile
