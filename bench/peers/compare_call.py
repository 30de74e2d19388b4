"""The host's time for one call of examples/pytorch's kernel from Python, against a Triton launch of the same work.

Usage: compare_call.py, with examples/pytorch installed. The two take turns, and each figure is a median.
"""

import statistics
import sys
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from safetile_example.kernels import swiglu

GOAL = 0.5
ROUNDS = 21
CALLS = 500  # Fewer than the driver queues before it blocks.
SHAPE = (4, 1024)


@triton.jit
def triton_swiglu(out: tl.tensor, gate: tl.tensor, up: tl.tensor, count: tl.tensor, TILE: tl.constexpr) -> None:
    offsets = tl.program_id(0) * TILE + tl.arange(0, TILE)
    mask = offsets < count
    g = tl.load(gate + offsets, mask=mask)
    tl.store(out + offsets, g * tl.sigmoid(g) * tl.load(up + offsets, mask=mask), mask=mask)


def microseconds(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS * 1e6


def compare(label: str) -> None:
    out, gate, up = torch.randn(3, *SHAPE, device="cuda")
    count = out.numel()
    grid = (triton.cdiv(count, 1024),)
    sides: list[Callable[[], object]] = [
        lambda: swiglu(out, gate, up),
        lambda: triton_swiglu[grid](out, gate, up, count, TILE=1024),
    ]
    for call in sides:
        out.zero_()
        call()
        torch.testing.assert_close(out, (torch.nn.functional.silu(gate.double()) * up).float())
    rounds = [[microseconds(call) for call in sides] for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    verdict = "met" if ours <= GOAL * theirs else "missed"
    print(f"call on {label}: {ours:.2f} us, Triton {theirs:.2f} us, ratio {ours / theirs:.2f}, goal {GOAL} {verdict}")


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("compare_call.py needs a GPU")
    compare("the default stream")
    with torch.cuda.stream(torch.cuda.Stream()):
        compare("another stream")
