// Direct3D's packing and its out-of-range rules. Each input file holds the floats 0, 1, 2 and so on.
#include "expect.hlsli"

struct Light { float2 place; float power; };
cbuffer Packed {
    float a;
    float3 b;
    float2 c;
    float3 next_register;
    float spread[2];
    float after_array;
    float2x3 by_columns;
    row_major float2x3 by_rows;
    Light lights[2];
};
cbuffer Placed { float late : packoffset(c1.y); float2 early : packoffset(c0.z); };
cbuffer Large { float4 many[256]; };
cbuffer Named { float2x3 given; bool flag; int3 steps; Light lamp; };

struct Item { float3 position; float4 colour; float2x2 turn; float weights[2]; };
StructuredBuffer<Item> items;
StructuredBuffer<float3> points;
ByteAddressBuffer bytes;
Buffer<float2> typed;
RWStructuredBuffer<float> updated;
RWByteAddressBuffer words;
ConsumeStructuredBuffer<float> stack;

float last_of(StructuredBuffer<float3> buffer) {
    uint count, stride;
    buffer.GetDimensions(count, stride);
    return buffer[count - 1].z + stride;
}

[numthreads(1, 1, 1)]
void main() {
    EXPECT(float4(a, b), float4(0, 1, 2, 3));
    EXPECT(float3(c, next_register.x), float3(4, 5, 8));
    EXPECT(float3(spread[0], spread[U(1)], after_array), float3(12, 16, 17));
    EXPECT(by_columns[1], float3(21, 25, 29));
    EXPECT(by_rows[U(1)], float3(36, 37, 38));
    EXPECT(lights[U(1)].power, 46);
    EXPECT(float3(late, early), float3(5, 2, 3));
    EXPECT(many[U(255)].w + many[U(256)].x, 1023);
    EXPECT(given[1], float3(4, 5, 6));
    EXPECT(int4(steps, flag), int4(-1, 16, 3, 1));
    EXPECT(lamp.power, 0.5);

    Item item = items[U(1)];
    EXPECT(item.colour, float4(16, 17, 18, 19));
    EXPECT(item.turn[0], float2(20, 22));
    EXPECT(items[1].weights[U(1)], 25);
    EXPECT(points[U(2)], float3(6, 7, 8));
    EXPECT(last_of(points), 8 + 12);
    EXPECT(asfloat(bytes.Load3(U(4))), float3(1, 2, 3));
    EXPECT(bytes.Load<Light>(U(8)).power, 4);
    EXPECT(typed[U(1)], float2(2, 3));

    EXPECT(items[U(2)].colour, 0);
    EXPECT(points[I(-1)], 0);
    EXPECT(points[U(0x15555556)], 0); // whose offset wraps to 8
    EXPECT(asfloat(bytes.Load4(U(28))), float4(7, 8, 0, 0));
    EXPECT(typed[U(1000)], 0);
    updated[U(9)] = 1;
    EXPECT(updated[U(9)], 0);
    updated[updated.IncrementCounter()] = -1;
    EXPECT(updated.IncrementCounter(), 6);
    EXPECT(updated.DecrementCounter(), 6);
    EXPECT(stack.Consume(), 8);

    uint old;
    int signed_old;
    words.Store2(U(4), uint2(5, 6)); // the second is past the end
    words.InterlockedAdd(U(8), 1, old);
    words.InterlockedMin(U(4), I(-1), signed_old);
    words.InterlockedCompareExchange(U(4), -1, 12, old);
    words.InterlockedXor(U(4), 6);
    EXPECT(int3(signed_old, old, words.Load(U(4))), int3(5, -1, 10));
}
