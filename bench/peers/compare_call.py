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
from safetile_example import ops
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


@torch.library.custom_op("compare_call::swiglu", mutates_args=())
def triton_operator(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    gate, up = gate.contiguous(), up.contiguous()
    out = torch.empty_like(gate)
    triton_swiglu[(triton.cdiv(out.numel(), 1024),)](out, gate, up, out.numel(), TILE=1024)
    return out


def microseconds(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS * 1e6


def report(label: str, ours: Callable[[], object], theirs: Callable[[], object], goal: float | None) -> None:
    rounds = [(microseconds(ours), microseconds(theirs)) for _ in range(ROUNDS)]
    our_time, their_time = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = our_time / their_time
    verdict = "" if goal is None else f", goal {goal} {'met' if ratio <= goal else 'missed'}"
    print(f"{label}: {our_time:.2f} us, Triton {their_time:.2f} us, ratio {ratio:.2f}{verdict}")


def check(out: torch.Tensor, gate: torch.Tensor, up: torch.Tensor) -> None:
    torch.testing.assert_close(out, (torch.nn.functional.silu(gate.double()) * up).float())


def compare_calls(label: str) -> None:
    out, gate, up = torch.randn(3, *SHAPE, device="cuda")
    count = out.numel()
    grid = (triton.cdiv(count, 1024),)
    sides = (lambda: swiglu(out, gate, up), lambda: triton_swiglu[grid](out, gate, up, count, TILE=1024))
    for call in sides:
        out.zero_()
        call()
        check(out, gate, up)
    report(f"call on {label}", *sides, GOAL)


def compare_operators() -> None:
    gate, up = torch.randn(2, *SHAPE, device="cuda")
    for operator in ops.swiglu, triton_operator:
        check(operator(gate, up), gate, up)
    report("custom op", lambda: ops.swiglu(gate, up), lambda: triton_operator(gate, up), None)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("compare_call.py needs a GPU")
    compare_calls("the default stream")
    with torch.cuda.stream(torch.cuda.Stream()):
        compare_calls("another stream")
    compare_operators()
