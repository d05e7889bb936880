#!/usr/bin/env python3
"""Compares `lockstep profile --cold` over the corpus with what Nsight Compute recorded, and checks the targets.

They must hold for the whole corpus, and for the kept-back set by itself.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
LOCKSTEP = os.environ.get("LOCKSTEP", str(BUILD / "bin/lockstep"))
GLOBAL = [f"global_{way}_{what}" for way in ("load", "store") for what in ("requests", "sectors")]
SHARED = ["shared_load_wavefronts", "shared_store_wavefronts"]
MEAN_TIME_ERROR, WORST_TIME_ERROR = 0.13, 0.35

# Title, fields, relative tolerance, and the share of kernels that must agree. Kernels where all are 0 do not count.
AGREEMENTS = [
    ("global requests and sectors within 1%", GLOBAL, 0.01, 0.95),
    ("shared wavefronts within 10%", SHARED, 0.10, 0.90),
    ("registers exact", ["registers"], 0, 1),
    ("occupancy exact", ["occupancy"], 0.002, 1),  # Nsight Compute prints two decimals of a percentage
    ("active lanes within 10%", ["active_lanes"], 0.10, 0),
    ("DRAM bytes within 10% or 64 KiB", ["dram_bytes"], 0.10, 0),
]
SLACK = {"dram_bytes": 65536}  # the card also fetches code and parameters


def read_table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def profile(gpu, command, folder=None):
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "profile.json"
        words = [LOCKSTEP, "profile", "--cold", "--gpu", gpu, "--json", report, *command]
        result = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        if not report.exists() or (result.returncode and not folder):
            sys.exit(f"{command[0]} failed:\n{result.stderr.decode(errors='replace')}")
        return json.loads(report.read_text())["launches"]


def corpus_pairs(gpu, program, rows):
    return list(zip(rows, profile(gpu, [program, *(row["case"] for row in rows)]), strict=True))


def outside_pairs(gpu, table, rows):
    """Each row is the first launch of the kernel `symbol`, when `command` is run in `folder`."""
    pairs = []
    for (folder, command), group in groupby(rows, lambda row: (row["folder"], row["command"])):
        first = {launch["symbol"]: launch for launch in reversed(profile(gpu, command.split(), table.parent / folder))}
        for row in group:
            launch = first[row["symbol"]]
            pairs.append((row | {"case": f"{row['case']}/{launch['kernel']}"[:44]}, launch))
    return pairs


def time_error(recorded, launch):
    return launch["time_us"] / float(recorded["time_us"]) - 1


def disagreements(recorded, launch, fields, tolerance):
    limit = {field: max(tolerance * float(recorded[field]), SLACK.get(field, 0)) for field in fields}
    return [field for field in fields if abs(launch[field] - float(recorded[field])) > limit[field]]


def print_kernels(pairs):
    for recorded, launch in sorted(pairs, key=lambda pair: time_error(*pair)):
        wrong = [name for _, fields, limit, _ in AGREEMENTS for name in disagreements(recorded, launch, fields, limit)]
        notes = " ".join(f"{field}={launch[field]:.7g}/{recorded[field]}" for field in wrong)
        times = f"{launch['time_us']:8.2f} /{float(recorded['time_us']):8.2f} {time_error(recorded, launch):+5.0%}"
        print(f"{recorded['case']:28} {times} {launch.get('bottleneck', '')} {notes}")


def summarise(title, pairs):
    """Prints a set's figures, and returns whether they meet the targets."""
    errors = [abs(time_error(*pair)) for pair in pairs]
    mean, far_off = statistics.mean(errors), sum(error > WORST_TIME_ERROR for error in errors)
    met = mean < MEAN_TIME_ERROR
    print(f"{title}, {len(pairs)} launches")
    print(f"  time: mean error {mean:.1%}, median {statistics.median(errors):.1%}, worst {max(errors):.1%}", end="")
    print(f", {far_off} over {WORST_TIME_ERROR:.0%}{'' if met else '  MISSED'}")
    for name, fields, tolerance, share in AGREEMENTS:
        counted = [pair for pair in pairs if any(float(side[field]) for side in pair for field in fields)]
        agreeing = sum(not disagreements(*pair, fields, tolerance) for pair in counted)
        enough = agreeing >= share * len(counted)
        print(f"  {name}: {agreeing} of {len(counted)}{'' if enough else '  MISSED'}")
        met &= enough
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="only the cases of the fitting set whose names hold one of these")
    parser.add_argument("--gpu", action="append", choices=["h100", "h200"], help="default: both")
    parser.add_argument("--program", type=Path, default=BUILD / "tests/profile/corpus/corpus")
    parser.add_argument("--table", action="store_true", help="list the fitting set's kernels, as ours/recorded")
    parser.add_argument("--fitting", action="store_true", help="leave out the kept-back set")
    parser.add_argument("--outside", type=Path, metavar="TSV", help="other programs, as recorded on an H100")
    options = parser.parse_args()

    def chosen(rows):
        return [row for row in rows if not options.cases or any(word in row["case"] for word in options.cases)]

    met = True
    for gpu in options.gpu or (["h100"] if options.outside else ["h100", "h200"]):
        if options.outside:
            sets = {"outside": outside_pairs(gpu, options.outside, chosen(read_table(options.outside)))}
        else:
            names = ["fitting"] if options.fitting or options.cases else ["fitting", "kept-back"]
            tables = {name: chosen(read_table(HERE / f"recorded/{gpu}-{name}.tsv")) for name in names}
            sets = {name: corpus_pairs(gpu, options.program.resolve(), rows) for name, rows in tables.items()}
        for name, pairs in sets.items():
            if options.table and name != "kept-back":
                print_kernels(pairs)
            enough = summarise(f"{gpu}, {name}", pairs)
            met &= enough or (name == "fitting" and len(sets) > 1)
        if len(sets) > 1:
            met &= summarise(f"{gpu}, the whole corpus", sets["fitting"] + sets["kept-back"])
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
