"""Turns the JSON report into Markdown."""

import statistics
from collections.abc import Callable, Sequence

from sides import Json

SIDE_TITLES = {"lockstep": "lockstep", "intel": "Intel", "pocl": "PoCL"}


def table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """Padded, so that it reads in a terminal too."""
    widths = [max(len(row[i]) for row in [header, *rows]) for i in range(len(header))]
    rule = ["-" * width if i < text_columns else "-" * (width - 1) + ":" for i, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (c.ljust(widths[i]) if i < text_columns else c.rjust(widths[i]) for i, c in enumerate(cells))
        return "| " + " | ".join(padded) + " |"

    return "\n".join(line(cells) for cells in [header, rule, *rows])


def giga(rate: float) -> str:
    return f"{rate / 1e9:.1f}"


def mean_ratio(rows: list[Json]) -> float | None:
    ratios = [row["ratio"] for row in rows if "ratio" in row]
    return statistics.geometric_mean(ratios) if ratios else None


def kernel_groups(section: Json) -> list[tuple[str, list[Json]]]:
    groups = [
        (title, [row for row in section["rows"] if row["kept_back"] == kept_back])
        for title, kept_back in (("Kernels used in tuning", False), ("Kernels kept back from tuning", True))
    ]
    return [group for group in groups if group[1]]


def problems(section: Json) -> list[tuple[str, str]]:
    """Each failure or disagreement: the side, and a sentence."""
    found = []
    for row in section["rows"]:
        found += [(side, f"{row['name']} failed on {side}: {error}") for side, error in row["errors"].items()]
        found += [(side, f"{row['name']} gave a different result on {side}") for side in row.get("differs", [])]
    return found


def kernels(section: Json) -> list[str]:
    sides = [side for side in SIDE_TITLES if side in section["versions"]]

    def cells(row: Json) -> list[str]:
        times = row["times"]
        return [
            row["name"],
            row["family"],
            *(f"{1e3 * times[side]:.2f}" if side in times else "failed" for side in sides),
            f"{row['ratio']:.2f}" if "ratio" in row else "",
            f"{row['least_time'] / times['lockstep']:.0%} of {row['limit']}" if "lockstep" in times else "",
        ]

    limits = section["limits"]
    parts = [
        "; ".join(f"{SIDE_TITLES[side]}: {section['versions'][side]}" for side in sides)
        + (". The peers' times are from an earlier run." if section["stored_peers"] else "."),
        f"The machine's limits: {giga(limits['flops'])} GFLOP/s; in GB/s, {giga(limits['read'])} reading, "
        f"{giga(limits['fill'])} writing, {giga(max(limits['copy'], limits['add']))} mixed.",
    ]
    header = ["kernel", "family", *(f"{SIDE_TITLES[side]} ms" for side in sides), "speed-up", "share of limit"]
    for title, rows in kernel_groups(section):
        parts += [f"## {title}", table(header, [cells(row) for row in rows], text_columns=2)]
        if mean := mean_ratio(rows):
            count = sum("ratio" in row for row in rows)
            parts.append(f"Geometric mean over the fastest peer: **{mean:.2f}** ({count} of {len(rows)} kernels).")
    return parts + [f"**{sentence}**" for _, sentence in problems(section)]


def runtime(section: Json) -> list[str]:
    keys = {title: "launch" if side == "lockstep" else f"launch_{side}" for side, title in SIDE_TITLES.items()}
    launches = [[title, f"{1e6 * section[key]:.2f}"] for title, key in keys.items() if key in section]
    transfers = [
        [title, giga(section[key]), giga(section[limit]), f"{section[key] / section[limit]:.0%}"]
        for title, key, limit in (
            ("cudaMemcpy to the device", "to_device", "machine_copy"),
            ("cudaMemcpy on the device", "on_device", "machine_copy"),
            ("cudaMemcpy to the host", "to_host", "machine_copy"),
            ("cudaMemset", "memset", "machine_fill"),
        )
    ]
    return [
        "## An empty launch and its sync",
        table(["runtime", "µs"], launches),
        "## Moving 256 MiB",
        table(["call", "GB/s read and written", "machine's GB/s", "share"], transfers),
    ]


def process(section: Json) -> list[str]:
    rows = [
        [
            f"{r['elements']:,}",
            f"{1e3 * r['time']:.1f}",
            f"{r['touched_bytes'] / 1e6:.0f}",
            f"{r['peak_bytes'] / 1e6:.0f}",
        ]
        for r in section["rows"]
    ]
    return ["## A vector add from start to exit", table(["elements", "ms", "arrays MB", "peak MB"], rows, 0)]


def compile_time(section: Json) -> list[str]:
    def cells(name: str, times: Json) -> list[str]:
        ratio = [f"{times['lockstep'] / times['intel']:.2f}"] if "intel" in times else []
        return [name, *(f"{1e3 * seconds:.0f}" for seconds in times.values()), *ratio]

    rows = section["rows"]
    sides = list(rows[0]["times"])
    medians = {side: statistics.median(row["times"][side] for row in rows) for side in sides}
    header = ["kernel", *(f"{SIDE_TITLES[side]} ms" for side in sides), *(["ratio"] if "intel" in sides else [])]
    body = [cells(row["name"], row["times"]) for row in rows] + [cells("median", medians)]
    return ["## Cold compile time", table(header, body)]


def compile_growth(section: Json) -> list[str]:
    header = ["seconds for PTX instructions:", *(f"{size:,}" for size in section["instructions"])]
    rows = [[row["shape"], *(f"{seconds:.2f}" for seconds in row["times"])] for row in section["rows"]]
    return ["## Compile time against kernel size", table(header, rows)]


def scaling(section: Json) -> list[str]:
    speedups = {row["name"]: [row["times"][0] / seconds for seconds in row["times"]] for row in section["rows"]}
    header = ["speed-up on threads:", *(str(count) for count in section["threads"]), "against OpenMP"]
    rows = [
        [name, *(f"{gain:.2f}" for gain in gains), f"{gains[-1] / speedups['OpenMP loop'][-1]:.0%}"]
        for name, gains in speedups.items()
    ]
    return ["## Scaling", table(header, rows)]


def twins(section: Json) -> list[str]:
    parts = []
    for title, rows in kernel_groups(section):
        cells = [[row["name"], *(f"{1e3 * time:.2f}" for time in row["times"]), f"{row['ratio']:.2f}"] for row in rows]
        cells.append(["geometric mean", "", "", f"{mean_ratio(rows):.2f}"])
        parts += [f"## {title}, in both languages", table(["kernel", "CUDA ms", "OpenCL ms", "ratio"], cells)]
    return parts


WRITERS: dict[str, Callable[[Json], list[str]]] = {
    "kernels": kernels,
    "runtime": runtime,
    "process": process,
    "compile": compile_time,
    "growth": compile_growth,
    "scaling": scaling,
    "twins": twins,
}


def markdown(report: Json) -> str:
    level = ", every side limited to AVX2" if report["avx2"] else ""
    parts = [f"{report['cpu']}, {report['cores']} cores{level}; rounds: {report['rounds']}."]
    for name, section in report["sections"].items():
        parts += [f"**{name} failed: {section['error']}**"] if "error" in section else WRITERS[name](section)
    return "\n\n".join(parts) + "\n"
