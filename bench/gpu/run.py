#!/usr/bin/env python3
"""Times lockstep's runtime beside NVIDIA's on this machine's GPU, and prints the tables of docs/gpu.md."""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
MIB = 1 << 20
SIDES = ("nvidia", "lockstep")
DIRECTIONS = ("To the device", "Back, touched pages", "Back, fresh pages")
SIZES = [4, 256, 4 << 10, 64 << 10, 256 << 10] + [MIB << shift for shift in (0, 1, 2, 3, 4, 5, 6, 8, 10)]
FIRST_SIZES = [16 * MIB, 160 * MIB]
PARTS = ("copies", "threads", "busy", "launches", "first", "process")

Timer = Callable[[], float]


class Probe:
    """probe.cu with one of the runtimes."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        self.library.allocate.restype = ctypes.c_void_p
        self.library.time_copies.restype = self.library.time_launches.restype = ctypes.c_double

    def allocate(self, size: int) -> int:
        return int(self.library.allocate(ctypes.c_size_t(size)) or sys.exit("cannot allocate on the GPU"))

    def copies(self, direction: int, host: int, device: int, size: int, count: int) -> float:
        places = ctypes.c_void_p(host), ctypes.c_void_p(device), ctypes.c_size_t(size)
        return checked(self.library.time_copies(direction, *places, count))

    def launches(self, waits_for_each: bool) -> float:
        return checked(self.library.time_launches(ctypes.c_bool(waits_for_each), 1000))


def checked(seconds: float) -> float:
    return seconds if seconds >= 0 else sys.exit("a CUDA call failed")


def touched_memory(size: int) -> int:
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p
    address: int = malloc(ctypes.c_size_t(size + 16))
    ctypes.memset(address, 1, size + 16)
    return address


def race(timers: list[Timer], rounds: int) -> list[float]:
    """Each side's median. The sides take turns, and turns at going first."""
    times: list[list[float]] = [[], []]
    for turn in range(rounds):
        for side in (turn % 2, 1 - turn % 2):
            times[side].append(timers[side]())
    return [statistics.median(side) for side in times]


def size_text(size: int) -> str:
    return f"{size >> 20} MiB" if size >= MIB else f"{size >> 10} KiB" if size >= 1024 else f"{size} B"


def cell(times: list[float]) -> str:
    scale, unit = (1e3, "ms") if times[0] >= 1e-3 else (1e6, "µs")
    nvidia, ours = (
        f"{value * scale:.{0 if value * scale >= 100 else 1 if value * scale >= 10 else 2}f}" for value in times
    )
    return f"{nvidia} / {ours} {unit}, {times[0] / times[1]:.2f}x"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def report_copies(probes: list[Probe], host: int, device: int) -> None:
    heading("Copy", *DIRECTIONS)
    for size in SIZES:
        count, rounds = max(1, min(50, 16 * MIB // size)), 21 if size < 64 * MIB else 5 if size < 1024 * MIB else 3
        timers = [[partial(probe.copies, way, host, device, size, count) for probe in probes] for way in range(3)]
        row(size_text(size), *(cell(race(list(pair), rounds)) for pair in timers))


def copy_on_threads(probe: Probe, host: int, device: int, size: int) -> float:
    def copy(thread: int) -> float:
        return probe.copies(thread % 2, host + thread * 256 * MIB, device + thread * 256 * MIB, size, 256 * MIB // size)

    start = time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(copy, range(4)))
    return time.perf_counter() - start


def report_threads(probes: list[Probe], host: int, device: int) -> None:
    heading("Four threads, two each way, 1 GiB in all", "Time")
    for size in (4 * MIB, 64 * MIB):
        timers: list[Timer] = [partial(copy_on_threads, probe, host, device, size) for probe in probes]
        row(f"In copies of {size_text(size)}", cell(race(timers, 5)))


def report_busy_host(probes: list[Probe], host: int, device: int) -> None:
    heading("Other programs on every core", *DIRECTIONS[:2])
    others = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        for size in (4 * MIB, 32 * MIB, 256 * MIB):
            count = max(1, 64 * MIB // size)
            timers = [[partial(probe.copies, way, host, device, size, count) for probe in probes] for way in range(2)]
            row(size_text(size), *(cell(race(list(pair), 5)) for pair in timers))
    finally:
        for other in others:
            other.kill()
            other.wait()


def report_launches(probes: list[Probe]) -> None:
    heading("Empty kernel", "Time")
    for label, waits in (("Launch", False), ("Launch and wait", True)):
        row(label, cell(race([partial(probe.launches, waits) for probe in probes], 21)))


def in_child(timer: Timer) -> float:
    reader, writer = os.pipe()
    if os.fork() == 0:
        os.write(writer, str(timer()).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as answer:
        seconds = float(answer.read())
    os.wait()
    return seconds


def first_copy(library: Path, direction: int, size: int) -> float:
    probe = Probe(library)
    return probe.copies(direction, touched_memory(size), probe.allocate(size), size, 1)


def report_first_copies(libraries: list[Path], rounds: int) -> None:
    heading("A process's first copy", *DIRECTIONS)
    for size in FIRST_SIZES:
        timers = [[partial(in_child, partial(first_copy, path, way, size)) for path in libraries] for way in range(3)]
        row(size_text(size), *(cell(race(list(pair), rounds)) for pair in timers))


def time_process(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def report_process(folder: Path, lockstep: Path) -> None:
    heading("Vector add, whole process", "Time")
    for label, count in (("1 Mi floats", MIB), ("256 Mi floats", 256 * MIB)):
        nvidia = partial(time_process, folder / "vector_add-nvidia", str(count))
        ours = partial(time_process, lockstep, "run", "--on", "gpu", folder / "vector_add-lockstep", str(count))
        row(label, cell(race([nvidia, ours], 5)))


def build(folder: Path, lockstep: Path) -> None:
    nvcc = subprocess.check_output([lockstep, "run", "sh", "-c", "command -v nvcc"], text=True).strip()
    compilers: dict[str, list[str | Path]] = {
        "nvidia": [nvcc, f"-L{Path(nvcc).parent.parent}/lib"],
        "lockstep": [lockstep, "cc"],
    }
    builds = [
        subprocess.Popen(
            [*command, "-O2", "-arch=native", *flags, HERE / f"{name}.cu", "-o", folder / f"{name}-{side}"]
        )
        for side, command in compilers.items()
        for name, flags in (("probe", ["-shared", "-Xcompiler=-fPIC"]), ("vector_add", []))
    ]
    if any(process.wait() for process in builds):
        sys.exit("a build failed")


def measure(folder: Path, lockstep: Path, parts: list[str], first_rounds: int) -> None:
    libraries = [folder / f"probe-{side}" for side in SIDES]
    # These start processes, which cannot use CUDA once this one has.
    if "process" in parts:
        report_process(folder, lockstep)
    if "first" in parts:
        report_first_copies(libraries, first_rounds)
    probes = [Probe(path) for path in libraries]
    host, device = touched_memory(SIZES[-1]), probes[0].allocate(SIZES[-1])
    for probe in probes:
        probe.copies(0, host, device, SIZES[-1], 1)
    if "copies" in parts:
        report_copies(probes, host, device)
    if "threads" in parts:
        report_threads(probes, host, device)
    if "busy" in parts:
        report_busy_host(probes, host, device)
    if "launches" in parts:
        report_launches(probes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build", help="lockstep's build folder")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the tables to make")
    parser.add_argument("--first-rounds", type=int, default=3, help="processes for each figure of a first copy")
    arguments = parser.parse_args()
    lockstep = arguments.build.resolve() / "bin/lockstep"
    os.environ["LOCKSTEP_ON"] = "gpu"
    if subprocess.run([lockstep, "info"]).returncode:
        sys.exit(1)
    print(f"cores      {len(os.sched_getaffinity(0))}")
    print("\nEach cell has NVIDIA's time, lockstep's, and how many times as fast lockstep is.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder), lockstep)
        measure(Path(folder), lockstep, arguments.only, arguments.first_rounds)


if __name__ == "__main__":
    main()
