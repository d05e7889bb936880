/* A graphics pipeline and a path tracer, as CUDA kernels. Link with -llockstep-render.
 *
 * Space is right-handed, colours are linear, and the front of a face is the side from which it runs anticlockwise.
 * A renderer uses device 0 of whichever libcuda the process has, and serves one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
    RENDER_MOST_PIXELS = 16384,      /* along a side of an image or a texture */
    RENDER_MOST_TRIANGLES = 1 << 27, /* and vertices, after any stage */
    RENDER_MOST_SAMPLES = 1 << 20,
    RENDER_LIGHTS = 2,
};

#define RENDER_NO_CORNER UINT32_MAX

typedef struct {
    float position[3];
    float normal[3]; /* zero for the face's own */
    float uv[2];     /* (0, 0) is the top left of a texture */
    float colour[4]; /* multiplies the material's */
    float custom[4]; /* for your shaders */
} RenderVertex;

/* A convex quad, or a triangle if the last corner is RENDER_NO_CORNER. */
typedef struct {
    uint32_t corners[4];
} RenderFace;

typedef struct {
    const RenderVertex *vertices;
    const RenderFace *faces;
    uint32_t vertex_count, face_count;
} RenderMesh;

typedef enum { RENDER_REPEAT, RENDER_CLAMP, RENDER_MIRROR } RenderWrap;

typedef struct {
    const uint8_t *rgba; /* top row first */
    uint32_t width, height;
    RenderWrap wrap[2];
    bool is_srgb;
    bool is_blocky; /* the nearest texel rather than a blend */
} RenderTexture;

/* The channels are glTF's: roughness is green, and metal is blue. */
typedef enum {
    RENDER_MAP_COLOUR,
    RENDER_MAP_EMISSION,
    RENDER_MAP_METAL_ROUGHNESS,
    RENDER_MAP_NORMAL,
    RENDER_MAPS
} RenderMap;

/* Objects are drawn in this order, and in the scene's order within each kind. */
typedef enum { RENDER_OPAQUE, RENDER_CUT_OUT, RENDER_BLENDED } RenderAlpha;

typedef struct {
    float colour[4], emission[3];
    float metallic, roughness;
    float transmission, refractive_index;
    RenderAlpha alpha;
    float cutoff;                           /* of RENDER_CUT_OUT */
    const RenderTexture *maps[RENDER_MAPS]; /* NULL, or one of the scene's textures */
    bool is_unlit;
} RenderMaterial;

typedef struct {
    uint32_t mesh, material;
    float to_world[3][4];
} RenderObject;

typedef struct {
    const RenderMesh *meshes;
    const RenderTexture *textures;
    const RenderMaterial *materials;
    const RenderObject *objects;
    uint32_t mesh_count, texture_count, material_count, object_count;
} RenderScene;

typedef struct {
    float eye[3], target[3], up[3];
    float field_of_view; /* vertical, in degrees; 0 for a parallel projection */
    float height;        /* of what a parallel projection shows */
    float near, far;
} RenderCamera;

typedef struct {
    float direction[3]; /* towards the light */
    float colour[3];    /* of a white matt surface that faces it */
} RenderLight;

typedef enum { RENDER_CULL_NONE, RENDER_CULL_BACK, RENDER_CULL_FRONT } RenderCull;

typedef struct {
    uint32_t width, height;
    RenderCamera camera;
    RenderLight lights[RENDER_LIGHTS];
    float sky[3], ground[3]; /* the light from above and from below */
    float background[4];
    float centre[3], radius, time; /* for shaders: a sphere around the scene, and the moment to show */
    RenderCull cull;               /* rays ignore it */
    bool traces_rays;
    uint32_t samples, bounces;
    void (*progress)(void *data, uint32_t samples_done); /* may be NULL */
    void *progress_data;
} RenderView;

/* Where to look from. Angles are in degrees: at azimuth 0 the camera is on +z, and +y is up. */
typedef struct {
    float azimuth, elevation, field_of_view;
    float zoom; /* at 1 the scene nearly fills the image */
} RenderFraming;

typedef struct Renderer Renderer;

/* A matt white material and an untransformed object, to start from. */
RenderMaterial render_plain_material(void);
RenderObject render_plain_object(uint32_t mesh, uint32_t material);

/* A view that shows and lights the whole scene, with one sample and a transparent background. */
RenderView render_frame_scene(const RenderScene *scene, uint32_t width, uint32_t height, RenderFraming framing);

/* Places the two lights above and beside the view's camera. */
void render_place_lights(RenderView *view);

/* `ptx` is kernels/program.cu compiled with your shaders, or NULL for the standard ones. Returns NULL only when out
 * of memory; if the device or the program cannot be used, render_error says why and every other call fails. */
Renderer *render_create(const char *ptx);
void render_destroy(Renderer *renderer);

/* Why the last call failed, or NULL. */
const char *render_error(const Renderer *renderer);

/* Copies the scene to the device, in place of the last one. */
bool render_set_scene(Renderer *renderer, const RenderScene *scene);

/* Runs every stage and waits. The image stays on the device. */
bool render_draw(Renderer *renderer, const RenderView *view);

/* Copies out the last image: 4 bytes a pixel, sRGB with straight alpha, top row first. */
bool render_read(Renderer *renderer, uint8_t *rgba);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
