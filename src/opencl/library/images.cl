/* Images are packed texels in global memory, sampled by the formulas of the specification's section 8.2. A texture
 * unit would round the weights to 8 bits, and could not alias a buffer. Branches on the format are uniform. */
#include "opencl/library/library.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

_Static_assert(SAMPLER_NORMALIZED == CLK_NORMALIZED_COORDS_TRUE && SAMPLER_LINEAR == CLK_FILTER_LINEAR &&
                   SAMPLER_NEAREST == CLK_FILTER_NEAREST && SAMPLER_ADDRESS_STEP == CLK_ADDRESS_CLAMP_TO_EDGE,
               "the runtime makes samplers as clang does");

/* The layers of an array lie along the axis that follows its own. */
typedef struct {
    global uchar *texels;
    int3 size;
    uint format;
} Image;

#define INLINE static inline __attribute__((always_inline))

INLINE Image describe(global uchar *texels, int axes) {
    uint rest = __lockstep_image_word(texels, IMAGE_ROWS_AND_SLICES);
    int3 size = (int3)(__lockstep_image_word(texels, IMAGE_WIDTH), axes > 1 ? rest & 0xffff : 1, axes > 2 ? rest >> 16 : 1);
    return (Image){texels, size, __lockstep_image_word(texels, IMAGE_FORMAT)};
}

/* Formats. */

INLINE uint field(Image image, uint start) { return image.format >> start & 15; }
INLINE uint type_of(Image image) { return CLK_SNORM_INT8 + field(image, FORMAT_TYPE); }
INLINE uint channel_bits(Image image) { return 8 << field(image, FORMAT_LOG_CHANNEL); }
INLINE uint channel_mask(Image image) { return UINT_MAX >> (32 - channel_bits(image)); }
INLINE uint source_of(Image image, uint i) { return image.format >> (FORMAT_SWIZZLE + SWIZZLE_BITS * i) & 7; }
INLINE bool is_snorm(Image image) { return type_of(image) <= CLK_SNORM_INT16; }
INLINE float unit_of(Image image) { return channel_mask(image) >> is_snorm(image); }

INLINE int4 sign_extended(Image image, uint4 channels) {
    return as_int4(channels << (32 - channel_bits(image))) >> (32 - channel_bits(image));
}

INLINE uint4 swizzle(Image image, uint4 stored, uint one) {
    uint4 colour;
#pragma unroll
    for (uint i = 0; i < 4; i++) {
        uint from = source_of(image, i), x = from & 1 ? stored.y : stored.x, y = from & 1 ? stored.w : stored.z;
        colour[i] = from >= SWIZZLE_ZERO ? (from == SWIZZLE_ONE ? one : 0) : from & 2 ? y : x;
    }
    return colour;
}

INLINE uint4 unswizzle(Image image, uint4 colour) {
    uint4 stored;
#pragma unroll
    for (uint i = 0; i < 4; i++) {
        uint x = source_of(image, 0) == i ? colour.x : colour.y, y = source_of(image, 2) == i ? colour.z : colour.w;
        stored[i] = source_of(image, 0) == i || source_of(image, 1) == i ? x : y;
    }
    return stored;
}

INLINE float4 to_floats(Image image, uint4 channels) {
    if (type_of(image) == CLK_FLOAT) return as_float4(channels);
    if (type_of(image) == CLK_HALF_FLOAT)
        return __builtin_convertvector(as_half4(__builtin_convertvector(channels, ushort4)), float4);
    float4 x = __builtin_convertvector(is_snorm(image) ? sign_extended(image, channels) : as_int4(channels), float4);
    /* As exact as a division: the reciprocal is given to twice a float's precision. */
    float step = 1 / unit_of(image), rest = __builtin_fmaf(-step, unit_of(image), 1) * step;
    float4 quotient = __builtin_elementwise_fma(x, (float4)step, x * rest);
    return is_snorm(image) ? __builtin_elementwise_max(quotient, (float4)-1) : quotient;
}

INLINE uint4 from_floats(Image image, float4 colour) {
    if (type_of(image) == CLK_FLOAT) return as_uint4(colour);
    if (type_of(image) == CLK_HALF_FLOAT)
        return __builtin_convertvector(as_ushort4(__builtin_convertvector(colour, half4)), uint4);
    float least = is_snorm(image) ? -1 : 0;
    colour = colour > 1 ? 1 : colour < least ? least : colour == colour ? colour : 0;
    return as_uint4(__builtin_convertvector(__builtin_elementwise_rint(colour * unit_of(image)), int4));
}

/* Texels. */

INLINE bool holds(Image image, int3 at) {
    return (uint)at.x < image.size.x & (uint)at.y < image.size.y & (uint)at.z < image.size.z;
}

/* The runtime keeps images below 2^31 texels. */
INLINE int index_of(Image image, int3 at) { return (at.z * image.size.y + at.y) * image.size.x + at.x; }

/* The stored channels. Outside the image they are zero, which every order swizzles to its border colour. */
INLINE uint4 load(Image image, int3 at, bool is_inside) {
    uint4 words = 0;
    if (is_inside | holds(image, at)) {
        int i = index_of(image, at);
        switch (field(image, FORMAT_LOG_TEXEL)) {
        case 0: words.x = image.texels[i]; break;
        case 1: words.x = ((global ushort *)image.texels)[i]; break;
        case 2: words.x = ((global uint *)image.texels)[i]; break;
        case 3: words.xy = ((global uint2 *)image.texels)[i]; break;
        default: words = ((global uint4 *)image.texels)[i];
        }
    }
    if (channel_bits(image) == 8) return (uint4)words.x >> (uint4)(0, 8, 16, 24) & 0xff;
    return channel_bits(image) == 16 ? words.xxyy >> (uint4)(0, 16, 0, 16) & 0xffff : words;
}

INLINE void store(Image image, int3 at, uint4 colour) {
    if (!holds(image, at)) return;
    uint4 words = unswizzle(image, colour) & channel_mask(image);
    if (channel_bits(image) == 8) words.x |= words.y << 8 | words.z << 16 | words.w << 24;
    if (channel_bits(image) == 16) words.xy = words.xz | words.yw << 16;
    int i = index_of(image, at);
    switch (field(image, FORMAT_LOG_TEXEL)) {
    case 0: image.texels[i] = words.x; break;
    case 1: ((global ushort *)image.texels)[i] = words.x; break;
    case 2: ((global uint *)image.texels)[i] = words.x; break;
    case 3: ((global uint2 *)image.texels)[i] = words.xy; break;
    default: ((global uint4 *)image.texels)[i] = words;
    }
}

/* Addressing. */

INLINE uint address_mode(uint sampler) { return sampler & (SAMPLER_NEAREST - SAMPLER_ADDRESS_STEP); }
INLINE bool stays_inside(uint sampler) { return address_mode(sampler) != CLK_ADDRESS_CLAMP; }
INLINE int within(int i, int size) { return __builtin_elementwise_min(__builtin_elementwise_max(i, 0), size - 1); }

INLINE int addressed(uint sampler, int i, int size) {
    if (address_mode(sampler) == CLK_ADDRESS_REPEAT) i = i < 0 ? i + size : i >= size ? i - size : i;
    return stays_inside(sampler) ? within(i, size) : i;
}

INLINE float in_texels(uint sampler, float s, int size) {
    if (!(sampler & SAMPLER_NORMALIZED)) return s;
    if (address_mode(sampler) == CLK_ADDRESS_REPEAT) s -= __builtin_floorf(s);
    if (address_mode(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) s = __builtin_fabsf(s - 2 * __builtin_rintf(s / 2));
    return s * size;
}

/* Saturating, with room to add one. */
INLINE int whole(float x) { return __builtin_fminf(__builtin_fmaxf(x, -0x1p30f), 0x1p30f); }

#define each_axis(d, count) _Pragma("unroll") for (int d = 0; d < count; d++)

INLINE BUILTIN int3 nearest(Image image, uint sampler, int3 at, int filtered, int axes) {
    each_axis(d, axes) at[d] = d < filtered ? addressed(sampler, at[d], image.size[d]) : within(at[d], image.size[d]);
    return at;
}

INLINE BUILTIN int3 nearest(Image image, uint sampler, float3 s, int filtered, int axes) {
    int3 at = 0;
    each_axis(d, axes) at[d] =
        whole(d < filtered ? __builtin_floorf(in_texels(sampler, s[d], image.size[d])) : __builtin_rintf(s[d]));
    return nearest(image, sampler, at, filtered, axes);
}

INLINE BUILTIN float4 sample(Image image, uint sampler, int3 at, int filtered, int axes) {
    return to_floats(image, load(image, nearest(image, sampler, at, filtered, axes), stays_inside(sampler)));
}

INLINE BUILTIN float4 sample(Image image, uint sampler, float3 s, int filtered, int axes) {
    int3 low = nearest(image, sampler, s, filtered, axes), high = low;
    if (!(sampler & SAMPLER_LINEAR)) return to_floats(image, load(image, low, stays_inside(sampler)));
    float3 fraction = 0;
    each_axis(d, filtered) {
        float u = in_texels(sampler, s[d], image.size[d]) - 0.5f, below = __builtin_floorf(u);
        fraction[d] = u - below;
        low[d] = addressed(sampler, whole(below), image.size[d]);
        high[d] = addressed(sampler, whole(below) + 1, image.size[d]);
    }
    float4 sum = 0;
#pragma nounroll
    for (int corner = 0; corner < 1 << filtered; corner++) {
        int3 at = low;
        float weight = 1;
        each_axis(d, filtered) {
            at[d] = corner >> d & 1 ? high[d] : low[d];
            weight *= corner >> d & 1 ? fraction[d] : 1 - fraction[d];
        }
        sum = __builtin_elementwise_fma((float4)weight, to_floats(image, load(image, at, stays_inside(sampler))), sum);
    }
    return sum;
}

/* The functions. */

constant void *__translate_sampler_initializer(uint bits) { return (constant void *)(ulong)bits; }

INLINE float4 colour_f(Image image, float4 stored) { return as_float4(swizzle(image, as_uint4(stored), as_uint(1.0f))); }
INLINE uint4 colour_ui(Image image, uint4 stored) { return swizzle(image, stored, 1); }
INLINE int4 colour_i(Image image, uint4 stored) { return sign_extended(image, swizzle(image, stored, 1)); }

#define WIDEN(type)                                                                                                    \
    INLINE BUILTIN type##3 widened(type x) { return (type##3)(x, 0, 0); }                                              \
    INLINE BUILTIN type##3 widened(type##2 x) { return (type##3)(x, 0); }                                              \
    INLINE BUILTIN type##3 widened(type##4 x) { return x.xyz; }
WIDEN(int)
WIDEN(float)

#define IMAGE(axes) describe(__builtin_astype(image, global uchar *), axes)
#define PLACE(filtered, axes) IMAGE(axes), __builtin_astype(sampler, ulong), widened(at), filtered, axes
#define NEAREST(filtered, axes)                                                                                        \
    load(IMAGE(axes), nearest(PLACE(filtered, axes)), stays_inside(__builtin_astype(sampler, ulong)))

#define SAMPLED(Kind, Coordinates, filtered, axes)                                                                     \
    BUILTIN float4 read_imagef(read_only Kind image, sampler_t sampler, Coordinates at) {                              \
        return colour_f(IMAGE(axes), sample(PLACE(filtered, axes)));                                                   \
    }                                                                                                                  \
    BUILTIN int4 read_imagei(read_only Kind image, sampler_t sampler, Coordinates at) {                                \
        return colour_i(IMAGE(axes), NEAREST(filtered, axes));                                                         \
    }                                                                                                                  \
    BUILTIN uint4 read_imageui(read_only Kind image, sampler_t sampler, Coordinates at) {                              \
        return colour_ui(IMAGE(axes), NEAREST(filtered, axes));                                                        \
    }

#define READS(Kind, Coordinates, axes)                                                                                 \
    BUILTIN float4 read_imagef(Kind image, Coordinates at) {                                                           \
        return colour_f(IMAGE(axes), to_floats(IMAGE(axes), load(IMAGE(axes), widened(at), false)));                   \
    }                                                                                                                  \
    BUILTIN int4 read_imagei(Kind image, Coordinates at) {                                                             \
        return colour_i(IMAGE(axes), load(IMAGE(axes), widened(at), false));                                           \
    }                                                                                                                  \
    BUILTIN uint4 read_imageui(Kind image, Coordinates at) {                                                           \
        return colour_ui(IMAGE(axes), load(IMAGE(axes), widened(at), false));                                          \
    }

#define WRITES(Kind, Coordinates, axes)                                                                                \
    BUILTIN void write_imagef(Kind image, Coordinates at, float4 colour) {                                             \
        store(IMAGE(axes), widened(at), from_floats(IMAGE(axes), colour));                                             \
    }                                                                                                                  \
    BUILTIN void write_imagei(Kind image, Coordinates at, int4 colour) {                                               \
        int most = channel_mask(IMAGE(axes)) >> 1;                                                                     \
        store(IMAGE(axes), widened(at), as_uint4(colour > most ? most : colour < ~most ? ~most : colour));             \
    }                                                                                                                  \
    BUILTIN void write_imageui(Kind image, Coordinates at, uint4 colour) {                                             \
        store(IMAGE(axes), widened(at), __builtin_elementwise_min(colour, (uint4)channel_mask(IMAGE(axes))));          \
    }

#define QUERY(Result, name, Kind, result)                                                                              \
    BUILTIN Result get_image_##name(read_only Kind image) { return result; }                                           \
    BUILTIN Result get_image_##name(write_only Kind image) { return result; }

#define KIND(Kind, Coordinates, axes)                                                                                  \
    READS(read_only Kind, Coordinates, axes)                                                                           \
    WRITES(write_only Kind, Coordinates, axes)                                                                         \
    QUERY(int, width, Kind, IMAGE(axes).size.x)                                                                        \
    QUERY(int, channel_data_type, Kind, type_of(IMAGE(axes)))                                                          \
    QUERY(int, channel_order, Kind, CLK_R + field(IMAGE(axes), FORMAT_ORDER))

#define SAMPLED_KIND(Kind, n, filtered, axes)                                                                          \
    KIND(Kind, int##n, axes) SAMPLED(Kind, int##n, filtered, axes) SAMPLED(Kind, float##n, filtered, axes)

KIND(image1d_buffer_t, int, 1)
SAMPLED_KIND(image1d_t, , 1, 1)
SAMPLED_KIND(image1d_array_t, 2, 1, 2)
SAMPLED_KIND(image2d_t, 2, 2, 2)
SAMPLED_KIND(image2d_array_t, 4, 2, 3)
SAMPLED_KIND(image3d_t, 4, 3, 3)

QUERY(int, height, image2d_t, IMAGE(2).size.y)
QUERY(int, height, image2d_array_t, IMAGE(3).size.y)
QUERY(int, height, image3d_t, IMAGE(3).size.y)
QUERY(int, depth, image3d_t, IMAGE(3).size.z)
QUERY(int2, dim, image2d_t, IMAGE(2).size.xy)
QUERY(int2, dim, image2d_array_t, IMAGE(3).size.xy)
QUERY(int4, dim, image3d_t, (int4)(IMAGE(3).size, 0))
QUERY(size_t, array_size, image1d_array_t, IMAGE(2).size.y)
QUERY(size_t, array_size, image2d_array_t, IMAGE(3).size.z)
