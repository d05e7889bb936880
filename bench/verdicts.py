#!/usr/bin/env python3
"""Checks the verdict of `lockstep profile` against measured runs of bench/probes/verdict.cu over a sweep of sizes.

`gpu` times the program on the GPU at hand. `cpu` times it under `lockstep run`, and asks `lockstep profile`.
Each writes a table, and `report` compares the two.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
LOCKSTEP = os.environ.get("LOCKSTEP", str(HERE.parent / "build/bin/lockstep"))
CLOSE = 1.25  # sides that differ by less are a draw
SWEEP = [
    *(("add", 4**power, 1) for power in range(5, 14)),
    *(("add", 4**11, passes) for passes in (10, 100, 600)),
    *(("convolution", 2**power, 1) for power in range(6, 14)),
    *(("convolution", 2048, passes) for passes in (10, 100)),
    *(("multiply", size, 1) for size in (32, 64, 128, 256, 512, 1024, 2048, 4096)),
]
Row = dict[str, float]


def timed(command: list[str], runs: int = 3) -> Row:
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        samples.append(json.loads(output) | {"process_us": (time.perf_counter() - start) * 1e6})
    return {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}


def on_gpu(command: list[str]) -> Row:
    times = timed(command)
    return {"whole_us": times["process_us"] - times["host_us"], "warm_us": times["copies_us"] + times["kernels_us"]}


def on_cpu(command: list[str]) -> Row:
    report = Path(command[0]).with_suffix(".json")
    subprocess.run([LOCKSTEP, "profile", "--json", report, *command], capture_output=True, check=True)
    verdict = json.loads(report.read_text())["verdict"]
    return {
        "kernels_us": timed([LOCKSTEP, "run", "--on", "cpu", *command])["kernels_us"],
        "profile_cpu_us": verdict["cpu_us"],
        "profile_whole_us": verdict["gpu_us"],
        "profile_warm_us": verdict["without_startup"]["gpu_us"],
    }


def measure(side: str, table: Path) -> None:
    compiler = ["nvcc"] if side == "gpu" else [LOCKSTEP, "cc"]
    with tempfile.TemporaryDirectory() as folder, table.open("w", buffering=1) as file:
        program = f"{folder}/verdict"
        subprocess.run([*compiler, "-O2", "-arch=sm_90", HERE / "probes/verdict.cu", "-o", program], check=True)
        for case in SWEEP:
            row = (on_gpu if side == "gpu" else on_cpu)([program, *map(str, case)])
            if case == SWEEP[0]:
                print("case", *row, sep="\t", file=file)
            print(" ".join(map(str, case)), *(f"{value:.1f}" for value in row.values()), sep="\t", file=file)


def read(table: Path) -> dict[str, Row]:
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t")
    return {row["case"]: {key: float(value) for key, value in row.items() if key != "case"} for row in rows}


def report(gpu: dict[str, Row], cpu: dict[str, Row]) -> int:
    wrong = 0
    for span, title in (("whole", "With start-up"), ("warm", "Without start-up")):
        print(f"{title + ', ms':32}{'CPU':>10}{'GPU':>10}{'profile CPU':>13}{'GPU':>10}")
        outcomes = []
        for case, here in cpu.items():
            measured = here["kernels_us"], gpu[case][f"{span}_us"]
            said = here["profile_cpu_us"], here[f"profile_{span}_us"]
            winner = "GPU" if measured[1] < measured[0] else "CPU"
            agrees = (said[1] < said[0]) == (winner == "GPU")
            outcomes.append("draw" if max(measured) < CLOSE * min(measured) else winner if agrees else "WRONG")
            print(f"  {case:30}{measured[0] / 1e3:10.3f}{measured[1] / 1e3:10.3f}", end="")
            print(f"{said[0] / 1e3:13.3f}{said[1] / 1e3:10.3f}  {outcomes[-1]}")
        print(", ".join(f"{outcome}: {outcomes.count(outcome)}" for outcome in ("CPU", "GPU", "draw", "WRONG")))
        wrong += outcomes.count("WRONG")
    return 1 if wrong else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["gpu", "cpu", "report"])
    parser.add_argument("--tables", type=Path, default=HERE / "machine/readings", metavar="FOLDER")
    options = parser.parse_args()
    tables = {side: options.tables / f"verdicts-{side}.tsv" for side in ("gpu", "cpu")}
    if options.step == "report":
        return report(read(tables["gpu"]), read(tables["cpu"]))
    measure(options.step, tables[options.step])
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
