/* Reads a model file with assimp. */
#pragma once

#include "../host/space.h"

#include <assimp/scene.h>

/* How an MTL material repeats its colour map, which assimp does not say. */
typedef struct {
    const char *material;
    double scale[3], offset[3];
} Tiling;

typedef struct {
    const struct aiScene *scene;
    const char *path;
    bool is_obj, is_gltf;
    bool is_smooth; /* it has no normals, and all its faces are in smoothing groups */
    Vector origin;  /* the scene has a point p of the file at (p - origin) * scale */
    double scale;
    Tiling *tilings;
    size_t tiling_count;
} ModelFile;

/* Stops with a message if the file is broken. `smooths` gives normals to meshes that have none. */
ModelFile read_model_file(const char *path, bool smooths);
void release_model_file(ModelFile *file);

/* Of a surface whose file gives it no colour. */
#define PLAIN_GREY 0.5F

/* Whether floats can hold the detail of something within these bounds, and the areas of its triangles. */
static inline bool suits_floats(Bounds bounds) {
    double radius = radius_of(bounds);
    if (!(radius > 0 && isfinite(radius))) return true; /* nothing would help */
    return radius > 1e-3 && radius < 1e6 && length(centre_of(bounds)) < 50 * radius;
}
