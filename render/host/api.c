/* The calls that take a Renderer. */
#include "renderer.h"

#include <math.h>
#include <stdlib.h>

/* The text of NAME.ptx, as the build made it. */
#define EMBED_PTX(name)                                                                                                \
    __asm__(".pushsection .rodata\n" #name "_ptx: .incbin \"" PTX_FOLDER "/" #name ".ptx\"\n.byte 0\n.popsection");    \
    extern const char name##_ptx[] __attribute__((visibility("hidden")))
EMBED_PTX(fixed);
EMBED_PTX(program);

/* Each call has the context current for its own length, and leaves the caller's as it was. */
static bool enter(Renderer *renderer) {
    if (!renderer->is_usable) return false;
    renderer->error[0] = '\0';
    TRY(renderer, cuCtxPushCurrent(renderer->context));
    return !has_failed(renderer);
}

static bool leave(Renderer *renderer) {
    cuCtxPopCurrent(&(CUcontext){0});
    return !has_failed(renderer);
}

Renderer *render_create(const char *ptx) {
    Renderer *renderer = calloc(1, sizeof *renderer);
    if (!renderer) return NULL;
    TRY(renderer, cuInit(0));
    TRY(renderer, cuDeviceGet(&renderer->device, 0));
    TRY(renderer, cuDevicePrimaryCtxRetain(&renderer->context, renderer->device));
    TRY(renderer, cuCtxPushCurrent(renderer->context));
    if (has_failed(renderer)) return renderer;
    CUdeviceptr stages = 0;
    TRY(renderer, cuModuleLoadData(&renderer->modules[MODULE_FIXED], fixed_ptx));
    TRY(renderer, cuModuleLoadData(&renderer->modules[MODULE_PROGRAM], ptx ? ptx : program_ptx));
    TRY(renderer, cuModuleGetGlobal(&stages, NULL, renderer->modules[MODULE_PROGRAM], "render_stages"));
    download(renderer, &renderer->stages, (void *)stages, sizeof renderer->stages);
    renderer->is_usable = leave(renderer);
    return renderer;
}

void render_destroy(Renderer *renderer) {
    if (renderer && renderer->context) {
        cuCtxPushCurrent(renderer->context);
        release_textures(renderer);
        for (int i = 0; i < BUFFERS; i++)
            if (renderer->buffers[i].bytes) cuMemFree(renderer->buffers[i].address);
        for (int i = 0; i < MODULES; i++)
            if (renderer->modules[i]) cuModuleUnload(renderer->modules[i]);
        leave(renderer);
        cuDevicePrimaryCtxRelease(renderer->device);
    }
    free(renderer);
}

const char *render_error(const Renderer *renderer) { return has_failed(renderer) ? renderer->error : NULL; }

bool render_set_scene(Renderer *renderer, const RenderScene *scene) {
    if (!enter(renderer)) return false;
    upload_scene(renderer, scene);
    if (has_failed(renderer)) renderer->scene = (DeviceScene){0};
    return leave(renderer);
}

static void report_progress(Renderer *renderer, const RenderView *view, unsigned done) {
    if (!view->progress) return;
    TRY(renderer, cuCtxSynchronize());
    if (!has_failed(renderer)) view->progress(view->progress_data, done);
}

/* A lattice about the pixel's centre, with a row and a column for each sample. */
static float2 sample_offset(unsigned sample, unsigned samples) {
    double golden = (sqrt(5) - 1) / 2, from_middle = sample - (samples - 1) / 2.0;
    return (float2){(float)(from_middle / samples), (float)remainder(from_middle * golden, 1)};
}

static void draw_samples(Renderer *renderer, const RenderView *view, const Frame *frame, unsigned *image) {
    enum { PATHS_X = 8, PATHS_Y = 8 };
    unsigned vertex_count, pixels = view->width * view->height;
    Mesh mesh = make_world(renderer, frame, &vertex_count);
    bool averages = view->traces_rays || view->samples > 1;
    float4 *sums = averages ? reserve_zeroed(renderer, BUFFER_SUMS, pixels, sizeof *sums) : NULL;
    Rays rays = view->traces_rays ? prepare_rays(renderer, mesh) : (Rays){0};
    rays.sums = sums;
    rays.bounces = view->bounces;

    for (unsigned sample = 0; sample < view->samples && !has_failed(renderer); sample++) {
        if (view->traces_rays) {
            Grid grid = {divide_up(view->width, PATHS_X), divide_up(view->height, PATHS_Y), PATHS_X, PATHS_Y};
            rays.sample = sample;
            LAUNCH(renderer, trace_paths, grid, &rays, frame);
        } else {
            Raster raster = {.mesh = mesh, .image = image, .cull = view->cull};
            raster.jitter = sample_offset(sample, view->samples);
            rasterise(renderer, raster, vertex_count, frame);
            if (averages) LAUNCH(renderer, add_samples, thread_for_each(pixels), &image, &sums, &pixels);
        }
        report_progress(renderer, view, sample + 1);
    }
    if (averages) LAUNCH(renderer, resolve_samples, thread_for_each(pixels), &image, &sums, &pixels, &view->samples);
}

bool render_draw(Renderer *renderer, const RenderView *view) {
    if (!enter(renderer)) return false;
    Frame frame = make_frame(renderer, view);
    renderer->pixel_count = (size_t)view->width * view->height;
    unsigned *image = reserve(renderer, BUFFER_IMAGE, renderer->pixel_count, sizeof *image);
    if (!has_failed(renderer)) draw_samples(renderer, view, &frame, image);
    TRY(renderer, cuCtxSynchronize());
    renderer->image = has_failed(renderer) ? NULL : image;
    return leave(renderer);
}

bool render_read(Renderer *renderer, uint8_t *rgba) {
    if (!enter(renderer)) return false;
    if (renderer->image)
        download(renderer, rgba, renderer->image, renderer->pixel_count * sizeof *renderer->image);
    else
        fail(renderer, "there is no image to read until render_draw has succeeded");
    return leave(renderer);
}
