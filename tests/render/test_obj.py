"""OBJ and MTL files, as exporters write them and broken."""

import math
import unittest

from pictures import FLAT, RenderTest, encode_png

CORNERS = [(0, 0), (1, 0), (1, 1), (0, 1)]
SQUARE = "".join(f"v {x} {y} 0\nvt {x} {y}\n" for x, y in CORNERS)
TEXTURED = "mtllib look.mtl\n" + SQUARE + "usemtl tiles\nf 1/1 2/2 3/3 4/4\n"
RED, GREEN, BLUE, YELLOW = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255, 255, 0, 255)
TILES = encode_png([[RED] * 4 + [GREEN] * 4] * 4 + [[BLUE] * 4 + [YELLOW] * 4] * 4)
LETTER_U = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]


def polygon(points, scale=1.0, offset=0.0):
    vertices = "".join(f"v {x * scale + offset!r} {y * scale + offset!r} {offset}\n" for x, y in points)
    return vertices + "f " + " ".join(str(i + 1) for i in range(len(points))) + "\n"


class Obj(RenderTest):
    def textured(self, name="tiles.png", saved_as="tiles.png", mesh=TEXTURED):
        self.write("model/" + saved_as, TILES)
        self.write("model/look.mtl", "newmtl tiles\n" + (f"Kd 0 0 0\nmap_Kd {name}\n" if name else ""))
        return self.write("model/square.obj", mesh)

    def test_spellings_give_the_same_image(self):
        expected = self.render(self.textured(), *FLAT)
        self.assertEqual(self.sketch("model/square.obj"), "RG/BY")
        vertex_first = TEXTURED.replace("mtllib look.mtl\n", "") + "mtllib look.mtl"
        spellings = {
            "CRLF": TEXTURED.replace("\n", "\r\n"),
            "CR": TEXTURED.replace("\n", "\r"),
            "BOM": "\ufeff" + vertex_first,
            "UTF-16": TEXTURED.encode("utf-16"),
            "Latin-1": b"# caf\xe9\n" + TEXTURED.encode(),
            "indented": TEXTURED.replace("\n", " \n  ").replace("v ", "v\t"),
            "comments": TEXTURED.replace("0\n", "0 # 1 2 3\n").replace("4/4", "4/4 # 5"),
            "continued": TEXTURED.replace("2/2 ", "2/2 \\\r\n"),
            "numbers": TEXTURED.replace("v 0 0", "v .0 -0.").replace("v 1 1", "v +1,0 1E+000"),
            "negative": TEXTURED.replace("1/1 2/2 3/3 4/4", "-4/-4 -3/-3 -2/-2 -1/-1"),
            "clockwise": TEXTURED.replace("1/1 2/2 3/3 4/4", "1/1 4/4 3/3 2/2"),
            "normals inward": TEXTURED.replace("f 1/1 2/2 3/3 4/4", "vn 0 0 -2\nf 1/1/1 2/2/1 3/3/1 4/4/1"),
            "normals absent": TEXTURED.replace("1/1 2/2 3/3 4/4", "1/1/1 2/2/2 3/3/3 4/4/4"),
            "groups": TEXTURED.replace("f 1/1 2/2 3/3 4/4", "o a\nf 1/1 2/2 3/3\ng b c\ns 1\nf 1/1 3/3 4/4"),
            "stray vertex": TEXTURED + "v 1e9 0 0\n",
        }
        for name, text in spellings.items():
            with self.subTest(name):
                self.assertEqual(self.render(self.textured(mesh=text), *FLAT), expected)

    def test_texture_paths(self):
        for name, saved_as in [
            ("my maps\\first one.png", "my maps/first one.png"),
            ("C:\\Users\\me\\Desktop\\SECOND.PNG", "second.png"),
            ('"third one.png"', "textures/third one.png"),
            ("-s 1 1 1 -clamp on -bm 0.5 4 th.png", "4 th.png"),
            (".\\a\\\\fifth%20one.png", "a/fifth one.png"),
        ]:
            with self.subTest(name):
                self.assertEqual(self.sketch(self.textured(name, saved_as)), "RG/BY")

    def test_libraries(self):
        self.write("my parts/tiles.png", TILES)
        self.write("my parts/a look.mtl", "\ufeffnewmtl two words\r\n\tmap_Kd tiles.png\r\n\tTr 1\r\n")
        mesh = TEXTURED.replace("look.mtl", "my parts\\a look.mtl").replace("tiles", "two words")
        self.assertEqual(self.sketch(self.write("a.obj", mesh)), "RG/BY")

    def test_scale_and_offset_in_the_library(self):
        self.assertEqual(self.sketch(self.textured("-s 0.5 1 -o 0.5 0 tiles.png")), "GG/YY")

    def test_opacity_map(self):
        self.textured()
        self.write("model/holes.png", encode_png([[(0, 0, 0, 255)] * 4 + [(255, 255, 255, 255)] * 4]))
        self.write("model/look.mtl", "newmtl tiles\nmap_Kd tiles.png\nmap_d holes.png\n")
        self.assertEqual(self.sketch("model/square.obj"), ".G/.Y")

    def test_concave_polygons_from_any_corner_and_either_way(self):
        for start in range(len(LETTER_U)):
            points = (LETTER_U[start:] + LETTER_U[:start])[:: 1 if start % 2 else -1]
            self.assertEqual(self.sketch(self.write("u.obj", polygon(points)), cells=3), "W.W/W.W/WWW")
        for start in range(2):
            dart = [(0, 0), (1.5, 2), (3, 0), (1.5, 3)]
            mesh = self.write("dart.obj", polygon(dart[start:] + dart[:start]))
            self.assertEqual(self.sketch(mesh, cells=3)[1::4], "W..")

    def test_a_long_winding_polygon(self):
        inner = [(1 + step / 100, step / 20) for step in range(1500)]
        turns = inner + [(radius + 0.5, angle) for radius, angle in reversed(inner)]
        points = [(radius * math.cos(angle), radius * math.sin(angle)) for radius, angle in turns]
        image = self.render(self.write("spiral.obj", polygon(points)), *FLAT, "--size", "200x200")
        area = abs(sum(points[i - 1][0] * y - points[i - 1][1] * x for i, (x, y) in enumerate(points))) / 2
        side = max(max(axis) - min(axis) for axis in zip(*points, strict=True)) / 0.9
        covered = sum(pixel[3] for row in image for pixel in row) / 255 / len(image) ** 2
        self.assertAlmostEqual(covered, area / side**2, delta=0.002)

    def test_far_off_tiny_and_huge_coordinates(self):
        for scale, offset in [(0.01, 4.5e6), (1e-25, 0), (1e60, 0)]:
            mesh = self.write("u.obj", polygon(LETTER_U, scale, offset))
            self.assertEqual(self.sketch(mesh, cells=3), "W.W/W.W/WWW")
        mesh = self.write("u.obj", polygon(LETTER_U, 1, 1e7))
        camera = ["--eye", "10000001.5,10000001.5,9999990", "--target", "10000001.5,10000001.5,1e7"]
        self.assertEqual(self.sketch(mesh, *camera, cells=3), "W.W/W.W/WWW")

    def test_smoothing_groups_stand_in_for_normals(self):
        roof = "v 0 0 0\nv 1 0 0.3\nv 1 2 0.3\nv 0 2 0\nv 2 0 0\nv 2 2 0\ns {}\nf 1 2 3 4\nf 2 5 6 3\n"
        for group, is_creased in [("off", True), ("1", False)]:
            row = self.render(self.write("roof.obj", roof.format(group)), "--size", "40x40", "--view", "0,0")[20]
            self.assertEqual(abs(row[19][0] - row[20][0]) > 8, is_creased)

    def test_rays_find_every_sliver_of_a_fan(self):
        rim = [(math.cos(i * math.tau / 2000), math.sin(i * math.tau / 2000)) for i in range(2000)]
        text = "".join(f"v {x} {y} {x / 2}\n" for x, y in rim) + "v 0 0 0\n"
        text += "".join(f"f -1 {i + 1} {(i + 1) % 2000 + 1}\n" for i in range(2000))
        image = self.render(self.write("fan.obj", text), *FLAT, "--ray-trace", "--samples", "8", "--bounces", "0")
        for y, row in enumerate(image):
            for x, pixel in enumerate(row):
                if abs(math.hypot(x - 19.5, y - 19.5) - 18) > 1:
                    self.assertEqual(pixel[3], 255 * (math.hypot(x - 19.5, y - 19.5) < 18))

    def test_vertex_colours(self):
        for full, alpha in [(1, ""), (255, ""), (1, " 1")]:
            vertices = "".join(f"v {x} {y} 0 {full * x} {full * y} 0{alpha}\n" for x, y in CORNERS)
            self.assertEqual(self.sketch(self.write("c.obj", vertices + "f 1 2 3 4\n"), cells=8)[::7][:2], "GY")

    def test_faces_are_blended_in_the_order_of_the_file(self):
        self.write("a.mtl", "newmtl red\nKd 1 0 0\nd 0.75\nnewmtl blue\nKd 0 0 1\nTr 0.25\n")
        for order, expected in [("red blue", "BB/BB"), ("blue red", "RR/RR"), ("red blue red", "RR/RR")]:
            faces = "".join(f"usemtl {name}\nf 1 2 3 4\n" for name in order.split())
            self.assertEqual(self.sketch(self.write("a.obj", "mtllib a.mtl\n" + SQUARE + faces)), expected)

    def test_what_is_left_out_is_named(self):
        self.write("model/bad.png", TILES[:60])
        for name, mesh, words in [
            ("gone.png", TEXTURED, "the texture gone.png: there is no such file"),
            ("bad.png", TEXTURED, "bad.png: it is damaged"),
            ("/dev/zero", TEXTURED, "not an ordinary file"),
            ("", TEXTURED.replace("look", "lost"), "square.obj:1: cannot find the material library lost.mtl"),
            ("", TEXTURED.replace("tiles", "slate"), "the material `slate`"),
            ("", SQUARE + "v nan 1.#INF 0\nf 1 2 3 4\nf 1 2 5\n", "NaN or infinite"),
            ("", SQUARE + "v 3.4e38 0 0\nf 1 2 3 4\nf 1 2 5\n", "absurdly large"),
            ("", SQUARE + "f 1 2\nf 1 2 3 4\n", "points or lines are not drawn"),
        ]:
            with self.subTest(words):
                self.assertEqual(self.sketch(self.textured(name, mesh=mesh), says=words), "WW/WW")
                self.refuses("model/square.obj", words, "--strict")

    def test_broken_files(self):
        for text, words in [
            ("", "a.obj is empty"),
            (SQUARE, "a.obj has no faces"),
            ("<html>Not found</html>", "a.obj has no faces"),
            (TILES, "binary data"),
            ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
            (SQUARE + "f 1 2 5\n", "a.obj:9: the face names vertex 5, but the file has 4"),
            (SQUARE + "f 1 2 -5\n", "a.obj:9: the face names vertex -5"),
            (SQUARE + "f 1/1 2/2 3/99999999999999999999\n", "a.obj:9: the face names texture coordinate"),
            (SQUARE + "f 0 1 2\n", "a.obj:9: `0` is not the number of a vertex"),
            (SQUARE + "f 1 2 3\nf 1 3", "a.obj:10: a face needs 3 corners"),
            ("v 0 0\n" + SQUARE + "f 1 2 3\n", "a.obj:1: `v` needs 3 numbers"),
            ("\r\nv 0 zero 0\n" + SQUARE + "f 1 2 3\n", "a.obj:2: `zero` is not a number"),
            ("v nan 0 0\n" + SQUARE + "f 1 2 3\n", "not finite"),
        ]:
            with self.subTest(words):
                self.refuses(self.write("a.obj", text), words)
        self.refuses("gone.obj", "cannot read gone.obj: No such file")
        self.refuses(".", "it is a folder")


if __name__ == "__main__":
    unittest.main()
