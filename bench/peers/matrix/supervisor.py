"""Runs the measurements in a child process, and starts another when a side faults, crashes or hangs."""

import multiprocessing
import os
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection

from .comparison import blank_result, one_line
from .measure import WAITING, Plan, measure
from .results import Result, is_ours

OUR_SECONDS = 12
OTHER_SECONDS = 60
# A side that ends this many processes within one family of cases is not tried again there.
MOST_LOSSES = 2


@dataclass(frozen=True)
class Loss:
    case: str
    side: str
    reason: str


def run_child(plan: Plan, pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        measure(plan, lambda *step: pipe.send(("step", step)), lambda *result: pipe.send(("result", result)))
    except Exception as error:
        traceback.print_exc()
        pipe.send(("lost", one_line(error)))
    sys.stdout.flush()
    os._exit(0)  # Destructors may wait for a device that no longer answers.


def attempt(plan: Plan) -> Iterator[tuple[str, Result] | Loss]:
    """The results of one child, and last what ended it early."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=run_child, args=(plan, theirs))
    child.start()
    theirs.close()
    case, side, remaining = "", WAITING, len(plan.cases)
    try:
        while remaining:
            limit = None if side == WAITING else OUR_SECONDS + len(plan.variants) if is_ours(side) else OTHER_SECONDS
            if not ours.poll(limit):
                yield Loss(case, side, f"it did not end within {limit} s")
                return
            try:
                kind, content = ours.recv()
            except EOFError:
                child.join()
                kind, content = "lost", f"the process ended with {child.exitcode}"
            if kind == "step":
                case, side = content
            elif kind == "result":
                remaining -= 1
                yield content
            else:
                yield Loss(case, side, content)
                return
    finally:
        child.kill()
        child.join()


class Exclusions:
    """The sides that are not to run, and why."""

    def __init__(self, plan: Plan) -> None:
        self.by_case = {name: dict(sides) for name, sides in plan.ruled_out.items()}
        self._losses: Counter[tuple[str, str]] = Counter()

    def add(self, loss: Loss) -> None:
        self.by_case[loss.case][loss.side] = loss.reason
        family = "/".join(loss.case.split("/")[:2]) + "/"
        self._losses[family, loss.side] += 1
        if self._losses[family, loss.side] >= MOST_LOSSES:
            for name, sides in self.by_case.items():
                if name.startswith(family):
                    sides.setdefault(loss.side, f"not run, after it ended {MOST_LOSSES} such cases")


def supervise(plan: Plan) -> Iterator[tuple[str, Result]]:
    exclusions = Exclusions(plan)
    pending = {case.name: case for case in plan.cases}
    while pending:
        for event in attempt(replace(plan, cases=list(pending.values()), ruled_out=exclusions.by_case)):
            if not isinstance(event, Loss):
                del pending[event[0]]
                yield event
                continue
            print(f"the process was lost at {event.case} {event.side}: {event.reason}", flush=True)
            if plan.looks_ahead and not is_ours(event.side):
                pass  # Another thread may be to blame. The next attempt has none.
            elif event.case not in pending:
                raise RuntimeError(event.reason)
            elif event.side in exclusions.by_case[event.case]:
                yield (
                    event.case,
                    replace(blank_result(pending.pop(event.case)), failures=exclusions.by_case[event.case]),
                )
            else:
                exclusions.add(event)
            plan = replace(plan, looks_ahead=False)
