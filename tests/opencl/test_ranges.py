"""Ids, sizes, arguments and what work-items do together, against the specification's definitions."""

import ctypes
import itertools
import math
import os
import tempfile
import unittest
from array import array
from ctypes import c_int, c_void_p

from host import Program, zeros

IDS = """
size_t place(void) {
    size_t at = 0;
    for (int d = 3; d--;) at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    return at;
}
kernel void ids(global ulong *out) {
    out += 5 * place();
    for (int d = 0; d < 3; d++) out[d] += get_global_id(d);
    out[3] += get_work_dim() + 10 * get_global_size(3) + 100 * get_global_id(3);
}
kernel void groups(global ulong *out, int d) {
    ulong8 facts = (ulong8)(get_group_id(d), get_local_id(d), get_local_size(d), get_num_groups(d), 0, 0, 0, 0);
    vstore4(facts.lo, place(), out);
}
kernel void beyond_32_bits(global ulong *out) {
    if (get_global_id(0) == get_global_size(0) - 1) *out = get_global_id(0);
}
"""


def places(size):
    return [place[::-1] for place in itertools.product(*(range(n) for n in reversed(size)))]


def printed(program, *arguments):
    with tempfile.TemporaryFile() as file:
        original = os.dup(1)
        os.dup2(file.fileno(), 1)
        program.run(*arguments)
        ctypes.CDLL(None).fflush(None)
        os.dup2(original, 1)
        file.seek(0)
        return file.read().decode()


class Ranges(unittest.TestCase):
    def test_every_work_item_runs_once(self):
        program = Program(IDS)
        # Primes are padded, and 66000 groups are more than a grid holds along y or z.
        for size, local, offset in [
            ([512], None, None),
            ([10007], None, None),
            ([48, 32], None, None),
            ([259, 257], None, None),
            ([1031, 5], None, [3, 2**40]),
            ([6, 10, 4], [3, 5, 2], [2**32 - 2, 0, 7]),
            ([1, 66000], [1, 1], None),
            ([1, 1, 66000], [1, 1, 1], None),
        ]:
            out = zeros("ulong", 5 * math.prod(size) + 5)
            program.run("ids", size, out, local=local, offset=offset)
            expected = []
            for place in places(size):
                ids = [i + start for i, start in zip(place, offset or [0] * 3, strict=False)]
                expected += [*[*ids, 0, 0][:3], len(size) + 10, 0]
            self.assertEqual(out, array("Q", expected + [0] * 5), size)

    def test_groups_tile_the_range(self):
        program = Program(IDS)
        for size, local, offset, d in [([10007], None, None, 0), ([600], None, [9], 0), ([2, 132000], [1, 2], None, 1)]:
            out = zeros("ulong", 4 * math.prod(size))
            program.run("groups", size, out, c_int(d), local=local, offset=offset)
            width = local[d] if local else out[2]
            self.assertEqual(size[d] % width, 0)
            expected = [
                value for place in places(size) for value in (*divmod(place[d], width), width, size[d] // width)
            ]
            self.assertEqual(out, array("Q", expected), size)

    @unittest.skipUnless(os.environ.get("EVERY_FORM"), "takes seconds")
    def test_a_range_beyond_32_bits(self):
        out = zeros("ulong", 1)
        Program(IDS).run("beyond_32_bits", [2**32 + 1024], out, local=[1024])
        self.assertEqual(out[0], 2**32 + 1023)

    def test_arguments(self):
        class Pair(ctypes.Structure):
            _fields_ = [("small", ctypes.c_byte), ("large", ctypes.c_double)]

        program = Program("""
            typedef struct { char small; double large; } Pair;
            constant int table[] = {10, 20, 30};
            constant int *constant second = table + 1;
            kernel void k(global long *out, char c, Pair pair, float3 v, local char *bytes, local long16 *wide,
                          constant int *numbers, global int *null) {
                local int own[4];
                int i = get_local_id(0);
                bytes[i] = own[i] = i;
                wide[i] = 100 * i;
                barrier(CLK_LOCAL_MEM_FENCE);
                pair.small++;
                vstore8((long8)(c, pair.small + pair.large, v.z, bytes[3 - i] + wide[3 - i].sf + own[3 - i],
                                numbers[i], second[i - 1 - i / 3], !null, (size_t)wide % 128), i, out);
            }""")
        out, vector = zeros("long", 32), (ctypes.c_float * 4)(1, 2, 3)
        program.run(
            "k",
            [4],
            out,
            ctypes.c_byte(-5),
            Pair(1, 40),
            vector,
            5,
            512,
            array("i", [7, 8, 9, 6]),
            c_void_p(),
            local=[4],
        )
        expected = [[-5, 42, 3, 102 * (3 - i), [7, 8, 9, 6][i], [10, 20, 30, 30][i], 1, 0] for i in range(4)]
        self.assertEqual(list(out), list(itertools.chain(*expected)))

    def test_atomics_and_group_copies(self):
        program = Program("""kernel void k(global int *words, global long *longs, global int *in, global int *out) {
            local int tile[64], total;
            int i = get_local_id(0), start = get_group_id(0) * 64;
            if (!i) total = 0;
            event_t event = async_work_group_strided_copy(tile, in + 2 * start, 64, 2, 0);
            wait_group_events(1, &event);
            atomic_add(&total, tile[63 - i]);
            atomic_dec(words), atomic_min(words + 1, -tile[i]), atom_xor(words + 2, 1 << i % 3);
            atom_add(longs, 1L << 33), atom_max(longs + 1, (long)tile[i] << 32);
            for (long seen = 0, old; (old = atom_cmpxchg(longs + 2, seen, seen + 3)) != seen;) seen = old;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_group_id(0)] = total;
        }""")
        words, longs, out = zeros("int", 3), zeros("long", 3), zeros("int", 3)
        program.run("k", [192], words, longs, array("i", range(384)), out, local=[64])
        self.assertEqual((list(words), list(longs)), ([-192, -382, 6], [192 << 33, 382 << 32, 576]))
        self.assertEqual(list(out), [sum(range(128 * group, 128 * group + 128, 2)) for group in range(3)])

    def test_restrict_does_not_carry_values_across_a_barrier(self):
        program = Program("""
            void pass(global int *restrict data, local int *restrict tile, global int *restrict out, int i) {
                data[i] = tile[i] = 1;
                barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
                data[i + 1] = 20, tile[i + 1] = 3;
                barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
                out[i] = data[i] + tile[i];
            }
            kernel void k(global int *restrict data, local int *restrict tile, global int *restrict out) {
                pass(data, tile, out, get_local_id(0));
            }""")
        out = zeros("int", 64)
        program.run("k", [64], zeros("int", 65), 260, out, local=[64])
        self.assertEqual(list(out[1:]), [23] * 63)

    def test_what_cannot_run_is_named(self):
        for source, words in [
            (
                "int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); } kernel void k(global int *p) { *p = f(*p); }",
                "`f` is recursive",
            ),
            ("global int total; kernel void k() { total++; }", "`total` is a variable of the program"),
            ("kernel void k(global atomic_int *p) { atomic_fetch_add(p, 1); }", "atomic_fetch_add"),
        ]:
            with self.assertRaisesRegex(AssertionError, words):
                Program(source, "-cl-std=CL2.0")

    def test_what_only_nvidia_s_compiler_takes(self):
        source = """sampler_t unqualified = CLK_FILTER_NEAREST;
            kernel void k(global int *out, int step) {
                uint lane;
                asm("mov.u32 %0, %%laneid;" : "=r"(lane));
                out[get_global_id(0)] = mul24(step, get_global_id(0)) + mad24(step, lane, 1);
            }"""
        out = zeros("int", 4)
        Program(source).run("k", [4], out, c_int(5))
        self.assertEqual(list(out), [1, 11, 21, 31])

    def test_generic_pointers(self):
        source = """
            float sum(const float *p) { float whole; return dot(vload2(0, p), (float2)1) + fract(p[2], &whole); }
            kernel void k(global float *data) {
                local float shared[3];
                float own[] = {100, 200, 7.125f};
                event_t event = async_work_group_copy(shared, data + 1, 3, 0);
                wait_group_events(1, &event);
                *data = sum(data) + sum(shared) + sum(own);
            }"""
        data = array("f", [1, 10, 20.5, 0.25])
        Program(source, "-cl-std=CL2.0").run("k", [1], data)
        self.assertEqual(data[0], 11.5 + 30.75 + 300.125)

    def test_sub_groups(self):
        source = """kernel void k(global int *out) {
            int i = get_local_id(0);
            vstore4((int4)(sub_group_reduce_add(i), sub_group_scan_exclusive_max((long)i) > 0,
                           sub_group_shuffle_xor(i, 1), 100 * get_sub_group_id() + get_sub_group_size()), i, out);
        }"""
        out = zeros("int", 4 * 40)
        Program(source, "-cl-std=CL2.0").run("k", [40], out, local=[40])
        expected = [
            [sum(range(32) if i < 32 else range(32, 40)), i not in (0, 1, 32), i ^ 1, 32 if i < 32 else 108]
            for i in range(40)
        ]
        self.assertEqual(list(out), list(itertools.chain(*expected)))

    def test_printf(self):
        program = Program(r"""kernel void k(global int *result, int n) {
            *result = printf("f4 = %2.2v4hlf\n", (float4)(1, 2, 3, 4));
            printf("uc = %#v4hhx|%v2hd|%v2lu\n", (uchar4)(0xFA, 0xFB, 0xFC, 0xFD), (short2)(-1, n), (ulong2)(-1L, 0));
            printf("%c %5s|%-4d|%ld %hhd %e %*d 100%%\n", 'x', "ab", n, -1L << 40, 200, 0.5, 3, n);
            printf("%v16hld %v16hld %v3hld\n", (int16)1, (int16)n, (int3)3);
            printf(n ? "%d %.1f\n" : "%d\n", n, 1.5f);
        }""")
        result = array("i", [9])
        expected = [
            "f4 = 1.00,2.00,3.00,4.00",
            "uc = 0xfa,0xfb,0xfc,0xfd|-1,7|18446744073709551615,0",
            "x    ab|7   |-1099511627776 -56 5.000000e-01   7 100%",
            f"{','.join('1' * 16)} {','.join('7' * 16)} 3,3,3",
            "7 1.5",
        ]
        self.assertEqual(printed(program, "k", [1], result, c_int(7)).splitlines(), expected)
        self.assertEqual(result[0], 0)


if __name__ == "__main__":
    unittest.main()
