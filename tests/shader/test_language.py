"""The shaders check themselves against values from Direct3D's specification, or worked out from it."""

import struct
import unittest

from files import BUILD, EXAMPLES, SHADERS, DispatchTest, npy, png


class Language(DispatchTest):
    def expect(self, name, arguments="--groups 1", runs=None):
        """Every expectation must have been tried once, unless `runs` gives the total."""
        shader = SHADERS / name
        self.dispatch(shader, f"{arguments} --set zero=0 --out failures=f.npy --out tried=t.npy --size tried=1")
        lines = shader.read_text().splitlines()
        self.assertEqual([lines[number - 1] for number in sorted(set(self.read("f.npy")[2]))], [])
        self.assertEqual(self.read("t.npy")[2], [runs or sum("EXPECT(" in line or "NEAR(" in line for line in lines)])

    def test_numbers(self):
        self.expect("numbers.hlsl")

    def test_dialect(self):
        self.expect("dialect.hlsl", "--groups 1 --size flags=1")

    def test_waves(self):
        # Every thread tries 23. A quarter try one more in the branch, three quarters one on each trip, and 12 the last.
        each_group = 40 * 23 + 10 + 30 * 3 + 12
        self.expect("waves.hlsl", "--groups 2,1,3", 6 * each_group)

    def test_layout(self):
        counts = {"Packed": 47, "Placed": 8, "Large": 1024, "items": 26, "typed": 4}
        counts |= dict.fromkeys(["points", "bytes", "updated", "stack"], 9)
        for name, count in counts.items():
            self.write(f"{name}.bin", struct.pack(f"<{count}f", *range(count)))
        self.write("given.npy", npy("<i8", range(1, 7), (2, 3)))
        self.expect(
            "layout.hlsl",
            "".join(f"--in {name}={name}.bin " for name in counts) + "--groups 1 --in given=given.npy --set flag=true "
            "--set Named.steps=-1,0x10,3 --set lamp.power=.5f --size words=2 --set updated.counter=5 "
            "--out updated=updated.npy --out updated.counter=count.npy",
        )
        self.assertEqual(self.read("updated.npy"), ("<f4", (9,), [0, 1, 2, 3, 4, -1, 6, 7, 8]))
        self.assertEqual(self.read("count.npy")[2], [6])

    def test_textures(self):
        self.write("ramp.npy", npy("<f8", [0, 1, 2, 3, 10, 11, 12, 13], (2, 4)))
        self.write("volume.npy", npy("<f4", range(8), (2, 2, 2)))
        self.write("sky.npy", npy("<f4", range(6), (6, 1, 1)))
        self.write("halves.npy", npy("<f2", [0.5, -2], (1, 1, 2)))
        self.write("picture.png", png(2, [[0, 0, 0, 51, 7, 255]], colour_type=2))
        self.write("grey.png", png(1, [[0x12, 0x34]], colour_type=0, bits=16))
        self.expect(
            "textures.hlsl",
            "--groups 1 --in ramp=ramp.npy --in old=ramp.npy --in volume=volume.npy --in layers=volume.npy "
            "--in sky=sky.npy --in halves=halves.npy --in picture=picture.png --in grey=grey.png "
            "--set chosen=linear,wrap --out target=target.png --size target=2x1 "
            "--out counts=counts.npy --size counts=2x3",
        )
        self.assertEqual(self.read("target.png"), [[0, 128, 255, 51, 0, 0, 0, 0]])
        self.assertEqual(self.read("counts.npy"), ("<u4", (3, 2), [0, 0, 0, 0, 0, 5]))

    def test_examples_agree_with_plain_c(self):
        for source in sorted(EXAMPLES.glob("*.c")):
            with self.subTest(source.name):
                libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-llockstep-shader", "-lm"]
                self.execute("cc", "-Wall", "-Wextra", "-Werror", f"-I{BUILD}/include", source, *libraries)
                self.assertEqual(self.execute("./a.out").stdout, f"{source.stem}: passed\n")


if __name__ == "__main__":
    unittest.main()
