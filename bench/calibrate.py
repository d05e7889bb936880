#!/usr/bin/env python3
"""Measures the GPU at hand with the microbenchmarks of bench/machine, and writes the timing of a model file."""

import argparse
import csv
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import nsight

ROOT = Path(__file__).resolve().parent.parent
RUNS = 3
STORED_SECTORS = {
    "l1": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l2": "lts__t_sectors_srcunit_tex_op_write.sum",
}
REFRESH_US = 0.26  # as dram_refresh_time in gpus/h100.json
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def measure(folder: Path, architecture: str) -> None:
    program = folder / "machine"
    nsight.build((ROOT / "bench/machine").glob("*.cu"), program, architecture, "-lcublas")
    with (folder / "steady.out").open("w") as steady, (folder / "start.out").open("w") as start:
        for groups in (
            "clock pipes",
            "clock latencies",
            "clock global",
            "clock on-chip",
            "clock blocks",
            "host",
            "queues",
        ):
            subprocess.run([program, *groups.split()], stdout=steady, check=True)
        for _ in range(RUNS):
            subprocess.run([program, "start"], stdout=start, check=True)
            print(f"monotonic_clock\texited\t{time.monotonic() * 1e6:.0f}\tus", file=start, flush=True)
    for run in range(RUNS):
        nsight.measure([program, "cold"], [nsight.TIME], folder / f"cold-{run}")
    nsight.measure([program, "cold"], ["dram__bytes_read.sum", "dram__bytes_write.sum"], folder / "cold-traffic")
    nsight.measure([program, "fields"], STORED_SECTORS.values(), folder / "cold-fields")
    counts = [f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{kind}.sum" for kind in ("ld", "st")]
    nsight.measure([program, "wavefronts"], counts, folder / "wavefronts")


def collect(folder: Path, table: Path) -> None:
    """Writes the median of each reading in a folder that `measure` filled."""
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for output in ("steady.out", "start.out"):
        for probe, setting, value, unit in csv.reader((folder / output).read_text().splitlines(), delimiter="\t"):
            samples[probe, setting, unit].append(float(value))
    ended, exited = (samples.pop(("monotonic_clock", setting, "us")) for setting in ("", "exited"))
    samples["exit", "", "us"] = [after - before for before, after in zip(ended, exited, strict=True)]
    metrics = {
        nsight.TIME: ("", "ns"),
        "dram__bytes_read.sum": ("_dram_read", "bytes"),
        "dram__bytes_write.sum": ("_dram_written", "bytes"),
        "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum": ("_of_loads", "count"),
        "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum": ("_of_stores", "count"),
    } | {metric: (f"_sectors_{cache}", "count") for cache, metric in STORED_SECTORS.items()}
    for log in sorted([*folder.glob("cold-*.csv"), *folder.glob("wavefronts.csv")]):
        for metric, (suffix, unit) in metrics.items():
            for label, launch in nsight.launches(log).items():
                probe, setting = label.split("\t")
                if metric in launch and (unit != "bytes" or "kib" in setting):
                    samples[probe + suffix, setting, unit].append(nsight.number(launch[metric]))
    lines = [f"{key[0]}\t{key[1]}\t{statistics.median(each):.10g}\t{key[2]}\n" for key, each in samples.items()]
    table.write_text("probe\tsetting\tvalue\tunit\n" + "".join(lines))


class Readings:
    """A table that `collect` wrote. It notes which probes were asked for, as the source of a parameter."""

    def __init__(self, table: Path) -> None:
        self.rows = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))
        self.asked: list[str] = []
        self.clock, self.sms = self("clock"), int(self("sms"))

    def series(self, probe: str, words: str = "") -> dict[str, float]:
        """The readings whose setting is `words`, or else has each of them."""
        self.asked.append(probe)
        rows = [row for row in self.rows if row["probe"] == probe and set(words.split()) <= set(row["setting"].split())]
        if not rows:
            raise LookupError(f"there is no reading of {probe} {words}")
        exact = [row for row in rows if row["setting"] == words]
        return {row["setting"]: float(row["value"]) for row in exact or rows}

    def __call__(self, probe: str, words: str = "") -> float:
        return statistics.median(self.series(probe, words).values())

    def bandwidth(self, bytes_per_request: int, probe: str, words: str) -> float:
        return bytes_per_request / self(probe, words) * self.clock / 1000

    def cold_cycles(self, more: tuple[str, str], less: tuple[str, str]) -> float:
        return (self(*more) - self(*less)) * self.clock / 1000

    def copy_bandwidth(self, kind: str, kib: int = 256 * KIB) -> float:
        return kib * KIB / (self("copy", f"{kind} kib={kib}") - self("copy", f"{kind} kib=4")) / 1000


Rules = dict[str, Callable[[], float]]


def pipe_rules(r: Readings) -> Rules:
    """Rounding drops the loop's own instructions. Only the intervals of tensors and halves are not whole numbers."""

    def whole(probe: str, pipe: str) -> Callable[[], float]:
        return lambda: round(r(probe, pipe), 1 if probe == "interval" and pipe.startswith(("tensor", "fp16")) else 0)

    def branch_latency() -> float:
        return round(r("loop_trip", "fmas=32 warps=1") - 31 * round(r("latency", "fma")) - 1)

    pipes = ["fma", "imad", "alu", "fp16", "fp64", "sfu", "conversion", "shuffle", "redux"]
    pipes += [f"tensor_{kind}" for kind in ("f16", "tf32", "s8", "f64")]
    return {f"{pipe}_{probe}": whole(probe, pipe) for pipe in pipes for probe in ("interval", "latency")} | {
        "match_interval": whole("interval", "match"),
        # The probe's chain holds a comparison too.
        "vote_interval": lambda: round(r("interval", "vote") - r("interval", "alu")),
        "vote_latency": lambda: round(r("latency", "vote") - r("latency", "alu")),
        # Eight warps share a scheduler, and a trip has three instructions beside its branch.
        "branch_interval": lambda: round(r("loop_trip", "fmas=1 warps=32") / 8 - 3),
        "branch_latency": branch_latency,
        # A lone warp's trip is an addition, a comparison and a branch in a chain, and two other cycles.
        "predicate_latency": lambda: round(
            r("loop_trip", "fmas=1 warps=1") - branch_latency() - round(r("latency", "alu")) - 2
        ),
        "barrier_per_warp": lambda: round((r("barrier", "warps=32") - r("barrier", "warps=16")) / 16, 1),
        "barrier_latency": lambda: round(2 * r("barrier", "warps=1") - r("barrier", "warps=2")),
    }


def largest_set_that_hits(r: Readings, probe: str, small: str) -> int:
    """In the unit of the probe's settings. A set hits if it is chased about as fast as the small one."""
    limit = 1.1 * r(probe, small)
    return max(int(setting.split("=")[1]) for setting, cycles in r.series(probe).items() if cycles < limit)


def l2_bandwidth(r: Readings, access: str) -> float:
    return r.bandwidth(512, "crossbar", f"{access} width=16 blocks={r.sms}")


def l2_fill_bandwidth(r: Readings) -> float:
    """A cold copy that fits in L2 fills, reads and writes each byte there."""
    extra = r("cold_copy", f"width=16 kib={16 * KIB}") - r("cold_copy", "width=16 kib=256")
    return 1 / (extra / (16 * MIB - 256 * KIB) - 1 / l2_bandwidth(r, "load_l2") - 1 / l2_bandwidth(r, "store"))


def refresh_share(r: Readings) -> float:
    """Waits for a refresh are spread evenly up to its length, so the wait at the 95th percentile gives their share."""
    wait = r("hop", "evicted percentile=95") - r("hop", "evicted percentile=85")
    return 0.05 / (1 - wait / (REFRESH_US * r.clock))


def memory_rules(r: Readings) -> Rules:
    every_sm, in_l2, in_dram = f"blocks={r.sms}", f"kib={16 * KIB}", f"kib={2 * MIB}"
    return {
        "fence_latency": lambda: r("store_and_fence"),
        "shared_latency": lambda: round(r("chase_shared")),
        "l1_latency": lambda: round(r("chase", "kib=16")),
        "constant_latency": lambda: round(r("chase_constant", "bytes=1024")),
        "texture_latency": lambda: round(r("chase_texture")),
        "l2_latency": lambda: r("chase", "kib=8192"),
        "l2_far_latency": lambda: r("hop", "atomic percentile=75"),
        "dram_latency": lambda: r("chase", "kib=262144"),
        "shared_wavefront_rate": lambda: round(32 / r("shared_load", "width=4 element=l * 32"), 1),
        "l1_wavefront_rate": lambda: round(32 / r("l1_hit", "width=4 stride=128 kib=0"), 1),
        "l1_hit_line_rate": lambda: round(32 / r("l1_hit", "width=4 stride=132 kib=0"), 1),
        "l1_miss_line_rate": lambda: round(32 / r("one_sm", f"load stride=132 {in_l2}"), 1),
        "constant_address_interval": lambda: round(r("constant", "addresses=32 warps=32") / 32, 1),
        "texture_rate": lambda: round(32 / r("texture", "linear"), 1),
        "shared_atomic_interval": lambda: round(r("shared_atomic", "add per_address=32 warps=32") / 32, 1),
        "crossbar_read_rate": lambda: 512 / r("crossbar", "load_l2 width=16 blocks=1"),
        "crossbar_sector_read_rate": lambda: 1024 / r("crossbar", "load_l2 width=4 blocks=1"),
        "crossbar_write_rate": lambda: 512 / r("crossbar", "store width=16 blocks=1"),
        "l2_read_bandwidth": lambda: l2_bandwidth(r, "load_l2"),
        "l2_write_bandwidth": lambda: l2_bandwidth(r, "store"),
        "l2_fill_bandwidth": lambda: l2_fill_bandwidth(r),
        "dram_refresh_share": lambda: refresh_share(r),
        "l2_sector_read_bandwidth": lambda: r.bandwidth(1024, "random", f"load_l2 {in_l2}"),
        "l2_effective_bytes": lambda: largest_set_that_hits(r, "chase", "kib=1024") * KIB,
        "l2_partial_bytes": lambda: 16 * MIB - r("cold_access_dram_written", "store stride=128 kib=65536"),
        "constant_miss_latency": lambda: round(r("chase_constant", "bytes=16384")),
        "constant_cache_bytes": lambda: largest_set_that_hits(r, "chase_constant", "bytes=1024"),
        "l1_load_interval": lambda: round(r("l1_hit", "width=4 stride=4 kib=0"), 1),
        # Two stores in three could be joined.
        "store_merge_share": lambda: 1.5 * (1 - r("cold_fields_sectors_l2") / r("cold_fields_sectors_l1")),
        "dram_read_bandwidth": lambda: GIB / r("cold_access", f"load width=16 kib={MIB}"),
        "dram_write_bandwidth": lambda: GIB / r("cold_access", f"store width=16 kib={MIB}"),
        "dram_copy_bandwidth": lambda: 2 * GIB / r("cold_copy", f"kib={MIB}"),
        "dram_fetch_bytes": lambda: round(r("cold_access_dram_read", "load stride=256") / (512 * KIB)),
        "dram_random_read_rate": lambda: r.bandwidth(32, "random", f"load_l2 {in_dram}"),
        "dram_random_write_rate": lambda: r.bandwidth(32, "random", f"store width=4 {in_dram}"),
        "atomic_address_interval": lambda: r("atomic", f"add stride=0 {every_sm}") / 32,
        "atomic_float_interval": lambda: r("atomic", f"add_float stride=0 {every_sm}") / 32,
        "atomic_sector_rate": lambda: 32 / r("random", f"add kib=8192 {every_sm}"),
    }


def start_rules(r: Readings) -> Rules:
    every_sm = f"blocks={r.sms}"
    empty = ("cold_empty", f"{every_sm} threads=32")
    long, short = (("cold_code", f"instructions={count} {every_sm}") for count in (4096, 32))
    return {
        "empty_kernel_time": lambda: r("cold_empty", "blocks=1") / 1000,
        "block_launch_interval": lambda: r("empty_block", "threads=32") / r.clock * 1000,
        "warp_launch_interval": lambda: r("empty_block", "threads=1024") * r.sms / 32,
        "block_turnaround": lambda: r("turnaround"),
        "parameter_miss_latency": lambda: r.cold_cycles(("cold_parameter", every_sm), empty),
        "page_miss_latency": lambda: (
            r.cold_cycles(*(("cold_loads", f"count=32 step={step}") for step in (32 * MIB, 4 * KIB))) / 32
        ),
        "store_drain_time": lambda: r.cold_cycles(("cold_store", ""), ("cold_parameter", "")),
        # A kernel of a few loads lasts as long as the slowest of them.
        "translation_miss_latency": lambda: (
            r.cold_cycles(("cold_access", "load kib=256"), ("cold_parameter", every_sm))
            - r("hop", "evicted percentile=95")
        ),
        "instruction_miss_time": lambda: r.cold_cycles(long, short) / (4096 - 32) - 1,
    }


def host_rules(r: Readings) -> Rules:
    return {
        "driver_init_time": lambda: r("driver_init"),
        "context_time": lambda: r("context"),
        "first_launch_time": lambda: r("first_launch"),
        "exit_time": lambda: r("exit"),
        "launch_host_time": lambda: r("launch_host"),
        "launch_gap": lambda: r("queued_empty_kernel"),
        "launch_and_sync_time": lambda: r("launch_and_sync"),
        "idle_sync_time": lambda: r("idle_sync"),
        "event_time": lambda: r("between_events", "nothing"),
        "malloc_time": lambda: r("allocate", "device kib=4096"),
        "malloc_per_gib": lambda: r("allocate", f"device kib={MIB}") - r("allocate", "device kib=4096"),
        "free_time": lambda: r("release", "device kib=4096"),
        "free_per_gib": lambda: r("release", f"device kib={MIB}") - r("release", "device kib=4096"),
        "small_malloc_time": lambda: r("release", "beside_live"),
        "pin_time": lambda: r("allocate", "pinned kib=4"),
        "pin_per_mib": lambda: r("allocate", "pinned kib=65536") / 64,
        "unpin_time": lambda: r("release", "pinned kib=4"),
        "unpin_per_mib": lambda: r("release", "pinned kib=65536") / 64,
        "pinned_copy_latency": lambda: r("copy", "pinned_to_device kib=4"),
        "pageable_copy_latency": lambda: r("copy", "pageable_to_host kib=4"),
        "pinned_to_device_bandwidth": lambda: r.copy_bandwidth("pinned_to_device"),
        "pinned_to_host_bandwidth": lambda: r.copy_bandwidth("pinned_to_host"),
        "pageable_to_device_bandwidth": lambda: r.copy_bandwidth("pageable_to_device"),
        "pageable_to_host_bandwidth": lambda: r.copy_bandwidth("pageable_to_host"),
        "pageable_cached_bandwidth": lambda: r.copy_bandwidth("pageable_to_device", 4 * KIB),
        "pageable_untouched_bandwidth": lambda: r.copy_bandwidth("untouched_to_host"),
    }


def queue_rules(r: Readings) -> Rules:
    def moving(way: str) -> Callable[[], float]:
        return lambda: 64 * MIB / r("migrate", f"{way} kib=65536") / 1000

    def multiplying(kind: str) -> Callable[[], float]:
        return lambda: 2 * 4096**3 / r("queued", f"product {kind} n=4096") / 1e6

    def queued(work: str) -> float:
        return r("queued", work)

    ways = ("fault_to_device", "fault_to_host", "first_touch", "prefetch_to_device", "prefetch_to_host")
    return {
        "graph_kernel_time": lambda: queued("graph_of_100") / 100,
        "queued_copy_time": lambda: (queued("copy_in") + queued("copy_out")) / 2,
        "engine_switch_time": lambda: (queued("copy_out_and_kernel") - queued("copy_out") - queued("kernel")) / 2,
        "callback_time": lambda: queued("callback_and_kernel") - queued("kernel"),
        "copy_host_time": lambda: r("call", "copy"),
        "event_host_time": lambda: r("call", "record_event"),
        "graph_host_time": lambda: r("call", "launch_graph"),
        "stream_create_time": lambda: r("call", "create_stream"),
        "register_time": lambda: r("register", "kib=1024"),
        "register_per_mib": lambda: r("register", "kib=131072") / 128,
        "unregister_time": lambda: r("unregister", "kib=1024"),
        "unregister_per_mib": lambda: r("unregister", "kib=131072") / 128,
        "fault_to_device_time": lambda: r("migrate", "fault_to_device kib=4"),
        "fault_to_host_time": lambda: r("migrate", "fault_to_host kib=4"),
        "prefetch_time": lambda: r("migrate", "prefetch_to_device kib=4"),
        **{f"{way}_bandwidth": moving(way) for way in ways},
        "blas_start_time": lambda: r("blas_start"),
        "blas_host_time": lambda: r("call", "product"),
        "blas_least_time": lambda: queued("product n=128"),
        **{f"blas_{kind}_rate": multiplying(kind) for kind in ("fp32", "fp64", "fp16")},
    }


def write_timing(table: Path, path: Path) -> None:
    """Parameters without a rule, and the rest of the file, stay as they are."""
    readings = Readings(table)
    rules = pipe_rules(readings) | memory_rules(readings) | start_rules(readings) | host_rules(readings)
    rules |= queue_rules(readings)
    units = dict(re.findall(r'^TIMING\((\w+), "([^"]*)"', (ROOT / "src/model/timing.def").read_text(), re.MULTILINE))
    model = json.loads(path.read_text())
    timing = model.get("timing", {})
    for name, rule in rules.items():
        readings.asked.clear()
        try:
            value = rule()
        except LookupError as missing:
            print(f"{name} is left as it was: {missing}")
            continue
        value = round(value) if value >= 100 or value == round(value) else float(f"{value:.3g}")
        source = "microbenchmark: " + ", ".join(dict.fromkeys(readings.asked))
        timing[name] = {"value": value, "unit": units[name], "source": source}
    model["timing"] = {name: timing[name] for name in units if name in timing}
    innermost = re.compile(r'\{\s+("value":[^{}]*?)\s+\}|\[\s+([^][]*?)\s+\]')  # each goes on one line
    text = innermost.sub(lambda m: m[0][0] + re.sub(r"\n +", " ", m[1] or m[2]) + m[0][-1], json.dumps(model, indent=2))
    path.write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the model file to update")
    parser.add_argument("readings", type=Path, help="the table of readings to write")
    parser.add_argument("--arch", default="sm_90", help="the card's architecture, sm_80 or later")
    parser.add_argument("--reuse", action="store_true", help="read the table, and measure nothing")
    options = parser.parse_args()
    if not options.model.is_file():
        parser.error(f"write {options.model} first, with the attributes of the card: see docs/gpus.md")
    if not options.reuse:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), options.arch)
            collect(Path(folder), options.readings)
    write_timing(options.readings, options.model)


if __name__ == "__main__":
    main()
