"""Compares the kernel library with PyTorch, torch.compile and Triton. docs/performance.md gives the method."""

import argparse
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import cold_compile
import compiled_peers
import torch
import triton_peer
from cases import CASES, Case, histc
from library import Library, Tensor, workspace_of
from table import OURS, Row, print_table
from timing import Side, race, time_once

ROUNDS = 15
TUNING_ROUNDS = 3
# Of the norm of the error over that of the reference. Rounding to bf16 alone gives 2e-3.
TOLERANCES = {torch.bfloat16: 5e-3, torch.float32: 1e-4}


@contextmanager
def surviving(row: Row, side: str) -> Iterator[None]:
    """Reports a failure, and goes on without that side."""
    try:
        yield
    except Exception as error:
        print(f"{row.case.name}: {side}:\n{traceback.format_exc()}", flush=True)
        row.failures.setdefault(side, " ".join(f"{type(error).__name__}: {error}".split()))


class Comparison:
    """One case: each side is checked on the same data, and those that are right take turns."""

    def __init__(self, row: Row, output: torch.Tensor, inputs: list[torch.Tensor]) -> None:
        self.row, self.case, self.output, self.inputs = row, row.case, output, inputs
        self.expected = row.case.eager(*(x.double() if x.is_floating_point() else x for x in inputs)).double()
        self.sides: dict[str, Side] = {}

    def check(self, side: Side) -> None:
        self.output.fill_(float("nan") if self.output.is_floating_point() else -1)
        returned = side.launch()
        result = returned if isinstance(returned, torch.Tensor) else self.output
        if result.shape != self.expected.shape or not result.is_contiguous():
            raise RuntimeError(f"the result has shape {result.shape} and strides {result.stride()}")
        error = float((result.double() - self.expected).norm() / self.expected.norm())
        if not error <= (0 if self.case.exact else TOLERANCES[result.dtype]):
            raise RuntimeError(f"the result is wrong: its relative error is {error:.2e}")

    def enter(self, name: str, forms: Mapping[str, Side]) -> None:
        """Adds the fastest of a side's forms."""
        right = {}
        for form, side in forms.items():
            with surviving(self.row, name):
                self.check(side)
                time_once(side)
                right[form] = side
        if len(right) > 1:
            times = race(right, TUNING_ROUNDS)
            print(f"{self.case.name}: {name}:", ", ".join(f"{form}: {time:.1f}" for form, time in times.items()))
            self.row.choices[name] = min(times, key=times.__getitem__)
            self.sides[name] = right[self.row.choices[name]]
        elif right:
            (self.sides[name],) = right.values()

    def enter_eager(self) -> None:
        eager = partial(self.case.eager, *self.inputs)
        if self.case.kernel == "histogram":
            other = partial(histc(len(self.output)), *self.inputs)
            self.enter("eager", {"bincount": Side(eager, waits=True), "histc": Side(other)})
        else:
            self.enter("eager", {"": Side(eager)})

    def enter_compiled_peers(self) -> None:
        with surviving(self.row, "compile"):
            self.enter("compile", {"": Side(partial(compiled_peers.torch_compile(self.case), *self.inputs))})
        with surviving(self.row, "triton"):
            candidates = triton_peer.candidates(self.case, self.output, self.inputs)
            self.enter("triton", {form: Side(launch) for form, launch in candidates})


def compare(library: Library, case: Case, eager_only: bool) -> Row:
    row = Row(case)
    with surviving(row, "the comparison"), ExitStack() as stack:
        tensors = [stack.enter_context(closing(Tensor(library, each))) for each in (case.output, *case.inputs)]
        output, *inputs = (tensor.to_torch() for tensor in tensors)
        comparison = Comparison(row, output, [each.randomize(x) for each, x in zip(case.inputs, inputs, strict=True)])
        for name in OURS:
            with surviving(row, name):
                launch = library.launcher(case.kernel, tensors, checked=name == "ours")
                launch()
                library.wait()
                comparison.enter(name, {"": Side(launch)})
        if "ours" in comparison.sides and not torch.version.hip:  # It is counted by the CUDA driver.
            with surviving(row, "workspace"):
                row.workspace = workspace_of(comparison.sides["ours"].launch, tensors[0])
        comparison.enter_eager()
        if case.has_compiled_peers and not eager_only:
            comparison.enter_compiled_peers()
        row.times = race(comparison.sides, ROUNDS)
        library.wait()
    print(row, flush=True)
    return row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default=".", help="a regular expression for names such as sum/2^28")
    parser.add_argument("--library", type=Path, default=Path("build-gpu/bench/libsafetile_peers.so"))
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--eager-only", action="store_true", help="leave out torch.compile and Triton")
    mode.add_argument("--warm", action="store_true", help="only compile the peers, which needs no library")
    mode.add_argument("--warmed", action="store_true", help="the peers have been compiled by --warm")
    options = parser.parse_args()
    cases = [case for name, case in CASES.items() if re.search(options.filter, name)]

    if not options.eager_only and not options.warmed:
        compiled_peers.warm(cases)
    if options.warm:
        return 0

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Triton {triton_peer.triton.__version__}")
    torch.manual_seed(0)
    os.environ["SAFETILE_CACHE"] = "off"
    library = Library(options.library)
    # One stream orders both sides' use of the tensors, and lets the same events time them.
    with torch.cuda.stream(torch.cuda.ExternalStream(library.stream())):
        rows = [compare(library, case, options.eager_only) for case in cases]
    print()
    print_table(rows)
    if re.search(options.filter, cold_compile.NAME) and not options.eager_only:
        print(cold_compile.compare(library), flush=True)
    return 0 if all(side in row.times and "the comparison" not in row.failures for row in rows for side in OURS) else 1


if __name__ == "__main__":
    sys.exit(main())
