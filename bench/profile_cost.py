#!/usr/bin/env python3
"""Measures what `lockstep profile` costs beside `run`, in processor time on one thread, with compiled code cached.

The first launch is counted and simulated. The whole process also makes its data, and launches ten times more.
Prints Markdown, and exits 1 if the limit is missed.
"""

import argparse
import resource
import sys
from pathlib import Path
from statistics import geometric_mean

from check import MOST_TIMES_RUN, Runner
from sides import SOURCE, BenchError, progress, read_kernels, run

RUNS = 10


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(runner: Runner, verb: str, name: str) -> list[float]:
    """The seconds of the first launch, of the quickest later one, and of the process."""
    runner.ours(verb, name, 100, 1)
    before = children_time()
    result = runner.ours(verb, name, 1, RUNS)
    return [float(result["first_processor"]), float(result["processor"]), children_time() - before]


def print_row(title: str, ratios: list[float]) -> None:
    print(f"| {title} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="KERNEL", help="measure only these kernels")
    parser.add_argument("--build", type=Path, default=SOURCE.parent / "build", help="a configured build folder")
    arguments = parser.parse_args()
    runner = Runner(arguments.build.resolve())
    rows = []
    print("| Times `run` | First launch | Later launches | The whole process |\n|---|---|---|---|")
    try:
        run(["cmake", "--build", arguments.build, "--target", "product", "bench-kernels"])
        for name in arguments.names or [kernel.name for kernel in read_kernels()]:
            sides = zip(measure(runner, "profile", name), measure(runner, "run", name), strict=True)
            rows.append([profiled / plain for profiled, plain in sides])
            print_row(f"`{name}`", rows[-1])
    except BenchError as error:
        progress(f"bench: {error}")
        return 2
    means = [geometric_mean(column) for column in zip(*rows, strict=True)]
    print_row("Geometric mean", means)
    return int(max(means) > MOST_TIMES_RUN)


if __name__ == "__main__":
    sys.exit(main())
