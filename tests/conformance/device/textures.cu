// Texture fetches, to the bit. Each line is one texture: its last result, and a digest of all of them.
#include "../harness/images.h"

#include <stdarg.h>
#include <string>

FETCH_FORMS(FETCH_KERNEL)
FETCH_KERNEL(ask_size, "txq.width.b32 %0, [%4]; txq.height.b32 %1, [%4]; txq.depth.b32 %2, [%4]")
FETCH_KERNEL(ask_level_size, "txq.level.width.b32 %0, [%4], %8; txq.level.height.b32 %1, [%4], %8; "
                             "txq.level.depth.b32 %2, [%4], %8")

constexpr cudaTextureAddressMode WRAP = cudaAddressModeWrap, CLAMP = cudaAddressModeClamp,
                                 MIRROR = cudaAddressModeMirror, BORDER = cudaAddressModeBorder;
static const char *const edge_names[] = {"wrap", "clamp", "mirror", "border"};
static const char *const filter_names[] = {"point", "linear"};

constexpr int QUERY_COUNT = 301;
using Queries = std::vector<Query>;

static unsigned seed;
static float between(float low, float high) { return low + (high - low) * ((noise64(seed++) >> 40) * 0x1p-24); }
static int among(int low, int high) { return low + noise64(seed++) % (high - low + 1); }

static std::string text(const char *format, ...) {
    char line[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return line;
}

// Any bits for integers; floats of either sign over a few powers of two.
static std::vector<uint8_t> random_texels(const Image &image) {
    std::vector<uint8_t> texels(image.bytes());
    for (size_t i = 0, size = image.bits / 8; i < texels.size(); i += size) {
        unsigned bits = noise64(i);
        if (image.kind == FLOAT) bits = size == 4 ? (bits & 0x83ffffff) | 0x3c000000 : (bits & 0x9fff) | 0x2000;
        memcpy(&texels[i], &bits, size);
    }
    return texels;
}

struct Texture {
    Image image;
    cudaResourceDesc resource;
    cudaTextureDesc sampler = {{CLAMP, CLAMP, CLAMP}};
    const cudaResourceViewDesc *view = NULL;

    Texture(Image shape, bool in_memory = false, const void *texels = NULL) : image(shape) {
        std::vector<uint8_t> random = random_texels(image);
        resource = (in_memory ? new_memory : new_array)(image, texels ? texels : random.data());
        if (image.kind != FLOAT && image.bits < 32) sampler.readMode = cudaReadModeNormalizedFloat;
        sampler.normalizedCoords = image.levels > 0;
        sampler.maxMipmapLevelClamp = 99;
    }

    Texture &with(cudaTextureAddressMode edge, bool linear, bool normalised = false) {
        for (cudaTextureAddressMode &mode : sampler.addressMode) mode = edge;
        sampler.filterMode = (cudaTextureFilterMode)linear;
        sampler.normalizedCoords = normalised || image.levels;
        return *this;
    }

    cudaTextureObject_t object() const {
        cudaTextureObject_t made;
        MUST(cudaCreateTextureObject(&made, &resource, &sampler, view));
        return made;
    }

    // Places from `low` to `high` times the texture's size. Every third lies on a quarter of a texel.
    Queries places(float low = -1.3f, float high = 2.3f) const {
        cudaExtent extent = image.extent_at(0);
        size_t sizes[] = {extent.width, extent.height, extent.depth};
        Queries queries(QUERY_COUNT);
        seed = 0;
        for (size_t i = 0; i < queries.size(); i++) {
            for (int d = 0; d < 3; d++) {
                float at = between(low, high) * sizes[d];
                if (i % 3 == 0) at = (int)(at * 4) / 4.0f;
                queries[i].at[d] = sampler.normalizedCoords ? at / sizes[d] : at;
                queries[i].offset[d] = among(-8, 7);
            }
            queries[i].layer = among(-1, 4);
            queries[i].lod = between(-0.5f, image.levels + 0.5f);
        }
        return queries;
    }

    Queries indices() const {
        Queries queries = places();
        for (Query &query : queries)
            for (float &at : query.at) at = bits_as<float>(among(-3, image.extent.width + 2));
        return queries;
    }

    Queries directions() const {
        Queries queries = places();
        for (size_t i = 0; i < queries.size(); i++)
            for (float &at : queries[i].at) at = i % 4 ? between(-3, 3) : among(0, 3) - 1.5f;
        return queries;
    }

    std::vector<uint4> fetch(Fetch form, const Queries &queries) const {
        std::vector<uint4> results(queries.size());
        cudaTextureObject_t made = object();
        MUST(run_fetch(form, made, queries.data(), results.data(), queries.size()));
        MUST(cudaDestroyTextureObject(made));
        return results;
    }

    void show(const std::string &label, Fetch form, const Queries &queries) const { show(label, fetch(form, queries)); }
    void show(const std::string &label, Fetch form) const { show(label, form, places()); }

    static void show(const std::string &label, const std::vector<uint4> &results) {
        printf("%s:", label.c_str());
        for (size_t i = print_values ? 0 : results.size() - 1; i < results.size(); i++)
            printf(" %x,%x,%x,%x", results[i].x, results[i].y, results[i].z, results[i].w);
        printf(" %08x\n", digest(results.data(), results.size() * sizeof(uint4)));
    }
};

static Image reals(cudaExtent extent, unsigned flags = 0, unsigned levels = 0) {
    return {FLOAT, 32, 1, extent, flags, levels};
}

static void every_sampler(const char *name, Texture texture, Fetch form) {
    for (bool normalised : {false, true})
        for (cudaTextureAddressMode edge : {WRAP, CLAMP, MIRROR, BORDER})
            for (bool linear : {false, true})
                texture.with(edge, linear, normalised)
                    .show(text("%s %s %s%s", name, edge_names[edge], filter_names[linear],
                               normalised ? " normalised" : ""),
                          form);
}

CASE(address_and_filter_modes) {
    every_sampler("1d", reals({37}), tex_1d);
    every_sampler("2d", reals({37, 16}), tex_2d);
    every_sampler("3d", reals({8, 5, 11}), tex_3d);
    every_sampler("pitched", {reals({13, 7}), true}, tex_2d);
    Texture mixed(reals({6, 5, 4}));
    mixed.with(WRAP, true, true).sampler.addressMode[1] = BORDER;
    mixed.sampler.addressMode[2] = MIRROR;
    mixed.show("a mode for each axis", tex_3d);
    Texture(reals({100003})).with(CLAMP, true, true).show("wide", tex_1d);
}

template <class Visit> void every_format(Visit visit) {
    for (Image image : {Image{UNSIGNED, 8}, Image{SIGNED, 8}, Image{UNSIGNED, 16}, Image{SIGNED, 16},
                        Image{UNSIGNED, 32}, Image{SIGNED, 32}, Image{FLOAT, 16}, Image{FLOAT, 32}})
        for (int channels : {1, 2, 4}) {
            image.channels = channels;
            visit(text("%c%dx%d", "suf"[image.kind], image.bits, channels), image);
        }
}

static bool can_filter(const Image &image) { return image.kind == FLOAT || image.bits < 32; }

CASE(formats) {
    every_format([](std::string name, Image image) {
        image.extent = {9, 7};
        Texture texture(image);
        texture.show(name + " point", tex_2d, texture.places(0, 1));
        if (can_filter(image)) texture.with(CLAMP, true).show(name + " linear", tex_2d, texture.places(0, 1));
        if (texture.sampler.readMode == cudaReadModeElementType) return;
        texture.sampler.readMode = cudaReadModeElementType;
        texture.with(CLAMP, false).show(name + " as integers", tex_2d, texture.places(0, 1));
    });
    Texture fixed({cudaChannelFormatKindSignedNormalized16X2, 16, 2, {9, 7}});
    fixed.with(CLAMP, true).show("normalised kind", tex_2d);
}

CASE(volumes_of_each_format) {
    every_format([](std::string name, Image image) {
        image.extent = {5, 4, 3};
        Texture texture(image);
        if (image.channels == 2 && can_filter(image))
            texture.with(CLAMP, true).show(name, tex_3d, texture.places(0, 1));
    });
}

CASE(linear_memory) {
    every_format([](std::string name, Image image) {
        image.extent = {29};
        Texture texture(image, true);
        texture.show(name, index_1d, texture.indices());
        if (image.channels != 4 || texture.sampler.readMode == cudaReadModeElementType) return;
        texture.sampler.readMode = cudaReadModeElementType;
        texture.show(name + " as integers", index_1d, texture.indices());
    });
}

CASE(border_colours) {
    every_format([](std::string name, Image image) {
        image.extent = {3, 2};
        Texture texture(image);
        const float colour[] = {0.3f, 0.77f, -0.4f, 1.5f};
        memcpy(texture.sampler.borderColor, colour, sizeof colour);
        if (image.channels != 2) texture.with(BORDER, false).show(name + " point", tex_2d);
        if (image.channels == 4 && can_filter(image)) texture.with(BORDER, true).show(name + " linear", tex_2d);
    });
}

CASE(srgb) {
    for (int channels : {1, 2, 4}) {
        Texture texture({UNSIGNED, 8, channels, {32, 32}});
        texture.sampler.sRGB = true;
        for (bool linear : {false, true})
            texture.with(CLAMP, linear)
                .show(text("%d channels %s", channels, filter_names[linear]), tex_2d, texture.places(0, 1));
    }
}

CASE(unusual_values) {
    const unsigned bits[] = {0,          0x80000000, 1,          0x80000001, 0x7f800000, 0xff800000,
                             0x7fc00000, 0x3f800000, 0xffa00001, 0x7f7fffff, 0xff7fffff, 0x00800000,
                             0x4f32d05e, 0xcf32d05e, 0x0da24260, 0x8da24260};
    Texture odd(reals({4, 4}), false, bits), plain(reals({7, 5}));
    for (bool linear : {false, true}) {
        odd.with(CLAMP, linear).show(text("texels %s", filter_names[linear]), tex_2d, odd.places(0, 1));
        Queries queries(256);
        for (int i = 0; i < 256; i++) queries[i] = {{bits_as<float>(bits[i % 16]), bits_as<float>(bits[i / 16])}};
        for (bool normalised : {false, true})
            for (cudaTextureAddressMode edge : {WRAP, MIRROR, CLAMP, BORDER})
                if (normalised || edge == CLAMP || edge == BORDER)
                    plain.with(edge, linear, normalised)
                        .show(text("coordinates %s %s%s", edge_names[edge], filter_names[linear],
                                   normalised ? " normalised" : ""),
                              tex_2d, queries);
    }
}

CASE(layers_offsets_and_indices) {
    Texture line(reals({11})), plane(reals({11, 9})), volume(reals({5, 6, 7}));
    Texture lines(reals({11, 0, 3}, cudaArrayLayered)), planes(reals({7, 6, 3}, cudaArrayLayered));
    for (cudaTextureAddressMode edge : {WRAP, CLAMP, MIRROR, BORDER}) {
        for (bool linear : {false, true}) {
            std::string mode = text(" %s %s", edge_names[edge], filter_names[linear]);
            bool normalised = edge == WRAP || edge == MIRROR;
            lines.with(edge, linear, normalised).show("a1d" + mode, tex_a1d);
            planes.with(edge, linear, normalised).show("a2d" + mode, tex_a2d);
            line.with(edge, linear, normalised).show("offset 1d" + mode, offset_1d);
            plane.with(edge, linear, normalised).show("offset 2d" + mode, offset_2d);
            volume.with(edge, linear, normalised).show("offset 3d" + mode, offset_3d);
            plane.show("integer 2d" + mode, index_2d, plane.indices());
        }
    }
    line.with(CLAMP, false).show("integer 1d", index_1d, line.indices());
    volume.with(CLAMP, false).show("integer 3d", index_3d, volume.indices());
    planes.with(CLAMP, false).show("integer a2d", index_a2d, planes.indices());
}

CASE(gathers) {
    for (Image image : {Image{FLOAT, 32, 4}, Image{UNSIGNED, 8, 4}, Image{SIGNED, 32, 2}, Image{FLOAT, 16, 1}}) {
        image.extent = {9, 6};
        image.flags = cudaArrayTextureGather;
        Texture texture(image);
        std::string name = text("%c%dx%d", "suf"[image.kind], image.bits, image.channels);
        texture.with(CLAMP, false).show(name + " red", gather_r);
        texture.with(BORDER, false).show(name + " green", gather_g);
        texture.with(WRAP, false, true).show(name + " alpha, offset", gather_a);
    }
    Texture({FLOAT, 32, 4, {5, 4, 3}, cudaArrayLayered}).show("layered blue", gather_b);
    Texture cube(reals({5, 5, 6}, cudaArrayCubemap));
    cube.show("cube", gather_cube, cube.directions());
}

CASE(narrow_results) {
    for (Image image : {Image{FLOAT, 32, 4}, Image{FLOAT, 16, 4}, Image{UNSIGNED, 8, 4}}) {
        image.extent = {9, 6};
        Texture texture(image);
        texture.show(text("halves of %d bits", image.bits), halves);
        texture.with(CLAMP, true).show(text("filtered pairs of %d bits", image.bits), half_pairs);
    }
    Texture(reals({9, 6})).show("residency", resident);
}

CASE(cubes) {
    Texture cube(reals({8, 8, 6}, cudaArrayCubemap)), cubes(reals({5, 5, 18}, cudaArrayCubemap | cudaArrayLayered));
    for (bool seamless : {false, true}) {
        cube.sampler.seamlessCubemap = cubes.sampler.seamlessCubemap = seamless;
        for (bool linear : {false, true}) {
            std::string mode = text("%s%s", filter_names[linear], seamless ? " seamless" : "");
            cube.with(WRAP, linear, true).show("wrap " + mode, tex_cube, cube.directions());
            cube.with(CLAMP, linear).show("clamp " + mode, tex_cube, cube.directions());
            cubes.with(CLAMP, linear, true).show("layered " + mode, tex_acube, cubes.directions());
        }
    }
}

static void every_level_filter(const char *name, Texture texture, Fetch form) {
    for (bool between_levels : {false, true})
        for (bool linear : {false, true}) {
            texture.with(WRAP, linear).sampler.mipmapFilterMode = (cudaTextureFilterMode)between_levels;
            texture.show(text("%s %s, levels %s", name, filter_names[linear], filter_names[between_levels]), form,
                         texture.image.flags & cudaArrayCubemap ? texture.directions() : texture.places());
        }
}

CASE(mipmap_levels) {
    every_level_filter("1d", reals({37}, 0, 5), level_1d);
    every_level_filter("2d", reals({37, 20}, 0, 6), level_2d);
    every_level_filter("bytes", Image{UNSIGNED, 8, 4, {32, 32}, 0, 6}, level_2d);
    every_level_filter("3d", reals({19, 8, 11}, 0, 4), level_3d);
    every_level_filter("a2d", reals({16, 9, 3}, cudaArrayLayered, 4), level_a2d);
    every_level_filter("cube", reals({16, 16, 6}, cudaArrayCubemap, 4), level_cube);

    Texture texture(reals({32, 32}, 0, 6));
    texture.with(CLAMP, true).sampler.mipmapFilterMode = cudaFilterModeLinear;
    texture.sampler.disableTrilinearOptimization = true;
    texture.show("no trilinear optimisation", level_2d);
    texture.sampler.mipmapLevelBias = 0.6f;
    texture.show("bias", level_2d);
    texture.sampler.minMipmapLevelClamp = 1.3f;
    texture.sampler.maxMipmapLevelClamp = 3.77f;
    texture.show("clamps", level_2d);
    texture.show("no level given", tex_2d);

    Texture indexed(reals({9, 8}, 0, 4));
    Queries queries = indexed.indices();
    for (Query &query : queries) query.lod = bits_as<float>(among(0, 3));
    indexed.show("integer level", index_level_2d, queries);
}

// Powers of two along one axis. For other gradients lockstep's level is close to the H100's, but not the same.
static Queries sloped(const Texture &texture) {
    Queries queries = texture.places();
    for (Query &query : queries) {
        float scale = (1 << among(0, 5)) / 64.0f, slope = among(0, 1) ? scale : -scale;
        float *gradient = among(0, 1) ? query.along_x : query.along_y;
        gradient[among(0, 1)] = slope;
    }
    return queries;
}

static void show_sloped(const char *name, Texture texture, Fetch form) {
    texture.show(text("%s point, along axes", name), form, sloped(texture));
    texture.with(CLAMP, true).sampler.mipmapFilterMode = cudaFilterModeLinear;
    texture.show(text("%s trilinear, along axes", name), form, sloped(texture));
}

CASE(gradients) {
    show_sloped("1d", reals({32}, 0, 6), grad_1d);
    show_sloped("2d", reals({32, 16}, 0, 6), grad_2d);
    show_sloped("a2d", reals({32, 32, 3}, cudaArrayLayered, 6), grad_a2d);
    Texture volume(reals({16, 16, 8}, 0, 5));
    volume.show("3d point, along axes", grad_3d, sloped(volume));
}

CASE(views_and_sizes) {
    Texture stack(reals({16, 8, 5}, cudaArrayLayered, 4)), words({UNSIGNED, 32, 1, {6, 5}});
    cudaResourceViewDesc part = {cudaResViewFormatFloat1, 16, 8, 5, 1, 2, 1, 3},
                         bytes = {cudaResViewFormatSignedChar4, 6, 5};
    stack.view = &part;
    stack.show("some levels and layers", level_a2d);
    words.view = &bytes;
    words.show("another format", tex_2d);
    for (Image image : {reals({7}), reals({7, 5}), reals({7, 5, 3}), reals({7, 0, 3}, cudaArrayLayered),
                        reals({7, 5, 3}, cudaArrayLayered), reals({5, 5, 6}, cudaArrayCubemap)})
        Texture(image).show("size", ask_size, Queries(1));
    Texture(reals({7}), true).show("size of linear memory", ask_size, Queries(1));
    Texture(reals({20, 8, 5}, 0, 4)).show("size of a level", ask_level_size, {{{}, 0}, {{}, 3}, {{}, 2}});
}

// As programs write them: neighbouring threads read neighbouring texels, through the toolkit's own functions.
template <class T> __device__ uint4 padded(T value) {
    uint4 words = {};
    memcpy(&words, &value, sizeof value);
    return words;
}

template <class T, int DIMENSIONS, int COPY>
__global__ void walk(cudaTextureObject_t texture, float step, float slant, uint4 *results) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float u = __fmaf_rn(x - 4.3f, step, __fmul_rn(y, slant)), v = __fmaf_rn(y - 2.3f, step, __fmul_rn(x, -slant));
    if (x == 9 && y % 2) return;
    T value = DIMENSIONS == 0   ? tex1Dfetch<T>(texture, x - 3 + y)
              : DIMENSIONS == 1 ? tex1D<T>(texture, u)
              : DIMENSIONS == 2 ? tex2D<T>(texture, u, v)
              : DIMENSIONS == 3 ? tex3D<T>(texture, u, v, __fmul_rn(v, 0.4f))
                                : tex2DLayered<T>(texture, u, v, y % 5 - 1);
    results[y * 64 + x] = padded(value);
}

template <class T, int DIMENSIONS, int COPY = 0> void show_walk(const char *label, const Texture &texture) {
    std::vector<uint4> results(3 * 64 * 16);
    uint4 *memory = device_array<uint4>(results.size());
    cudaTextureObject_t object = texture.object();
    float unit = texture.sampler.normalizedCoords ? 1 / 37.0f : 1;
    walk<T, DIMENSIONS, COPY><<<dim3(2, 4), dim3(32, 4)>>>(object, unit, 0, memory);
    walk<T, DIMENSIONS, COPY><<<dim3(2, 4), dim3(32, 4)>>>(object, 0.37f * unit, 0, memory + 1024);
    walk<T, DIMENSIONS, COPY><<<dim3(2, 4), dim3(32, 4)>>>(object, 0.6f * unit, 0.21f * unit, memory + 2048);
    MUST(cudaDestroyTextureObject(object));
    MUST(cudaMemcpy(results.data(), memory, results.size() * sizeof(uint4), cudaMemcpyDeviceToHost));
    Texture::show(label, results);
}

static Texture as_integers(Texture texture) {
    texture.sampler.readMode = cudaReadModeElementType;
    return texture;
}

CASE(whole_images) {
    Image colours = {UNSIGNED, 8, 4, {45, 11}}, grey = {UNSIGNED, 8, 1, {45, 11}};
    show_walk<float, 0>("fetch float", {reals({61}), true});
    show_walk<float4, 0>("fetch float4", {{FLOAT, 32, 4, {61}}, true});
    show_walk<short2, 0>("fetch short2", as_integers({{SIGNED, 16, 2, {61}}, true}));
    show_walk<unsigned char, 0>("fetch byte", as_integers({{UNSIGNED, 8, 1, {61}}, true}));
    show_walk<float, 1>("1d half", Image{FLOAT, 16, 1, {45}});
    show_walk<float, 1>("1d linear", Texture(reals({45})).with(CLAMP, true));
    show_walk<uchar4, 2>("uchar4", as_integers(colours));
    show_walk<signed char, 2>("signed bytes", as_integers(Image{SIGNED, 8, 1, {45, 11}}));
    show_walk<int2, 2>("int2 border", Texture({SIGNED, 32, 2, {45, 11}}).with(BORDER, false));
    show_walk<float, 2>("float", reals({45, 11}));
    show_walk<float, 2>("float pitched", {reals({45, 11}), true});
    show_walk<float, 2>("float border", Texture(reals({45, 11})).with(BORDER, false));
    show_walk<float, 2>("float wrap", Texture(reals({45, 11})).with(WRAP, false, true));
    show_walk<float, 2>("float mirror", Texture(reals({45, 11})).with(MIRROR, false, true));
    show_walk<float, 2>("grey", grey);
    show_walk<float, 2, 1>("float linear", Texture(reals({45, 11})).with(CLAMP, true));
    show_walk<float, 2, 1>("float linear border", Texture(reals({45, 11})).with(BORDER, true));
    show_walk<float, 2, 1>("float linear wrap", Texture(reals({45, 11})).with(WRAP, true, true));
    show_walk<float, 2, 1>("float linear mirror", Texture(reals({45, 11})).with(MIRROR, true, true));
    show_walk<float, 2, 1>("grey linear", Texture(grey).with(CLAMP, true));
    show_walk<float4, 2>("colours", colours);
    show_walk<float4, 2>("colours linear", Texture(colours).with(CLAMP, true, true));
    show_walk<float4, 2>("signed shorts", Image{SIGNED, 16, 4, {45, 11}});
    show_walk<float4, 2>("float4 linear", Texture({FLOAT, 32, 4, {45, 11}}).with(CLAMP, true));
    show_walk<float, 3>("3d", reals({45, 11, 4}));
    show_walk<float, 3>("3d linear", Texture(reals({45, 11, 4})).with(CLAMP, true));
    show_walk<float, 4>("layers", reals({45, 11, 3}, cudaArrayLayered));
}

__global__ void choose_texture(const cudaTextureObject_t *textures, uint4 *results) {
    int i = threadIdx.x;
    if (i % 7) results[i] = padded(tex2D<float4>(textures[noise(i) % 3], i * 0.13f, i * 0.07f));
}

CASE(a_texture_for_each_thread) {
    cudaTextureObject_t objects[] = {Texture(reals({9, 5})).object(),
                                     Texture({UNSIGNED, 8, 4, {6, 6}}).with(BORDER, true).object(),
                                     Texture({FLOAT, 16, 2, {5, 7}}, true).with(WRAP, false, true).object()};
    std::vector<uint4> results(80);
    uint4 *memory = device_array<uint4>(results.size());
    choose_texture<<<1, 80>>>(device_array<cudaTextureObject_t>(3, [&](int i) { return objects[i]; }), memory);
    MUST(cudaMemcpy(results.data(), memory, results.size() * sizeof(uint4), cudaMemcpyDeviceToHost));
    Texture::show("mixed", results);
}
