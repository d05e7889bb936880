"""OpenCL kernels and the renderer's shaders are reported at their own lines. HLSL and Python have their own tests."""

import sys
import tempfile
import unittest
from pathlib import Path

from cases import HERE, LOCKSTEP, check

OPENCL = """__kernel void overrun(__global int *out) {
    out[get_global_id(0) + 1] = 1;
}
__kernel void reverse(__global int *out) {
    __local int tile[64];
    tile[get_local_id(0)] = 1;
    out[get_local_id(0)] = tile[63 - get_local_id(0)] + 2;
}
__kernel void divergent(__global int *out) {
    if (get_local_id(0) < 8) barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = 1;
}
__kernel void correct(__global int *out) {
    __local int tile[64];
    event_t copied = async_work_group_copy(tile, out, 64, 0);
    wait_group_events(1, &copied);
    out[get_local_id(0)] = tile[63 - get_local_id(0)] + 2;
}
"""
HOST = """import host, sys
program = host.Program(sys.argv[1])
for name in "overrun", "reverse", "divergent", "correct":
    program.run(name, [64], host.zeros("int", 64), local=[64])
"""
SHADER = """__device__ int table[4];
__device__ void geometry_shader(const Primitive &primitive, Emitter &out, const Frame &frame) {
    table[primitive.number + 4] = 1;
}
"""


class FrontEndTest(unittest.TestCase):
    def test_opencl(self):
        result, report = check(sys.executable, "-B", "-c", HOST, OPENCL, cwd=HERE.parent / "opencl")
        found = [(each["kind"], {each["line"], each["other_line"]} - {None}) for each in report["findings"]]
        self.assertEqual(found, [("out-of-bounds", {2}), ("race", {6, 7}), ("barrier-divergence", {10})], result.stderr)
        self.assertEqual(Path(report["findings"][0]["file"]).read_text(), OPENCL)

    def test_a_shader_of_the_renderer(self):
        mesh = HERE.parent.parent / "render/examples/ground.obj"
        with tempfile.TemporaryDirectory() as folder:
            shader = Path(folder).resolve() / "shader.cu"
            shader.write_text(SHADER)
            options = ["-o", "out.png", "--size", "8x8", "--shaders", shader]
            result, report = check(LOCKSTEP, "render", mesh, *options, cwd=folder)
        found = [(each["kind"], each["file"], each["line"]) for each in report["findings"]]
        self.assertEqual(found, [("out-of-bounds", str(shader), 3)], result.stderr)


if __name__ == "__main__":
    unittest.main()
