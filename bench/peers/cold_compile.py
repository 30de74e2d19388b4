"""The first launch of an add that no cache holds, in a warm process, against Triton's."""

import itertools
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from ctypes import c_void_p
from unittest import mock

import torch
import triton
import triton.language as tl
from cases import Operand
from library import Library, Tensor

NAME = "cold_compile/add"
ROUNDS = 9
SIZE = 4096


@triton.jit
def add(z: tl.tensor, x: tl.tensor, y: tl.tensor, count: tl.tensor, TILE: tl.constexpr, SALT: tl.constexpr) -> None:
    """Another SALT misses Triton's caches, in memory and on disk."""
    offsets = tl.program_id(0) * TILE + tl.arange(0, TILE)
    mask = offsets < count
    tl.store(z + offsets, tl.load(x + offsets, mask=mask) + tl.load(y + offsets, mask=mask), mask=mask)


def compare(library: Library) -> str:
    """One row of a table. The first round, which loads both compilers, is left out."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(mock.patch.dict(os.environ, TRITON_CACHE_DIR=folder))
        tensors = [stack.enter_context(closing(Tensor(library, Operand(torch.float32, (SIZE,))))) for _ in range(3)]
        handles = (c_void_p * 3)(*(tensor.handle for tensor in tensors))
        z, x, y = (tensor.to_torch() for tensor in tensors)
        x.normal_()
        y.normal_()
        salts = itertools.count()
        sides = {
            "ours": lambda: library.call("peers_add_anew", handles),
            "triton": lambda: add[(SIZE // 1024,)](z, x, y, SIZE, 1024, next(salts)),
        }
        times: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(1 + ROUNDS):
            for name, first_launch in sides.items():
                z.fill_(float("nan"))
                torch.cuda.synchronize()
                started = time.perf_counter()
                first_launch()
                torch.cuda.synchronize()
                times[name].append((time.perf_counter() - started) * 1000)
                if not torch.equal(z, x + y):
                    raise RuntimeError(f"the result of {name} is wrong")
    ours, peer = (statistics.median(each[1:]) for each in times.values())
    verdict = "met" if ours <= peer else "missed"
    return f"{NAME}: ours {ours:.1f} ms, triton {peer:.1f} ms, ratio {peer / ours:.2f}, goal 1.00 {verdict}"
