// The fake driver for Python, with the exchange table of a library that is like torch.
#include <safetile/dlpack.hpp>

#include <algorithm>

#include "jit/kernel_state.hpp"
#include "jit/targets.hpp"
#include "runtime/storage.hpp"
#include "tests/python/bound.hpp"
#include "tests/runtime/gpu/fake/driver.hpp"

namespace safetile::testing {
namespace {

namespace dlpack = detail::dlpack;

void* current_stream = nullptr;
std::atomic<int> launches_run = 0;
/// The place of the fault flag among the parameters of the next launches, which then fail; or -1.
int failing_parameter = -1;
std::function<void()> captured;

int describe(void* object, dlpack::Tensor* tensor) {
  detail::TensorData& data = detail::Access::data(nb::cast<Line&>(nb::handle(static_cast<PyObject*>(object))).tensor);
  *tensor = {address_of(data), {dlpack::Place::cuda},      1,
             {2, 32},          data.layout.extents.data(), data.layout.strides.data()};
  return 0;
}

int tell_stream(dlpack::Place /*place*/, std::int32_t /*index*/, void** stream) {
  *stream = current_stream;
  return 0;
}

const dlpack::ExchangeApi exchange_api{{}, nullptr, nullptr, nullptr, nullptr, describe, tell_stream};

int flag_of_pick() {
  const detail::ir::Function& function = pick.state()->function();
  const detail::ir::Specialization dense = detail::ir::assume_dense(function.parameters, {});
  const auto parameters = detail::compile_for_cuda(detail::Dump().optimize(function, dense), dense,
                                                   detail::find_gpu_target("sm_90a").value())
                              .plan.parameters;
  using detail::gpu::KernelParameter;
  return static_cast<int>(std::ranges::find(parameters, KernelParameter::Kind::fault_flag, &KernelParameter::kind) -
                          parameters.begin());
}

std::function<void()> imitate(const FakeLaunch& call) {
  auto* const flag = failing_parameter >= 0 ? *static_cast<unsigned**>(call.parameters[failing_parameter]) : nullptr;
  return [flag] {
    if (flag != nullptr) *flag = 0;
    ++launches_run;
  };
}

}  // namespace

void define_fake_gpu(nb::module_& scope) {
  fake_driver().on_launch = imitate;
  nb::module_ fake = scope.def_submodule("fake");
  fake.attr("exchange_api") = nb::capsule(&exchange_api, "dlpack_exchange_api");
  fake.def("set_current_stream", [](std::uintptr_t handle) { current_stream = reinterpret_cast<void*>(handle); });
  fake.def("finish", [](std::uintptr_t handle) { ForeignStream::finish(reinterpret_cast<void*>(handle)); });
  fake.def("let_pick_fail", [](bool fails) { failing_parameter = fails ? flag_of_pick() : -1; });
  fake.def("launches_run", [] { return launches_run.load(); });
  fake.def("misuses", [] { return fake_driver().misuses; });
  fake.def("replay", [] { captured(); });
  nb::class_<ForeignStream>(fake, "Stream")
      .def(nb::init<>())
      .def_prop_ro("ptr", [](const ForeignStream& self) { return reinterpret_cast<std::uintptr_t>(self.handle()); })
      .def("begin_capture", &ForeignStream::begin_capture)
      .def("end_capture", [](const ForeignStream& self) { captured = self.end_capture(); });
}

}  // namespace safetile::testing
