"""NumPy and PNG files from their specifications, and a test case that dispatches."""

import ast
import os
import struct
import zlib
from pathlib import Path

from harness import LOCKSTEP, ROOT, CommandTest, require

SHADERS = Path(__file__).resolve().parent / "shaders"
EXAMPLES = ROOT / "examples/hlsl"
BUILD = Path(LOCKSTEP).parent.parent
CODES = {"f2": "e", "f4": "f", "f8": "d", "i1": "b", "u1": "B", "u2": "H", "i4": "i", "u4": "I", "i8": "q"}

require(any(BUILD.glob("lib/slang/*")), "Slang is missing; `make` installs it")


def npy(dtype, values, shape=None, fortran=False):
    """`values` may be bytes, for records."""
    header = repr({"descr": dtype, "fortran_order": fortran, "shape": shape or (len(values),)}).encode() + b"\n"
    if not isinstance(values, bytes):
        values = struct.pack(f"{dtype[0].replace('|', '<')}{len(values)}{CODES[dtype[1:]]}", *values)
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + values


def parse_npy(data):
    end = 10 + struct.unpack_from("<H", data, 8)[0]
    header = ast.literal_eval(data[10:end].decode())
    dtype, values = header["descr"], data[end:]
    if isinstance(dtype, str):
        values = [value for (value,) in struct.iter_unpack("<" + CODES[dtype[1:]], values)]
    return dtype, header["shape"], values


def png(width, rows, colour_type, bits=8):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, len(rows), bits, colour_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"gAMA", struct.pack(">I", 100000)) + pixels + chunk(b"IEND", b"")


def parse_png(data):
    """The rows of an 8-bit picture with one IDAT chunk."""
    width, height, _, colour_type = struct.unpack_from(">IIBB", data, 16)
    step = {0: 1, 2: 3, 6: 4}[colour_type]
    stream = zlib.decompressobj().decompress(data[data.index(b"IDAT") + 4 :])
    rows, above = [], [0] * (width * step)
    for start in range(0, height * (len(above) + 1), len(above) + 1):
        row = []
        for i, byte in enumerate(stream[start + 1 : start + 1 + len(above)]):
            a, b, c = (row[i - step], above[i], above[i - step]) if i >= step else (0, above[i], 0)
            paeth = min((abs(b - c), 0, a), (abs(a - c), 1, b), (abs(a + b - 2 * c), 2, c))[2]
            row.append((byte + (0, a, b, (a + b) // 2, paeth)[stream[start]]) % 256)
        rows.append(above := row)
    return rows


class DispatchTest(CommandTest):
    """LOCKSTEP_ON=gpu runs these on a GPU."""

    def setUp(self):
        super().setUp()
        self.environment["LOCKSTEP_ON"] = os.environ.get("LOCKSTEP_ON", "cpu")

    def dispatch(self, shader, arguments, **options):
        return self.lockstep("dispatch", shader, *arguments.split(), **options)

    def refused(self, shader, arguments, *phrases):
        said = self.dispatch(shader, arguments, status=125).stderr
        for phrase in phrases:
            self.assertIn(phrase, said)

    def read(self, name):
        data = (self.folder / name).read_bytes()
        return parse_npy(data) if name.endswith(".npy") else parse_png(data) if name.endswith(".png") else data
