// What Direct3D's HLSL has and Slang's lacks. Every shader starts with this.

#define LOCKSTEP_ROWS(NAME, TYPE, N) \
    typedef vector<TYPE, N> NAME##N; \
    typedef matrix<TYPE, N, 1> NAME##N##x1; \
    typedef matrix<TYPE, N, 2> NAME##N##x2; \
    typedef matrix<TYPE, N, 3> NAME##N##x3; \
    typedef matrix<TYPE, N, 4> NAME##N##x4;
#define LOCKSTEP_SHAPES(NAME, TYPE) \
    LOCKSTEP_ROWS(NAME, TYPE, 1) LOCKSTEP_ROWS(NAME, TYPE, 2) LOCKSTEP_ROWS(NAME, TYPE, 3) LOCKSTEP_ROWS(NAME, TYPE, 4)
#define LOCKSTEP_ALIAS(NAME, TYPE) typedef TYPE NAME; LOCKSTEP_SHAPES(NAME, TYPE)

#ifdef __HLSL_ENABLE_16_BIT
LOCKSTEP_ALIAS(min16float, float16_t)
LOCKSTEP_ALIAS(min16int, int16_t)
LOCKSTEP_ALIAS(min16uint, uint16_t)
#else
LOCKSTEP_ALIAS(half, float)
LOCKSTEP_ALIAS(min16float, float)
LOCKSTEP_ALIAS(min16int, int)
LOCKSTEP_ALIAS(min16uint, uint)
#endif
LOCKSTEP_ALIAS(min10float, min16float)
LOCKSTEP_ALIAS(min12int, min16int)
LOCKSTEP_ALIAS(dword, uint)
LOCKSTEP_SHAPES(int32_t, int)
LOCKSTEP_SHAPES(uint32_t, uint)
LOCKSTEP_SHAPES(float32_t, float)
LOCKSTEP_SHAPES(float64_t, double)

// SPIR-V has no hidden counters. An atomic addition to the buffer itself stands for one.
__generic<T, L : IBufferDataLayout> extension RWStructuredBuffer<T, L> {
    [ForceInline] uint lockstep_count(int step) {
        return spirv_asm { result:$$uint = OpAtomicIAdd $this $step $step $step };
    }
    [ForceInline] uint lockstep_increment() { return lockstep_count(1); }
    [ForceInline] uint lockstep_decrement() { return lockstep_count(-1) - 1; }
}
#define IncrementCounter lockstep_increment
#define DecrementCounter lockstep_decrement

// The destination gives an atomic its type, whatever the sign of the variable for its old value.
#define LOCKSTEP_ATOMIC(NAME) \
    [ForceInline] void NAME(__ref int place, int value, out uint old) { int was; NAME<int>(place, value, was); old = was; }
LOCKSTEP_ATOMIC(InterlockedAdd)
LOCKSTEP_ATOMIC(InterlockedAnd)
LOCKSTEP_ATOMIC(InterlockedOr)
LOCKSTEP_ATOMIC(InterlockedXor)
LOCKSTEP_ATOMIC(InterlockedMin)
LOCKSTEP_ATOMIC(InterlockedMax)
LOCKSTEP_ATOMIC(InterlockedExchange)
[ForceInline] void InterlockedCompareExchange(__ref int place, int expected, int value, out uint old) {
    int was;
    InterlockedCompareExchange<int>(place, expected, value, was);
    old = was;
}

// In a byte-address buffer, the value gives it.
#define LOCKSTEP_SIGNED_ATOMIC(NAME) \
    [ForceInline] void NAME(uint at, int value, out int old) { \
        ::NAME<int>(__getEquivalentStructuredBuffer<int>(this)[at / 4], value, old); \
    } \
    [ForceInline] void NAME(uint at, int value) { int old; NAME(at, value, old); }
extension RWByteAddressBuffer {
    LOCKSTEP_SIGNED_ATOMIC(InterlockedMin)
    LOCKSTEP_SIGNED_ATOMIC(InterlockedMax)
    [ForceInline] void InterlockedMin64(uint at, uint64_t value) { uint64_t old; InterlockedMin64(at, value, old); }
    [ForceInline] void InterlockedMax64(uint at, uint64_t value) { uint64_t old; InterlockedMax64(at, value, old); }
}

[ForceInline] float frexp(float x, out float exponent) { int e; float m = frexp<float>(x, e); exponent = e; return m; }
[ForceInline] vector<float, N> frexp<let N : int>(vector<float, N> x, out vector<float, N> exponent) {
    vector<int, N> e;
    vector<float, N> m = frexp<float, N>(x, e);
    exponent = e;
    return m;
}

[ForceInline] float4 dst(float4 a, float4 b) { return float4(1, a.y * b.y, a.z, b.w); }

[ForceInline] vector<double, N> asdouble<let N : int>(vector<uint, N> low, vector<uint, N> high) {
    vector<double, N> whole;
    [ForceUnroll] for (int i = 0; i < N; i++) whole[i] = asdouble(low[i], high[i]);
    return whole;
}
[ForceInline] void asuint<let N : int>(vector<double, N> whole, out vector<uint, N> low, out vector<uint, N> high) {
    [ForceUnroll] for (int i = 0; i < N; i++) asuint(whole[i], low[i], high[i]);
}
[ForceInline] int sign(uint x) { return x != 0; }
[ForceInline] vector<int, N> sign<let N : int>(vector<uint, N> x) { return x != 0; }

// Slang gives one answer for a whole vector.
[ForceInline] bool lockstep_all_equal<T : __BuiltinType>(T x) { return WaveActiveAllEqual(x); }
[ForceInline] vector<bool, N> lockstep_all_equal<T : __BuiltinType, let N : int>(vector<T, N> x) {
    vector<bool, N> each;
    [ForceUnroll] for (int i = 0; i < N; i++) each[i] = WaveActiveAllEqual(x[i]);
    return each;
}
#define WaveActiveAllEqual lockstep_all_equal

// FXC gives a resource its size as a member.
__generic<T : ITexelElement, Shape : __ITextureShape, let A : int, let B : int, let C : int, let D : int, let E : int, let F : int, let G : int>
extension _Texture<T, Shape, A, B, C, D, E, F, G> {
    property vector<uint, Shape.dimensions + A> Length {
        [ForceInline] get { return spirv_asm { result:$$vector<uint, Shape.dimensions + A> = OpImageQuerySize $this }; }
    }
}
__generic<T, L : IBufferDataLayout> extension StructuredBuffer<T, L> {
    property uint Length { [ForceInline] get { uint count, stride; GetDimensions(count, stride); return count; } }
}
__generic<T, L : IBufferDataLayout> extension RWStructuredBuffer<T, L> {
    property uint Length { [ForceInline] get { uint count, stride; GetDimensions(count, stride); return count; } }
}

// `count *= 0.5` computes in the wider type, as in C. Slang would first convert the right side to the left's type.
#define LOCKSTEP_COMPOUND(OP, ASSIGN, NARROW, WIDE) \
    [ForceInline] NARROW operator ASSIGN(inout NARROW left, WIDE right) { return left = NARROW(WIDE(left) OP right); } \
    __generic<let N : int> [ForceInline] \
    vector<NARROW, N> operator ASSIGN(inout vector<NARROW, N> left, vector<WIDE, N> right) { \
        return left = vector<NARROW, N>(vector<WIDE, N>(left) OP right); \
    } \
    __generic<let N : int> [ForceInline] \
    vector<NARROW, N> operator ASSIGN(inout vector<NARROW, N> left, WIDE right) { \
        return left = vector<NARROW, N>(vector<WIDE, N>(left) OP right); \
    }
#define LOCKSTEP_COMPOUNDS(NARROW, WIDE) \
    LOCKSTEP_COMPOUND(+, +=, NARROW, WIDE) LOCKSTEP_COMPOUND(-, -=, NARROW, WIDE) LOCKSTEP_COMPOUND(*, *=, NARROW, WIDE) \
    LOCKSTEP_COMPOUND(/, /=, NARROW, WIDE) LOCKSTEP_COMPOUND(%, %=, NARROW, WIDE)
LOCKSTEP_COMPOUNDS(int, float)
LOCKSTEP_COMPOUNDS(uint, float)
LOCKSTEP_COMPOUND(/, /=, int, uint)
LOCKSTEP_COMPOUND(%, %=, int, uint)

// Direct3D 9's textures, which Unity still takes. repair.c gives a shader these unless it has its own.
SamplerState lockstep_sampler;
typedef Texture2D lockstep_sampler2D;
typedef Texture3D lockstep_sampler3D;
[ForceInline] float4 lockstep_tex2D(Texture2D from, float2 at) { return from.SampleLevel(lockstep_sampler, at, 0); }
[ForceInline] float4 lockstep_tex3D(Texture3D from, float3 at) { return from.SampleLevel(lockstep_sampler, at, 0); }
[ForceInline] float4 lockstep_tex2Dlod(Texture2D from, float4 at) { return lockstep_tex2D(from, at.xy); }
[ForceInline] float4 lockstep_tex3Dlod(Texture3D from, float4 at) { return lockstep_tex3D(from, at.xyz); }

// The larger operand of mul() is cut to fit.
[ForceInline] float4 mul(float4x4 m, float3 v) { return mul((float4x3)m, v); }
[ForceInline] float4 mul(float3 v, float4x4 m) { return mul(v, (float3x4)m); }
[ForceInline] float3 mul(float3x3 m, float4 v) { return mul(m, v.xyz); }
[ForceInline] float3 mul(float4 v, float3x3 m) { return mul(v.xyz, m); }

#ifndef __HLSL_VERSION
#define __HLSL_VERSION 2018
#endif
#define __SHADER_STAGE_COMPUTE 5
#define __SHADER_TARGET_STAGE __SHADER_STAGE_COMPUTE
#define __SHADER_TARGET_MAJOR 6
#define __SHADER_TARGET_MINOR 5

T lockstep_same<T>(T value) { return value; }
