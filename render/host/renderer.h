/* The renderer's state, and its use of the device.
 *
 * A failure sticks until the API call returns: every later operation does nothing, and what it reads back is zero. So
 * a stage is written as a plain list of steps. */
#pragma once

#include "../kernels/records.h"

#include <cuda.h>
#include <stddef.h>

typedef enum {
#define KERNEL(name, module) KERNEL_##name,
#include "kernels.def"
#undef KERNEL
    KERNELS
} Kernel;

typedef enum { MODULE_FIXED, MODULE_PROGRAM, MODULES } Module;

enum { SCAN_LEVELS = 4 }; /* SCAN_GROUP to this power exceeds RENDER_MOST_TRIANGLES */

/* Device memory that is kept from frame to frame. */
typedef enum {
    BUFFER_LOCAL_VERTICES,
    BUFFER_OBJECTS,
    BUFFER_BATCHES,
    BUFFER_FACES,
    BUFFER_MATERIALS,
    BUFFER_MIPMAP,
    BUFFER_WORLD_VERTICES,
    BUFFER_DIVISIONS,
    BUFFER_FIRST_VERTICES,
    BUFFER_FIRST_TRIANGLES,
    BUFFER_TESSELLATED_VERTICES,
    BUFFER_TESSELLATED_TRIANGLES,
    BUFFER_EMITTED_VERTICES,
    BUFFER_EMITTED_TRIANGLES,
    BUFFER_CLIP_POSITIONS,
    BUFFER_PROJECTED,
    BUFFER_SPANS,
    BUFFER_LARGE,
    BUFFER_POLYGONS,
    BUFFER_POLYGON_OF,
    BUFFER_BINS,
    BUFFER_ENTRIES,
    BUFFER_NEAREST,
    BUFFER_DEPTHS,
    BUFFER_FACETS,
    BUFFER_NODES,
    BUFFER_SUMS,
    BUFFER_IMAGE,
    BUFFER_BLOCK_SUMS,
    BUFFERS = BUFFER_BLOCK_SUMS + SCAN_LEVELS
} Buffer;

typedef struct {
    CUmipmappedArray levels;
    Texture texture;
} DeviceTexture;

/* The scene as the first stage takes it. */
typedef struct {
    const Vertex *vertices;
    const Object *objects;
    const Batch *batches;
    const Material *materials;
    void *faces; /* each a Face if the shaders tessellate, and else a Triangle */
    unsigned batch_count, vertex_count, face_count;
    bool needs_order; /* some fragment may be translucent */
} DeviceScene;

struct Renderer {
    CUdevice device;
    CUcontext context;
    CUmodule modules[MODULES];
    CUfunction kernels[KERNELS];
    Stages stages;
    bool is_usable;
    struct {
        CUdeviceptr address;
        size_t bytes;
    } buffers[BUFFERS];
    DeviceTexture *textures;
    unsigned texture_count;
    DeviceScene scene;
    unsigned *image; /* NULL until a frame is whole */
    size_t pixel_count;
    char error[512];
};

static inline bool has_failed(const Renderer *renderer) { return renderer->error[0]; }
void fail(Renderer *renderer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Makes a Driver API call unless something has failed already. */
#define TRY(renderer, call) (has_failed(renderer) ? (void)0 : note_result(renderer, call, #call))
void note_result(Renderer *renderer, CUresult result, const char *call);

/* Host memory, zeroed; NULL on failure. */
void *allocate(Renderer *renderer, size_t count, size_t size);

/* Gives a buffer room for `count` items, and its device address. What it held is lost. */
void *reserve(Renderer *renderer, Buffer buffer, size_t count, size_t size);
void *reserve_zeroed(Renderer *renderer, Buffer buffer, size_t count, size_t size);
void *upload(Renderer *renderer, Buffer buffer, const void *items, size_t count, size_t size);
void download(Renderer *renderer, void *target, const void *device_source, size_t bytes);

typedef struct {
    unsigned blocks_x, blocks_y, threads_x, threads_y;
} Grid;

static inline unsigned divide_up(unsigned count, unsigned size) { return (count + size - 1) / size; }
static inline Grid thread_for_each(unsigned count) { return (Grid){divide_up(count, GROUP), 1, GROUP, 1}; }
static inline Grid warp_for_each(unsigned count) { return (Grid){count, 1, WARP, 1}; }

/* The arguments are pointers to the kernel's own. An empty grid does nothing. */
#define LAUNCH(renderer, name, grid, ...) launch(renderer, KERNEL_##name, grid, (const void *[]){__VA_ARGS__})
void launch(Renderer *renderer, Kernel kernel, Grid grid, const void **arguments);

void upload_scene(Renderer *renderer, const RenderScene *scene);
void upload_textures(Renderer *renderer, const RenderScene *scene);
void release_textures(Renderer *renderer);

/* Fails if the view makes no sense. */
Frame make_frame(Renderer *renderer, const RenderView *view);

/* Runs the vertex, tessellation and geometry stages. */
Mesh make_world(Renderer *renderer, const Frame *frame, unsigned *vertex_count);

/* Draws one sample of each pixel into `image`. */
void rasterise(Renderer *renderer, Raster raster, unsigned vertex_count, const Frame *frame);

/* Builds the hierarchy that rays search. */
Rays prepare_rays(Renderer *renderer, Mesh mesh);
