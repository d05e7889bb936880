"""Every kind of image, format and sampler against the formulas of the specification's sections 8.2 and 8.3."""

import itertools
import math
import random
import struct
import unittest
from array import array
from ctypes import Structure, byref, c_size_t, c_uint, c_uint64, c_void_p

from host import COPY_HOST_PTR, Program, address, buffer, call, context, create, queue, sizes, zeros

# The stored channel of r, g, b and a, or a constant.
ORDERS = {0x10B0: "0__!", 0x10B1: "___0", 0x10B2: "01_!", 0x10B3: "0__1", 0x10B5: "0123", 0x10B6: "2103"}
ORDERS |= {0x10B7: "1230", 0x10B8: "0000", 0x10B9: "000!"}
# The struct module's code, and the suffix of read_image.
TYPES = {0x10D0: "bf", 0x10D1: "hf", 0x10D2: "Bf", 0x10D3: "Hf", 0x10D7: "bi", 0x10D8: "hi", 0x10D9: "ii"}
TYPES |= {0x10DA: "Bui", 0x10DB: "Hui", 0x10DC: "Iui", 0x10DD: "ef", 0x10DE: "ff"}
RGBA, FLOAT, LINEAR, NEAREST = 0x10B5, 0x10DE, 0x1141, 0x1140
EDGE, BORDER, REPEAT, MIRROR = range(0x1131, 0x1135)
# The type's number, its extent, how many axes are filtered, and the width of its coordinates.
KINDS = {
    "image1d_t": (0x10F4, (5, 1, 1), 1, 1),
    "image1d_array_t": (0x10F5, (5, 3, 1), 1, 2),
    "image2d_t": (0x10F1, (5, 3, 1), 2, 2),
    "image2d_array_t": (0x10F3, (5, 3, 4), 2, 4),
    "image3d_t": (0x10F2, (5, 3, 4), 3, 4),
}
BUFFER_IMAGE = 0x10F6


class Description(Structure):
    _fields_ = [
        ("type", c_uint),
        ("sizes", c_size_t * 6),
        ("levels", c_uint),
        ("samples", c_uint),
        ("buffer", c_void_p),
    ]


def image(number, extent, order, channel_type, data):
    parent = buffer(data) if number == BUFFER_IMAGE else None
    description = Description(number, (*extent, extent[1] if number == 0x10F5 else extent[2], 0, 0), 0, 0, parent)
    flags, host = (0, None) if parent else (COPY_HOST_PTR, address(data))
    return create(
        "clCreateImage", context, c_uint64(flags), (c_uint * 2)(order, channel_type), byref(description), host
    )


def read_back(memory, extent, like):
    out = array(like.typecode, [0]) * len(like)
    call(
        "clEnqueueReadImage",
        queue,
        memory,
        1,
        sizes([0, 0, 0]),
        sizes(extent),
        c_size_t(0),
        c_size_t(0),
        address(out),
        0,
        None,
        None,
    )
    return out


def taps(s, size, normalized, mode, filtering):
    """Each texel along one axis, with its weight."""
    s = s - math.floor(s) if mode == REPEAT else abs(s - 2 * round(s / 2)) if mode == MIRROR else s
    u = s * size if normalized else s
    low = math.floor(u - 0.5)
    found = [(low, 1 - (u - 0.5 - low)), (low + 1, u - 0.5 - low)] if filtering == LINEAR else [(math.floor(u), 1)]
    return [(i % size if mode == REPEAT else i if mode == BORDER else max(0, min(i, size - 1)), w) for i, w in found]


class Images(unittest.TestCase):
    def test_samplers(self):
        draw = random.Random(1)
        for kind, (number, extent, filtered, width) in KINDS.items():
            at = {1: ".x", 2: ".xy", 4: ""}[width]
            program = Program(f"""
                kernel void sample({kind} in, sampler_t sampler, global float4 *at) {{
                    at[get_global_id(0)] = read_imagef(in, sampler, at[get_global_id(0)]{at});
                }}
                kernel void copy({kind} in, write_only {kind} out) {{
                    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                    write_imagef(out, at{at}, read_imagef(in, at{at}) * get_image_width(out));
                }}""")
            texels = array("f", [draw.randrange(256) for _ in range(4 * math.prod(extent))])
            source, target = (image(number, extent, RGBA, FLOAT, texels) for _ in range(2))
            program.run("copy", [size + 1 for size in extent[:width]], source, target)
            self.assertEqual(list(read_back(target, extent, texels)), [value * extent[0] for value in texels], kind)
            for normalized, mode, filtering in itertools.product(
                (0, 1), (EDGE, BORDER, REPEAT, MIRROR), (NEAREST, LINEAR)
            ):
                if mode in (REPEAT, MIRROR) and not normalized:
                    continue
                scales = [1 / 64 if normalized and axis < filtered else 1 / 16 for axis in range(4)]
                places = [[draw.randrange(-96, 160) * scale for scale in scales] for _ in range(32)]
                found = array("f", itertools.chain(*places))
                program.run(
                    "sample", [32], source, create("clCreateSampler", context, normalized, mode, filtering), found
                )
                for row, place in enumerate(places):
                    axes = [
                        taps(place[d], extent[d], normalized, mode, filtering)
                        if d < filtered
                        else [(max(0, min(round(place[d]), extent[d] - 1)), 1)]
                        for d in range(3)
                    ]
                    for channel in range(4):
                        expected = sum(
                            texels[4 * ((z * extent[1] + y) * extent[0] + x) + channel] * u * v * w
                            for (x, u), (y, v), (z, w) in itertools.product(*axes)
                            if 0 <= x < extent[0] and 0 <= y < extent[1] and 0 <= z < extent[2]
                        )
                        self.assertAlmostEqual(
                            found[4 * row + channel], expected, 3, (kind, normalized, mode, filtering, place)
                        )

    def test_formats(self):
        source = "".join(
            f"""kernel void copy{suffix}(image1d_buffer_t in, write_only image1d_buffer_t out, global {kind}4 *seen) {{
                    int i = get_global_id(0);
                    write_image{suffix}(out, i, seen[i] = read_image{suffix}(in, i));
                }}"""
            for suffix, kind in (("f", "float"), ("i", "int"), ("ui", "uint"))
        )
        program, draw = Program(source), random.Random(2)
        formats, count = (c_uint * 512)(), c_uint()
        call("clGetSupportedImageFormats", context, c_uint64(1), BUFFER_IMAGE, 256, formats, byref(count))
        self.assertEqual(count.value, 5 * 12 + 2 * 4 + 2 * 6)
        for order, channel_type in zip(formats[: 2 * count.value : 2], formats[1::2], strict=False):
            swizzle, code, suffix = ORDERS[order], TYPES[channel_type][0], TYPES[channel_type][1:]
            channels = len(set(swizzle) & set("0123"))
            most = 2 ** (8 * struct.calcsize(code) - code.islower()) - 1 if code not in "ef" else 1024
            stored = [most, *(draw.randint(-most * code.islower(), most) for _ in range(8 * channels - 1))]
            data = array("B", struct.pack(f"{len(stored)}{code}", *stored))
            unit = most if suffix == "f" and code not in "ef" else 1
            seen = zeros({"f": "float", "i": "int", "ui": "uint"}[suffix], 32)
            images = [
                image(BUFFER_IMAGE, (8, 1, 1), order, channel_type, first)
                for first in (data, zeros("uchar", len(data)))
            ]
            program.run("copy" + suffix, [8], *images, seen)
            values = [value / unit if suffix == "f" else value for value in stored]
            expected = [
                {"_": 0, "!": 1}[c] if c in "_!" else values[texel * channels + int(c)]
                for texel in range(8)
                for c in swizzle
            ]
            self.assertEqual(seen, array(seen.typecode, expected), (hex(order), hex(channel_type)))
            self.assertEqual(read_back(images[1], (8, 1, 1), data), data)
            call(
                "clEnqueueFillImage", queue, images[1], address(seen), sizes([0, 0, 0]), sizes([8, 1, 1]), 0, None, None
            )
            self.assertEqual(read_back(images[1], (8, 1, 1), data), data[: len(data) // 8] * 8)

    def test_writes_round_and_saturate(self):
        program = Program("""kernel void k(write_only image2d_t unorm, write_only image2d_t bytes) {
            write_imagef(unorm, (int2)0, (float4)(-1, 0.5f, 7, NAN));
            write_imagei(bytes, (int2)0, (int4)(-999, 999, -5, 5));
        }""")
        images = [image(0x10F1, (1, 1, 1), RGBA, channel_type, zeros("char", 4)) for channel_type in (0x10D2, 0x10D7)]
        program.run("k", [1], *images)
        self.assertEqual(list(read_back(images[0], (1, 1, 1), zeros("uchar", 4))), [0, 128, 255, 0])
        self.assertEqual(list(read_back(images[1], (1, 1, 1), zeros("char", 4))), [-128, 127, -5, 5])


if __name__ == "__main__":
    unittest.main()
