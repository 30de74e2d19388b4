"""The Triton peers for layer_cases.py. Extents are multiples of every block."""

from collections.abc import Mapping
from functools import partial

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .work import Launch

# Each is (rows, warps, stages).
BLOCK_SCALED = ((128, 8, 4), (128, 8, 6), (64, 4, 4))
BLOCK = tl.constexpr(128)
BAND = tl.constexpr(8)  # Rows of tiles that run together, and so share B in the cache.


@triton.jit
def gates(h: tl.tensor, gate: tl.tensor, up: tl.tensor, SIZE: tl.constexpr) -> None:
    offsets = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    sums = tl.load(gate + offsets).to(tl.float32)
    tl.store(h + offsets, sums * tl.sigmoid(sums) * tl.load(up + offsets).to(tl.float32))


def apply_gates(h: torch.Tensor, gate: torch.Tensor, up: torch.Tensor) -> None:
    size = 2048
    gates[(h.numel() // size,)](h, gate, up, size, num_warps=8)


@triton.jit
def block_scaled(
    c: tl.tensor_descriptor,
    a: tl.tensor_descriptor,
    a_scales: tl.tensor,
    b: tl.tensor_descriptor,
    b_scales: tl.tensor,
    SIDE: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """B is indexed by n, k. The scales of A lie along m, and those of B along k."""
    BLOCKS: tl.constexpr = SIDE // BLOCK
    row = (tl.program_id(0) // (BAND * BLOCKS) * BAND + tl.program_id(0) % BAND) * ROWS
    column = tl.program_id(0) // BAND % BLOCKS
    total = tl.zeros((ROWS, BLOCK), tl.float32)
    for k in range(BLOCKS):
        scale = tl.load(a_scales + k * SIDE + row + tl.arange(0, ROWS)) * tl.load(b_scales + column * BLOCKS + k)
        total += tl.dot(a.load([row, k * BLOCK]), b.load([column * BLOCK, k * BLOCK]).T) * scale[:, None]
    c.store([row, column * BLOCK], total.to(tl.bfloat16))


def block_scaled_forms(
    c: torch.Tensor, a: torch.Tensor, a_scales: torch.Tensor, b: torch.Tensor, b_scales: torch.Tensor
) -> Mapping[str, Launch]:
    side, block = len(c), BLOCK.value
    right = TensorDescriptor.from_tensor(b.mT, [block, block])
    launches: dict[str, Launch] = {}
    for rows, warps, stages in BLOCK_SCALED:
        result, left = (TensorDescriptor.from_tensor(each, [rows, block]) for each in (c, a))
        launch = block_scaled[(c.numel() // (rows * block),)]
        arguments = (result, left, a_scales, right, b_scales, side, rows)
        launches[f"{rows}/{warps}/{stages}"] = partial(launch, *arguments, num_warps=warps, num_stages=stages)
    return launches
