"""examples/pytorch as pip installs it, against float64."""

import importlib.util
import unittest

import numpy as np
from safetile_example import kernels


def needs(package):
    return unittest.skipUnless(importlib.util.find_spec(package), f"{package} is not installed")


def random_matrix(seed):
    return np.random.default_rng(seed).standard_normal((37, 1000), np.float32) * 3


def expected(gate, up):
    gate = np.float64(gate)
    return gate / (1 + np.exp(-gate)) * up


def check(out, gate, up):
    np.testing.assert_allclose(out, expected(gate, up), rtol=1e-5, atol=1e-6)


class WithNumPy(unittest.TestCase):
    def test_halves_of_one_matrix(self):
        both, out = random_matrix(0), np.empty((37, 500), np.float32)
        kernels.swiglu(out, both[:, :500], both[:, 500:])
        check(out, both[:, :500], both[:, 500:])

    def test_the_gradients_match_differences(self):
        gate, up, d_out = (np.float64(random_matrix(seed)) for seed in range(3))
        d_gate, d_up = np.empty_like(gate), np.empty_like(up)
        kernels.swiglu_backward(d_gate, d_up, d_out, gate, up)
        slope = (expected(gate + 1e-6, up) - expected(gate - 1e-6, up)) / 2e-6
        np.testing.assert_allclose(d_gate, d_out * slope, atol=1e-6)
        np.testing.assert_allclose(d_up, d_out * expected(gate, 1), atol=1e-12)

    def test_aliased_arguments_raise(self):
        gate = random_matrix(0)
        self.assertRaises(kernels.OwnershipError, kernels.swiglu, gate, gate, random_matrix(1))


@needs("jax")
class WithJax(unittest.TestCase):
    def test_its_arrays_are_inputs_only(self):
        import jax.numpy as jnp

        gate, up = jnp.asarray(random_matrix(0)), jnp.asarray(random_matrix(1))
        on_gpu = gate.device.platform != "cpu"
        out = importlib.import_module("cupy" if on_gpu else "numpy").empty(gate.shape, np.float32)
        kernels.swiglu(out, gate, up)
        check(out.get() if on_gpu else out, random_matrix(0), random_matrix(1))
        self.assertRaisesRegex(kernels.OwnershipError, "read-only", kernels.swiglu, jnp.zeros_like(gate), gate, up)


@needs("cupy")
class WithCuPy(unittest.TestCase):
    def test_on_its_current_stream(self):
        import cupy

        with cupy.cuda.Stream(non_blocking=True):
            gate, up = cupy.asarray(random_matrix(0)), cupy.asarray(random_matrix(1))
            out = cupy.empty_like(gate)
            kernels.swiglu(out, gate + 1, up)
            check(out.get(), random_matrix(0) + 1, random_matrix(1))

    def test_in_its_graph(self):
        import cupy

        with cupy.cuda.Stream(non_blocking=True) as stream:
            out, gate, up = (cupy.asarray(random_matrix(seed)) for seed in range(3))
            stream.begin_capture()
            kernels.swiglu(out, gate, up)
            graph = stream.end_capture()
            gate.set(random_matrix(3))
            graph.launch()
            check(out.get(), random_matrix(3), random_matrix(2))

    def test_managed_memory(self):
        import cupy

        with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
            out, gate = cupy.asarray(random_matrix(0)), cupy.asarray(random_matrix(1))
        kernels.swiglu(out, gate, cupy.asarray(random_matrix(2)))
        check(out.get(), random_matrix(1), random_matrix(2))


@needs("torch")
class WithTorchOnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        global torch, swiglu
        import torch
        from safetile_example.ops import swiglu

        if self.device == "cuda" and not torch.cuda.is_available():
            self.skipTest("torch sees no GPU")

    def inputs(self, dtype=None, shape=(3, 5, 700)):
        return [torch.randn(shape, device=self.device, dtype=dtype, requires_grad=True) for _ in range(2)]

    def assert_right(self, out, gate, up):
        torch.testing.assert_close(out, (torch.nn.functional.silu(gate.double()) * up.double()).to(out.dtype))

    def test_each_type_and_shape(self):
        for dtype in torch.float32, torch.bfloat16, torch.float64:
            for shape in (3, 5, 700), (9,), (), (0, 4):
                gate, up = self.inputs(dtype, shape)
                self.assert_right(swiglu(gate, up), gate, up)

    def test_it_is_a_proper_operator_with_gradients(self):
        torch.library.opcheck(swiglu, self.inputs())
        self.assertTrue(torch.autograd.gradcheck(swiglu, self.inputs(torch.float64, (2, 7))))

    def test_under_torch_compile(self):
        def loss(function, gate, up):
            return function(gate * 2, up).square().sum()

        inputs = self.inputs()
        compiled = torch.compile(lambda gate, up: loss(swiglu, gate, up), fullgraph=True)
        plain = loss(lambda gate, up: torch.nn.functional.silu(gate) * up, *inputs)
        torch.testing.assert_close(torch.autograd.grad(compiled(*inputs), inputs), torch.autograd.grad(plain, inputs))

    def test_aliased_arguments_raise(self):
        gate, up = torch.randn(2, 4, 8, device=self.device)
        self.assertRaises(kernels.OwnershipError, kernels.swiglu, gate[1:], gate[:-1], up[1:])


class WithTorchOnGpu(WithTorchOnCpu):
    device = "cuda"

    def test_on_the_current_stream(self):
        gate, up = (tensor.detach() for tensor in self.inputs())
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            # On any other stream, the kernel would run before the addition.
            torch.cuda._sleep(200_000_000)
            gate += 1
            self.assert_right(swiglu(gate, up), gate, up)

    def test_in_a_cuda_graph(self):
        gate, up = (tensor.detach() for tensor in self.inputs(shape=(7, 333)))
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            out = swiglu(gate, up)
        for _ in range(2):
            gate.normal_()
            graph.replay()
            self.assert_right(out, gate, up)
        kernels.check_errors()

    def test_forward_and_backward_in_graphs_that_torch_compile_records(self):
        compiled = torch.compile(lambda gate, up: swiglu(gate * 2, up).sum(), fullgraph=True, mode="reduce-overhead")
        for _ in range(4):
            gate, up = self.inputs()
            compiled(gate, up).backward()
            self.assert_right(up.grad, gate * 2, torch.ones_like(up))

    @needs("cupy")
    def test_with_an_output_of_cupys_that_is_read_on_another_stream(self):
        import cupy

        gate, up = (torch.from_numpy(random_matrix(seed)).cuda() for seed in range(2))
        with cupy.cuda.Stream(non_blocking=True):
            out = cupy.zeros(gate.shape, np.float32)
            kernels.swiglu(out, up, gate)
            torch.cuda._sleep(200_000_000)
            kernels.swiglu(out, gate, up)
            check(out.get(), random_matrix(0), random_matrix(1))

    def test_pinned_tensors_are_in_host_memory(self):
        out, gate, up = torch.randn(3, 2, 8).pin_memory()
        kernels.swiglu(out, gate, up)
        self.assert_right(out, gate, up)

    def test_a_tensor_on_another_device_is_refused(self):
        gate, up = self.inputs(shape=(2, 8))
        self.assertRaises(kernels.DeviceError, kernels.swiglu, torch.empty(2, 8), gate, up)
