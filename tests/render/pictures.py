"""Runs `lockstep render` on files that a test writes, and reads its images."""

import os
import struct
import sys
import zlib
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "cli"))
from harness import LOCKSTEP, ROOT, CommandTest

__all__ = ["LOCKSTEP", "ROOT", "RenderTest", "encode_png"]

SIDE = 40
# From the front, with no perspective, and lit so brightly from all around that a channel is either full or dark.
FLAT = f"--size {SIDE}x{SIDE} --view 0,0 --fov 0 --light 0 --sky 5".split()


def encode_png(rows):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 6, 0, 0, 0)
    data = b"".join(b"\0" + b"".join(bytes(pixel) for pixel in row) for row in rows)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(data)) + chunk(b"IEND", b"")


def predict(kind, left, up, corner):
    nearest = min((left, up, corner), key=lambda value: abs(left + up - corner - value))
    return (0, left, up, (left + up) // 2, nearest)[kind]


def decode_png(data):
    """Rows of (red, green, blue, alpha)."""
    width, height, depth, colour_type = struct.unpack(">IIBB", data[16:26])
    assert (depth, colour_type) == (8, 6)
    packed, at = b"", 8
    while at < len(data):
        length, kind = struct.unpack(">I4s", data[at : at + 8])
        packed += data[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    raw, stride, above, rows = zlib.decompress(packed), 4 * width + 1, [0] * (4 * width + 4), []
    for start in range(0, height * stride, stride):
        row = [0] * 4
        for i, byte in enumerate(raw[start + 1 : start + stride]):
            row.append((byte + predict(raw[start], row[i], above[i + 4], above[i])) % 256)
        rows.append([tuple(row[i : i + 4]) for i in range(4, len(row), 4)])
        above = row
    return rows


class RenderTest(CommandTest):
    def setUp(self):
        super().setUp()
        # The kernels are the same in every test, so they are compiled once.
        self.environment["LOCKSTEP_CACHE"] = os.environ.get("LOCKSTEP_CACHE", str(ROOT / "build/tests/cache"))

    def render(self, mesh, *options, says=None):
        """The image. Nothing may be printed, unless `says` is given and is part of it."""
        result = self.lockstep("render", mesh, "-o", "out.png", *options)
        if says is not None:
            self.assertIn(says, result.stderr)
        else:
            self.assertEqual(result.stderr, "")
        return decode_png((self.folder / "out.png").read_bytes())

    def sketch(self, mesh, *options, cells=2, **checks):
        """A letter for the colour in the middle of each cell of the image, a dot for none, and rows split by `/`."""
        image = self.render(mesh, *FLAT, *options, **checks)
        middles = [int(SIDE * (0.05 + 0.9 * (i + 0.5) / cells)) for i in range(cells)]

        def letter(red, green, blue, alpha):
            return "KBGCRMYW"[4 * (red > 160) + 2 * (green > 160) + (blue > 160)] if alpha else "."

        return "/".join("".join(letter(*image[y][x]) for x in middles) for y in middles)

    def refuses(self, mesh, words, *options):
        """The command fails with those words, and leaves the folder and the old image as they were."""
        self.write("out.png", "old")
        before = sorted(self.folder.iterdir())
        result = self.lockstep("render", mesh, "-o", "out.png", *options, status=125)
        self.assertRegex(result.stderr.splitlines()[-1], "^lockstep: ")
        self.assertIn(words, result.stderr)
        self.assertEqual((self.folder / "out.png").read_text(), "old")
        self.assertEqual(sorted(self.folder.iterdir()), before)
