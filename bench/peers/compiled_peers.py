"""Sets up torch.compile, and fills its disk cache and Triton's from many processes at once."""

import multiprocessing
import os
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import torch
import triton_peer
from cases import CASES, Case, Function

# A pool of compilers in each process would start for longer than it saves.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")


def torch_compile(case: Case) -> Function:
    # Its choice of configuration is not cached: one made while other processes share the GPU would be unfair to it.
    options = {"max_autotune_pointwise": True, "autotune_local_cache": False}
    return torch.compile(case.eager, dynamic=False, fullgraph=True, options=options)


def warm_one(name: str, peer: str) -> float:
    started = time.monotonic()
    case = CASES[name]
    y, *inputs = (torch.zeros(each.shape, dtype=each.dtype, device="cuda") for each in (case.output, *case.inputs))
    if peer == "compile":
        torch_compile(case)(*inputs)
    else:
        for _, launch in triton_peer.candidates(case, y, inputs):
            launch()
    torch.cuda.synchronize()
    return time.monotonic() - started


def warm(cases: Sequence[Case]) -> None:
    jobs = [(case.name, peer) for peer in ("compile", "triton") for case in cases if case.has_compiled_peers]
    if not jobs:
        return
    workers = min(len(jobs), len(os.sched_getaffinity(0)))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for (name, peer), future in [(job, pool.submit(warm_one, *job)) for job in jobs]:
            try:
                print(f"warmed {name} {peer} in {future.result():.1f} s", flush=True)
            except Exception as error:  # The comparison will meet it again, and report it.
                print(f"could not warm {name} {peer}: {error!r}", flush=True)
