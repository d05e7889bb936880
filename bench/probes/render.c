/* The time of a 1080p frame, beside OpenGL's on the same device: `lockstep run bench-render [TRIANGLES...]`.
 *
 * Both draw one lit knot with back faces culled, plain or with a trilinear sRGB texture. A frame is everything from the
 * vertex stage to a cleared and finished image on the device. The two take turns, a few frames at a time. */
#include "opengl.h"
#include "shapes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WIDTH = 1920, HEIGHT = 1080, TURNS = 3, MOST_FRAMES = 200 };

typedef struct {
    double milliseconds[TURNS * MOST_FRAMES];
    int count;
} Times;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void require(Renderer *renderer, bool succeeded) {
    if (succeeded) return;
    fprintf(stderr, "%s\n", render_error(renderer));
    exit(1);
}

/* OpenGL's turn if there is no renderer. */
static void take_turn(Renderer *renderer, const RenderView *view, Times *times) {
    double begin = now();
    for (int frame = 0; frame < MOST_FRAMES && (frame < 3 || now() - begin < 200); frame++) {
        double start = now();
        renderer ? require(renderer, render_draw(renderer, view)) : opengl_draw();
        if (frame) times->milliseconds[times->count++] = now() - start;
    }
}

static int compare(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

static double median(Times *times) {
    qsort(times->milliseconds, times->count, sizeof(double), compare);
    return times->milliseconds[times->count / 2];
}

static void measure(Renderer *renderer, double triangles, bool is_textured) {
    uint32_t rows = (uint32_t)lround(sqrt(triangles / 16));
    RenderMesh knot = make_grid(trefoil_knot, 8 * rows, rows);
    RenderTexture cells = make_cells(1024);
    RenderMaterial material = render_plain_material();
    material.maps[RENDER_MAP_COLOUR] = is_textured ? &cells : NULL;
    material.roughness = 0.4F;
    RenderScene scene = scene_of(&knot, &material);
    RenderView view = render_frame_scene(&scene, WIDTH, HEIGHT, (RenderFraming){10, 10, 35, 1.1F});
    view.cull = RENDER_CULL_BACK;
    require(renderer, render_set_scene(renderer, &scene));
    opengl_set_scene(&scene, &view, OPENGL_STANDARD, false);

    Times ours = {0}, theirs = {0};
    for (int turn = 0; turn < TURNS; turn++) take_turn(renderer, &view, &ours), take_turn(NULL, &view, &theirs);
    static uint8_t images[2][WIDTH * HEIGHT * 4];
    require(renderer, render_read(renderer, images[0]));
    opengl_read(images[1]);
    double covered = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++) covered += images[0][4 * i + 3] > 0;
    printf("| %u | %s | %.3f | %.3f | %.2f | %.0f%% | %.2f%% |\n", 2 * knot.face_count,
           is_textured ? "textured" : "plain", median(&ours), median(&theirs), median(&ours) / median(&theirs),
           100 * covered / (WIDTH * HEIGHT), 100 * agreement(images[0], images[1], WIDTH * HEIGHT));
}

int main(int argc, char **argv) {
    const char *device = getenv("LOCKSTEP_ON");
    puts(opengl_open(device && !strcmp(device, "gpu")));
    Renderer *renderer = render_create(NULL);
    puts("| Triangles | Surface | lockstep, ms | OpenGL, ms | Ratio | Covered | Within 2 "
         "|\n|---|---|---|---|---|---|---|");
    const char *const *counts = argc > 1 ? (const char *const *)argv + 1 : (const char *[]){"1e4", "1e6", NULL};
    for (; *counts; counts++)
        for (int is_textured = 0; is_textured < 2; is_textured++) measure(renderer, strtod(*counts, NULL), is_textured);
    render_destroy(renderer);
    return 0;
}
