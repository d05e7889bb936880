/* Pixels are stored as sRGB bytes with straight alpha. All arithmetic is on linear light. */
#pragma once

DEVICE float from_srgb(float x) { return x <= 0.04045f ? x * (1 / 12.92f) : __powf((x + 0.055f) * (1 / 1.055f), 2.4f); }
DEVICE float to_srgb(float x) { return x > 0.0031308f ? 1.055f * __powf(x, 1 / 2.4f) - 0.055f : x * 12.92f; }

DEVICE float4 unpack(unsigned pixel, bool is_srgb = true) {
    auto channel = [&](int i) { return (pixel >> 8 * i & 255) * (1.0f / 255); };
    float4 c = {channel(0), channel(1), channel(2), channel(3)};
    return is_srgb ? float4{from_srgb(c.x), from_srgb(c.y), from_srgb(c.z), c.w} : c;
}

DEVICE unsigned pack(float4 c, bool is_srgb = true) {
    if (is_srgb) c = {to_srgb(c.x), to_srgb(c.y), to_srgb(c.z), c.w};
    auto byte = [](float x) { return unsigned(__float2int_rn(__saturatef(x) * 255)); };
    return byte(c.x) | byte(c.y) << 8 | byte(c.z) << 16 | byte(c.w) << 24;
}

DEVICE float4 premultiply(float4 c) { return with_w(xyz(c) * c.w, c.w); }
DEVICE float4 unpremultiply(float4 c) { return with_w(c.w > 0 ? xyz(c) / c.w : splat(0), c.w); }
