// The arguments of a port's host function, made from bytes. This is compiled with the port, not into safetile-port.
#pragma once

#include <safetile/ported.hpp>

#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace safetile::detail::port {

class Arguments {
 public:
  /// `bytes` has an entry for each parameter, and must outlive this.
  Arguments(Device device, std::vector<std::vector<std::uint8_t>>& bytes)
      : device_(std::move(device)), bytes_(bytes), tensors_(bytes.size()) {}

  template <class T>
  T number(int parameter) const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes_[parameter].data(), sizeof value);
    return value;
  }

  /// Uploads it the first time.
  template <class T>
  View<T, 1> tensor(int parameter) {
    using Element = std::remove_const_t<T>;
    if (!tensors_[parameter]) {
      auto* const first = reinterpret_cast<Element*>(bytes_[parameter].data());
      const std::span<const Element> all(first, bytes_[parameter].size() / sizeof(T));
      auto* const made = new Tensor<Element, 1>(from_host(device_, all));
      tensors_[parameter] = std::shared_ptr<Tensor<Element, 1>>(made);
      if constexpr (!std::is_const_v<T>) {
        downloads_.emplace_back([made, first] {
          const std::vector<Element> elements = made->to_host();
          std::copy(elements.begin(), elements.end(), first);
        });
      }
    }
    return static_cast<Tensor<Element, 1>*>(tensors_[parameter].get())->view();
  }

  /// Copies the tensors that the port may have written back into `bytes`.
  void download() const {
    for (const std::function<void()>& one : downloads_) one();
  }

 private:
  Device device_;
  std::vector<std::vector<std::uint8_t>>& bytes_;
  std::vector<std::shared_ptr<void>> tensors_;
  std::vector<std::function<void()>> downloads_;
};

/// Written for each port.
Op<> call_port(Arguments&, Grid);

}  // namespace safetile::detail::port
