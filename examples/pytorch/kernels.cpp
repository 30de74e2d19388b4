// SwiGLU, silu(gate) * up, and its gradients, as the Python module safetile_example.kernels.
#include <safetile/python.hpp>

namespace {

namespace st = safetile;

template <class T>
using Output = st::Mut<T, 2, 512>;
template <class T>
using Input = st::Ref<T, st::dyn, st::dyn>;

/// Narrow floats compute in f32.
template <class T>
auto load(const Input<T>& x, const Output<T>& like) {
  return st::cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(x.load_like(like));
}

template <class T>
const st::Kernel swiglu{"swiglu", [](Output<T> out, const Input<T>& gate, const Input<T>& up) {
  const auto g = load(gate, out);
  out.store(st::cast<T>(g / (1 + st::exp(-g)) * load(up, out)));
}};

template <class T>
const st::Kernel swiglu_backward{"swiglu_backward", [](Output<T> d_gate, Output<T> d_up, const Input<T>& d_out,
                                                       const Input<T>& gate, const Input<T>& up) {
  st::require(d_up.extent(0) == d_gate.extent(0) && d_up.extent(1) == d_gate.extent(1), "the gradients must be alike");
  const auto g = load(gate, d_gate);
  const auto sigmoid = 1 / (1 + st::exp(-g));
  const auto scaled = load(d_out, d_gate) * sigmoid;
  d_gate.store(st::cast<T>(scaled * load(up, d_gate) * (1 + g * (1 - sigmoid))));
  d_up.store(st::cast<T>(scaled * g));
}};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming, performance-unnecessary-value-param): nanobind's macro.
NB_MODULE(kernels, scope) {
  st::python::def(scope, "swiglu", swiglu<float>, swiglu<st::bf16>, swiglu<double>);
  st::python::def(scope, "swiglu_backward", swiglu_backward<float>, swiglu_backward<st::bf16>, swiglu_backward<double>);
}
