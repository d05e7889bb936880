"""Draws each kernel's speed-up over the fastest peer as an SVG bar chart, on a logarithmic axis."""

import math
from html import escape

from report import kernel_groups, mean_ratio
from sides import Json

WIDTH, LEFT, RIGHT, TOP, ROW = 720, 170, 670, 56, 18
INK, GRID, FASTER, SLOWER = "#1f2328", "#d8dee4", "#2f6fb3", "#c4622d"


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{escape(words)}</text>'


def svg(section: Json) -> str:
    powers = [math.log2(row["ratio"]) for row in section["rows"] if "ratio" in row]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))

    def position(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    marks, y = [], TOP
    for title, rows in kernel_groups(section):
        y += ROW
        marks.append(text(12, y, f"{title}: geometric mean {mean_ratio(rows) or 0:.2f}", weight="bold"))
        for row in sorted((row for row in rows if "ratio" in row), key=lambda row: -row["ratio"]):
            y += ROW
            start, end = sorted((position(1), position(row["ratio"])))
            colour = FASTER if row["ratio"] >= 1 else SLOWER
            marks += [
                text(LEFT - 10, y, row["name"], "end"),
                f'<rect x="{start:.1f}" y="{y - 11}" width="{end - start:.1f}" height="13" fill="{colour}"/>',
                text(end + 5, y, f"{row['ratio']:.2f}"),
            ]
        y += ROW // 2

    axis = []
    for power in range(low, high + 1):
        x = position(2.0**power)
        axis += [f'<path d="M{x:.1f} {TOP - 4}V{y}" stroke="{GRID}"/>', text(x, TOP - 10, f"{2.0**power:g}x", "middle")]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 10}" width="{WIDTH}"'
        f' font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, "Speed of lockstep over the fastest OpenCL runtime, tuned for each kernel", weight="bold"),
        *axis,
        *marks,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
