/* Arithmetic on CUDA's vector types. */
#pragma once

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__ void

/* A template gives way to a plain function, so a file of shaders may bring its own `dot` or `operator+`. */
#define HELPER template <int = 0> DEVICE

constexpr float PI = 3.14159265f;

#define EACH_COMPONENT(op)                                                                                             \
    HELPER float2 operator op(float2 a, float2 b) { return {a.x op b.x, a.y op b.y}; }                                 \
    HELPER float3 operator op(float3 a, float3 b) { return {a.x op b.x, a.y op b.y, a.z op b.z}; }                     \
    HELPER float4 operator op(float4 a, float4 b) { return {a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w}; }
EACH_COMPONENT(+)
EACH_COMPONENT(-)
EACH_COMPONENT(*)
#undef EACH_COMPONENT

HELPER float2 operator*(float2 a, float k) { return a * float2{k, k}; }
HELPER float3 operator*(float3 a, float k) { return a * float3{k, k, k}; }
HELPER float4 operator*(float4 a, float k) { return a * float4{k, k, k, k}; }

#define DERIVED_OPERATIONS(Vector)                                                                                     \
    HELPER Vector operator*(float k, Vector a) { return a * k; }                                                       \
    HELPER Vector operator/(Vector a, float k) { return a * (1 / k); }                                                 \
    HELPER Vector operator-(Vector a) { return a * -1.0f; }                                                            \
    HELPER void operator+=(Vector &a, Vector b) { a = a + b; }                                                         \
    HELPER void operator-=(Vector &a, Vector b) { a = a - b; }                                                         \
    HELPER void operator*=(Vector &a, Vector b) { a = a * b; }                                                         \
    HELPER void operator*=(Vector &a, float k) { a = a * k; }                                                          \
    HELPER Vector mix(Vector a, Vector b, float t) { return a + (b - a) * t; }
DERIVED_OPERATIONS(float2)
DERIVED_OPERATIONS(float3)
DERIVED_OPERATIONS(float4)
#undef DERIVED_OPERATIONS

HELPER float mix(float a, float b, float t) { return a + (b - a) * t; }
HELPER float clamp(float x, float low, float high) { return fminf(fmaxf(x, low), high); }

HELPER float smoothstep(float low, float high, float x) {
    float t = __saturatef((x - low) / (high - low));
    return t * t * (3 - 2 * t);
}

DEVICE float3 splat(float k) { return {k, k, k}; }
DEVICE float3 xyz(float4 a) { return {a.x, a.y, a.z}; }
DEVICE float4 with_w(float3 a, float w) { return {a.x, a.y, a.z, w}; }
DEVICE float largest(float3 a) { return fmaxf(a.x, fmaxf(a.y, a.z)); }

HELPER float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
HELPER float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HELPER float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
HELPER float length(float2 a) { return sqrtf(dot(a, a)); }
HELPER float length(float3 a) { return sqrtf(dot(a, a)); }
HELPER float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
HELPER float3 reflect(float3 incoming, float3 normal) { return incoming - normal * (2 * dot(incoming, normal)); }

/* A zero vector stays zero. */
HELPER float3 normalize(float3 a) { return a * rsqrtf(fmaxf(dot(a, a), 1e-37f)); }

DEVICE float3 transform_point(const float4 (&rows)[3], float3 point) {
    float4 p = with_w(point, 1);
    return {dot(rows[0], p), dot(rows[1], p), dot(rows[2], p)};
}

DEVICE float3 transform_direction(const float3 (&rows)[3], float3 d) {
    return {dot(rows[0], d), dot(rows[1], d), dot(rows[2], d)};
}

DEVICE unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }
