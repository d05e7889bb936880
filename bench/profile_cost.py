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


def measure(runner: Runner, verb: str, name: str) -> tuple[float, float]:
    """The seconds of the first launch, and of the process."""
    runner.ours(verb, name, 100, 1)
    before = children_time()
    launch = float(runner.ours(verb, name, 1, RUNS)["processor"])
    return launch, children_time() - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="KERNEL", help="measure only these kernels")
    parser.add_argument("--build", type=Path, default=SOURCE.parent / "build", help="a configured build folder")
    arguments = parser.parse_args()
    runner = Runner(arguments.build.resolve())
    launches, processes = [], []
    print("| Kernel | `run`, ms | `profile`, ms | Times `run` | The whole process |\n|---|---|---|---|---|")
    try:
        run(["cmake", "--build", arguments.build, "--target", "product", "bench-kernels"])
        for name in arguments.names or [kernel.name for kernel in read_kernels()]:
            plain, profiled = measure(runner, "run", name), measure(runner, "profile", name)
            launches.append(profiled[0] / plain[0])
            processes.append(profiled[1] / plain[1])
            times = f"{1e3 * plain[0]:.1f} | {1e3 * profiled[0]:.0f}"
            print(f"| `{name}` | {times} | {launches[-1]:.1f} | {processes[-1]:.1f} |", flush=True)
    except BenchError as error:
        progress(f"bench: {error}")
        return 2
    print(f"| Geometric mean | | | {geometric_mean(launches):.1f} | {geometric_mean(processes):.1f} |")
    return int(geometric_mean(launches) > MOST_TIMES_RUN)


if __name__ == "__main__":
    sys.exit(main())
