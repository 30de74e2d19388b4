// The module that helper_test.py calls.
#include <nanobind/stl/string.h>

#include <safetile/python.hpp>

#include "jit/targets.hpp"
#include "tests/python/bound.hpp"

namespace safetile::testing {
namespace {

template <class T>
const Kernel fill_with{"fill_with", [](Mut<T, 8> z, Scalar<T> value) { z.store(value); }};
const Kernel add{"add", [](Mut<float, 2, 4> z, Ref<float, dyn, dyn> x, Ref<float, dyn, dyn> y) {
  z.store(x.load_like(z) + y.load_like(z));
}};
const Kernel copy_line{"copy_line", [](Mut<float, 4> z, Ref<float, dyn> x) { z.store(x.load_like(z)); }};
const Kernel count{"count", [](Atomic<int, dyn> bins, Scalar<int> step) {
  atomic_add(bins, {program_id(0) % bins.extent(0)}, step, all);
}};

template <class Managed>
nb::object capsule_of(Managed* managed, const char* name) {
  return nb::steal(PyCapsule_New(managed, name, [](PyObject* capsule) {
    constexpr const char* unused = std::is_same_v<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";
    if (PyCapsule_IsValid(capsule, unused) != 0)
      detail::Managed(static_cast<Managed*>(PyCapsule_GetPointer(capsule, unused))).release();
  }));
}

void define_line(nb::module_& scope) {
  nb::class_<Line>(scope, "Line", nb::dynamic_attr())
      .def("__init__", [](Line* self, const std::string& device, int size) {
    new (self) Line{full<float>(detail::named_device(device), {size}, 5)};
  }).def("export", [](Line& self) {
    return capsule_of(to_dlpack(self.tensor), "dltensor_versioned");
  }).def("export_const", [](const Line& self) {
    return capsule_of(to_dlpack(self.tensor), "dltensor_versioned");
  }).def("export_unversioned", [](Line& self) { return capsule_of(to_unversioned_dlpack(self.tensor), "dltensor"); });
}

}  // namespace
}  // namespace safetile::testing

// NOLINTNEXTLINE(readability-identifier-naming, performance-unnecessary-value-param): nanobind's macro.
NB_MODULE(bound, scope) {
  using namespace safetile;
  using namespace safetile::testing;
  python::def(scope, "add", add);
  python::def(scope, "pick", pick);
  python::def(scope, "copy", copy_line);
  python::def(scope, "fill", fill_with<bool>, fill_with<std::int8_t>, fill_with<std::uint64_t>, fill_with<f16>);
  python::def(scope, "count", [](const View<int, 1>& bins, std::int64_t programs, int step) {
    return launch(count, atomic(bins), step).grid({programs});
  });
  python::def(scope, "pick_after_nothing", [](const View<float, 1>& z, const View<const float, 1>& x, int index) {
    return fill(z.slice(0, 0, 0), 0).then(launch(pick, partition(z), x, index));
  });
  define_line(scope);
#ifdef HAS_FAKE_GPU
  define_fake_gpu(scope);
#endif
}
