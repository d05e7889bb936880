// What Direct3D's compilers accept, and Slang alone would not.
#include "..\Shaders\EXPECT.hlsli"
#pragma kernel Run

const float TAU = 6.25;
float3 wind = float3(1, -2, 0.5f);
cbuffer Options : register(b0) { unsigned int count = 3; };
ByteAddressBuffer unused : register(t0);
cbuffer Options { float bias = 1; };
float gain <string label = "Gain";> = 2;
struct Packed { float4 halves[2]; };
static Packed Packed = {1, 2, 3, 4, 5, 6, 7, 8};
groupshared int swapped;
static const uint2 TILE = uint2(1, 2 + 1);
static const int3 SHAPE = {TILE.x, 2, 1};
groupshared float tile[TILE.y * SHAPE.y];
globallycoherent RWByteAddressBuffer flags;
uint flag_at(uint at, RWByteAddressBuffer from) { return from.Load(at); }
#define WHOLE v
#define SAME(x) v
half brightness(half3 colour) { return colour.r; }
float brightness(float3 c) { return c.g; }
enum Colour { RED, GREEN };
typedef enum { FIRST = 1 << 2, SECOND, } Place;
static const uint green = Colour::GREEN;

class Generator {
    uint state;
    void skip() { state += 2; }
    uint next() { skip(); return state; }
};

struct Pair {
    float a;
    Pair operator+(Pair other) { Pair sum = {a + other.a}; return sum; }
};

template <typename T> T twice_plus_one(T x) { return x * 2 + 1; }
void halve(inout float x) { x /= 2; }
float first(float2 v) { return v.x; }
float Run(float x) { return x; }

[numthreads(TILE.x, SHAPE.x, 1)]
void Run() {
    float4 v = float4(F(1), 2, 3, 4);
    float3 three = v;
    float one = v * 2 + v.wzyx;
    float2 two = v.yzw * v.zw;
    three += v;
    EXPECT(float4(three, one), float4(2, 4, 6, 6));
    EXPECT(two, float2(6, 12));
    EXPECT(float3((float)v.zw, dot(v, three), first(-v)), float3(3, 28, -1));
    float4x4 big = float4x4(v, v + 4, v + 8, v + 12);
    float3x3 small = big;
    EXPECT(small[2], float3(9, 10, 11));
    EXPECT(mul(big, float3(1, 0, 1)), float4(4, 12, 20, 28));

    for (int i = 0; i < 3; i++) one++;
    for (i = i * 2; i < 8; i++) one++;
    for (uint j = 0; j < 2; j++) one++;
    for (uint j = 0; j < 2; j++) one++;
    EXPECT(one, 15);

    Generator generator = (Generator)0;
    generator.next();
    EXPECT(generator.next(), 4);
    Pair pair = {F(1.5)};
    EXPECT((pair + pair).a, 3);
    EXPECT(twice_plus_one(U(4)), 9);
    int odd = I(7);
    halve(odd);
    EXPECT(odd, 3);
    min16float2 small_floats = 0.1h;
    dword word = count + green;
    EXPECT(float3(small_floats.x, word, Run(TAU)), float3(0.1, 4, 6.25));
    EXPECT(wind, float3(1, -2, 0.5));
    EXPECT(tried.Length, 1);

    float tight[8] = (float[8])Packed.halves;
    float listed[5] = {v, 5};
    EXPECT(float4(tight[U(5)], listed[U(1)], bias, gain), float4(6, 2, 1, 2));
    tile[5] = brightness(three);
    EXPECT(tile[U(5)], 4);
    EXPECT(flag_at(0, flags), 0);
    float2 from_macro = WHOLE, from_call = SAME(0);
    EXPECT(from_macro + from_call, float2(2, 4));
    uint places = zero;
    places += SECOND;
    EXPECT(min(places, FIRST) + (Place)1, 5);
    tried[F(0.5)] += 0;
    uint old;
    swapped = 3;
    InterlockedCompareExchange(swapped, 3, -4, old);
    EXPECT(int2(old, swapped), int2(3, -4));
}
