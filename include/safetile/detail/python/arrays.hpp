// Python's arrays as tensors, through DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include <safetile/detail/foreign.hpp>
#include <safetile/dlpack.hpp>

#include <atomic>
#include <cstdint>
#include <string_view>
#include <thread>
#include <unordered_map>

namespace safetile::detail::python {

namespace nb = nanobind;

/// By whose stream a call goes, the last first.
enum class Library : std::uint8_t { none, numpy, jax, other, cupy, torch };

/// What is known of a Python type.
struct Producer {
  Library library = Library::none;  ///< `none` if it is no array.
  const dlpack::ExchangeApi* api = nullptr;

  /// Whether its arrays can be read without a call into Python.
  bool is_direct() const { return library == Library::torch && api != nullptr && api->describe != nullptr; }
};

inline Library library_of(nb::handle type) {
  for (const nb::handle base : type.attr("__mro__")) {
    const nb::str owner(nb::getattr(base, "__module__", nb::none()));
    const std::string_view path = owner.c_str();
    const std::string_view package = path.substr(0, path.find('.'));
    if (package == "torch") return Library::torch;
    if (package == "cupy") return Library::cupy;
    if (package == "numpy") return Library::numpy;
    if (package == "jax" || package == "jaxlib") return Library::jax;
  }
  return Library::other;
}

inline const dlpack::ExchangeApi* exchange_api_of(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* api = static_cast<const dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (api != nullptr && api->version.major != dlpack::Version{}.major) api = api->older;
  return api;
}

inline const Producer& producer_of(nb::handle object) {
  static auto* const known = new std::unordered_map<PyObject*, Producer>;
  const nb::handle type = object.type();
  if (const auto found = known->find(type.ptr()); found != known->end()) return found->second;
  Producer producer;
  if (nb::hasattr(type, "__dlpack__")) producer = {library_of(type), exchange_api_of(type)};
  type.inc_ref();  // Or another type could come to have its address.
  return known->emplace(type.ptr(), producer).first->second;
}

inline dlpack::Device place_of(nb::handle array, const Producer& producer) {
  if (producer.library == Library::numpy) return {};
  const nb::object place = array.attr("__dlpack_device__")();
  return {static_cast<dlpack::Place>(nb::cast<int>(nb::int_(place[0]))), nb::cast<int>(place[1])};
}

/// The stream on which an array's library queues its work now.
inline void* current_stream(const Producer& producer, dlpack::Device gpu) {
  if (producer.api != nullptr) {
    void* stream = nullptr;
    if (producer.api->current_stream(gpu.place, gpu.index, &stream) != 0) throw nb::python_error();
    return stream;
  }
  if (producer.library < Library::cupy) return nullptr;
  const nb::object handle =
      producer.library == Library::torch
          ? nb::object(nb::module_::import_("torch.cuda").attr("current_stream")(gpu.index).attr("cuda_stream"))
          : nb::object(nb::module_::import_("cupy.cuda").attr("get_current_stream")(gpu.index).attr("ptr"));
  return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(handle));
}

/// A deleter may need the interpreter, and a runtime thread may call it at any time. So none is called once the
/// interpreter starts to shut down, which waits for those that have begun.
class Deleters {
 public:
  static void call(Managed managed) {
    ++running_;
    if (!is_closed_) managed.release();
    --running_;
  }
  static void close() {
    const nb::gil_scoped_release others_may_run;
    is_closed_ = true;
    while (running_ > 0) std::this_thread::yield();
  }
  /// For a forked child, which has none of the threads that were in a deleter.
  static void forget_running() { running_ = 0; }

 private:
  static inline std::atomic<int> running_{0};
  static inline std::atomic<bool> is_closed_{false};
};

/// One argument of a call, which may be an array.
struct Array {
  nb::handle object;
  const Producer* producer;
  dlpack::Tensor tensor{};
  DType dtype = DType::none;
  bool is_read_only = false;
  nb::object capsule{};

  bool is_array() const { return producer->library != Library::none; }

  /// For one whose producer is direct. torch's allocator reuses memory in the order of its streams, so on its current
  /// stream a tensor needs no owner. One would only keep activations from being reused.
  void describe() {
    if (producer->api->describe(object.ptr(), &tensor) != 0) throw nb::python_error();
    dtype = dtype_for(tensor.type);
  }

  /// For any other. Its library makes `stream`, unless that is None, wait for the elements.
  void ask_for(nb::handle stream) {
    // torch refuses to export what needs a gradient.
    const nb::object exporter =
        (producer->library == Library::torch ? object.attr("detach")() : nb::borrow(object)).attr("__dlpack__");
    try {
      constexpr dlpack::Version newest;
      capsule =
          exporter(nb::arg("stream") = stream, nb::arg("max_version") = nb::make_tuple(newest.major, newest.minor));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
      capsule = exporter(nb::arg("stream") = stream);
    }
    const Managed exported = managed();
    tensor = exported.tensor();
    dtype = dtype_for(tensor.type);
    // DLPack 0.x has no flags, so only the libraries whose arrays are known to be writable are taken at their word.
    const bool is_fixed = exported.versioned != nullptr
                              ? (exported.versioned->flags & (dlpack::read_only | dlpack::is_copy)) != 0
                              : producer->library == Library::other;
    is_read_only = is_fixed || producer->library == Library::jax;
  }

  /// Called once, and takes over the capsule.
  TensorData take(const Device& device) {
    TensorData view = view_dlpack(tensor, device, dtype, tensor.rank);
    if (!capsule.is_valid()) return view;
    const Managed exported = managed();
    PyCapsule_SetName(capsule.ptr(), exported.versioned != nullptr ? "used_dltensor_versioned" : "used_dltensor");
    keep_with(view, {view.storage.get(), [exported](const void* /*unused*/) { Deleters::call(exported); }});
    return view;
  }

 private:
  Managed managed() const {
    if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0)
      return static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    void* const unversioned = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
    if (unversioned == nullptr) throw nb::python_error();
    return static_cast<DLManagedTensor*>(unversioned);
  }
};

}  // namespace safetile::detail::python
