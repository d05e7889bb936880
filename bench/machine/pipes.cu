// Latency (one warp, one chain) and issue interval (8 warps a scheduler, 4 chains each) of the arithmetic pipes.
#include "probe.h"

constexpr int UNROLL = 32, WARPS = 32, SCHEDULERS = 4;

template <typename Operation, int CHAINS>
__global__ __launch_bounds__(1024) void chain(int trips, float seed, unsigned *sink) {
    using T = typename Operation::Type;
    T x[CHAINS][4], y = T(seed + threadIdx.x % 2), z = T(seed * 3);
    for (int c = 0; c < CHAINS; c++)
        for (int i = 0; i < 4; i++) x[c][i] = T(seed * (threadIdx.x + c + i + 1));
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++) Operation::apply(x[i % CHAINS], y, z);
    }
    T sum = 0;
    for (int c = 0; c < CHAINS; c++)
        for (int i = 0; i < 4; i++) sum += x[c][i];
    keep(unsigned(sum), sink);
}

template <typename Operation> void measure(const char *name) {
    auto alone = [](int trips) { chain<Operation, 1><<<1, 32>>>(trips, 1.25f, card.sink); };
    auto crowd = [](int trips) { chain<Operation, 4><<<1, 32 * WARPS>>>(trips, 1.25f, card.sink); };
    report("latency", name, cycles_per_trip(alone) / UNROLL, "cycles");
    report("interval", name, cycles_per_trip(crowd) / (UNROLL * WARPS / SCHEDULERS), "cycles");
}

#define SCALAR(code, kind) asm volatile(code : "+" kind(x[0]) : kind(y), kind(z))
#define MATRIX(shape, kind, a, b)                                                                                      \
    asm volatile("mma.sync.aligned." shape " {%0,%1,%2,%3}, {%4,%5,%4,%5}, {%5,%4}, {%0,%1,%2,%3};"                    \
                 : "+" kind(x[0]), "+" kind(x[1]), "+" kind(x[2]), "+" kind(x[3])                                      \
                 : "r"(a), "r"(b))
#define FLOAT_MATRIX(shape) MATRIX(shape, "f", __float_as_uint(y), __float_as_uint(z))

// The first rows give parameters. The others show what ptxas makes of one PTX instruction or library call.
#define OPERATIONS(X)                                                                                                  \
    X(fma, float, SCALAR("fma.rn.f32 %0, %0, %1, %2;", "f"))                                                           \
    X(imad, unsigned, SCALAR("mad.lo.u32 %0, %0, %1, %2;", "r"))                                                       \
    X(alu, unsigned, SCALAR("shf.l.wrap.b32 %0, %0, %1, %2;", "r"))                                                    \
    X(fp16, unsigned, SCALAR("fma.rn.f16x2 %0, %0, %1, %2;", "r"))                                                     \
    X(fp64, double, SCALAR("fma.rn.f64 %0, %0, %1, %2;", "d"))                                                         \
    X(sfu, float, SCALAR("ex2.approx.ftz.f32 %0, %0;", "f"))                                                           \
    X(conversion, unsigned, SCALAR("cvt.rzi.s32.f32 %0, %0;", "r"))                                                    \
    X(shuffle, unsigned, SCALAR("shfl.sync.idx.b32 %0, %0, %1, 31, -1;", "r"))                                         \
    X(vote, unsigned, SCALAR("{.reg .pred p; setp.gt.u32 p, %0, %1; vote.sync.ballot.b32 %0, p, -1;}", "r"))           \
    X(tensor_f16, float, FLOAT_MATRIX("m16n8k16.row.col.f32.f16.f16.f32"))                                             \
    X(tensor_tf32, float, FLOAT_MATRIX("m16n8k8.row.col.f32.tf32.tf32.f32"))                                           \
    X(tensor_s8, int, MATRIX("m16n8k32.row.col.s32.s8.s8.s32", "r", y, z))                                             \
    X(tensor_f64, double,                                                                                              \
      asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"                     \
                   : "+d"(x[0]), "+d"(x[1])                                                                            \
                   : "d"(y), "d"(z)))                                                                                  \
    X(add_f32, float, SCALAR("add.rn.f32 %0, %0, %1;", "f"))                                                           \
    X(compare_select, float, SCALAR("{.reg .pred p; setp.gt.f32 p, %0, %1; selp.f32 %0, %2, %0, p;}", "f"))            \
    X(mul_hi, unsigned, SCALAR("mul.hi.u32 %0, %0, %1;", "r"))                                                         \
    X(mad_wide, long long,                                                                                             \
      SCALAR("{.reg .u32 a, b; cvt.u32.u64 a, %0; cvt.u32.u64 b, %1; mad.wide.u32 %0, a, b, %0;}", "l"))               \
    X(mul_64, long long, SCALAR("mad.lo.u64 %0, %0, %1, %2;", "l"))                                                    \
    X(popc, unsigned, SCALAR("popc.b32 %0, %0;", "r"))                                                                 \
    X(dp4a, unsigned, SCALAR("dp4a.u32.u32 %0, %0, %1, %2;", "r"))                                                     \
    X(int_to_float, unsigned, SCALAR("cvt.rn.f32.s32 %0, %0;", "r"))                                                   \
    X(to_double_and_back, float,                                                                                       \
      SCALAR("{.reg .f64 d; cvt.f64.f32 d, %0; add.f64 d, d, 0d3FF0000001000000; cvt.rn.f32.f64 %0, d;}", "f"))        \
    X(to_half_pair, unsigned, SCALAR("cvt.rn.f16x2.f32 %0, %0, %1;", "r"))                                             \
    X(redux, unsigned, x[0] = __reduce_add_sync(~0u, x[0] + y))                                                        \
    X(match, unsigned, x[0] = __match_any_sync(~0u, x[0] ^ y))                                                         \
    X(div_f32, float, x[0] = y / x[0])                                                                                 \
    X(sqrt_f32, float, x[0] = sqrtf(x[0] + y))                                                                         \
    X(div_f64, double, x[0] = y / x[0])                                                                                \
    X(sqrt_f64, double, x[0] = sqrt(x[0] + y))                                                                         \
    X(div_u32, unsigned, x[0] = (0x7fffffff - y) / (x[0] | 1))                                                         \
    X(div_s32, int, x[0] = (0x7fffffff - y) / (x[0] | 1))                                                              \
    X(div_u32_same_divisor, unsigned, x[0] = ~x[0] / z)                                                                \
    X(div_u64, unsigned long long, x[0] = (~0ull - y) / (x[0] | 1))                                                    \
    X(div_u64_small, unsigned long long, x[0] = (0x7fffffff - y) / (x[0] | 1))                                         \
    X(fast_sin, float, x[0] = __sinf(x[0]))                                                                            \
    X(expf, float, x[0] = expf(-x[0]))                                                                                 \
    X(logf, float, x[0] = logf(x[0] + z))

#define DEFINE(name, T, ...)                                                                                           \
    struct name##_operation {                                                                                          \
        using Type = T;                                                                                                \
        static __device__ void apply(T (&x)[4], T y, T z) { __VA_ARGS__; }                                             \
    };
OPERATIONS(DEFINE)

template <int BODY> __global__ void counted_loop(int trips, float x, unsigned *sink) {
    float y = x + threadIdx.x;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < BODY; i++) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x) : "f"(y));
    }
    keep(__float_as_uint(x), sink);
}

// Each side is 16 dependent operations. `split` is the mask of lanes that take the first.
__global__ void two_sides(int trips, unsigned split, float x, unsigned *sink) {
    float y = x + threadIdx.x;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        if (split >> (threadIdx.x + trip) % 32 & 1)
            for (int i = 0; i < 16; i++) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x) : "f"(y));
        else
            for (int i = 0; i < 16; i++) asm volatile("mul.rn.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    }
    keep(__float_as_uint(x), sink);
}

__global__ void barriers(int trips) {
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < UNROLL; i++) __syncthreads();
}

template <int BODY> void measure_loop() {
    for (int warps : {1, 4, 8, WARPS}) {
        auto launch = [=](int trips) { counted_loop<BODY><<<1, 32 * warps>>>(trips, 0.5f, card.sink); };
        report("loop_trip", text("fmas=%d warps=%d", BODY, warps), cycles_per_trip(launch), "cycles");
    }
}

void probe_pipes() {
#define MEASURE(name, ...) measure<name##_operation>(#name);
    OPERATIONS(MEASURE)
    measure_loop<1>(), measure_loop<4>(), measure_loop<16>(), measure_loop<32>();
    for (unsigned split : {0u, ~0u, 0xffffu})
        for (int warps : {1, WARPS}) {
            auto launch = [=](int trips) { two_sides<<<1, 32 * warps>>>(trips, split, 0.5f, card.sink); };
            report("two_sides", text("lanes=%x warps=%d", split, warps), cycles_per_trip(launch), "cycles");
        }
    for (int warps : {1, 2, 4, 8, 16, 32})
        report("barrier", text("warps=%d", warps),
               cycles_per_trip([=](int trips) { barriers<<<1, 32 * warps>>>(trips); }) / UNROLL, "cycles");
}
