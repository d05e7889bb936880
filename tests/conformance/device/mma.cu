// mma.sync, ldmatrix, stmatrix and movmatrix. Operands are small integers, so that every sum is exact in any order.
#include "../harness/probe.h"

// Register `index` of this lane, filled with elements of `width` bits drawn from `codes`, a byte each for the top bits.
__device__ unsigned drawn(int index, int width, uint64_t codes, int shift) {
    unsigned packed = 0;
    for (int at = 0; at < 32; at += width)
        packed |= (unsigned)(codes >> noise(index * 4096 + at * 32 + threadIdx.x) % 8 * 8 & 0xff) << shift << at;
    return packed;
}

__device__ unsigned f16(int index) { return drawn(index, 16, 0x003c4042bcc0c244, 8); }
__device__ unsigned bf16(int index) { return drawn(index, 16, 0x003f4041bfc0c13e, 8); }
__device__ unsigned e4m3(int index) { return drawn(index, 8, 0x00384044b8c0c448, 0); }
__device__ unsigned e5m2(int index) { return drawn(index, 8, 0x003c4042bcc0c244, 0); }
__device__ unsigned bits(int index) { return noise(index * 32 + threadIdx.x); }
__device__ float small(int index) { return (int)(bits(index) % 9) - 4; }
// The bits below tf32's precision are set, and must be ignored.
__device__ unsigned tf32(int index) { return __float_as_uint(small(index) + 0.5f) | 0x1fff; }

#define A1 "{%4}"
#define A2 "{%4, %5}"
#define A4 "{%4, %5, %6, %7}"
#define B1 "{%8}"
#define B2 "{%8, %9}"
#define D2 "{%0, %1}"
#define D4 "{%0, %1, %2, %3}"
#define MMA(Type, constraint, start, form, d, a, make_a, b, make_b)                                                    \
    do {                                                                                                               \
        Type sums[4] = {start(10), start(11), start(12), start(13)};                                                   \
        asm volatile("mma.sync.aligned." form " " d ", " a ", " b ", " d ";"                                           \
                     : constraint(sums[0]), constraint(sums[1]), constraint(sums[2]), constraint(sums[3])              \
                     : "r"(make_a(0)), "r"(make_a(1)), "r"(make_a(2)), "r"(make_a(3)), "r"(make_b(4)),                 \
                       "r"(make_b(5)));                                                                                \
        RECORD_AS(form " d0", sums[0]);                                                                                \
        RECORD_AS(form " d1", sums[1]);                                                                                \
        if (sizeof d == sizeof D4) RECORD_AS(form " d2", sums[2]);                                                     \
        if (sizeof d == sizeof D4) RECORD_AS(form " d3", sums[3]);                                                     \
    } while (0)
#define MMA_F32(...) MMA(float, "+f", small, __VA_ARGS__)
#define MMA_F16(...) MMA(unsigned, "+r", f16, __VA_ARGS__)
#define MMA_S32(...) MMA(int, "+r", (int)small, __VA_ARGS__)

PROBE(floating_point, 1, 32) {
    MMA_F32("m16n8k16.row.col.f32.f16.f16.f32", D4, A4, f16, B2, f16);
    MMA_F32("m16n8k8.row.col.f32.f16.f16.f32", D4, A2, f16, B1, f16);
    MMA_F16("m16n8k16.row.col.f16.f16.f16.f16", D2, A4, f16, B2, f16);
    MMA_F16("m16n8k8.row.col.f16.f16.f16.f16", D2, A2, f16, B1, f16);
    MMA_F32("m16n8k16.row.col.f32.bf16.bf16.f32", D4, A4, bf16, B2, bf16);
    MMA_F32("m16n8k8.row.col.f32.bf16.bf16.f32", D4, A2, bf16, B1, bf16);
    MMA_F32("m16n8k8.row.col.f32.tf32.tf32.f32", D4, A4, tf32, B2, tf32);
    MMA_F32("m16n8k4.row.col.f32.tf32.tf32.f32", D4, A2, tf32, B1, tf32);
    MMA_F32("m16n8k32.row.col.f32.e4m3.e5m2.f32", D4, A4, e4m3, B2, e5m2);
}

PROBE(integers, 1, 32) {
    MMA_S32("m8n8k16.row.col.s32.s8.s8.s32", D2, A1, bits, B1, bits);
    MMA_S32("m16n8k16.row.col.s32.u8.s8.s32", D4, A2, bits, B1, bits);
    MMA_S32("m16n8k32.row.col.satfinite.s32.s8.u8.s32", D4, A4, bits, B2, bits);
    MMA_S32("m8n8k32.row.col.s32.s4.u4.s32", D2, A1, bits, B1, bits);
    MMA_S32("m16n8k64.row.col.s32.s4.s4.s32", D4, A4, bits, B2, bits);
    MMA_S32("m8n8k128.row.col.s32.b1.b1.s32.and.popc", D2, A1, bits, B1, bits);
    MMA_S32("m16n8k256.row.col.s32.b1.b1.s32.and.popc", D4, A4, bits, B2, bits);
}

PROBE(double_precision, 1, 32) {
    double d0 = small(10), d1 = small(11), d2 = small(12), d3 = small(13), a[4], b[2] = {small(4), small(5)};
    for (int i = 0; i < 4; i++) a[i] = small(i);
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 " D2 ", {%2}, {%3}, " D2 ";"
                 : "+d"(d0), "+d"(d1)
                 : "d"(a[0]), "d"(b[0]));
    RECORD_AS("m8n8k4 d0", d0);
    RECORD_AS("m8n8k4 d1", d1);
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 " D4 ", " A4 ", " B2 ", " D4 ";"
                 : "+d"(d0), "+d"(d1), "+d"(d2), "+d"(d3)
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
    RECORD_AS("m16n8k8 d0", d0);
    RECORD_AS("m16n8k8 d3", d3);
}

// An element's value is 0xMRC: its matrix, row and column. The lanes name the rows in a scrambled order in memory.
PROBE(matrix_moves, 1, 32) {
    __shared__ __align__(16) unsigned short rows[32][8];
    unsigned short *row = rows[t * 5 % 32];
    for (int column = 0; column < 8; column++) row[column] = t / 8 * 0x100 + t % 8 * 0x10 + column;
    __syncwarp();
#define LOAD(form, results)                                                                                            \
    RECORD_PTX(".reg .b32 a, b, c; ldmatrix.sync.aligned.m8n8." form ".b16 " results ", [%1]", "r"(shared_address(row)))
    LOAD("x1.shared", "{%0}");
    LOAD("x2.shared", "{a, %0}");
    LOAD("x4.shared", "{a, b, c, %0}");
    LOAD("x1.trans.shared", "{%0}");
    LOAD("x4.trans.shared::cta", "{a, b, %0, c}");
    RECORD_PTX("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1]", "l"(row));
    unsigned pair = t * 0x100010 + 0x10000;
    RECORD_PTX("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1", "r"(pair));
#define STORE(form, sources)                                                                                           \
    RECORD_PTX("stmatrix.sync.aligned.m8n8." form ".shared.b16 [%1], " sources                                         \
               "; bar.warp.sync -1; ld.shared.b32 %0, [%1+4]",                                                         \
               "r"(shared_address(row)), "r"(pair), "r"(pair + 0x20002), "r"(pair + 0x40004), "r"(pair + 0x60006))
    STORE("x1", "{%2}");
    STORE("x2.trans", "{%2, %3}");
    STORE("x4", "{%2, %3, %4, %5}");
}
