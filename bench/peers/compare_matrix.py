"""Compares products, convolutions and attention with cuBLAS, cuDNN, PyTorch and Triton, as docs/performance.md says."""

import argparse
import itertools
import os
import re
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

from matrix import report
from matrix.cases import CASES
from matrix.measure import Plan, profile
from matrix.results import OURS, Result, is_variant, save
from matrix.supervisor import supervise


def variants_in(text: str) -> list[dict[str, int]]:
    if not re.fullmatch(r"(\w+=\d+(/\d+)*,)+", f"{text},"):
        raise argparse.ArgumentTypeError(f"{text} is not of the form stages=3/4,cluster=2")
    choices = dict(setting.split("=") for setting in text.split(","))
    combinations = itertools.product(*(map(int, values.split("/")) for values in choices.values()))
    return [dict(zip(choices, values, strict=True)) for values in combinations]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default=".", help="a regular expression for names such as gemm/fp8")
    parser.add_argument("--library", type=Path, default=Path("build-gpu/bench/libsafetile_matrix.so"))
    parser.add_argument("--json", type=Path, help="where to write the results, for draw_charts.py")
    parser.add_argument("--list", action="store_true", help="only print the names")
    parser.add_argument("--eager-only", action="store_true", help="leave out the peers that take long to compile")
    parser.add_argument(
        "--variants",
        type=variants_in,
        nargs="+",
        default=[],
        metavar="NAME=VALUE[/VALUE],...",
        help="also race our side with these settings, in every combination: schedule, warps, stages, cluster, "
        "fast_accumulation and unchecked, for gemm and conv also rows, columns and depth, and for gemm split",
    )
    parser.add_argument("--profile", action="store_true", help="only launch our side, for ncu --profile-from-start off")
    parser.add_argument("--start-when", type=Path, metavar="FILE", help="load the library only once this file exists")
    options = parser.parse_args()
    options.cases = [case for name, case in CASES.items() if re.search(options.filter, name)]
    if not options.cases:
        parser.error(f"no case matches {options.filter}; --list prints their names")
    return options


def plan_for(options: argparse.Namespace) -> Plan:
    variants = {
        ",".join(f"{name}={value}" for name, value in each.items()): each for each in itertools.chain(*options.variants)
    }
    ruled_out = {
        case.name: dict.fromkeys(case.compiled if options.eager_only else (), "left out") for case in options.cases
    }
    return Plan(options.cases, {OURS: {}, **variants}, options.library, options.start_when, ruled_out)


def without_variants(result: Result) -> Result:
    sides = {side: timing for side, timing in result.sides.items() if not is_variant(side)}
    failures = {side: reason for side, reason in result.failures.items() if not is_variant(side)}
    return replace(result, sides=sides, failures=failures)


def main() -> int:
    options = parse_options()
    if options.list:
        print(*(case.name for case in options.cases), sep="\n")
        return 0
    os.environ.setdefault("SAFETILE_CACHE", "off")
    # A pool of compilers would start for longer than it saves.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    if options.profile:
        profile(plan_for(options))
        return 0

    started = time.monotonic()
    results: dict[str, Result] = {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped before the last case"))
    try:
        for name, result in supervise(plan_for(options)):
            results[name] = result
            for line in report.lines(name, result):
                print(f"{time.monotonic() - started:5.1f} s  {line}", flush=True)
            if options.json:
                save({name: without_variants(each) for name, each in results.items()}, options.json)
    finally:
        print("", *report.table(results), sep="\n", flush=True)
    return 0 if all(OURS in result.sides for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
