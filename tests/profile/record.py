#!/usr/bin/env python3
"""Records the corpus with Nsight Compute on the GPU at hand, into recorded/CARD-fitting.tsv and CARD-kept-back.tsv."""

import argparse
import csv
import statistics
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent / "bench"))
import nsight  # noqa: E402

COUNTERS = {
    "registers": "launch__registers_per_thread",
    "occupancy": "sm__maximum_warps_per_active_cycle_pct",
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_load_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_store_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "shared_load_bank_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "shared_store_bank_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
    "active_lanes": "smsp__thread_inst_executed_per_inst_executed.ratio",
    "dram_bytes": "dram__bytes.sum",
}
TIME_RUNS = 3
# No parameter or rule of the model may be chosen by a kernel that is kept back.
SOURCES = {"fitting": "*.cu", "kept-back": "kept_back/*.cu"}


def measure(pattern, folder, architecture):
    folder.mkdir(parents=True, exist_ok=True)
    program = folder.resolve() / "corpus"
    nsight.build({HERE / "corpus/main.cu", *(HERE / "corpus").glob(pattern)}, program, architecture)
    for run in range(TIME_RUNS):
        nsight.measure([program], [nsight.TIME], folder / f"time-{run}")
    nsight.measure([program], COUNTERS.values(), folder / "counters-0")


def fields(counters, times):
    """The fields of `lockstep profile --json`, from a launch's counters and its timed runs."""
    row = {"time_us": statistics.median(nsight.number(run[nsight.TIME]) for run in times) / 1000}
    row |= {field: nsight.number(counters[metric]) for field, metric in COUNTERS.items()}
    row["occupancy"] /= 100
    return {field: f"{value:.12g}" for field, value in row.items()}


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", help="the name of its model, such as h100")
    parser.add_argument("folder", type=Path, help="for Nsight Compute's own output")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--reuse", action="store_true", help="read the folder of an earlier run, and measure nothing")
    options = parser.parse_args()
    for name, pattern in SOURCES.items():
        folder = options.folder / name
        if not options.reuse:
            measure(pattern, folder, options.arch)
        times = [nsight.launches(folder / f"time-{run}") for run in range(TIME_RUNS)]
        counters = nsight.launches(folder / "counters-0")
        rows = [{"case": case} | fields(counters[case], [run[case] for run in times]) for case in sorted(counters)]
        write_table(HERE / f"recorded/{options.card}-{name}.tsv", rows)


if __name__ == "__main__":
    main()
