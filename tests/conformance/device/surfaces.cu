// Surface loads, stores, reductions and queries.
// nvcc: --extended-lambda
#include "../harness/images.h"

#include <string>

struct Access {
    int x, y, z; // x in bytes, unless the instruction is formatted
    uint4 value;
};

#define OPERANDS "+r"(a.value.x), "+r"(a.value.y), "+r"(a.value.z), "+r"(a.value.w)
#define ON_1D "[%4, {%5}]"
#define ON_2D "[%4, {%5, %6}]"
#define ON_3D "[%4, {%5, %6, %7, %7}]"
#define ON_A1D "[%4, {%7, %5}]"
#define ON_A2D "[%4, {%7, %5, %6, %6}]"
#define NARROW(text)                                                                                                   \
    ".reg .b16 h<4>; mov.b32 {h0, h1}, %0; mov.b32 {h2, h3}, %1; " text "; mov.b32 %0, {h0, h1}; mov.b32 %1, {h2, h3}"
#define WIDE(text)                                                                                                     \
    ".reg .b64 d<2>; mov.b64 d0, {%0, %1}; mov.b64 d1, {%2, %3}; " text "; mov.b64 {%0, %1}, d0; mov.b64 {%2, %3}, d1"

// One thread makes the accesses in order, so that clamped stores do not race.
template <class Form> __global__ void in_order(cudaSurfaceObject_t surface, Access *accesses, int count, Form form) {
    for (int i = 0; i < count; i++) form(surface, accesses[i]);
}

template <class Form> __global__ void at_once(cudaSurfaceObject_t surface, Access *accesses, int count, Form form) {
    if (threadIdx.x < count) form(surface, accesses[threadIdx.x]);
}

#define FORM(text)                                                                                                     \
    [] __device__(cudaSurfaceObject_t surface, Access &a) {                                                            \
        asm volatile("{" text ";}" : OPERANDS : "l"(surface), "r"(a.x), "r"(a.y), "r"(a.z) : "memory");                \
    }

// A label that is PTX is cut down to its surface instruction.
static void show_words(std::string text, const void *words, size_t bytes) {
    size_t start = std::min({text.find("suld."), text.find("sust."), text.find("sured.")});
    if (start != text.npos) text = text.substr(start, text.find(' ', start) - start);
    const char *label = text.c_str();
    std::vector<unsigned> padded((bytes + 3) / 4);
    memcpy(padded.data(), words, bytes);
    if (print_values || padded.size() <= 24)
        show_items(label, padded.data(), padded.size(), [](unsigned word) { printf("%x", word); });
    else
        printf("%s: %08x\n", label, digest(words, bytes));
}

struct Surface {
    Image image;
    std::vector<uint8_t> texels;
    cudaResourceDesc resource;
    cudaSurfaceObject_t object;

    Surface(Image shape) : image(shape), texels(shape.bytes()) {
        for (size_t i = 0; i < texels.size(); i++) texels[i] = i + 1;
        image.flags |= cudaArraySurfaceLoadStore;
        resource = new_array(image, texels.data());
        MUST(cudaCreateSurfaceObject(&object, &resource));
    }

    template <class Form> cudaError_t run(std::vector<Access> &accesses, bool ordered, Form form) {
        int count = accesses.size();
        Access *copy = device_array<Access>(count, [&](int i) { return accesses[i]; });
        (ordered ? in_order<Form> : at_once<Form>)<<<1, ordered ? 1 : count>>>(object, copy, count, form);
        MUST(cudaGetLastError());
        return cudaMemcpy(accesses.data(), copy, count * sizeof(Access), cudaMemcpyDeviceToHost);
    }

    template <class Form> void read(const char *label, std::vector<Access> accesses, Form form) {
        MUST(run(accesses, false, form));
        std::vector<uint4> values;
        for (Access &access : accesses) values.push_back(access.value);
        show_words(label, values.data(), values.size() * sizeof(uint4));
    }

    template <class Form> void write(const char *label, std::vector<Access> accesses, bool ordered, Form form) {
        MUST(run(accesses, ordered, form));
        copy_level(image, 0, resource.res.array.array, texels.data(), cudaMemcpyDeviceToHost);
        show_words(label, texels.data(), texels.size());
    }

    // Each place inside, and a margin of `beyond` round it. Some far ones too, if there is a margin.
    std::vector<Access> places(int step, int beyond, int unit = 0) {
        cudaExtent size = image.extent_at(0);
        int columns = size.width * image.texel_bytes() / step;
        int rows_beyond = image.extent.height ? beyond : 0, slices_beyond = image.extent.depth ? beyond : 0;
        std::vector<Access> list;
        auto add = [&](int x, int y, int z) {
            unsigned n = list.size() * 4;
            list.push_back({x, y, z, {noise(n), noise(n + 1), noise(n + 2), noise(n + 3)}});
        };
        for (int z = -slices_beyond; z < (int)size.depth + slices_beyond; z++)
            for (int y = -rows_beyond; y < (int)size.height + rows_beyond; y++)
                for (int x = -beyond; x < columns + 2 * beyond; x++) add(x * (unit ? unit : step), y, z);
        for (int far : {1 << 16, 1 << 30, INT32_MIN})
            for (int axis = 0; axis < 3 * !!beyond; axis++)
                add(axis == 0 ? far : 0, axis == 1 ? far : 0, axis == 2 ? far : 0);
        return list;
    }
};

#define READ(surface, step, beyond, text) (surface).read(text, (surface).places(step, beyond), FORM(text))
#define WRITE(surface, step, beyond, text) (surface).write(text, (surface).places(step, beyond), beyond, FORM(text))

#define EVERY_MODE(image, geometry, at)                                                                                \
    do {                                                                                                               \
        Surface s(image);                                                                                              \
        READ(s, 4, 0, "suld.b." geometry ".b32.trap {%0}, " at);                                                       \
        READ(s, 4, 1, "suld.b." geometry ".b32.clamp {%0}, " at);                                                      \
        READ(s, 4, 1, "suld.b." geometry ".b32.zero {%0}, " at);                                                       \
        WRITE(s, 4, 0, "sust.b." geometry ".b32.trap " at ", {%0}");                                                   \
        WRITE(s, 4, 1, "sust.b." geometry ".b32.clamp " at ", {%1}");                                                  \
        WRITE(s, 4, 1, "sust.b." geometry ".b32.zero " at ", {%2}");                                                   \
    } while (0)

static Image words(cudaExtent extent, unsigned flags = 0) { return {UNSIGNED, 32, 1, extent, flags}; }

CASE(geometries) {
    EVERY_MODE(words({5, 0, 0}), "1d", ON_1D);
    EVERY_MODE(words({5, 3, 0}), "2d", ON_2D);
    EVERY_MODE(words({3, 2, 3}), "3d", ON_3D);
    EVERY_MODE(words({5, 0, 3}, cudaArrayLayered), "a1d", ON_A1D);
    EVERY_MODE(words({3, 2, 3}, cudaArrayLayered), "a2d", ON_A2D);
    EVERY_MODE(words({2, 2, 6}, cudaArrayCubemap), "a2d", ON_A2D);
    EVERY_MODE(words({2, 2, 12}, cudaArrayCubemap | cudaArrayLayered), "a2d", ON_A2D);
}

// An access need not have the size of a texel.
CASE(sizes) {
    for (Image image : {Image{UNSIGNED, 8, 1, {21, 2}}, Image{FLOAT, 32, 1, {7, 2}}, Image{FLOAT, 32, 4, {2, 2}}}) {
        Surface s(image);
        printf("texels of %zu bytes\n", image.texel_bytes());
        READ(s, 1, 1, NARROW("suld.b.2d.b8.clamp {h0}, " ON_2D));
        READ(s, 2, 1, NARROW("suld.b.2d.v2.b8.zero {h0, h1}, " ON_2D));
        READ(s, 4, 1, NARROW("suld.b.2d.v4.b8.clamp {h0, h1, h2, h3}, " ON_2D));
        READ(s, 2, 1, NARROW("suld.b.2d.b16.clamp {h0}, " ON_2D));
        READ(s, 8, 1, NARROW("suld.b.2d.v4.b16.zero {h0, h1, h2, h3}, " ON_2D));
        READ(s, 8, 1, "suld.b.2d.cg.v2.b32.clamp {%0, %1}, " ON_2D);
        READ(s, 16, 1, "suld.b.2d.v4.b32.zero {%0, %1, %2, %3}, " ON_2D);
        READ(s, 16, 1, WIDE("suld.b.2d.v2.b64.clamp {d0, d1}, " ON_2D));
        WRITE(s, 1, 0, NARROW("sust.b.2d.b8.trap " ON_2D ", {h0}"));
        WRITE(s, 4, 1, NARROW("sust.b.2d.v4.b8.zero " ON_2D ", {h0, h1, h2, h3}"));
        WRITE(s, 4, 1, NARROW("sust.b.2d.v2.b16.clamp " ON_2D ", {h2, h3}"));
        WRITE(s, 8, 1, WIDE("sust.b.2d.b64.zero " ON_2D ", {d1}"));
        WRITE(s, 16, 1, "sust.b.2d.wt.v4.b32.clamp " ON_2D ", {%0, %1, %2, %3}");
    }
}

CASE(formatted_stores) {
    const float reals[] = {0,     1,     -1,     0.5f,   0.25f,   -0.3f,  2,       1e-6f, 0.7f,        65519,
                           65520, 1e30f, -1e30f, 1e-40f, 0.9999f, 0.002f, 1.0007f, -0.0f, 1.0f / 0.0f, 0.1f};
    const int integers[] = {0, 1, -1, 127, 128, 255, 256, -128, -129, 32767, 32768, 65535, 65536, -32769, INT32_MIN};
    for (Image image : {Image{FLOAT, 32, 4}, Image{FLOAT, 32, 1}, Image{FLOAT, 16, 4}, Image{UNSIGNED, 8, 4},
                        Image{SIGNED, 8, 4}, Image{UNSIGNED, 16, 2}, Image{SIGNED, 16, 4}, Image{SIGNED, 32, 2},
                        Image{cudaChannelFormatKindUnsignedNormalized8X4, 8, 4},
                        Image{cudaChannelFormatKindSignedNormalized8X4, 8, 4},
                        Image{cudaChannelFormatKindUnsignedNormalized16X4, 16, 4},
                        Image{cudaChannelFormatKindSignedNormalized16X4, 16, 4}}) {
        image.extent = {5, 1};
        Surface s(image);
        std::vector<Access> accesses = s.places(image.texel_bytes(), 0, 1);
        for (size_t i = 0; i < 4 * accesses.size(); i++)
            (&accesses[i / 4].value.x)[i % 4] =
                image.kind == SIGNED || image.kind == UNSIGNED ? integers[i % 15] : bits_as<unsigned>(reals[i]);
        printf("kind %d, %d channels of %d bits\n", image.kind, image.channels, image.bits);
        s.write("four", accesses, false, FORM("sust.p.2d.v4.b32.trap " ON_2D ", {%0, %1, %2, %3}"));
        accesses[1].x = -1;
        accesses[3].x = 5;
        s.write("two, clamped", accesses, true, FORM("sust.p.2d.v2.b32.clamp " ON_2D ", {%2, %3}"));
        s.write("one", accesses, true, FORM("sust.p.2d.b32.zero " ON_2D ", {%1}"));
    }
}

// Dense enough to show how each format rounds.
CASE(formatted_rounding) {
    for (Image image : {Image{FLOAT, 16, 4}, Image{cudaChannelFormatKindUnsignedNormalized8X4, 8, 4},
                        Image{cudaChannelFormatKindSignedNormalized8X4, 8, 4},
                        Image{cudaChannelFormatKindUnsignedNormalized16X4, 16, 4},
                        Image{cudaChannelFormatKindSignedNormalized16X4, 16, 4}}) {
        image.extent = {1024, 1};
        Surface s(image);
        std::vector<Access> accesses = s.places(image.texel_bytes(), 0, 1);
        for (Access &access : accesses)
            for (unsigned *bits : {&access.value.x, &access.value.y, &access.value.z, &access.value.w})
                *bits = bits_as<unsigned>((int)*bits * (bits == &access.value.w ? 0x1p-43f : 0x1p-31f));
        accesses[0].value = {0x7fc00000, 0xffa00001, 0x7f800001, 0xff800000};
        s.write("random", accesses, false, FORM("sust.p.2d.v4.b32.trap " ON_2D ", {%0, %1, %2, %3}"));
    }
}

// As a program writes them: a block of threads walks over one surface and stores into another.
template <class T> __global__ void transpose(cudaSurfaceObject_t from, cudaSurfaceObject_t to) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    surf2Dwrite(surf2Dread<T>(from, (x - 1) * sizeof(T), y + 1, cudaBoundaryModeClamp), to, y * sizeof(T), x,
                cudaBoundaryModeZero);
}

template <class T> void show_transposed(int bits, int channels) {
    Surface from({UNSIGNED, bits, channels, {45, 19}}), to({UNSIGNED, bits, channels, {19, 45}});
    transpose<T><<<dim3(3, 3), dim3(16, 8)>>>(from.object, to.object);
    copy_level(to.image, 0, to.resource.res.array.array, to.texels.data(), cudaMemcpyDeviceToHost);
    show_words("transposed", to.texels.data(), to.texels.size());
}

CASE(whole_images) {
    show_transposed<unsigned char>(8, 1);
    show_transposed<uchar4>(8, 4);
    show_transposed<float>(32, 1);
    show_transposed<uint4>(32, 4);
}

CASE(reductions) {
    for (cudaChannelFormatKind kind : {UNSIGNED, SIGNED}) {
        Surface s({kind, 32, 1, {4, 3}}), wide({kind, 32, 2, {3, 2}});
        s.write("add, clamped", s.places(4, 1), false, FORM("sured.b.add.2d.u32.clamp " ON_2D ", %0"));
        WRITE(s, 4, 1, "sured.b.min.2d.s32.zero " ON_2D ", %1");
        WRITE(s, 4, 0, "sured.b.max.2d.u32.trap " ON_2D ", %2");
        WRITE(s, 4, 0, "sured.b.and.2d.b32.trap " ON_2D ", %3");
        WRITE(s, 4, 0, "sured.b.or.2d.b32.trap " ON_2D ", %0");
        s.write("formatted min", s.places(4, 0, 1), false, FORM("sured.p.min.2d.b32.trap " ON_2D ", %1"));
        s.write("formatted add", s.places(4, 1, 1), false, FORM("sured.p.add.2d.b32.zero " ON_2D ", %2"));
        WRITE(wide, 8, 1, WIDE("sured.b.add.2d.u64.clamp " ON_2D ", d0"));
        WRITE(wide, 8, 0, WIDE("sured.b.min.2d.s64.trap " ON_2D ", d1"));
        WRITE(wide, 8, 0, WIDE("sured.b.max.2d.u64.trap " ON_2D ", d0"));
    }
}

CASE(queries) {
    for (Image image : {words({5, 0, 0}), words({5, 3, 2}), words({5, 0, 4}, cudaArrayLayered),
                        words({2, 2, 6}, cudaArrayCubemap), words({2, 2, 12}, cudaArrayCubemap | cudaArrayLayered),
                        Image{FLOAT, 16, 4, {7, 3}}, Image{SIGNED, 8, 2, {7, 3}}}) {
        Surface s(image);
        s.read("width, height, depth", {{}},
               FORM("suq.width.b32 %0, [%4]; suq.height.b32 %1, [%4]; suq.depth.b32 %2, [%4]"));
    }
}

static void try_access(Access access, bool writes, bool traps) {
    Surface s(words({5, 3, 0}));
    std::vector<Access> one = {access};
    cudaError_t status = writes  ? s.run(one, true, FORM("sust.b.2d.b32.trap " ON_2D ", {%0}"))
                         : traps ? s.run(one, true, FORM("suld.b.2d.b32.trap {%0}, " ON_2D))
                                 : s.run(one, true, FORM("suld.b.2d.b32.zero {%0}, " ON_2D));
    printf("%s\n", cudaGetErrorName(status));
}

ISOLATED_CASE(load_past_a_row) { try_access({20, 0}, false, true); }
ISOLATED_CASE(store_above_the_first_row) { try_access({0, -1}, true, true); }
ISOLATED_CASE(misaligned_load) { try_access({6, 1}, false, true); }
ISOLATED_CASE(misaligned_load_that_does_not_trap) { try_access({6, 1}, false, false); }
