"""Checks that the includes follow the table of folders in docs/architecture.md.

A folder may include what its row uses, and all that those layers may. A use in backquotes is of that header alone.
"""

import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
SEARCHED = [ROOT / "src", *ROOT.glob("src/*/include"), ROOT / "render/include"]
SOURCES = {".c", ".h", ".inc", ".in", ".def", ".cl", ".cu", ".cuh"}


def documented():
    """For each folder, the layers and the single headers that it uses."""
    rows = re.findall(r"^\| (`(?:src/|render).*?) \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    table = {}
    for folders, uses in rows:
        words = [word.strip() for word in uses.split(",")]
        headers = {word.strip("`") for word in words if word.startswith("`")}
        headers = {header if (ROOT / header).exists() else "src/" + header for header in headers}
        for folder in re.findall(r"`([\w/]+?)/?`", folders):
            table[folder] = ({"src/" + word for word in words if word.isalpha()}, headers)
    return table


def includes(folder):
    """Each header of another layer, with a file that includes it."""
    for path in sorted(path for path in (ROOT / folder).rglob("*") if path.suffix in SOURCES):
        for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.M):
            header = next((file for base in (path.parent, *SEARCHED) if (file := base / name).is_file()), None)
            if header and not header.resolve().is_relative_to(ROOT / folder):
                yield str(header.resolve().relative_to(ROOT)), path.relative_to(ROOT)


def faults():
    table = documented()
    present = {
        str(path.parent.relative_to(ROOT)) for path in (*ROOT.glob("src/*/CMakeLists.txt"), *ROOT.glob("render/host"))
    }
    for folder in sorted(present ^ set(table)):
        yield f"{folder} is in only one of the tree and the table"
    reach = {}
    for folder in TopologicalSorter({folder: layers for folder, (layers, _) in table.items()}).static_order():
        layers, headers = table[folder]
        reach[folder] = layers.union(headers, *(reach[layer] for layer in layers))
        included = list(includes(folder))
        for header, path in included:
            if reach[folder].isdisjoint({header, "/".join(header.split("/")[:2])}):
                yield f"{path} includes {header}, which the row of {folder} does not allow"
        for use in sorted({layer + "/" for layer in layers} | headers):
            if not any(header.startswith(use) for header, _ in included):
                yield f"the row of {folder} lists {use}, which nothing there includes"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
