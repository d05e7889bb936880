/* Textures for translated shaders; it follows runtime.cuh. All but an image's address and size are constants in the
 * kernel, so only one path through each function is left. */

enum Number { FLOAT, UINT, SINT, UNORM, SNORM }; /* LockstepNumber */
enum Address { CLAMP, WRAP, MIRROR, BORDER, MIRROR_ONCE };

struct Image {
    char *data;
    u32 size[3];
    u32 dimensions, number, bits, channels, is_coherent;
};

struct Sampler {
    u32 is_point, passes; /* a bit each for less, equal and greater */
    u32 address[3];
};

/* The four functions that shaders call are templates on these, and are not forced inline. NVVM then drops the paths
 * not taken once for each setting rather than once for each call, which for 40 samples takes a ninth of the time. */
#define SPECIALISED __device__ inline

template <u32... Setting> struct Known {
    static INLINE Image pin(Image image) {
        return {image.data, {image.size[0], image.size[1], image.size[2]}, Setting...};
    }
    static INLINE Sampler pin(Sampler) { return {Setting...}; }
};

template <> struct Known<> {
    template <class T> static INLINE T pin(T chosen_at_run_time) { return chosen_at_run_time; }
};

typedef Row<u32, 3> Position;

template <class T> INLINE Row<T, 4> padded(T x) { return {{x}}; }
template <class T, int N> INLINE Row<T, 4> padded(Row<T, N> x) {
    Row<T, 4> wide = {};
    EACH(i, N) wide.e[i] = x.e[i];
    return wide;
}

template <class C, class O> INLINE Position position(C coordinates, O offset) {
    Position at;
    EACH(i, 3) at.e[i] = padded(coordinates).e[i] + padded(offset).e[i];
    return at;
}

INLINE bool is_inside(Image image, Position at) {
    bool inside = true;
    EACH(i, 3) inside &= i >= image.dimensions || at.e[i] < image.size[i];
    return inside;
}

INLINE char *texel_address(Image image, Position at) {
    u32 index = 0, bytes = image.bits / 8 * image.channels;
    EACH(i, 3) if (2 - i < image.dimensions) index = index * image.size[2 - i] + at.e[2 - i];
    char *address = image.data + (u64)index * bytes;
    return bytes % 16 == 0 ? aligned<16>(address) : bytes % 8 == 0 ? aligned<8>(address) : address;
}

/* A texel is moved in the widest words that divide it, up to 32 bits unless a channel is wider. */
INLINE u32 word_bits(Image image) {
    u32 bits = image.bits * image.channels;
    return image.bits == 64 ? 64 : bits % 32 == 0 ? 32 : bits % 16 == 0 ? 16 : 8;
}

/* Or NVVM would merge the plain access with the volatile one, before it knows which is wanted. */
INLINE void keep_apart() { asm volatile("" ::: "memory"); }

template <class W> INLINE W load_as(Image image, char *address, u32 index) {
    if (!image.is_coherent) return ((W *)address)[index];
    keep_apart();
    W word = ((volatile W *)address)[index];
    keep_apart();
    return word;
}

template <class W> INLINE void store_as(Image image, char *address, u32 index, W word) {
    if (!image.is_coherent) {
        ((W *)address)[index] = word;
        return;
    }
    keep_apart();
    ((volatile W *)address)[index] = word;
    keep_apart();
}

INLINE u32 load_word(Image image, char *address, u32 index) {
    u32 bits = word_bits(image);
    return bits == 32   ? load_as<u32>(image, address, index)
           : bits == 16 ? load_as<u16>(image, address, index)
                        : load_as<u8>(image, address, index);
}

/* As exact as a division: the reciprocal is given to twice a float's precision. */
INLINE float divided(float x, double by) { return fmaf(x, float(1 / by), x * float(1 / by - float(1 / by))); }

template <class T> INLINE T decode(Image image, u32 raw) {
    i32 extended = (i32)(raw << (32 - image.bits)) >> (32 - image.bits);
    u32 most = ~0u >> (32 - image.bits);
    switch (image.number) {
    case FLOAT: return image.bits == 16 ? half_from_bits(raw) : float_of(raw);
    case UNORM: return divided(raw, most);
    case SNORM: return fmaxf(divided(extended, most / 2), -1);
    case SINT: return extended;
    default: return raw;
    }
}

template <class T> INLINE u32 encode(Image image, T x) {
    u32 most = ~0u >> (32 - image.bits);
    switch (image.number) {
    case FLOAT: return image.bits == 16 ? half_to_bits(x) : bits_of(float(x));
    case UNORM: return __float2uint_rz(__saturatef(x) * most + 0.5f);
    case SNORM: return x != x ? 0 : __float2int_rz(fminf(fmaxf(x, -1), 1) * (most / 2) + copysignf(0.5f, x)) & most;
    case SINT: return greatest(least(i32(x), i32(most / 2)), -i32(most / 2) - 1) & most;
    default: return least(u32(x), most);
    }
}

/* Channels that the format lacks read as (0, 0, 0, 1). */
template <class T> INLINE Row<T, 4> read_known_texel(Image image, Position at, bool exists) {
    Row<T, 4> texel = {{0, 0, 0, image.channels < 4}};
    decltype(bits_of(T()) + 0u) raw[4];
    EACH(i, 4) raw[i] = 0;
    if (exists) {
        char *address = texel_address(image, at);
        EACH(i, 4)
        if (i < image.channels)
            raw[i] = sizeof(T) == 8 ? load_as<u64>(image, address, i)
                                    : load_word(image, address, i * image.bits / word_bits(image));
    }
    EACH(i, 4) {
        u32 channel = raw[i] >> i * image.bits % word_bits(image) & ~0u >> (32 - image.bits & 31);
        if (i < image.channels) texel.e[i] = sizeof(T) == 8 ? T(raw[i]) : decode<T>(image, channel);
    }
    return texel;
}

template <class T, class Format> SPECIALISED Row<T, 4> read_texel(Image image, Position at, bool is_first_level) {
    image = Format::pin(image);
    return read_known_texel<T>(image, at, is_first_level & is_inside(image, at));
}

template <class T, class Format> SPECIALISED void write_texel(Image image, Position at, Row<T, 4> texel) {
    image = Format::pin(image);
    if (!is_inside(image, at)) return;
    char *address = texel_address(image, at);
    u32 bits = word_bits(image), word = 0;
    EACH(i, 4) {
        if (i >= image.channels) break;
        if (sizeof(T) == 8) {
            store_as(image, address, i, texel.e[i]);
            continue;
        }
        u32 index = i * image.bits / bits;
        word |= encode(image, texel.e[i]) << i * image.bits % bits;
        if ((i + 1) * image.bits % bits) continue;
        bits == 32   ? store_as<u32>(image, address, index, word)
        : bits == 16 ? store_as<u16>(image, address, index, word)
                     : store_as<u8>(image, address, index, word);
        word = 0;
    }
}

/* The texels around a point, along each of N axes. */
template <int N> struct Footprint {
    Image image;
    Sampler sampler;
    Position low, high, nearest;
    float weight[N]; /* of the high side */
};

INLINE u32 addressed(i32 index, i32 size, u32 mode) {
    if (mode == BORDER) return index;
    if (mode == MIRROR_ONCE && index < 0) index = ~index;
    if (mode == CLAMP || mode == MIRROR_ONCE) return least(greatest(index, 0), size - 1);
    i32 period = mode == MIRROR ? 2 * size : size;
    index %= period;
    if (index < 0) index += period;
    return index < size ? index : period - 1 - index;
}

/* Hardware keeps 8 bits of a fraction, which hides the rounding in a coordinate such as (x + 0.5) / width. */
INLINE float snapped(float x) { return fabsf(x - rintf(x)) < 0x1p-10f ? rintf(x) : x; }

template <int N> INLINE Footprint<N> footprint(Image image, Sampler sampler, Row<float, 4> at, Row<u32, 4> offset) {
    Footprint<N> f = {image, sampler};
    EACH(i, N) {
        float texels = fminf(fmaxf(at.e[i] * image.size[i], -0x1p30f), 0x1p30f), corner = snapped(texels - 0.5f);
        i32 low = (i32)floorf(corner) + (i32)offset.e[i];
        f.weight[i] = corner - floorf(corner);
        f.low.e[i] = addressed(low, image.size[i], sampler.address[i]);
        f.high.e[i] = addressed(low + 1, image.size[i], sampler.address[i]);
        f.nearest.e[i] = addressed((i32)floorf(snapped(texels)) + (i32)offset.e[i], image.size[i], sampler.address[i]);
    }
    if (N < 3 && N < image.dimensions)
        f.low.e[N % 3] = f.high.e[N % 3] = f.nearest.e[N % 3] =
            addressed(__float2int_rn(at.e[N]), image.size[N % 3], CLAMP);
    return f;
}

/* Faces are layers, in the order +x, -x, +y, -y, +z, -z. Filtering stays within a face. */
INLINE Footprint<2> cube_footprint(Image image, Sampler sampler, Row<float, 4> d) {
    float x = d.e[0], y = d.e[1], z = d.e[2];
    int axis = fabsf(z) >= fabsf(x) && fabsf(z) >= fabsf(y) ? 2 : fabsf(y) >= fabsf(x);
    float major = axis == 2 ? z : axis ? y : x, side = major < 0 ? -1 : 1, scale = 0.5f / fabsf(major);
    float u = axis == 2 ? side * x : axis ? x : -side * z, v = axis == 1 ? side * z : -y;
    float layer = 6 * addressed(__float2int_rn(d.e[3]), image.size[2] / 6, CLAMP) + 2 * axis + (major < 0);
    sampler.address[0] = sampler.address[1] = CLAMP;
    return footprint<2>(image, sampler, {{u * scale + 0.5f, v * scale + 0.5f, layer}}, {});
}

/* `Shape` is a number of axes, or this. */
enum { CUBE = 4 };

template <int Shape> INLINE auto footprint_in(Image image, Sampler sampler, Row<float, 4> at, Row<u32, 4> offset) {
    if constexpr (Shape == CUBE)
        return cube_footprint(image, sampler, at);
    else
        return footprint<Shape>(image, sampler, at, offset);
}

/* The border's colour is transparent black. */
template <class T, bool Compares, int N> INLINE Row<T, 4> tap(const Footprint<N> &f, Position at, float reference) {
    bool exists = true;
    EACH(i, N) exists &= f.sampler.address[i] != BORDER || at.e[i] < f.image.size[i];
    Row<T, 4> texel = read_known_texel<T>(f.image, at, exists);
    if (Compares) texel.e[0] = f.sampler.passes >> (reference < texel.e[0] ? 0 : reference == texel.e[0] ? 1 : 2) & 1;
    return texel;
}

template <int N> INLINE Position corner_of(const Footprint<N> &f, int corner) {
    Position at;
    EACH(i, 3) at.e[i] = corner >> i & 1 ? f.high.e[i] : f.low.e[i];
    return at;
}

template <class T, class Format, class Mode, int Shape, bool Compares>
SPECIALISED Row<T, 4> sample(Image image, Sampler sampler, Row<float, 4> at, Row<u32, 4> offset, float reference) {
    const int N = Shape == CUBE ? 2 : Shape;
    Footprint<N> f = footprint_in<Shape>(Format::pin(image), Mode::pin(sampler), at, offset);
    if (f.sampler.is_point || f.image.number == UINT || f.image.number == SINT)
        return tap<T, Compares>(f, f.nearest, reference);
    Row<T, 4> taps[1 << N];
    EACH(corner, 1 << N) taps[corner] = tap<T, Compares>(f, corner_of(f, corner), reference);
    EACH(axis, N) EACH(pair, 1 << (N - 1 - axis)) EACH(i, 4) {
        T low = taps[2 * pair].e[i], high = taps[2 * pair + 1].e[i];
        taps[pair].e[i] = low + f.weight[axis] * (high - low);
    }
    return taps[0];
}

/* The four go anticlockwise from the lower left. */
template <class T, class Format, class Mode, int Shape, bool Compares>
SPECIALISED T gather(Image image, Sampler sampler, Row<float, 4> at, Row<u32, 4> offset, float reference, int which,
                     u32 channel) {
    Footprint<2> f = footprint_in<Shape>(Format::pin(image), Mode::pin(sampler), at, offset);
    int corner = which == 0 ? 2 : which == 1 ? 3 : which == 2 ? 1 : 0;
    return component(tap<T, Compares>(f, corner_of(f, corner), reference), channel);
}
