"""The options of `lockstep render`, its shaders, and the tools that watch it."""

import json
import os
import pty
import re
import subprocess
import unittest

from pictures import FLAT, LOCKSTEP, ROOT, RenderTest
from test_obj import LETTER_U, TEXTURED, TILES, polygon

EXAMPLES = ROOT / "render/examples"

EVERY_STAGE = """
#include "shift.h"

__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

__device__ Vertex vertex_shader(Vertex vertex, const Object &object, const Frame &frame) {
    vertex.custom.x = frame.time;
    return standard::vertex_shader(vertex, object, frame);
}

__device__ Levels tessellation_control(const Patch &, const Frame &) { return {{2, 3, 4, 5}, {20, 20}}; }

__device__ void geometry_shader(const Primitive &in, Emitter &out, const Frame &) {
    if (in.corners[0].uv.y + in.corners[1].uv.y + in.corners[2].uv.y < 1.5f)
        out.emit(in.corners[0], in.corners[1], in.corners[2]);
}

__device__ float4 projection_shader(const Vertex &vertex, const Frame &frame) {
    return standard::projection_shader(vertex, frame) * float4{SHIFT, 1, 1, 1};
}

__device__ float4 fragment_shader(const Fragment &fragment, Surface surface, const Frame &) {
    return {surface.colour.x, surface.colour.y, fragment.custom.x, 1};
}
"""


class Command(RenderTest):
    def setUp(self):
        super().setUp()
        self.write("tiles.png", TILES)
        self.write("look.mtl", "newmtl tiles\nmap_Kd tiles.png\nnewmtl veil\nd 0.5\nnewmtl glass\nillum 7\n")
        self.write("square.obj", TEXTURED)
        # Opaque and blended, small and large, and clipped.
        rest = "v -900 0 900\nv 900 0 900\nv 0 0 -900\nf 5 6 7\nusemtl veil\nf 1 2 7\nusemtl glass\nf 1 3 7 4\n"
        self.write("all.obj", TEXTURED + rest)
        self.all = ["all.obj", "-o", "out.png", "--size", "100x70", "--eye", "1,1,4", "--target", "0,0,0"]

    def test_by_default_the_mesh_is_framed_and_lit_on_nothing(self):
        image = self.render("square.obj", "--size", "64x48")
        rows = [y for y, row in enumerate(image) if any(pixel[3] for pixel in row)]
        self.assertEqual((len(image[0]), len(image), image[0][0], image[24][32][3]), (64, 48, (0, 0, 0, 0), 255))
        self.assertTrue(0 < rows[0] < 8 and 40 < rows[-1] < 47, rows)
        self.assertGreater(image[14][24][0], 150)

    def test_camera_and_scene_options(self):
        self.assertEqual(self.sketch("square.obj", "--view", "180,0"), "GR/YB")
        self.assertEqual(self.sketch("square.obj", "--eye", "0.5,0.5,-3", "--fov", "20"), "GR/YB")
        self.assertEqual(self.sketch("square.obj", "--up", "z", "--view", "0,90"), "RG/BY")
        self.assertEqual(self.sketch("square.obj", "--zoom", "4", "--target", "0.75,0.25,0"), "YY/YY")
        self.assertEqual(self.sketch("square.obj", "--cull", "front", says="nothing of square.obj is visible"), "../..")
        letter = self.write("u.obj", polygon(LETTER_U))
        self.assertEqual(self.render(letter, *FLAT, "--background", "102030")[10][20], (16, 32, 48, 255))
        self.assertEqual(self.sketch(letter, "--view", "0,90", "--floor"), "WW/WW")

    def test_samples_smooth_an_edge(self):
        for rays in [], ["--ray-trace"]:
            image = self.render("square.obj", *FLAT, "--size", "50x50", "--samples", "16", *rays, says="")
            self.assertEqual([pixel[3] for pixel in image[25][1:4]], [0, 128, 255])

    def test_a_terminal_shows_the_progress_of_rays(self):
        ours, theirs = pty.openpty()
        command = [LOCKSTEP, "render", "square.obj", "-o", "out.png", *FLAT, "--ray-trace", "--samples", "3"]
        subprocess.run(command, cwd=self.folder, env=self.environment, stderr=theirs, check=True)
        self.assertRegex(os.read(ours, 4096).decode(), r"\[#+-+\] 1 of 3 samples.*\[#+\] 3 of 3 samples")
        os.close(ours)
        os.close(theirs)

    def test_mistakes(self):
        for options, words in [
            (["--size", "0x5"], "--size takes"),
            (["--size", "20000x5"], "from 1 to 16384"),
            (["--samples", "1.5"], "whole number"),
            (["--eye", "1,2"], "--eye takes a point"),
            (["--eye", "0.5,0.5,0"], "eye and target"),
            (["--shiny"], "no option `--shiny`"),
            (["--on", "moon"], "moon"),
            (["--shaders", "gone.cu"], "cannot read gone.cu"),
            (["other.obj"], "one mesh"),
            (["-o", "square.obj"], "must end in .png"),
            (["-o", "tiles.png"], "tiles.png is part of the model"),
            (["-o", "gone/out.png"], "cannot write gone/out.png"),
            (["-o", "/dev/full", *FLAT], "No space left"),
        ]:
            with self.subTest(words):
                self.refuses("square.obj", words, *options)

    def test_mistakes_in_shaders(self):
        for text, words in [
            ("__device__ void fragment_shadr() {}", "defines none of"),
            ("\n__device__ Vertex vertex_shader(Vertex v) { return w; }", "mine.cu(2)"),
        ]:
            self.refuses("square.obj", words, "--shaders", self.write("mine.cu", text))

    def test_examples(self):
        """The other two are compared with OpenGL."""
        self.assertEqual(self.sketch("square.obj", "--shaders", EXAMPLES / "lit.cu"), "RG/BY")
        # Seen head on, a quarter of it shows.
        self.assertEqual(self.render("square.obj", *FLAT, "--shaders", EXAMPLES / "transparent.cu")[9][9][3], 64)

    def test_every_stage_can_be_replaced_and_check_finds_nothing(self):
        self.write("my shaders/shift.h", "#define SHIFT -1\n")
        shaders = ["--shaders", self.write("my shaders/all.cu", EVERY_STAGE), "--time", "1"]
        self.assertEqual(self.sketch("square.obj", *shaders), "CM/..")
        for options in [["--samples", "2"], ["--ray-trace", "--samples", "1"], shaders]:
            self.lockstep("check", "--json", "check.json", LOCKSTEP, "render", *self.all, *options)
            self.assertEqual(json.loads((self.folder / "check.json").read_text())["findings"], [])

    def test_profile_shows_each_stage(self):
        self.lockstep("profile", "--json", "profile.json", LOCKSTEP, "render", *self.all)
        launches = json.loads((self.folder / "profile.json").read_text())["launches"]
        kernels = re.findall(r"KERNEL\((\w+),", (ROOT / "render/host/kernels.def").read_text())
        stages = ["shade_vertices", *kernels[kernels.index("project_vertices") : kernels.index("add_samples")]]
        self.assertEqual([launch["kernel"] for launch in launches if launch["kernel"] != "shrink_texture"], stages)


if __name__ == "__main__":
    unittest.main()
