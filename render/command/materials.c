#include "materials.h"

#include "files.h"
#include "support.h"

#include <assimp/GltfMaterial.h>
#include <assimp/ObjMaterial.h>
#include <assimp/material.h>
#include <limits.h>
#include <search.h>
#include <stb/stb_image.h>
#include <stdlib.h>
#include <string.h>

/* What has been made under a name, so that it is made once. It is NULL if that failed. */
typedef struct {
    char *name;
    RenderTexture *texture;
} Known;

typedef struct {
    const ModelFile *file;
    Materials result;
    void *images, *textures; /* trees of Known */
} Converter;

static int compare_known(const void *a, const void *b) { return strcmp(((Known *)a)->name, ((Known *)b)->name); }

/* Takes the name. */
static Known *look_up(void **tree, char *name, bool *is_new) {
    Known *wanted = zeroed(1, sizeof *wanted);
    wanted->name = name;
    Known **found = tsearch(wanted, tree, compare_known);
    if (!found) stop("out of memory");
    *is_new = *found == wanted;
    if (!*is_new) free(name), free(wanted);
    return *found;
}

static const char *decode_image(const void *bytes, size_t size, RenderTexture *image) {
    int width, height;
    if (size > INT_MAX || !stbi_info_from_memory(bytes, (int)size, &width, &height, NULL))
        return "it is not a whole PNG, JPEG, TGA, BMP, GIF, PSD or PNM image";
    if (width < 1 || height < 1 || width > RENDER_MOST_PIXELS || height > RENDER_MOST_PIXELS)
        return formatted("it is %dx%d, and the limit is %d a side", width, height, RENDER_MOST_PIXELS);
    image->rgba = stbi_load_from_memory(bytes, (int)size, &width, &height, NULL, 4);
    image->width = width;
    image->height = height;
    return image->rgba ? NULL : formatted("it is damaged (%s)", stbi_failure_reason());
}

static const struct aiTexture *find_embedded(const struct aiScene *scene, const char *name) {
    if (*name == '*') {
        unsigned long number = strtoul(name + 1, NULL, 10);
        return number < scene->mNumTextures ? scene->mTextures[number] : NULL;
    }
    for (unsigned i = 0; i < scene->mNumTextures; i++)
        if (!strcmp(scene->mTextures[i]->mFilename.data, name)) return scene->mTextures[i];
    return NULL;
}

/* Returns NULL, or why it could not. */
static const char *read_image(const ModelFile *file, const char *name, RenderTexture *image) {
    const struct aiTexture *embedded = find_embedded(file->scene, name);
    if (embedded && embedded->mHeight) return "it is embedded as raw texels";
    if (embedded) return decode_image(embedded->pcData, embedded->mWidth, image);
    char *path = find_named_file(name, file->path);
    if (!path) return "there is no such file";
    Contents contents = {0};
    const char *problem = read_whole(path, &contents);
    if (!problem) problem = decode_image(contents.bytes, contents.size, image);
    free(contents.bytes);
    free(path);
    return problem;
}

static const RenderTexture *find_image(Converter *converter, const char *name) {
    bool is_new;
    Known *known = look_up(&converter->images, formatted("%s", name), &is_new);
    if (!is_new) return known->texture;
    RenderTexture image = {0};
    const char *problem = read_image(converter->file, name, &image);
    if (problem) {
        warn_of_loss("%s: cannot read the %stexture %s: %s", converter->file->path, *name == '*' ? "embedded " : "",
                     name + (*name == '*'), problem);
        return NULL;
    }
    return known->texture = memcpy(zeroed(1, sizeof image), &image, sizeof image);
}

static bool has_alpha(const RenderTexture *image) {
    for (size_t i = 0; i < (size_t)image->width * image->height; i++)
        if (image->rgba[4 * i + 3] < 255) return true;
    return false;
}

/* OBJ keeps opacity in a map of its own: in its alpha, or else in its grey. `colour` may be NULL. */
static RenderTexture join_opacity(const RenderTexture *colour, const RenderTexture *opacity) {
    RenderTexture joined = colour && colour->width >= opacity->width ? *colour : *opacity;
    size_t width = joined.width, height = joined.height, channel = opacity == colour || has_alpha(opacity) ? 3 : 1;
    uint8_t *texel = zeroed(width * height, 4);
    joined.rgba = texel;
#define TEXEL(image) (&(image)->rgba[4 * (y * (image)->height / height * (image)->width + x * (image)->width / width)])
    for (size_t y = 0; y < height; y++) {
        for (size_t x = 0; x < width; x++, texel += 4) {
            memcpy(texel, colour ? TEXEL(colour) : (const uint8_t[]){255, 255, 255}, 3);
            texel[3] = TEXEL(opacity)[channel];
        }
    }
#undef TEXEL
    return joined;
}

static float number(const struct aiMaterial *material, const char *key, unsigned type, unsigned index, float usual) {
    float value;
    return !aiGetMaterialFloatArray(material, key, type, index, &value, NULL) && isfinite(value) ? value : usual;
}

static float fraction(float value) { return fminf(fmaxf(value, 0), 1); }

static const RenderTexture *image_of(Converter *converter, const struct aiMaterial *material, enum aiTextureType type) {
    struct aiString name;
    return aiGetMaterialString(material, AI_MATKEY_TEXTURE(type, 0), &name) ? NULL : find_image(converter, name.data);
}

static RenderWrap wrap_of(const struct aiMaterial *material, const char *key, unsigned type, unsigned index) {
    int mode = aiTextureMapMode_Wrap;
    aiGetMaterialIntegerArray(material, key, type, index, &mode, NULL);
    return mode == aiTextureMapMode_Wrap     ? RENDER_REPEAT
           : mode == aiTextureMapMode_Mirror ? RENDER_MIRROR
                                             : RENDER_CLAMP;
}

static const RenderTexture *texture_of(Converter *converter, const struct aiMaterial *material, enum aiTextureType type,
                                       bool is_srgb, const RenderTexture *opacity) {
    enum { GLTF_NEAREST = 9728 };
    const RenderTexture *image = image_of(converter, material, type);
    if (!image && !opacity) return NULL;
    int filter = 0;
    aiGetMaterialIntegerArray(material, AI_MATKEY_GLTF_MAPPINGFILTER_MAG(type, 0), &filter, NULL);
    RenderWrap across = wrap_of(material, AI_MATKEY_MAPPINGMODE_U(type, 0));
    RenderWrap down = wrap_of(material, AI_MATKEY_MAPPINGMODE_V(type, 0));
    bool is_new;
    char *name = formatted("%p %p %d %d %d %d", (void *)image, (void *)opacity, is_srgb, filter, across, down);
    Known *known = look_up(&converter->textures, name, &is_new);
    if (is_new) {
        RenderTexture texels = opacity ? join_opacity(image, opacity) : *image;
        known->texture = &converter->result.textures[converter->result.texture_count++];
        *known->texture =
            (RenderTexture){texels.rgba, texels.width, texels.height, {across, down}, is_srgb, filter == GLTF_NEAREST};
    }
    return known->texture;
}

/* assimp turns v upside down, and restates glTF's transform about the texture's centre. This undoes both. */
static UvMapping mapping_of(const ModelFile *file, const struct aiMaterial *material, enum aiTextureType type) {
    struct aiString name = {0};
    aiGetMaterialString(material, AI_MATKEY_NAME, &name);
    for (const Tiling *t = file->tilings; t && t < file->tilings + file->tiling_count; t++)
        if (!strcmp(t->material, name.data))
            return (UvMapping){0, {{t->scale[0], 0, t->offset[0]}, {0, -t->scale[1], 1 - t->offset[1]}}};
    int set = 0;
    aiGetMaterialIntegerArray(material, AI_MATKEY_UVWSRC(type, 0), &set, NULL);
    struct aiUVTransform t = {.mScaling = {1, 1}};
    if (file->is_gltf)
        aiGetMaterialFloatArray(material, AI_MATKEY_UVTRANSFORM(type, 0), &t.mTranslation.x,
                                &(unsigned){sizeof t / sizeof(float)});
    float c = cosf(-t.mRotation), s = sinf(-t.mRotation), across = t.mScaling.x, down = t.mScaling.y;
    float left = t.mTranslation.x - across / 2 * (s - c + 1),
          top = down / 2 * (s + c - 1) + 1 - down - t.mTranslation.y;
    return (UvMapping){(unsigned)set,
                       {{c * across, -s * down, left + s * down}, {-s * across, -c * down, top + c * down}}};
}

static void read_colour(const struct aiMaterial *from, const char *key, unsigned type, unsigned index, float *to,
                        int count) {
    struct aiColor4D colour;
    if (aiGetMaterialColor(from, key, type, index, &colour)) return;
    const float parts[] = {colour.r, colour.g, colour.b, colour.a};
    for (int i = 0; i < count; i++) to[i] = fmaxf(parts[i], 0);
}

static bool is_black(const float colour[3]) { return colour[0] + colour[1] + colour[2] == 0; }
static void whiten(float colour[3]) { colour[0] = colour[1] = colour[2] = 1; }

static void read_gltf_finish(Converter *converter, const struct aiMaterial *from, RenderMaterial *to) {
    struct aiString mode = {0};
    int shading = 0;
    aiGetMaterialString(from, AI_MATKEY_GLTF_ALPHAMODE, &mode);
    aiGetMaterialIntegerArray(from, AI_MATKEY_SHADING_MODEL, &shading, NULL);
    to->alpha = !strcmp(mode.data, "BLEND")  ? RENDER_BLENDED
                : !strcmp(mode.data, "MASK") ? RENDER_CUT_OUT
                                             : RENDER_OPAQUE;
    to->cutoff = number(from, AI_MATKEY_GLTF_ALPHACUTOFF, to->cutoff);
    to->is_unlit = shading == aiShadingMode_Unlit;
    to->transmission = number(from, AI_MATKEY_TRANSMISSION_FACTOR, 0);
    float gloss = number(from, AI_MATKEY_GLOSSINESS_FACTOR, -1); /* the older extension's materials are not metals */
    to->metallic = gloss < 0 ? number(from, AI_MATKEY_METALLIC_FACTOR, 1) : 0;
    to->roughness = gloss < 0 ? number(from, AI_MATKEY_ROUGHNESS_FACTOR, 1) : fmaxf(1 - gloss, 0.4F);
    to->maps[RENDER_MAP_METAL_ROUGHNESS] = texture_of(converter, from, aiTextureType_UNKNOWN, false, NULL);
    for (int i = 0; i < 3; i++) to->emission[i] *= number(from, AI_MATKEY_EMISSIVE_INTENSITY, 1);
}

static void read_phong_finish(const struct aiMaterial *from, bool has_opacity_map, RenderMaterial *to) {
    enum { MIRROR = 3, FRESNEL_MIRROR = 5, GLASS = 6, FRESNEL_GLASS = 7 };
    float specular[3] = {0}, opacity = fraction(number(from, AI_MATKEY_OPACITY, 1));
    int model = (int)fminf(fabsf(number(from, AI_MATKEY_OBJ_ILLUM, 2)), 100);
    read_colour(from, AI_MATKEY_COLOR_SPECULAR, specular, 3);
    float from_exponent = powf(2 / (fmaxf(number(from, AI_MATKEY_SHININESS, 0), 0) + 2), 0.25F);
    to->roughness = number(from, AI_MATKEY_ROUGHNESS_FACTOR, is_black(specular) ? 1 : from_exponent);
    to->metallic = number(from, AI_MATKEY_METALLIC_FACTOR, model == MIRROR || model == FRESNEL_MIRROR);
    /* Many exporters write a black colour beside its map. */
    if (aiGetMaterialTextureCount(from, aiTextureType_DIFFUSE) && is_black(to->colour)) whiten(to->colour);
    if (to->maps[RENDER_MAP_EMISSION] && is_black(to->emission)) whiten(to->emission);

    bool is_dark = to->colour[0] + to->colour[1] + to->colour[2] < 0.1F;
    if (to->metallic == 1 && is_dark) memcpy(to->colour, specular, sizeof specular);
    if (model == FRESNEL_GLASS || (model == GLASS && opacity < 1)) {
        to->transmission = 1;
        if (is_dark) whiten(to->colour);
    } else if (opacity < 1 || has_opacity_map) {
        to->alpha = RENDER_BLENDED;
        to->colour[3] = opacity;
    }
}

static RenderMaterial convert_material(Converter *converter, const struct aiMaterial *from) {
    RenderMaterial to = render_plain_material();
    bool is_gltf = converter->file->is_gltf;
    const RenderTexture *opacity = is_gltf ? NULL : image_of(converter, from, aiTextureType_OPACITY);
    read_colour(from, AI_MATKEY_COLOR_DIFFUSE, to.colour, is_gltf ? 4 : 3);
    read_colour(from, AI_MATKEY_COLOR_EMISSIVE, to.emission, 3);
    to.maps[RENDER_MAP_COLOUR] = texture_of(converter, from, aiTextureType_DIFFUSE, true, opacity);
    to.maps[RENDER_MAP_EMISSION] = texture_of(converter, from, aiTextureType_EMISSIVE, true, NULL);
    to.maps[RENDER_MAP_NORMAL] = texture_of(converter, from, aiTextureType_NORMALS, false, NULL);
    if (is_gltf)
        read_gltf_finish(converter, from, &to);
    else
        read_phong_finish(from, opacity, &to);
    float index = number(from, AI_MATKEY_REFRACTI, 1);
    if (index > 1) to.refractive_index = index;
    to.metallic = fraction(to.metallic);
    to.roughness = fraction(to.roughness);
    to.transmission = fraction(to.transmission);
    for (int i = 0; i < 4; i++) to.colour[i] = fraction(to.colour[i]);
    return to;
}

/* It is glTF's last, and the only one of a format that has none. Tidied OBJ defines all that it uses. */
bool is_made_up(const ModelFile *file, unsigned material) {
    const struct aiScene *scene = file->scene;
    if (file->is_gltf) return material + 1 == scene->mNumMaterials;
    return scene->mNumMaterials == 1 && (has_extension(file->path, ".ply") || has_extension(file->path, ".stl")) &&
           !aiGetMaterialTextureCount(scene->mMaterials[0], aiTextureType_DIFFUSE);
}

RenderMaterial plain_grey(void) {
    RenderMaterial material = render_plain_material();
    material.colour[0] = material.colour[1] = material.colour[2] = PLAIN_GREY;
    return material;
}

Materials convert_materials(const ModelFile *file) {
    static const enum aiTextureType types[] = {aiTextureType_DIFFUSE, aiTextureType_EMISSIVE, aiTextureType_NORMALS,
                                               aiTextureType_UNKNOWN};
    unsigned count = file->scene->mNumMaterials;
    Converter converter = {.file = file,
                           .result = {zeroed(count + 1, sizeof(RenderMaterial)), zeroed(count, sizeof(UvMapping)),
                                      zeroed(count, RENDER_MAPS * sizeof(RenderTexture)), 0}};
    /* A library may serve many models, and lack the textures of the others. */
    bool *is_used = zeroed(count, sizeof *is_used);
    for (unsigned i = 0; i < file->scene->mNumMeshes; i++) {
        if (file->scene->mMeshes[i]->mMaterialIndex >= count) stop("%s is broken: a mesh has no material", file->path);
        is_used[file->scene->mMeshes[i]->mMaterialIndex] = true;
    }
    for (unsigned i = 0; i < count; i++) {
        const struct aiMaterial *from = file->scene->mMaterials[i];
        size_t first = 0;
        while (first + 1 < sizeof types / sizeof *types && !aiGetMaterialTextureCount(from, types[first])) first++;
        bool is_real = is_used[i] && !is_made_up(file, i);
        converter.result.materials[i] = is_real ? convert_material(&converter, from) : plain_grey();
        converter.result.mappings[i] = mapping_of(file, from, types[first]);
    }
    converter.result.materials[count] = render_plain_material();
    free(is_used);
    return converter.result;
}
