"""The configurations that are tried for each Triton kernel."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
import triton
import triton_programs
from cases import EPSILON, Case

Candidates = Iterator[tuple[str, Callable[[], object]]]

# Each is (rows, block, warps).
NARROW_WHOLE = ((1, 1024, 1), (1, 1024, 2), (1, 1024, 4), (2, 1024, 4), (4, 1024, 4), (8, 1024, 8))
NARROW_LOOPED = ((4, 256, 4), (16, 256, 8))
WIDE_LOOPED = ((1, 1024, 4), (1, 2048, 8), (1, 2048, 16), (1, 4096, 16), (1, 4096, 32), (1, 8192, 32), (2, 2048, 16))
TRANSPOSES = ((32, 32, 2), (64, 64, 4), (64, 64, 8), (128, 64, 8), (64, 128, 8), (128, 128, 8), (128, 128, 16))


def row_candidates(kernel: str, y: torch.Tensor, inputs: Sequence[torch.Tensor]) -> Candidates:
    x = inputs[0]
    weight, bias = [*inputs[1:], x, x][:2]  # Those that a kernel lacks are never read.
    height, width = x.shape
    row = triton.next_power_of_2(width)
    whole: Sequence[tuple[int, int, int]]
    looped: Sequence[tuple[int, int, int]]
    if row <= 1024:
        whole, looped = NARROW_WHOLE, NARROW_LOOPED
    elif row <= 16384:
        whole, looped = ((1, row, 4), (1, row, 8), (1, row, 16), (1, row, 32), (2, row, 16)), WIDE_LOOPED[:4]
    else:
        whole, looped = ((1, row, 32),), (*WIDE_LOOPED, (1, 16384, 32))
    for form, function, configurations in (
        ("whole", triton_programs.whole_rows, whole),
        ("looped", triton_programs.looped_rows, looped),
    ):
        for rows, block, warps in configurations:
            arguments = (y, x, weight, bias, kernel, EPSILON, width, rows, block)
            yield f"{form} {rows}x{block}/{warps}", partial(function[(height // rows,)], *arguments, num_warps=warps)


def transpose_candidates(y: torch.Tensor, x: torch.Tensor) -> Candidates:
    side = len(x)
    for rows, block, warps in TRANSPOSES:
        launch = triton_programs.transpose[(side // block, side // rows)]
        yield f"{rows}x{block}/{warps}", partial(launch, y, x, side, rows, block, num_warps=warps)


def sum_in_two_steps(y: torch.Tensor, sums: torch.Tensor, x: torch.Tensor, block: int, warps: int) -> None:
    programs = len(sums)
    triton_programs.partial_sums[(programs,)](sums, x, len(x), block, num_warps=warps)
    triton_programs.partial_sums[(1,)](y, sums, programs, triton.next_power_of_2(programs), num_warps=8)


def sum_candidates(y: torch.Tensor, x: torch.Tensor) -> Candidates:
    multiprocessors = torch.cuda.get_device_properties(x.device).multi_processor_count
    for programs in (4 * multiprocessors, 8 * multiprocessors, 4096, 16384):
        sums = x.new_empty(programs)
        for block, warps in ((4096, 8), (8192, 16), (16384, 16)):
            yield f"{programs} of {block}/{warps}", partial(sum_in_two_steps, y, sums, x, block, warps)


def candidates(case: Case, y: torch.Tensor, inputs: Sequence[torch.Tensor]) -> Candidates:
    """Names, and launches that write `y`."""
    if case.kernel == "transpose":
        return transpose_candidates(y, inputs[0])
    if case.kernel == "sum":
        return sum_candidates(y, inputs[0])
    return row_candidates(case.kernel, y, inputs)
