/* What translated shaders call. NVRTC compiles it ahead of each, with no headers. */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

#define INLINE __device__ __forceinline__
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

/* A vector, a matrix of such rows, or an array. */
template <class T, int N> struct Row { T e[N]; };

template <int Bytes> struct __align__(16) Constants { char bytes[Bytes]; };

struct Buffer {
    char *data;
    u32 size;
};

/* Not `= {}`, which NVRTC would copy from memory. */
template <class T> INLINE void clear(T &x) { memset(&x, 0, sizeof x); }

template <int Bytes> INLINE char *aligned(char *address) { return (char *)__builtin_assume_aligned(address, Bytes); }

/* Threads. GROUP_X, GROUP_Y and GROUP_Z are those of [numthreads]. */

const u32 group_size = GROUP_X * GROUP_Y * GROUP_Z;

template <u32 Count> INLINE u32 known_below(u32 id) {
    __builtin_assume(id < Count);
    return Count == 1 ? 0 : id;
}
INLINE Row<u32, 3> group_thread() {
    return {{known_below<GROUP_X>(threadIdx.x), known_below<GROUP_Y>(threadIdx.y), known_below<GROUP_Z>(threadIdx.z)}};
}
INLINE Row<u32, 3> dispatch_thread() {
    Row<u32, 3> id = group_thread();
    return {{blockIdx.x * GROUP_X + id.e[0], blockIdx.y * GROUP_Y + id.e[1], blockIdx.z * GROUP_Z + id.e[2]}};
}
INLINE u32 group_index() {
    Row<u32, 3> id = group_thread();
    return (id.e[2] * GROUP_Y + id.e[1]) * GROUP_X + id.e[0];
}

/* Numbers */

INLINE signed char as_signed(u8 x) { return x; }
INLINE short as_signed(u16 x) { return x; }
INLINE i32 as_signed(u32 x) { return x; }
INLINE i64 as_signed(u64 x) { return x; }
template <class T> INLINE T bits_of(T x) { return x; }
INLINE u32 bits_of(float x) { return __float_as_uint(x); }
INLINE u64 bits_of(double x) { return __double_as_longlong(x); }
INLINE float float_of(u32 bits) { return __uint_as_float(bits); }
INLINE double float_of(u64 bits) { return __longlong_as_double(bits); }

INLINE u16 half_to_bits(float x) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
INLINE float half_from_bits(u16 bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
INLINE float round_half(float x) { return half_from_bits(half_to_bits(x)); }
template <class T, int N> INLINE Row<T, N> round_half(Row<T, N> x) {
    EACH(i, N) x.e[i] = round_half(x.e[i]);
    return x;
}

/* A NaN loses to a number. */
template <class T> INLINE T least(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T greatest(T a, T b) { return a > b ? a : b; }
INLINE float least(float a, float b) { return fminf(a, b); }
INLINE float greatest(float a, float b) { return fmaxf(a, b); }
INLINE double least(double a, double b) { return fmin(a, b); }
INLINE double greatest(double a, double b) { return fmax(a, b); }

/* Division by zero gives all ones. */
template <class T> INLINE T quotient(T a, T b) { return a / (b ? b : 1) | (b ? 0 : T(-1)); }
template <class T> INLINE T remainder_of(T a, T b) { return a % (b ? b : 1) | (b ? 0 : T(-1)); }

/* Conversions round towards zero and saturate, and NaN gives zero. PTX does that for 32 bits only. */
template <int Bytes, class T> INLINE u64 to_unsigned(T x) {
    if (Bytes <= 4 && sizeof x == 4) return least(__float2uint_rz(x), ~0u >> (32 - 8 * Bytes & 31));
    return x != x ? 0 : least(__double2ull_rz(x), ~0ull >> (64 - 8 * Bytes));
}
template <int Bytes, class T> INLINE i64 to_signed(T x) {
    const i64 most = ~0ull >> (65 - 8 * Bytes);
    i64 wide = Bytes <= 4 && sizeof x == 4 ? __float2int_rz(x) : x != x ? 0 : __double2ll_rz(x);
    return Bytes == 4 && sizeof x == 4 ? wide : greatest(least(wide, most), -most - 1);
}

template <class T> INLINE u32 count_bits(T x) { return sizeof x == 8 ? __popcll(x) : __popc(x); }
template <class T> INLINE T reverse_bits(T x) {
    return sizeof x == 8 ? __brevll(x) : __brev(x) >> (32 - 8 * sizeof x & 31);
}
template <class T> INLINE i32 lowest_bit(T x) { return (sizeof x == 8 ? __ffsll(x) : __ffs(x)) - 1; }
template <class T> INLINE i32 highest_bit(T x) { return sizeof x == 8 ? 63 - __clzll(x) : 31 - __clz(x); }
template <class T> INLINE T without_sign_bits(T x) { return as_signed(x) < 0 ? ~x : x; }
template <class T> INLINE T insert_bits(T into, T field, u32 offset, u32 count) {
    T mask = count ? T(-1) >> (8 * sizeof(T) - count) << offset : 0;
    return into & ~mask | field << offset & mask;
}
template <class T> INLINE T extract_bits(T x, u32 offset, u32 count) {
    return count ? T((u64)x << (8 * sizeof x - offset - count)) >> (8 * sizeof x - count) : 0;
}

INLINE float unfused_product(float a, float b) { return __fmul_rn(a, b); }
INLINE double unfused_product(double a, double b) { return __dmul_rn(a, b); }
template <class T> INLINE T power(T x, T y) { return y == 2 ? x * x : pow(x, y); }
template <class T> INLINE T smooth_step(T t) {
    t = least(greatest(t, T(0)), T(1));
    return t * t * (3 - 2 * t);
}
template <class T> INLINE T mantissa_of(T x) {
    int exponent;
    return frexp(x, &exponent);
}
template <class T> INLINE int exponent_of(T x) {
    int exponent;
    frexp(x, &exponent);
    return exponent;
}

/* Vectors and matrices. A scalar counts as a vector of one. */

template <int N> INLINE bool any_of(Row<bool, N> x) {
    EACH(i, N) x.e[0] |= x.e[i];
    return x.e[0];
}
template <int N> INLINE bool all_of(Row<bool, N> x) {
    EACH(i, N) x.e[0] &= x.e[i];
    return x.e[0];
}
template <class T, int N> INLINE T component(Row<T, N> x, u64 index) {
    T chosen = 0;
    EACH(i, N) chosen = index == i ? x.e[i] : chosen;
    return chosen;
}

template <class T> INLINE T dot(T a, T b) { return a * b; }
template <class T, int N> INLINE T dot(Row<T, N> a, Row<T, N> b) {
    T sum = a.e[0] * b.e[0];
    EACH(i, N - 1) sum += a.e[i + 1] * b.e[i + 1];
    return sum;
}
template <class T, class S> INLINE T scaled(T x, S scale) { return x * scale; }
template <class T, int N, class S> INLINE Row<T, N> scaled(Row<T, N> x, S scale) {
    EACH(i, N) x.e[i] *= scale;
    return x;
}
template <class T, class S> INLINE T minus_scaled(T a, T b, S scale) { return a - b * scale; }
template <class T, int N, class S> INLINE Row<T, N> minus_scaled(Row<T, N> a, Row<T, N> b, S scale) {
    EACH(i, N) a.e[i] -= b.e[i] * scale;
    return a;
}
template <class T> INLINE T length(T x) { return fabs(x); }
template <class T, int N> INLINE T length(Row<T, N> x) { return sqrt(dot(x, x)); }
template <class T> INLINE Row<T, 3> cross(Row<T, 3> a, Row<T, 3> b) {
    Row<T, 3> c;
    EACH(i, 3) c.e[i] = a.e[(i + 1) % 3] * b.e[(i + 2) % 3] - a.e[(i + 2) % 3] * b.e[(i + 1) % 3];
    return c;
}
template <class V, class T> INLINE V refract(V ray, V normal, T ratio) {
    T cosine = dot(ray, normal), k = 1 - ratio * ratio * (1 - cosine * cosine);
    return k < 0 ? V{} : minus_scaled(scaled(ray, ratio), normal, ratio * cosine + sqrt(k));
}

template <class T, int R, int C> INLINE Row<Row<T, R>, C> transpose(Row<Row<T, C>, R> m) {
    Row<Row<T, R>, C> turned;
    EACH(r, R) EACH(c, C) turned.e[c].e[r] = m.e[r].e[c];
    return turned;
}
template <class T, int R, int C> INLINE Row<T, R> dot_with_each(Row<T, C> v, Row<Row<T, C>, R> m) {
    Row<T, R> dots;
    EACH(r, R) dots.e[r] = dot(v, m.e[r]);
    return dots;
}
template <class T, int R, int C> INLINE Row<T, C> weighted_sum(Row<Row<T, C>, R> m, Row<T, R> weights) {
    return dot_with_each(weights, transpose(m));
}
template <class T, int R, int C, int N>
INLINE Row<Row<T, C>, N> weighted_sums(Row<Row<T, C>, R> m, Row<Row<T, R>, N> weights) {
    Row<Row<T, C>, N> sums;
    EACH(n, N) sums.e[n] = weighted_sum(m, weights.e[n]);
    return sums;
}
template <class T> INLINE T determinant(Row<Row<T, 1>, 1> m) { return m.e[0].e[0]; }
template <class T, int N> INLINE T determinant(Row<Row<T, N>, N> m) {
    T sum = 0;
    EACH(skipped, N) {
        Row<Row<T, N - 1>, N - 1> minor;
        EACH(r, N - 1) EACH(c, N - 1) minor.e[r].e[c] = m.e[r + 1].e[c + (c >= skipped)];
        sum += (skipped % 2 ? -1 : 1) * m.e[0].e[skipped] * determinant(minor);
    }
    return sum;
}

/* Waves. `wave` is the mask of the lanes that take part. */

INLINE u32 lane() { return group_index() % 32; }
INLINE u32 lanes_below() { return (1u << lane()) - 1; }
INLINE u32 whole_wave() {
    const u32 rest = group_size % 32;
    return rest && group_index() >= group_size - rest ? (1u << rest) - 1 : ~0u;
}

INLINE u32 lanes_that_agree(u32 wave, bool condition) {
    u32 yes = __ballot_sync(wave, condition);
    return condition ? yes : wave & ~yes;
}

#define COMBINATION(Name, identity, formula, instruction)                                                              \
    struct Name {                                                                                                      \
        template <class T> static INLINE T of_none() { return identity; }                                              \
        template <class T> static INLINE T of(T a, T b) { return formula; }                                            \
        template <class T> static INLINE bool reduce(u32, T &) { return false; }                                       \
        instruction                                                                                                    \
    };
#if __CUDA_ARCH__ >= 800
#define BY_INSTRUCTION(T, name)                                                                                        \
    static INLINE bool reduce(u32 wave, T &x) { return x = __reduce_##name##_sync(wave, x), true; }
#else
#define BY_INSTRUCTION(T, name)
#endif
COMBINATION(Sum, 0, a + b, BY_INSTRUCTION(u32, add))
COMBINATION(Product, 1, a *b, )
COMBINATION(And, T(-1), a &b, BY_INSTRUCTION(u32, and))
COMBINATION(Or, 0, a | b, BY_INSTRUCTION(u32, or))
COMBINATION(Xor, 0, a ^ b, BY_INSTRUCTION(u32, xor))
COMBINATION(Least, 0, least(a, b), BY_INSTRUCTION(u32, min) BY_INSTRUCTION(i32, min))
COMBINATION(Greatest, 0, greatest(a, b), BY_INSTRUCTION(u32, max) BY_INSTRUCTION(i32, max))

/* Shuffles take 32 or 64 bits. */
#define WIDENED(x) (+(x))

template <class T> INLINE T wave_read(u32 wave, T x, u32 from) { return __shfl_sync(wave, WIDENED(x), from); }
template <class T> INLINE bool wave_all_equal(u32 wave, T x) {
    return __all_sync(wave, x == wave_read(wave, x, __ffs(wave) - 1));
}
template <class T> INLINE u32 wave_match(u32 wave, T x) { return __match_any_sync(wave, WIDENED(bits_of(x))); }
INLINE bool quad_any(u32 wave, bool x) { return __ballot_sync(wave, x) >> (lane() & ~3u) & 15; }

/* Over the lanes of `members`, which may differ from lane to lane. */
template <class How, class T> INLINE T wave_combine(u32 wave, u32 members, T x) {
    T total = How::template of_none<T>();
    bool is_first = true;
    for (u32 left = wave; left; left &= left - 1) {
        T next = wave_read(wave, x, __ffs(left) - 1);
        if (members & left & -left) total = is_first ? next : How::of(total, next), is_first = false;
    }
    return total;
}

template <class How, class T> INLINE T wave_reduce(u32 wave, T x) {
    if (How::reduce(wave, x)) return x;
    if (wave != ~0u) return wave_combine<How>(wave, wave, x);
    EACH(step, 5) x = How::template of<T>(x, __shfl_xor_sync(~0u, WIDENED(x), 16 >> step));
    return x;
}

template <class How, class T> INLINE T wave_prefix(u32 wave, T x) {
    if (wave != ~0u) return wave_combine<How>(wave, lanes_below(), x);
    EACH(step, 5) {
        T lower = __shfl_up_sync(~0u, WIDENED(x), 1 << step);
        if (lane() >= 1 << step) x = How::of(lower, x);
    }
    x = __shfl_up_sync(~0u, WIDENED(x), 1);
    return lane() ? x : How::template of_none<T>();
}
