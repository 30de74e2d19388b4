"""safetile's side, through the C functions of interface.cpp and library.cpp."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_float, c_int, c_int64, c_uint64, c_void_p
from pathlib import Path

import torch
from cases import EPSILON, Operand

# Our name for each type, and the array interface's. That has no bf16, so any type of the same size stands in.
TYPES = {
    torch.bfloat16: (b"bf16", "<i2"),
    torch.float32: (b"f32", "<f4"),
    torch.int32: (b"i32", "<i4"),
    torch.int64: (b"i64", "<i8"),
}

KERNEL_FUNCTIONS: Mapping[str, Sequence[type]] = {
    "peers_queue": [c_char_p, POINTER(c_void_p), c_float, c_bool],
    "peers_add_anew": [POINTER(c_void_p)],
}

# From cuda.h.
POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17
MEMPOOL_ATTR_USED_MEM_CURRENT = 7
MEMPOOL_ATTR_USED_MEM_HIGH = 8


class Library:
    def __init__(self, path: Path, functions: Mapping[str, Sequence[type]] = KERNEL_FUNCTIONS) -> None:
        """`functions` has the parameters of those that the library adds to interface.cpp's."""
        self._functions = ctypes.CDLL(str(path.resolve()))
        for name, parameters in {
            "peers_stream": [POINTER(c_void_p)],
            "peers_allocate": [c_char_p, POINTER(c_int64), c_int, POINTER(c_void_p), POINTER(c_void_p)],
            "peers_free": [c_void_p],
            "peers_wait": [],
            **functions,
        }.items():
            function = getattr(self._functions, name)
            function.argtypes, function.restype = parameters, c_char_p

    def call(self, name: str, *arguments: object) -> None:
        if error := getattr(self._functions, name)(*arguments):
            raise RuntimeError(error.decode())

    def stream(self) -> int:
        """The CUDA or HIP stream that our operations run on."""
        stream = c_void_p()
        self.call("peers_stream", byref(stream))
        return stream.value or 0

    def launcher(self, kernel: str, tensors: Sequence["Tensor"], checked: bool) -> Callable[[], None]:
        handles = (c_void_p * len(tensors))(*(tensor.handle for tensor in tensors))
        return lambda: self.call("peers_queue", kernel.encode(), handles, EPSILON, checked)

    def wait(self) -> None:
        """Raises the error of the last operation, if it failed."""
        self.call("peers_wait")


class Tensor:
    """A safetile tensor, until it is closed."""

    def __init__(self, library: Library, operand: Operand) -> None:
        self._library, self._dtype = library, operand.dtype
        self.handle, self.address = c_void_p(), c_void_p()
        name, typestr = TYPES[operand.dtype]
        rank = len(operand.shape)
        shape = (c_int64 * rank)(*operand.shape)
        library.call("peers_allocate", name, shape, rank, byref(self.handle), byref(self.address))
        self.__cuda_array_interface__ = {
            "shape": operand.shape,
            "typestr": typestr,
            "data": (self.address.value, False),
            "strides": None,
            "version": 2,
        }

    def to_torch(self) -> torch.Tensor:
        """The same memory."""
        tensor = torch.as_tensor(self, device="cuda").view(self._dtype).detach()
        if tensor.data_ptr() != self.address.value:
            raise RuntimeError("PyTorch copied a tensor that it should have shared")
        return tensor

    def close(self) -> None:
        self._library.call("peers_free", self.handle)


def workspace_of(launch: Callable[[], object], tensor: Tensor) -> int:
    """The most bytes that a launch takes from the memory pool of `tensor`, by the driver's count."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with {status}")

    pool, before, peak = c_void_p(), c_uint64(), c_uint64()
    torch.cuda.synchronize()
    call("cuPointerGetAttribute", byref(pool), POINTER_ATTRIBUTE_MEMPOOL_HANDLE, tensor.address)
    call("cuMemPoolGetAttribute", pool, MEMPOOL_ATTR_USED_MEM_CURRENT, byref(before))
    call("cuMemPoolSetAttribute", pool, MEMPOOL_ATTR_USED_MEM_HIGH, byref(c_uint64(0)))
    launch()
    torch.cuda.synchronize()
    call("cuMemPoolGetAttribute", pool, MEMPOOL_ATTR_USED_MEM_HIGH, byref(peak))
    return max(peak.value - before.value, 0)
