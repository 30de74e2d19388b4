#pragma once

#include <safetile/detail/location.hpp>
#include <safetile/detail/signature.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

namespace safetile {
namespace detail {

/// A kernel's IR and the binaries made from it; defined in jit/.
class KernelState;

/// The untyped part of a Kernel. It is constant-initialised, so a global one works in any initialisation order.
class KernelBase {
 public:
  KernelBase& operator=(const KernelBase&) = delete;

  std::string_view name() const { return name_.data(); }

  /// For safetile's own headers. Traces the kernel on the first call; any thread may call it.
  const std::shared_ptr<KernelState>& state() const {
    const std::shared_ptr<KernelState>* known = state_.load(std::memory_order_acquire);
    return known != nullptr ? *known : trace_once();
  }

 protected:
  using Run = void (*)(const KernelBase&);

  constexpr KernelBase(std::string_view name, Location location, std::span<const Parameter> parameters, Run run)
      : location_(location), parameters_(parameters), run_(run) {
    // Raw pointers, here and in KernelName: g++ initialises a global at run time if its constructor reaches
    // std::is_constant_evaluated, as libstdc++'s subscripts and string lengths do.
    char* const letters = name_.data();
    const char* const given = name.data();
    for (std::size_t i = 0; i < name.size() && i + 1 < name_.size(); ++i) letters[i] = given[i];
  }
  constexpr KernelBase(const KernelBase& other)
      : name_(other.name_), location_(other.location_), parameters_(other.parameters_), run_(other.run_) {}
  ~KernelBase();

 private:
  const std::shared_ptr<KernelState>& trace_once() const;

  std::array<char, 128> name_{};
  Location location_;
  std::span<const Parameter> parameters_;
  Run run_;
  mutable std::atomic<std::shared_ptr<KernelState>*> state_{nullptr};
};

/// A kernel's name, with the line that defines the kernel.
struct KernelName {
  constexpr KernelName(const char* name, Location where = Location::here()) : location(where) {
    std::size_t length = 0;
    while (name[length] != '\0') ++length;
    text = std::string_view(name, length);
  }
  template <class Text>
    requires(std::is_class_v<Text> && std::is_convertible_v<const Text&, std::string_view>)
  constexpr KernelName(const Text& name, Location where = Location::here()) : text(name), location(where) {}

  std::string_view text;
  Location location;
};

}  // namespace detail

/// One tile program: a name, a captureless lambda, and constants for the lambda's trailing plain parameters.
template <class Body, class... Constants>
class Kernel : public detail::KernelBase {
  static_assert(std::is_class_v<Body>, "give st::Kernel a lambda; it may call your function");
  static_assert(
      !std::is_class_v<Body> || std::is_empty_v<Body>,
      "a kernel must not capture: pass the value as an st::Scalar parameter, or as a constant after the lambda");
  static_assert(detail::HasOneSignature<Body>,
                "spell out the type of each kernel parameter, with no auto, and leave out mutable");

 public:
  /// For safetile's own headers.
  using Signature = typename decltype(detail::traced_parameters<Body, sizeof...(Constants)>())::type;

  constexpr Kernel(detail::KernelName name, Body body, Constants... constants)
      : KernelBase(name.text, name.location, Signature::descriptions, &run),
        body_(body),
        constants_(std::move(constants)...) {}

 private:
  static void run(const KernelBase& base) {
    const auto& self = static_cast<const Kernel&>(base);
    detail::hana::unpack(self.constants_, [&](const auto&... constants) { Signature::call(self.body_, constants...); });
  }

  Body body_;
  detail::hana::basic_tuple<Constants...> constants_;
};

template <class Text, class Body, class... Constants>
Kernel(Text, Body, Constants...) -> Kernel<Body, Constants...>;

}  // namespace safetile
