"""Times work on the GPU alone. Every side runs on PyTorch's current stream."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Side:
    launch: Callable[[], object]
    waits: bool = False  # It waits for the GPU by itself, so its launches cannot be queued ahead.
    launches: int = 10  # In one turn.


def waits_for_gpu(launch: Callable[[], object]) -> bool:
    """Whether a call returns only once the work before it is done, even if that takes 30 ms."""
    done = torch.cuda.Event()
    for cycles in (2**20, 2**26):
        torch.cuda._sleep(cycles)
        done.record()
        launch()
        if not done.query():
            return False
    return True


def time_once(side: Side) -> float:
    """Microseconds a launch. The GPU spins until the host has queued them all, so no host time is counted."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    for cycles in (2**22, 2**24, 2**26, 2**28):
        torch.cuda._sleep(cycles)
        side.launch()  # Leaves the caches as each later launch will find them.
        start.record()
        for _ in range(side.launches):
            side.launch()
        end.record()
        host_was_ahead = not start.query()
        end.synchronize()
        if host_was_ahead or side.waits:
            return float(start.elapsed_time(end)) * 1000 / side.launches
    raise RuntimeError("the host could not queue its launches ahead of the GPU")


def race(sides: Mapping[str, Side], rounds: int) -> dict[str, float]:
    """The median time of each side. They take turns, in an order that reverses at each round."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    order = list(sides)
    for _ in range(rounds):
        for name in order:
            times[name].append(time_once(sides[name]))
        order.reverse()
    return {name: statistics.median(each) for name, each in times.items()}
