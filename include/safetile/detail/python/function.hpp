// A Python function with its types erased: it picks an overload, imports the arrays, and runs on their stream.
#pragma once

#include <boost/container/small_vector.hpp>

#include <safetile/detail/python/arrays.hpp>
#include <safetile/detail/python/errors.hpp>
#include <safetile/detail/python/in_flight.hpp>
#include <safetile/detail/python/numbers.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace safetile::detail::python {

struct Slot {
  Parameter parameter;
  LaunchArgument (*bind_number)(nb::handle) = nullptr;  ///< Null for an array.
};

struct Overload {
  std::vector<Slot> slots;
  /// Moves from the arguments.
  std::function<TaskHandle(std::span<LaunchArgument>)> make;
};

/// Where a call runs.
struct Destination {
  dlpack::Device place;
  void* handle;
  Device device;
  std::optional<Stream> stream;  ///< Only on a GPU.

  static Destination of(dlpack::Device place, void* handle) {
    // SAFETILE_DEVICE is read at each call on the host. On a GPU the last answer is nearly always right.
    if (place.is_host()) return {place, nullptr, device_for(place), {}};
    static auto* const last = new std::optional<Destination>;
    if (!*last || (*last)->place != place || (*last)->handle != handle) {
      const Device gpu = device_for(place);
      *last = {place, handle, gpu, borrow_stream(gpu, handle)};
    }
    return **last;
  }

  /// As __dlpack__ takes it.
  nb::object stream_number() const {
    const bool is_cuda_default = handle == nullptr && place.place != dlpack::Place::rocm;
    return nb::int_(is_cuda_default ? std::uintptr_t{1} : reinterpret_cast<std::uintptr_t>(handle));
  }
};

class Function {
 public:
  Function(std::string name, std::vector<Overload> overloads, Location where)
      : name_(std::move(name)), overloads_(std::move(overloads)), where_(where) {}

  void operator()(const nb::args& objects) const {
    try {
      call(objects);
    } catch (const Error& error) {
      raise(error);
    }
  }

  /// A line for each overload, such as "scale(writable f32[:, :], f32)".
  std::string signatures() const {
    std::string text;
    for (const Overload& overload : overloads_) {
      text += (text.empty() ? "" : "\n") + name_ + list(overload.slots, [](const Slot& slot) {
        const Parameter& parameter = slot.parameter;
        if (slot.bind_number != nullptr) return std::string(name_of(parameter.dtype));
        return (parameter.kind != ParameterKind::ref ? "writable " : "") + spell(parameter.dtype, parameter.rank);
      });
    }
    return text;
  }

 private:
  template <class T>
  using Few = boost::container::small_vector<T, 8>;

  static std::string spell(DType dtype, int rank) {
    std::string text = std::string(dtype == DType::none ? "unknown" : name_of(dtype)) + "[";
    for (int axis = 0; axis < rank; ++axis) text += axis == 0 ? ":" : ", :";
    return text + "]";
  }

  static std::string list(const auto& items, const auto& describe) {
    std::string text;
    for (const auto& item : items) text += (text.empty() ? "" : ", ") + describe(item);
    return "(" + text + ")";
  }

  void call(const nb::args& objects) const {
    Few<Array> arrays;
    for (const nb::handle object : objects) arrays.push_back({object, &producer_of(object)});
    const Destination to = open_arrays(arrays);
    const Overload& overload = choose(arrays);
    Few<LaunchArgument> arguments;
    for (std::size_t i = 0; i < arrays.size(); ++i) arguments.push_back(bind(overload.slots[i], arrays[i], i, to));
    if (!to.stream) return run_on_host(overload, arguments);
    std::vector<TensorData> of_cupy;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].producer->library == Library::cupy) of_cupy.push_back(arguments[i].tensor);
    }
    TaskHandle task = overload.make({arguments.data(), arguments.size()});
    task.set_stream(*to.stream);
    Pending work = task.run(where_);
    hand_back_to_cupy(of_cupy, to);
    InFlight::get().add(std::move(work), to.device);
  }

  /// The views outlast the work, so this thread gives the arrays back, and no runtime thread does so after the call.
  void run_on_host(const Overload& overload, Few<LaunchArgument>& arguments) const {
    Few<TensorData> views;
    for (const LaunchArgument& argument : arguments) views.push_back(argument.tensor);
    TaskHandle task = overload.make({arguments.data(), arguments.size()});
    const nb::gil_scoped_release others_may_run;
    task.run(where_).collect();
  }

  /// Describes each array, once the stream is known that it must be ready on.
  static Destination open_arrays(Few<Array>& arrays) {
    const Array* lead = nullptr;
    for (Array& array : arrays) {
      if (array.producer->is_direct()) array.describe();
      if (array.is_array() && (lead == nullptr || array.producer->library > lead->producer->library)) lead = &array;
    }
    if (lead == nullptr) return Destination::of({}, nullptr);
    const Producer& producer = *lead->producer;
    const dlpack::Device place = producer.is_direct() ? lead->tensor.device : place_of(lead->object, producer);
    Destination to = Destination::of(place, place.is_host() ? nullptr : current_stream(producer, place));
    for (Array& array : arrays) {
      if (!array.is_array() || array.producer->is_direct()) continue;
      // One that lies elsewhere is refused later, with a better message than its library's.
      const bool is_there = to.stream && device_for(place_of(array.object, *array.producer)) == to.device;
      array.ask_for(is_there ? to.stream_number() : nb::none());
    }
    return to;
  }

  const Overload& choose(const Few<Array>& arrays) const {
    const auto fits = [](const Slot& slot, const Array& array) {
      const Parameter& parameter = slot.parameter;
      if (slot.bind_number != nullptr) return !array.is_array() && is_number_for(parameter.dtype, array.object);
      return array.is_array() && array.tensor.rank == parameter.rank && array.dtype == parameter.dtype;
    };
    for (const Overload& overload : overloads_) {
      if (std::equal(overload.slots.begin(), overload.slots.end(), arrays.begin(), arrays.end(), fits)) return overload;
    }
    const std::string given = list(arrays, [](const Array& array) {
      if (array.is_array()) return spell(array.dtype, array.tensor.rank);
      return std::string(nb::inst_name(array.object).c_str());
    });
    raise(PyExc_TypeError, name_ + " was given " + given + ", but takes\n" + signatures());
  }

  LaunchArgument bind(const Slot& slot, Array& array, std::size_t index, const Destination& to) const {
    const auto prefix = [&] { return name_ + ": argument " + std::to_string(index); };
    if (slot.bind_number != nullptr) {
      LaunchArgument number = slot.bind_number(array.object);
      if (!number.fits) raise(PyExc_OverflowError, prefix() + " does not fit " + name_of(slot.parameter.dtype));
      return number;
    }
    if (array.is_read_only && slot.parameter.kind != ParameterKind::ref)
      throw OwnershipError(prefix() + " is written, but the array is read-only; pass a writable one");
    try {
      return {.tensor = array.take(to.device)};
    } catch (const Error& error) {
      raise(error, prefix() + ": ");
    }
  }

  /// Where the call ran on another stream than CuPy's, that one waits for it.
  static void hand_back_to_cupy(const std::vector<TensorData>& tensors, const Destination& to) {
    if (tensors.empty()) return;
    void* const handle = current_stream({Library::cupy}, to.place);
    if (handle == to.handle) return;
    for (const TensorData& tensor : tensors) note_foreign_use(borrow_stream(to.device, handle), tensor, true);
  }

  std::string name_;
  std::vector<Overload> overloads_;
  Location where_;
};

}  // namespace safetile::detail::python
