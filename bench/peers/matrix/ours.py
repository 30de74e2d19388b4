"""safetile's side, through the C functions of operations/operation.cpp. It borrows PyTorch's memory."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_void_p
from functools import partial
from pathlib import Path

import torch
from cases import Operand
from library import Library, Tensor, workspace_of

from .work import Call, Launch, Work, rotating

TYPES = {
    torch.int8: b"i8",
    torch.uint8: b"u8",
    torch.int32: b"i32",
    torch.int64: b"i64",
    torch.float8_e4m3fn: b"f8e4m3",
    torch.bfloat16: b"bf16",
    torch.float32: b"f32",
}
FUNCTIONS: Mapping[str, Sequence[type]] = {
    "matrix_borrow": [c_char_p, c_void_p, POINTER(c_int64), POINTER(c_int64), c_int, POINTER(c_void_p)],
    "matrix_run": [c_char_p, POINTER(c_void_p), c_int, POINTER(c_char_p), POINTER(c_int), c_int, c_bool],
}


def load(path: Path) -> Library:
    return Library(path, FUNCTIONS)


def workspace(library: Library, launch: Launch) -> int:
    with closing(Tensor(library, Operand(torch.float32, (1,)))) as from_our_pool:
        return workspace_of(launch, from_our_pool)


class BoundCall:
    """A call whose operands safetile has borrowed, until it is closed."""

    def __init__(self, library: Library, call: Call) -> None:
        self._library, self._call = library, call
        # One handle for each tensor, so that safetile sees which launches write the same memory.
        tensors = {id(tensor): tensor for operands in call.operands for tensor in operands}
        self._handles = {key: self._borrow(tensor) for key, tensor in tensors.items()}

    def _borrow(self, tensor: torch.Tensor) -> c_void_p:
        handle, axes = c_void_p(), c_int64 * tensor.dim()
        layout = (axes(*tensor.shape), axes(*tensor.stride()), tensor.dim())
        self._library.call("matrix_borrow", TYPES[tensor.dtype], tensor.data_ptr(), *layout, byref(handle))
        return handle

    def launcher(self, variant: Mapping[str, int], compile_only: bool = False) -> Launch:
        settings = {**self._call.settings, **variant}
        names = (c_char_p * len(settings))(*(name.encode() for name in settings))
        values = (c_int * len(settings))(*settings.values())
        arguments = []
        for operands in self._call.operands:
            handles = (c_void_p * len(operands))(*(self._handles[id(tensor)] for tensor in operands))
            arguments.append((handles, len(operands), names, values, len(settings), compile_only))
        return rotating(partial(self._library.call, "matrix_run", self._call.operation.encode()), arguments)

    def close(self) -> None:
        for handle in self._handles.values():
            self._library.call("peers_free", handle)


def ready_launch(library: Library, work: Work, variant: Mapping[str, int], resources: ExitStack) -> Launch:
    """Runs the prelude and one launch. The launch is valid until `resources` is closed."""
    if work.prelude:
        prelude = resources.enter_context(closing(BoundCall(library, work.prelude))).launcher({})
        for _ in work.prelude.operands:
            prelude()
        library.wait()
    launch = resources.enter_context(closing(BoundCall(library, work.ours))).launcher(variant)
    launch()
    library.wait()
    return launch
