"""The Triton peers. Extents are compile-time constants, and rows come in whole blocks."""

import triton
import triton.language as tl


@triton.jit
def whole_rows(
    y: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    KERNEL: tl.constexpr,
    EPSILON: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Softmax, RMSNorm or LayerNorm of rows that are read once and kept in registers."""
    columns = tl.arange(0, BLOCK)[None, :]
    offsets = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * WIDTH + columns
    inside = columns < WIDTH
    if KERNEL == "softmax":
        values = tl.load(x + offsets, inside, float("-inf")).to(tl.float32)
        powers = tl.exp(values - tl.max(values, 1)[:, None])
        result = powers * (1.0 / tl.sum(powers, 1))[:, None]
    else:
        values = tl.load(x + offsets, inside, 0.0).to(tl.float32)
        if KERNEL == "layer_norm":
            values = tl.where(inside, values - (tl.sum(values, 1) / WIDTH)[:, None], 0.0)
        scale = tl.rsqrt(tl.sum(values * values, 1) / WIDTH + EPSILON)
        result = values * scale[:, None] * tl.load(weight + columns, inside).to(tl.float32)
        if KERNEL == "layer_norm":
            result += tl.load(bias + columns, inside).to(tl.float32)
    tl.store(y + offsets, result, inside)


@triton.jit
def looped_rows(
    y: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    KERNEL: tl.constexpr,
    EPSILON: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """The same in two passes over blocks of a row, of which the second should hit the cache."""
    starts = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * WIDTH
    lanes = tl.arange(0, BLOCK)[None, :]
    if KERNEL == "softmax":
        shift = tl.full((ROWS, 1), float("-inf"), tl.float32)
        total = tl.zeros((ROWS, 1), tl.float32)
        for first in range(0, WIDTH, BLOCK):
            columns = first + lanes
            values = tl.load(x + starts + columns, columns < WIDTH, float("-inf"), eviction_policy="evict_last")
            values = values.to(tl.float32)
            highest = tl.maximum(shift, tl.max(values, 1)[:, None])
            total = total * tl.exp(shift - highest) + tl.sum(tl.exp(values - highest), 1)[:, None]
            shift = highest
        scale = 1.0 / total
    else:
        sums = tl.zeros((ROWS, BLOCK), tl.float32)
        squares = tl.zeros((ROWS, BLOCK), tl.float32)
        for first in range(0, WIDTH, BLOCK):
            columns = first + lanes
            values = tl.load(x + starts + columns, columns < WIDTH, 0.0, eviction_policy="evict_last").to(tl.float32)
            squares += values * values
            if KERNEL == "layer_norm":
                sums += values
        if KERNEL == "layer_norm":
            shift = tl.sum(sums, 1)[:, None] / WIDTH
        else:
            shift = tl.zeros((ROWS, 1), tl.float32)
        scale = tl.rsqrt(tl.sum(squares, 1)[:, None] / WIDTH - shift * shift + EPSILON)

    for first in range(0, WIDTH, BLOCK):
        columns = first + lanes
        inside = columns < WIDTH
        values = tl.load(x + starts + columns, inside, eviction_policy="evict_first").to(tl.float32) - shift
        if KERNEL == "softmax":
            result = tl.exp(values) * scale
        else:
            result = values * scale * tl.load(weight + columns, inside).to(tl.float32)
            if KERNEL == "layer_norm":
                result += tl.load(bias + columns, inside).to(tl.float32)
        tl.store(y + starts + columns, result, inside)


@triton.jit
def transpose(y: tl.tensor, x: tl.tensor, SIDE: tl.constexpr, ROWS: tl.constexpr, BLOCK: tl.constexpr) -> None:
    rows = tl.program_id(1) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tile = tl.load(x + rows[:, None] * SIDE + columns[None, :])
    tl.store(y + columns[:, None] * SIDE + rows[None, :], tl.trans(tile))


@triton.jit
def partial_sums(sums: tl.tensor, x: tl.tensor, COUNT: tl.constexpr, BLOCK: tl.constexpr) -> None:
    """Program p of n adds up blocks p, p + n, p + 2n, ..."""
    total = tl.zeros((BLOCK,), tl.float32)
    for first in range(tl.program_id(0) * BLOCK, COUNT, tl.num_programs(0) * BLOCK):
        offsets = tl.multiple_of(first, BLOCK) + tl.arange(0, BLOCK)
        total += tl.load(x + offsets, offsets < COUNT, 0.0)
    tl.store(sums + tl.program_id(0), tl.sum(total))
