"""One case: each side is checked on the same data, and those that are right take turns."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache

import torch
from library import Library
from timing import Side, race, time_once, waits_for_gpu

from . import ours
from .results import OURS, UNITS, Goal, Result, Timing
from .work import Case, Expectation, Launch, Peer, Work

ROUNDS = 15
FEW_ROUNDS = 3  # For tuning a peer, and where a side is so slow that noise does not matter.
SLOW_MICROSECONDS = 60_000
TURN_MICROSECONDS = 5000
MOST_LAUNCHES = 20
SETUP = "set-up"

Variants = Mapping[str, Mapping[str, int]]  # Settings, by the name of the side.
Announce = Callable[[str, str], None]  # Told the case and the side that is about to run.


def blank_result(case: Case) -> Result:
    return Result(case.unit, [Goal(list(peers), ratio) for peers, ratio in case.goals.items()])


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def checked_error(launch: Launch, expectation: Expectation) -> float:
    """Runs a side on poisoned outputs, and raises unless its results are right."""
    for output in expectation.outputs:
        output.fill_(float("nan") if output.is_floating_point() else torch.iinfo(output.dtype).min)
    returned = launch()
    if isinstance(returned, torch.Tensor):
        returned = (returned,)
    results = returned if isinstance(returned, tuple) else expectation.outputs
    errors = []
    for result, output, expected in zip(results, expectation.outputs, expectation.reference(), strict=True):
        if result.shape != output.shape or result.dtype != output.dtype:
            raise RuntimeError(f"a result is {result.dtype} of {result.shape}")
        written = result.isfinite() if result.is_floating_point() else result != torch.iinfo(result.dtype).min
        if not written.all():
            raise RuntimeError(f"{int((~written).sum())} of {result.numel()} elements are unwritten or not finite")
        errors.append(float((expectation.sample(result).double() - expected).norm() / expected.norm()))
    if not all(error <= expectation.tolerance for error in errors):
        raise RuntimeError(f"the result is wrong: its relative error is {', '.join(f'{e:.2e}' for e in errors)}")
    return max(errors)


@dataclass(frozen=True)
class Entrant:
    """A form of a side, which has given the right result."""

    launch: Launch
    amount: float
    error: float
    form: str = ""

    def sized(self) -> tuple[Side, float]:
        """With as many launches as fill a turn, and the microseconds of one."""
        waits = waits_for_gpu(self.launch)
        microseconds = time_once(Side(self.launch, waits, launches=1))
        launches = max(1, min(MOST_LAUNCHES, round(TURN_MICROSECONDS / microseconds)))
        return Side(self.launch, waits, launches), microseconds


class Comparison:
    """Its steps are apart, so that those of many cases can overlap with the build and with our compiler."""

    def __init__(self, case: Case, announce: Announce, ruled_out: Mapping[str, str]) -> None:
        self.case, self.result = case, blank_result(case)
        self.result.failures.update(ruled_out)
        self._announce, self._ruled_out = announce, ruled_out
        self._entrants: dict[str, list[Entrant]] = {}
        self._resources = ExitStack()
        self._work: Work | None = None
        if SETUP not in ruled_out:
            with self._surviving(SETUP):
                work = case.make()
                expectation = replace(work.expectation, reference=cache(work.expectation.reference))
                self._work = replace(work, expectation=expectation)

    @contextmanager
    def _surviving(self, side: str) -> Iterator[None]:
        """Records a failure, and goes on without that side if the device allows."""
        self._announce(self.case.name, side)
        try:
            yield
        except Exception as error:
            print(f"{self.case.name}: {side}:\n{traceback.format_exc()}", flush=True)
            self.result.failures.setdefault(side, one_line(error))
        torch.cuda.synchronize()  # It raises after a kernel's fault, when this process can run no other.

    def _peers(self) -> list[Peer]:
        named = {name for peers in self.case.goals for name in peers} - set(self._ruled_out)
        return [peer for peer in self._work.peers if peer.name in named] if self._work else []

    def rehearse(self, compiled: bool) -> None:
        """Lets the peers that need a compiler, or the others, load their code and make their plans."""
        for peer in self._peers():
            if (peer.name in self.case.compiled) == compiled:
                with self._surviving(peer.name), suppress(Exception):  # The check will meet it again.
                    for launch in peer.forms().values():
                        launch()

    def _enter_peer(self, peer: Peer, work: Work) -> None:
        amount, expectation = peer.amount or work.amount, peer.expectation or work.expectation
        forms: Mapping[str, Launch] = {}
        with self._surviving(peer.name):
            forms = peer.forms()
        for form, launch in forms.items():
            with self._surviving(peer.name):
                entrant = Entrant(launch, amount, checked_error(launch, expectation), form)
                self._entrants.setdefault(peer.name, []).append(entrant)

    def start_compiling(self, library: Library, variants: Variants, pool: Executor) -> None:
        """An error here is ignored, since the first launch meets it again."""
        if not self._work or OURS in self._ruled_out:
            return
        for call, settings in ((self._work.prelude, [{}]), (self._work.ours, list(variants.values()))):
            if call:
                bound = self._resources.enter_context(closing(ours.BoundCall(library, call)))
                for each in settings:
                    pool.submit(bound.launcher(each, compile_only=True))

    def _enter_ours(self, side: str, settings: Mapping[str, int], library: Library, work: Work) -> None:
        with self._surviving(side):
            launch = ours.ready_launch(library, work, settings, self._resources)
            error = checked_error(launch, work.expectation)
            library.wait()
            self._entrants[side] = [Entrant(launch, work.amount, error)]
            if side == OURS:
                self.result.workspace = ours.workspace(library, launch)

    def _fastest(self, name: str) -> tuple[Entrant, Side, float]:
        forms = {each.form: (each, *each.sized()) for each in self._entrants[name]}
        if len(forms) == 1:
            return next(iter(forms.values()))
        times = race({form: side for form, (_, side, _) in forms.items()}, FEW_ROUNDS)
        print(f"{self.case.name}: {name}:", ", ".join(f"{form}: {time:.1f}" for form, time in times.items()))
        return forms[min(times, key=times.__getitem__)]

    def _race(self) -> None:
        entrants, sides, slowest = {}, {}, 0.0
        for name in self._entrants:
            with self._surviving(name):
                entrants[name], sides[name], microseconds = self._fastest(name)
                slowest = max(slowest, microseconds)
        with self._surviving(OURS):
            for name, time in race(sides, FEW_ROUNDS if slowest > SLOW_MICROSECONDS else ROUNDS).items():
                each = entrants[name]
                rate = each.amount / (time * 1e-6) / UNITS[self.case.unit]
                self.result.sides[name] = Timing(time, rate, each.error, each.form)

    def run(self, library: Library, variants: Variants) -> None:
        """Fills in the result, and frees the data."""
        if work := self._work:
            for peer in self._peers():
                self._enter_peer(peer, work)
            for side, settings in variants.items():
                if side not in self._ruled_out:
                    self._enter_ours(side, settings, library, work)
            self._race()
        self._resources.close()
        self._work = None
        self._entrants.clear()
