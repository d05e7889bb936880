// `ramp` is 4 x 2 and holds x + 10 y. `volume` is 2 x 2 x 2, and `sky` has one texel a face; both count from 0.
#include "expect.hlsli"

Texture2D<float> ramp;
Texture2D picture, grey, halves;
sampler2D old;
Texture3D<float> volume;
Texture2DArray<float> layers;
TextureCube<float> sky;
RWTexture2D<uint> counts;
RWTexture2D<float4> target;
SamplerState plain, PointWrap, chosen;
SamplerState declared { Filter = MIN_MAG_MIP_POINT; AddressU = Mirror; AddressV = Border; };

[numthreads(1, 1, 1)]
void main() {
    EXPECT(float2(ramp[uint2(3, 1)], ramp.Load(int3(1, 0, 0), int2(1, 1))), float2(13, 12));
    EXPECT(float3(ramp[int2(4, 0)], ramp[int2(I(-1), 1)], ramp.Load(int3(1, 1, 1))), 0);
    EXPECT(ramp.SampleLevel(plain, float2(2.5 / 4, 0.75), 0), 12);
    EXPECT(ramp.SampleLevel(plain, float2(1.75 / 4, 0.5), 0), 6.25);
    EXPECT(ramp.SampleLevel(plain, float2(-3, 7), 2), 10);
    EXPECT(ramp.SampleLevel(PointWrap, float2(-0.1, 1.6), 0), 13);
    EXPECT(ramp.SampleLevel(chosen, float2(0, 0.25), 0), 1.5);
    EXPECT(float2(ramp.SampleLevel(declared, float2(1.3, 0.9), 0), ramp.SampleLevel(declared, 1.1, 0)), float2(12, 0));
    EXPECT(ramp.Sample(plain, float2(2.5 / 4, 0.25), int2(0, 1)), 12);
    EXPECT(tex2Dlod(old, float4(1.75 / 4, 0.5, 0, 0)).x, 6.25);
    EXPECT(ramp.Gather(plain, 0.5), float4(11, 12, 2, 1));
    EXPECT(volume.SampleLevel(plain, float3(0.5, 0.25, 0.625), 0), 3.5);
    EXPECT(layers.SampleLevel(plain, float3(0.5, 0.25, 0.9), 0), 4.5);
    EXPECT(float2(sky.SampleLevel(plain, float3(0.2, -1, 0), 0), sky.SampleLevel(plain, float3(0, 1, 2), 0)), float2(3, 4));

    EXPECT(picture[uint2(1, 0)], float4(F(51) / 255, F(7) / 255, 1, 1));
    EXPECT(grey[uint2(0, 0)].rgb, F(0x1234) / 65535);
    EXPECT(halves[uint2(0, 0)], float4(0.5, -2, 0, 1));
    uint2 size;
    target.GetDimensions(size.x, size.y);
    EXPECT(size, uint2(2, 1));
    target[uint2(0, 0)] = float4(-1, 0.5, 2, 0.2);
    target[uint2(2, 0)] = 1;
    EXPECT(target[uint2(0, 0)].g, F(128) / 255);
    InterlockedAdd(counts[uint2(1, 2)], 5);
    InterlockedAdd(counts[uint2(2, 0)], 7);
}
