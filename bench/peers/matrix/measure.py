"""The process that uses the GPU. While the library builds and kernels compile, it makes data and warms the peers."""

import multiprocessing
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path

import torch
from library import Library

from . import ours
from .comparison import Announce, Comparison, Variants
from .results import OURS, Result
from .work import Case

COMPILE_SECONDS = 90
PROFILED_LAUNCHES = 3
WAITING = "waiting"  # For the build, which may take any time.


@dataclass(frozen=True)
class Plan:
    cases: Sequence[Case]
    variants: Variants
    library: Path
    start_when: Path | None
    ruled_out: Mapping[str, Mapping[str, str]]  # Why a side is not to run, by case and side.
    # To prepare many cases at once is wasted if the process ends early, and hides which of them ended it.
    looks_ahead: bool = True


def compile_peer(case: Case, name: str) -> None:
    (peer,) = (each for each in case.make().peers if each.name == name)
    for launch in peer.forms().values():
        launch()


def start_compilers(plan: Plan) -> list[BaseProcess]:
    """Fills the disk caches of Triton and torch.compile. It forks, so CUDA must not have started."""
    jobs = {
        (name, key): case
        for case in reversed(plan.cases)
        for name, key in case.compiled.items()
        if name not in plan.ruled_out[case.name]
    }
    fork = multiprocessing.get_context("fork")
    compilers: list[BaseProcess] = [
        fork.Process(target=compile_peer, args=(case, name)) for (name, _), case in jobs.items()
    ]
    for compiler in compilers:
        compiler.start()
    return compilers


def finish(compilers: Sequence[BaseProcess]) -> None:
    deadline = time.monotonic() + COMPILE_SECONDS
    for compiler in compilers:
        compiler.join(max(deadline - time.monotonic(), 0))
        compiler.kill()


def load_when_built(plan: Plan) -> Library:
    while plan.start_when and not plan.start_when.exists():
        time.sleep(0.05)
    return ours.load(plan.library)


def batches(plan: Plan, announce: Announce) -> Iterator[list[Comparison]]:
    """As many cases at a time as fill 40% of the device's memory. References and peers need the rest."""
    room = 0.4 * torch.cuda.get_device_properties(0).total_memory if plan.looks_ahead else 0
    pending = deque(plan.cases)
    while pending:
        batch: list[Comparison] = []
        while pending and (not batch or torch.cuda.memory_allocated() < room):
            case = pending.popleft()
            batch.append(Comparison(case, announce, plan.ruled_out[case.name]))
        yield batch


def start_compiling(batch: Sequence[Comparison], library: Future[Library], plan: Plan, pool: Executor) -> None:
    for each in batch:
        each.start_compiling(library.result(), plan.variants, pool)


def prepare(
    batch: Sequence[Comparison],
    library: Future[Library],
    compilers: Sequence[BaseProcess],
    plan: Plan,
    announce: Announce,
) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        started = pool.submit(start_compiling, batch, library, plan, pool)
        for each in batch:
            each.rehearse(compiled=False)
        announce("", WAITING)
        finish(compilers)
        for each in batch:
            each.rehearse(compiled=True)
        announce("", WAITING)
        started.result()
        announce("", "compiling")


def measure(plan: Plan, announce: Announce, report: Callable[[str, Result], None]) -> None:
    compilers = start_compilers(plan) if plan.looks_ahead else []
    library = ThreadPoolExecutor(1).submit(load_when_built, plan)
    torch.manual_seed(0)
    machine = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    print(machine, flush=True)
    for batch in batches(plan, announce):
        if plan.looks_ahead:
            prepare(batch, library, compilers, plan, announce)
        announce("", WAITING)
        # One stream orders all sides' use of the tensors, and lets the same events time them.
        with torch.cuda.stream(torch.cuda.ExternalStream(library.result().stream())):
            for each in batch:
                each.run(library.result(), plan.variants)
                each.result.machine = machine
                report(each.case.name, each.result)


def profile(plan: Plan) -> None:
    """Launches our side alone, between calls that start and stop a profiler."""
    library = load_when_built(plan)
    for case in plan.cases:
        work = case.make()
        torch.cuda.synchronize()
        for side, settings in plan.variants.items():
            if side == OURS and len(plan.variants) > 1:
                continue
            with ExitStack() as resources:
                launch = ours.ready_launch(library, work, settings, resources)
                with torch.cuda.profiler.profile():
                    for _ in range(PROFILED_LAUNCHES):
                        launch()
                    library.wait()
