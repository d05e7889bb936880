"""The measurements. Each returns its section of the JSON report, with times in seconds and rates per second."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import synthetic
from sides import SOURCE, BenchError, Json, Kernel, Peer, Side, Twin, progress, results_agree, run, run_json

COMPUTE_BOUND = ("gemm_tiled", "fourier_sum", "nbody", "mandelbrot", "monte_carlo")
# Limits are measured on arrays as large as those they are compared with, since the caches hold a part.
KERNEL_ARRAY_MIB, COPY_MIB = 64, 256
KERNEL_SIZES = (1_000, 3_000, 10_000, 30_000, 100_000)


@dataclass
class Bench:
    folder: Path
    kernels: list[Kernel]
    lockstep: Side | None
    peers: list[Peer]
    rounds: int
    avx2: bool
    stored_peers: bool

    @property
    def ours(self) -> Side:
        if self.lockstep is None:
            raise BenchError("this measurement needs lockstep: drop --peers-only")
        return self.lockstep

    @property
    def running(self) -> list[Side]:
        return [*([self.lockstep] if self.lockstep else []), *([] if self.stored_peers else self.peers)]

    def limits(self, array_mib: int) -> Json:
        return run_json([self.folder / ("bench-limits-avx2" if self.avx2 else "bench-limits"), str(array_mib)])

    def build_program(self, name: str) -> Path:
        program, source = self.folder / name, SOURCE / "probes" / f"{name}.cu"
        run([self.folder.parent / "bin/lockstep", "cc", "-O2", "-arch=sm_90", source, "-o", program])
        return program


def median_of(samples: list[Json]) -> Json:
    return {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}


def least_time(sample: Json, limits: Json) -> tuple[float, str]:
    """The time that the machine's limits allow for the job's operations and compulsory traffic, and which binds."""
    read, written = sample["bytes_read"], sample["bytes_written"]
    mixed = max(limits["copy"], limits["add"], limits["read"], limits["fill"])
    memory = max(read / limits["read"], written / limits["fill"], (read + written) / mixed)
    return max((memory, "memory"), (sample["flops"] / limits["flops"], "FMA"))


def kernel_row(kernel: Kernel, samples: dict[str, list[Json]], limits: Json) -> Json:
    """Each side counts with its best run of any round: other work on the machine only ever adds time."""
    times = {side: min(s["best"] for s in found) for side, found in samples.items() if found}
    row: Json = {"name": kernel.name, "family": kernel.family, "kept_back": kernel.kept_back, "times": times}
    if not times:
        return row
    reference = samples[next((side for side in times if side != "lockstep"), "lockstep")][0]
    row["differs"] = [side for side in times if not all(results_agree(s, reference) for s in samples[side])]
    row["least_time"], row["limit"] = least_time(reference, limits)
    peer_times = [seconds for side, seconds in times.items() if side != "lockstep" and side not in row["differs"]]
    if "lockstep" in times and peer_times:
        row["ratio"] = min(peer_times) / times["lockstep"]
    return row


def kernels(bench: Bench) -> Json:
    """The sides take turns on each kernel, in an order that rotates, since bandwidth drifts."""
    sides = bench.running
    samples: dict[str, dict[str, list[Json]]] = {k.name: {side.name: [] for side in sides} for k in bench.kernels}
    errors: dict[str, dict[str, str]] = {kernel.name: {} for kernel in bench.kernels}
    limit_samples = []
    for turn in range(bench.rounds):
        progress(f"round {turn + 1} of {bench.rounds}")
        limit_samples.append(bench.limits(KERNEL_ARRAY_MIB))
        first = turn % len(sides)
        for kernel in bench.kernels:
            for side in sides[first:] + sides[:first]:
                try:
                    samples[kernel.name][side.name].append(side.time(kernel.name))
                except BenchError as error:
                    errors[kernel.name][side.name] = str(error)
    for peer in bench.peers:
        for name, found in samples.items():
            if bench.stored_peers:
                found[peer.name] = peer.times.entries.get(name, {}).get("samples", [])
            else:
                peer.times.put(name, {"samples": found[peer.name]})
    limits = {key: max(sample[key] for sample in limit_samples) for key in limit_samples[0]}
    rows = [kernel_row(kernel, samples[kernel.name], limits) for kernel in bench.kernels]
    for row in rows:
        row["errors"] = errors[row["name"]]
        row["tuning"] = {peer.name: peer.settings(row["name"]) for peer in bench.peers}
    versions = {side: found[0]["device"] for by_side in samples.values() for side, found in by_side.items() if found}
    return {"versions": versions, "stored_peers": bench.stored_peers, "limits": limits, "rows": rows}


def runtime(bench: Bench) -> Json:
    """An empty launch and its sync on every side; copies and memset beside the machine's bandwidth."""
    program = bench.build_program("runtime_costs")
    samples = []
    for _ in range(bench.rounds):
        launches = {f"launch_{peer.name}": peer.time("empty")["median"] for peer in bench.peers}
        limits = {f"machine_{key}": rate for key, rate in bench.limits(COPY_MIB).items()}
        samples.append(run_json([program], bench.ours.environment) | launches | limits)
    return median_of(samples)


def process(bench: Bench) -> Json:
    """A vector add from start to exit, with its code already in the cache."""
    program = bench.build_program("whole_program")

    def once(elements: int) -> Json:
        start = time.perf_counter()
        memory = run_json([program, str(elements)], bench.ours.environment)
        return memory | {"elements": elements, "time": time.perf_counter() - start}

    once(50_000)
    return {"rows": [median_of([once(n) for _ in range(runs)]) for n, runs in ((50_000, 21), (32_000_000, 3))]}


def compile_seconds(side: Side, kernel: str) -> float:
    """What the first run costs above the later ones, with empty caches and the compiler already loaded."""
    with tempfile.TemporaryDirectory() as cache:
        sample = side.time(kernel, 0, {"LOCKSTEP_CACHE": cache, "POCL_CACHE_DIR": cache}, before="empty")
    return float(sample["first"] - sample["median"])


def compile_time(bench: Bench) -> Json:
    sides = [bench.ours, *(peer for peer in bench.peers if peer.name == "intel")]
    rows = []
    for kernel in bench.kernels:
        samples = [
            {side.name: compile_seconds(side, kernel.name) for side in sides} for _ in range(min(bench.rounds, 3))
        ]
        rows.append({"name": kernel.name, "times": median_of(samples)})
    return {"rows": rows}


def compile_growth(bench: Bench) -> Json:
    rows = []
    for shape in synthetic.SHAPES:
        times = []
        for size in KERNEL_SIZES:
            progress(f"compiling {size} instructions: {shape}")
            (bench.folder / "ptx/synthetic.ptx").write_text(synthetic.kernel_text(shape, size))
            times.append(compile_seconds(bench.ours, "synthetic"))
        rows.append({"shape": shape, "times": times})
    return {"instructions": KERNEL_SIZES, "rows": rows}


def scaling(bench: Bench) -> Json:
    """Times on 1, 2, 4, ... threads, for a plain OpenMP loop and for the compute-bound kernels."""
    cores = len(os.sched_getaffinity(0))
    threads = sorted({1 << power for power in range(cores.bit_length())} | {cores})

    def once(name: str, count: int) -> float:
        if name == "OpenMP loop":
            return float(run_json([bench.folder / "bench-openmp-loop"], {"OMP_NUM_THREADS": str(count)})["best"])
        return float(bench.ours.time(name, extra={"LOCKSTEP_THREADS": str(count)})["best"])

    names = ["OpenMP loop", *COMPUTE_BOUND]
    rounds = [{(name, count): once(name, count) for count in threads for name in names} for _ in range(bench.rounds)]
    rows = [
        {"name": name, "times": [min(times[name, count] for times in rounds) for count in threads]} for name in names
    ]
    return {"threads": threads, "rows": rows}


def twins(bench: Bench) -> Json:
    """Each kernel on lockstep as CUDA C and as OpenCL C, in turns, with its best run of any round."""
    sides = [bench.ours, Twin(bench.folder, bench.avx2)]
    rows = []
    for kernel in bench.kernels:
        cuda, opencl = zip(*([side.time(kernel.name) for side in sides] for _ in range(bench.rounds)), strict=True)
        if not results_agree(opencl[0], cuda[0]):
            raise BenchError(f"{kernel.name} gives a different result as OpenCL C")
        times = [min(sample["best"] for sample in samples) for samples in (cuda, opencl)]
        rows.append({"name": kernel.name, "kept_back": kernel.kept_back, "times": times, "ratio": times[1] / times[0]})
    return {"rows": rows}


SECTIONS: dict[str, Callable[[Bench], Json]] = {
    "kernels": kernels,
    "runtime": runtime,
    "process": process,
    "compile": compile_time,
    "growth": compile_growth,
    "scaling": scaling,
    "twins": twins,
}
