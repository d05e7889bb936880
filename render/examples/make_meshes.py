"""Writes the meshes of docs/render.md into the current folder: knot.obj, and balls.obj in three materials."""

import math
from collections.abc import Callable
from pathlib import Path

Point = tuple[float, ...]

MATERIALS = """newmtl chequered
map_Kd chequers.ppm
Ks 1 1 1
Ns 100
newmtl glass
illum 7
Ni 1.5
Pr 0
newmtl gold
Kd 1 0.75 0.35
Pm 1
Pr 0.1
newmtl clay
Kd 0.7 0.12 0.08
"""


def grid(material: str, place: Callable[[float, float], Point], columns: int, rows: int, repeats: int = 1) -> str:
    """Quads with negative indices, so that grids can follow one another in a file."""
    lines = [f"usemtl {material}"]
    for column in range(columns + 1):
        for row in range(rows + 1):
            x, y, z = place(2 * math.pi * (column % columns) / columns, row / rows)
            lines += [f"v {x:.5f} {y:.5f} {z:.5f}", f"vt {repeats * column / columns:.4f} {row / rows:.4f}"]
    count = (columns + 1) * (rows + 1)
    for first in (column * (rows + 1) + row - count for column in range(columns) for row in range(rows)):
        lines.append("f " + " ".join(f"{i}/{i}" for i in (first, first + 1, first + rows + 2, first + rows + 1)))
    return "\n".join(lines) + "\n"


def knot(angle: float, around: float) -> Point:
    """A tube around a trefoil."""
    x, y = math.sin(angle) + 2 * math.sin(2 * angle), math.cos(angle) - 2 * math.cos(2 * angle)
    heading = math.atan2(4 * math.sin(2 * angle) - math.sin(angle), math.cos(angle) + 4 * math.cos(2 * angle))
    out, up = 0.6 * math.cos(2 * math.pi * around), 0.6 * math.sin(2 * math.pi * around)
    return x - out * math.sin(heading), y + out * math.cos(heading), up - math.sin(3 * angle)


def ball(x: float, z: float, radius: float) -> Callable[[float, float], Point]:
    def place(angle: float, down: float) -> Point:
        reach = radius * math.sin(math.pi * down)
        return x + reach * math.sin(angle), radius * (1 + math.cos(math.pi * down)), z + reach * math.cos(angle)

    return place


def main() -> None:
    colours = bytes([235, 225, 200]), bytes([30, 110, 160])
    texels = b"".join(colours[(x // 64 + y // 64) % 2] for y in range(256) for x in range(256))
    Path("chequers.ppm").write_bytes(b"P6 256 256 255\n" + texels)
    Path("examples.mtl").write_text(MATERIALS)
    Path("knot.obj").write_text("mtllib examples.mtl\n" + grid("chequered", knot, 100, 12, repeats=10))
    balls = [("chequered", ball(-0.6, -1.6, 1.2)), ("glass", ball(0.2, 0.9, 0.9)), ("gold", ball(1.9, -0.9, 1))]
    balls.append(("clay", ball(-1.6, 0.8, 0.5)))
    Path("balls.obj").write_text("mtllib examples.mtl\n" + "".join(grid(*each, 64, 32, repeats=3) for each in balls))


if __name__ == "__main__":
    main()
