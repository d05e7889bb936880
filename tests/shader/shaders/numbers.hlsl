// Arithmetic, by the Direct3D 11.3 functional specification and the HLSL reference.
#include "expect.hlsli"

static const float2 table[] = {1, 2, 3, 4, 5, 6};
static uint never_set;

[numthreads(1, 1, 1)]
void main() {
    float nan = asfloat(U(0x7fc00000)), infinity = asfloat(U(0x7f800000));
    EXPECT(U(1) << U(33), 2);
    EXPECT(U(0x80000000) >> U(63), 1);
    EXPECT(I(-8) >> U(34), -2);
    EXPECT(uint64_t(U(1)) << U(65), 2);
    EXPECT(U(7) / zero, 0xffffffff);
    EXPECT(U(7) % zero, 0xffffffff);
    EXPECT(int2(I(-7) / I(2), I(-7) % I(2)), int2(-3, -1));
    EXPECT(I(0x7fffffff) + I(1) < 0, true);
    EXPECT(int4(nan, infinity, -infinity, F(-2.9)), int4(0, 0x7fffffff, 0x80000000, -2));
    EXPECT(uint4(nan, infinity, F(-1.5), F(3e9)), uint4(0, 0xffffffff, 0, 3000000000u));
    EXPECT(int(double(nan)), 0);
    EXPECT(float3(min(nan, 1), max(2, nan), saturate(nan)), float3(1, 2, 0));
    EXPECT(round(float4(F(0.5), F(1.5), F(2.5), F(-2.5))), float4(0, 2, 2, -2));
    EXPECT(float3(frac(F(-0.25)), fmod(F(-5.5), 2), F(5.5) % -2), float3(0.75, -1.5, 1.5));
    EXPECT(int3(sign(F(-3)), sign(F(0)), sign(I(4))), int3(-1, 0, 1));
    EXPECT(uint4(countbits(U(0xf0f)), firstbithigh(U(0x50)), firstbitlow(U(0x50)), firstbitlow(zero)), uint4(8, 6, 4, -1));
    EXPECT(uint3(firstbithigh(zero), firstbithigh(I(-5)), reversebits(U(6))), uint3(-1, 2, 0x60000000));
    EXPECT(uint2(f32tof16(F(1.5)), f16tof32(U(0xabcd4500))), uint2(0x3e00, 5));
    EXPECT(float(float16_t(F(2049)) + float16_t(F(1))), 2048);
    EXPECT(half(F(2049)), 2049);
    uint2 low, high;
    asuint(asdouble(uint2(zero, 1), uint2(0x40080000, 2)) * double2(2, 1), low, high);
    EXPECT(uint4(low, high), uint4(0, 1, 0x40180000, 2));
    EXPECT(uint3(mad(U(3), 0x60000000u, 1u), abs(U(-1)), sign(U(-1))), uint3(0x20000001, -1, 1));
    EXPECT(firstbithigh(int2(I(-1), 8)), uint2(-1, 3));
    EXPECT(dot4add_u8packed(U(0x01020304), U(0xff010101), 1), 265);
    EXPECT(float3(lerp(F(2), 4, 0.25), step(F(1), 1), smoothstep(F(1), 3, 2)), float3(2.5, 1, 0.5));
    NEAR(float4(sin(F(0.5)), atan2(F(-1), -1), pow(F(2), 1.5), log10(F(50))), float4(0.4794255, -2.3561945, 2.8284271, 1.69897));
    float whole, exponent;
    EXPECT(float2(modf(F(-2.75), whole), frexp(F(24), exponent)), float2(-0.75, 0.75));
    EXPECT(float3(whole, exponent, ldexp(F(3), 2)), float3(-2, 5, 12));

    float3 v = float3(F(1), 2, 2);
    EXPECT(float2(length(v), distance(v, float3(1, 5, 6))), float2(3, 5));
    NEAR(normalize(v), v / 3);
    EXPECT(cross(v, float3(0, 1, 3)), float3(4, -3, 1));
    EXPECT(reflect(v, float3(0, 1, 0)), float3(1, -2, 2));
    NEAR(refract(float2(F(0.6), -0.8), float2(0, 1), 4.0 / 3), float2(0.8, -0.6));
    float2x3 m = float2x3(F(1), 2, 3, 4, 5, 6);
    EXPECT(mul(m, v), float2(11, 26));
    EXPECT(mul(v.xy, m), float3(9, 12, 15));
    EXPECT(mul(m, transpose(m))[1], float2(32, 77));
    EXPECT(float3(m._21, m._m01, m[U(1)][U(2)]), float3(4, 2, 6));
    EXPECT(determinant(float3x3(v, 0, 3, 1, 2, 0, 4)), 4);
    EXPECT(float3x2(v, v.zyx)[1], 2);
    EXPECT(table[U(2)], float2(5, 6));
    EXPECT(never_set, 0);

    int3 counts = int3(I(3), -3, -6);
    counts.x *= 1.5;
    counts.y += 0.5;
    counts.z /= 0x40000000u;
    EXPECT(counts, int3(4, -2, 3));
    uint2 large = U(16777217);
    large += int2(2, -2);
    EXPECT(large, uint2(16777219, 16777215));
}
