/* A file's materials and textures, as the renderer takes them. */
#pragma once

#include "lockstep_render.h"
#include "reader.h"

/* Which texture coordinates a material reads, and how it transforms them. All its maps follow its first. */
typedef struct {
    unsigned set;
    float rows[2][3];
} UvMapping;

typedef struct {
    RenderMaterial *materials; /* the file's, and then a plain white one */
    UvMapping *mappings;
    RenderTexture *textures;
    uint32_t texture_count;
} Materials;

Materials convert_materials(const ModelFile *file);

/* Whether assimp has added the material for meshes that name none. It then becomes plain_grey(). */
bool is_made_up(const ModelFile *file, unsigned material);
RenderMaterial plain_grey(void);
