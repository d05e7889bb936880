"""The command: files, sizes, errors, the cache, and running under check and profile."""

import json
import struct
import unittest

from files import BUILD, DispatchTest, npy, png

SCALE = """\
#include "factor.hlsli"
cbuffer Settings { float offset; uint2 spare; };
StructuredBuffer<float3> points;
RWStructuredBuffer<float3> moved;
Texture2D unused;
[numthreads(4, 1, 1)] void Move(uint id : SV_DispatchThreadID) { moved[id] += points[id] * FACTOR + offset; }
"""

LISTS = """\
struct Hit { float2 place; uint colour; };
StructuredBuffer<uint> pixels;
AppendStructuredBuffer<Hit> hits;
RWStructuredBuffer<uint> inverted;
[numthreads(1, 1, 1)] void Find() { for (uint i = 0; i < 3; i++) { Hit h = {i, 0.5, pixels[i]}; hits.Append(h); } }
[numthreads(8, 1, 1)] void Invert(uint id : SV_DispatchThreadID) { inverted[id] = pixels[id] ^ 0xffffff; }
"""

BUGS = """\
RWStructuredBuffer<float> sums;
groupshared float partial[64];
[numthreads(64, 1, 1)] void main(uint id : SV_GroupIndex, uint group : SV_GroupID) {
    partial[id] = sums[id + 1000] + id;
    BARRIER;
    sums[id] = sin(partial[63 - id]) + group;
}
"""


class Dispatch(DispatchTest):
    def test_files_sizes_and_errors(self):
        self.write("odd, name's.hlsl", SCALE.replace("\n", " // caf\xe9\r\n").encode("utf-16"))
        self.write("factor.hlsli", b"// caf\xe9\n#define FACTOR 2")
        self.write("p.npy", npy("<f4", range(15), (5, 3)))
        shader, usual = "odd, name's.hlsl", "--groups 2 --set offset=1 --in points=p.npy"
        expected = [2 * i + 1 for i in range(15)]

        said = self.dispatch(shader, f"{usual} --out moved=m.npy --set spare=1,2 --in unused=p.npy").stderr
        self.assertIn("`moved` gets the size 5, like `points`", said)
        self.assertEqual(self.read("m.npy"), ("<f4", (5, 3), expected))
        self.dispatch(shader, f"{usual} --groups 3 --out moved=m.bin")
        self.assertEqual(self.read("m.bin"), struct.pack("<36f", *expected, *[1] * 21))

        # As other programs save the same array.
        by_columns = [3 * row + column for column in range(3) for row in range(5)]
        for name, data in {
            "wide.npy": npy("<f8", range(15)),
            "turned.npy": npy(">f4", by_columns, (5, 3), fortran=True),
            "records.npy": npy([("p", "<f4", (3,))], struct.pack("<15f", *range(15)), (5,)),
            "RAW.BIN": struct.pack("<15f", *range(15)),
        }.items():
            self.write(name, data)
            self.dispatch(shader, f"--groups 2 --set offset=1 --in points={name} --out moved=m.npy")
            self.assertEqual(self.read("m.npy")[2], expected, name)

        (self.folder / "link.npy").symlink_to("m.npy")
        self.dispatch(shader, f"{usual} --in moved=link.npy --out moved=link.npy")
        self.assertEqual(self.read("m.npy")[2], [2 * value for value in expected])
        self.assertTrue((self.folder / "link.npy").is_symlink())

        self.write("short.bin", bytes(40))
        self.write("pairs.npy", npy("<f4", range(12), (3, 4)))
        self.write("bytes.npy", npy("|u1", range(12)))
        self.write("cut.npy", npy("<f4", range(15))[:-4])
        self.write("cut.png", png(1, [[0]], colour_type=0)[:45])
        self.write("huge.npy", npy("<f4", [], (1 << 40, 1 << 40)))
        before, names = self.read("m.npy"), set(self.folder.iterdir())
        for arguments, *phrases in [
            ("--set offset=1", "`points`", "missing"),
            ("--in points=p.npy", "`offset`", "not been set"),
            ("--set offset=1 --in Points=p.npy", "`Points`", "moved, points"),
            ("--set offset=1,2", "`offset` takes 1 number, not 2"),
            ("--set offset=one", "`offset`", "`one`"),
            ("--set spare=1,-2", "`spare`", "whole number"),
            ("--set points=1", "`points`", "--in"),
            ("--in Settings=short.bin --in points=p.npy", "`Settings` takes 12 bytes"),
            ("--in points=p.npy --out points=q.npy", "`points` is read-only"),
            ("--in points=absent.npy", "`points`", "absent.npy"),
            ("--in points=p.txt", "`points`", ".npy, .png or .bin"),
            ("--in points=short.bin", "`points`", "40 bytes", "12 bytes"),
            ("--in points=pairs.npy", "`points`", "(3, 4)", "3 x float32"),
            ("--in points=bytes.npy", "`points`", "uint8", "float32"),
            ("--in points=cut.npy", "`points`", "cut short"),
            ("--in points=cut.png", "`points`", "PNG"),
            ("--in points=huge.npy", "`points`", "too large"),
            ("--in points=p.npy --set offset=1 --groups 1,70000", "65535"),
            ("--groups two", "--groups"),
            ("--entry main", "`main`", "Move"),
        ]:
            with self.subTest(arguments):
                self.refused(shader, f"--groups 2 --out moved=m.npy {arguments}", *phrases)
        self.assertEqual((self.read("m.npy"), set(self.folder.iterdir())), (before, names))

        # A warm run opens neither compiler, and a change to an included file is noticed.
        opened = self.dispatch(shader, f"{usual} --out moved=m.npy", LD_DEBUG="files").stderr
        self.assertEqual(
            [name for name in ["liblockstep-shader", "libslang", "libnvrtc"] if name in opened], ["liblockstep-shader"]
        )
        self.write("factor.hlsli", "struct Pair { float a, b; };\n#define FACTOR ((Pair)2).b")
        self.refused(shader, f"{usual} --out moved=m.npy", "factor.hlsli:2", "only 0", "`Pair`")
        self.write("factor.hlsli", "struct Pair { float a, b; };\nstatic float two = 2;\n#define FACTOR ((Pair)two).b")
        self.refused(shader, f"{usual} --out moved=m.npy", "'Pair'", "'float'")
        self.write("factor.hlsli", "#define FACTOR THREE")
        self.dispatch(shader, f"{usual} --out moved=m.npy -DTHREE=3")
        self.assertEqual(self.read("m.npy")[2], [3 * i + 1 for i in range(15)])
        self.refused(shader, f"{usual} --out moved=m.npy", "error: undefined identifier 'THREE'", "hlsl")

    def test_append_buffers_and_pictures(self):
        self.write("s.hlsl", LISTS)
        self.write("in.png", png(2, [[1, 2, 3, 4, 5, 6], [7, 8, 9, 0, 0, 0]], colour_type=2))
        usual = "--groups 1 --in pixels=in.png"
        self.refused("s.hlsl", usual, "--entry", "Find, Invert")
        self.dispatch("s.hlsl", f"{usual} -E Find --out hits=h.npy")
        hits = struct.pack("<" + "ffI" * 3, 0, 0.5, 0xFF030201, 1, 0.5, 0xFF060504, 2, 0.5, 0xFF090807)
        self.assertEqual(self.read("h.npy"), ([("place", "<f4", (2,)), ("colour", "<u4")], (3,), hits))
        said = self.dispatch("s.hlsl", f"{usual} -E Find --out hits=h.bin --size hits=2").stderr
        self.assertIn("room for 2 of 3", said)
        self.assertEqual(self.read("h.bin"), hits[:24])
        self.write("h.npy", npy([("colour", "<u4"), ("place", "<f4", (2,))], hits, (3,)))
        self.refused("s.hlsl", f"{usual} -E Find --in hits=h.npy", "`hits`", "`colour` too early")
        self.write("whole.npy", npy("<f8", [1, 0.5]))
        self.refused("s.hlsl", "--groups 1 -E Find --in pixels=whole.npy --size hits=3", "0.5 at index 1", "uint32")
        self.dispatch("s.hlsl", f"{usual} -E Invert --out inverted=out.png")
        self.assertEqual(self.read("out.png"), [[254, 253, 252, 255, 251, 250, 249, 255], [248, 247, 246] + [255] * 5])

    def test_check_profile_and_compare(self):
        path = self.write("b\xfcg.hlsl", BUGS)
        self.environment["LOCKSTEP_ON"] = "cpu"
        usual = ["dispatch", path.name, "--groups=1", "--out", "sums=s.npy"]
        said = self.lockstep("check", "--json", "found.json", *usual, "--groups=2", "-DBARRIER=", status=1).stderr
        findings = json.loads(self.read("found.json"))["findings"]
        races = [
            (one["kind"], one["file"], {one["line"], one["other_line"]})
            for one in findings
            if one["kind"] != "uninitialized"
        ]
        self.assertIn(("race", str(path.resolve()), {4, 6}), races)
        self.assertIn("put GroupMemoryBarrierWithGroupSync() between", said)
        self.assertNotIn("dispatch.c", said)
        usual.append("-DBARRIER=GroupMemoryBarrierWithGroupSync()")
        self.assertIn("no findings in 1 kernel launch", self.lockstep("check", "lockstep", *usual).stderr)
        self.lockstep("profile", "--json", "profile.json", *usual)
        (launch,) = json.loads(self.read("profile.json"))["launches"]
        self.assertEqual((launch["kernel"], launch["global_store_sectors"]), ("main", 8))

        # An input that is also the output is updated once. The CPU's driver stands in for the GPU's.
        self.write("s.hlsl", LISTS.replace("pixels[id] ^", "inverted[id] ^"))
        self.write("a.npy", npy("<u4", [1]))
        in_place = ["dispatch", "s.hlsl", "-EInvert", "--groups=1", "--in=inverted=a.npy", "--out=inverted=a.npy"]
        said = self.lockstep("compare", *in_place, LOCKSTEP_GPU_DRIVER=str(BUILD / "lib/cpu/libcuda.so.1")).stderr
        self.assertIn("Invert", said)
        self.assertEqual(self.read("a.npy")[2], [0xFFFFFE])


if __name__ == "__main__":
    unittest.main()
