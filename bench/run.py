#!/usr/bin/env python3
"""Benchmarks lockstep beside Intel's OpenCL CPU runtime and PoCL.

Prints Markdown, and writes it with JSON and an SVG chart to the build folder. The first run installs the peers from
conda-forge and tunes them for each kernel. Exits 1 if lockstep failed or gave a different result from the peers.
"""

import argparse
import json
import os
import re
import sys
from pathlib import Path

import chart
import report
from measure import SECTIONS, Bench
from sides import (
    PEER_PACKAGES,
    SOURCE,
    BenchError,
    Json,
    Kernel,
    Peer,
    Side,
    install_peers,
    progress,
    read_kernels,
    run,
)

REPORT_VERSION = 1
SECTIONS_WITH_PEERS = {"kernels", "runtime", "compile"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="KERNEL", help="time only these kernels, or families of kernels")
    parser.add_argument("--only", action="append", choices=SECTIONS, help="take only this measurement; may be repeated")
    parser.add_argument("--kept-back", action="store_true", help="include the kernels kept back from tuning")
    parser.add_argument("--avx2", action="store_true", help="limit every side to AVX2")
    parser.add_argument("--rounds", type=int, help="turns for each side (default 5, or 1 with --stored-peers)")
    parser.add_argument("--retune", action="store_true", help="tune the peers again")
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--stored-peers", action="store_true", help="time lockstep against the peers' last times")
    who.add_argument("--peers-only", action="store_true", help="time the peers and store their times")
    who.add_argument("--no-peers", action="store_true", help="time lockstep alone, unchecked")
    parser.add_argument("--build", type=Path, default=SOURCE.parent / "build", help="a configured build folder")
    parser.add_argument("--no-build", action="store_true", help="use the programs as they are")
    parser.add_argument("--output", type=Path, help="the folder for the reports (default: bench in the build folder)")
    arguments = parser.parse_args()
    if arguments.rounds is None:
        arguments.rounds = 1 if arguments.stored_peers else 5
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not arguments.only:
        only_kernels = arguments.names or arguments.avx2 or arguments.stored_peers or arguments.peers_only
        arguments.only = ["kernels"] if only_kernels else list(SECTIONS)
    return arguments


def choose_kernels(names: list[str], kept_back: bool) -> list[Kernel]:
    kernels = read_kernels()
    if unknown := set(names) - {kernel.name for kernel in kernels} - {kernel.family for kernel in kernels}:
        raise BenchError(f"no kernel or family is named {min(unknown)}: see bench/kernels.def")
    return [
        k for k in kernels if k.name in names or ((not names or k.family in names) and (kept_back or not k.kept_back))
    ]


def prepare(arguments: argparse.Namespace) -> Bench:
    folder = arguments.build.resolve() / "bench"
    kernels = choose_kernels(arguments.names, arguments.kept_back)
    wants_peers = not arguments.no_peers and not SECTIONS_WITH_PEERS.isdisjoint(arguments.only)
    runs_peers = wants_peers and not arguments.stored_peers
    if runs_peers:
        install_peers(folder)
    if not arguments.no_build:
        run(["cmake", "--build", arguments.build, "--target", "bench"])
    peers = [Peer(name, folder, arguments.avx2) for name in PEER_PACKAGES if wants_peers]
    for kernel in kernels if runs_peers else []:
        for peer in peers:
            if arguments.retune or kernel.name not in peer.tuning.entries:
                peer.tune(kernel.name)
    lockstep = None if arguments.peers_only else Side("lockstep", folder, arguments.avx2)
    return Bench(folder, kernels, lockstep, peers, arguments.rounds, arguments.avx2, arguments.stored_peers)


def measure(bench: Bench, names: list[str]) -> Json:
    sections: Json = {}
    for name in names:
        progress(f"measuring: {name}")
        try:
            sections[name] = SECTIONS[name](bench)
        except BenchError as error:
            sections[name] = {"error": str(error)}
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "version": REPORT_VERSION,
        "cpu": model[1] if model else os.uname().machine,
        "cores": len(os.sched_getaffinity(0)),
        "avx2": bench.avx2,
        "rounds": bench.rounds,
        "sections": sections,
    }


def main() -> int:
    arguments = parse_arguments()
    try:
        bench = prepare(arguments)
    except BenchError as error:
        progress(f"bench: {error}")
        return 2
    results = measure(bench, arguments.only)
    kernels = {"rows": []} | results["sections"].get("kernels", {})

    files = {".md": report.markdown(results), ".json": json.dumps(results, indent=1) + "\n"}
    if report.mean_ratio(kernels["rows"]):
        files[".svg"] = chart.svg(kernels)
    stem = (arguments.output or bench.folder) / ("results-avx2" if bench.avx2 else "results")
    stem.parent.mkdir(parents=True, exist_ok=True)
    for suffix, contents in files.items():
        stem.with_suffix(suffix).write_text(contents, encoding="utf-8")
    print(files[".md"], end="")
    progress(f"wrote {stem}{', '.join(files)}")
    failed = any("error" in section for section in results["sections"].values())
    return int(failed or any(side == "lockstep" for side, _ in report.problems(kernels)))


if __name__ == "__main__":
    sys.exit(main())
