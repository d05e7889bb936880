/* The program behind `lockstep render`, which has chosen the device and compiled the shaders. */
#include "files.h"
#include "staging.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    uint32_t samples, shown;
    double start;
    bool is_terminal;
} Progress;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A terminal gets a bar. A log gets a line for each quarter, once the wait is long enough to need one. */
static void show_progress(void *data, uint32_t done) {
    enum { BAR = 30, QUIET_SECONDS = 2 };
    Progress *progress = data;
    double spent = seconds_now() - progress->start;
    uint32_t step = (uint32_t)((uint64_t)done * (progress->is_terminal ? 1000 : 4) / progress->samples);
    if (progress->is_terminal ? done && step == progress->shown : step == progress->shown || spent < QUIET_SECONDS)
        return;
    progress->shown = step;
    char bar[BAR + 1] = {0};
    memset(memset(bar, '-', BAR), '#', (size_t)done * BAR / progress->samples);
    fprintf(stderr, "%slockstep: [%s] %u of %u samples", progress->is_terminal ? "\r\033[K" : "", bar, done,
            progress->samples);
    if (done && done < progress->samples) fprintf(stderr, ", %.0f s left", spent / done * (progress->samples - done));
    if (!progress->is_terminal || done == progress->samples) fputc('\n', stderr);
}

static bool is_blank(const uint8_t *rgba, size_t pixels) {
    for (size_t i = 0; i < pixels; i++)
        if (rgba[4 * i + 3]) return false;
    return true;
}

int main(int argc, char **argv) {
    Options options = parse_options(argc, argv);
    check_output(options.output);
    Contents program = {0};
    const char *problem = options.program ? read_whole(options.program, &program) : NULL;
    if (problem) stop("cannot read %s: %s", options.program, problem);
    Model model = load_model(options.mesh, options.model);
    check_output(options.output); /* again, now that the model's files are known */
    RenderView view = stage_model(&model, &options);

    Progress progress = {view.samples, 0, seconds_now(), isatty(STDERR_FILENO)};
    if (view.traces_rays) {
        view.progress = show_progress;
        view.progress_data = &progress;
        show_progress(&progress, 0);
    }
    size_t pixels = (size_t)view.width * view.height;
    uint8_t *rgba = zeroed(pixels, 4);
    Renderer *renderer = render_create(program.bytes);
    if (!renderer) stop("out of memory");
    bool is_drawn =
        render_set_scene(renderer, &model.scene) && render_draw(renderer, &view) && render_read(renderer, rgba);
    problem = is_drawn ? NULL : formatted("%s", render_error(renderer));
    render_destroy(renderer);
    if (problem && view.progress && progress.is_terminal) fputc('\n', stderr);
    if (problem) stop("cannot draw %s: %s", options.mesh, problem);

    if (is_blank(rgba, pixels))
        warn("nothing of %s is visible: it is out of view, transparent, culled or has no area", options.mesh);
    save_png(options.output, rgba, view.width, view.height);
    free(rgba);
    return 0;
}
