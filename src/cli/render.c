/* lockstep render: chooses the device, compiles the user's shaders, and runs the program that render/ builds. */
#include "cli/driver.h"
#include "cli/environment.h"
#include "cli/run_options.h"
#include "cli/scratch.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { KEY_OUTPUT = 'o', KEY_SHADERS = 'P' };

static const Option render_options[] = {
    {KEY_OUTPUT, "o output", "FILE", "the PNG image to write; it is replaced only on success"},
    {KEY_SHADERS, "shaders", "FILE", "replace stages with the __device__ functions in a .cu file"},
#define OPTION(key, name, value, help) {key, name, value, help},
#include "../../render/command/options.def"
#undef OPTION
    {0},
};

/* Returns a path to the PTX, which outlasts both this program and the cache's copy. */
static const char *compile_shaders(const char *shaders, bool traces_rays) {
    char path[PATH_MAX];
    if (!realpath(shaders, path)) quit("cannot read %s: %s", shaders, strerror(errno));

    const char *kernels = own_path("share/render/kernels");
    Program program = {0};
    words_add(&program.sources, text_format("%s/program.cu", kernels));
    words_add_all(&program.flags, (const char *[]){"-ptx", "-arch=compute_75", "-DRENDER_USER_SHADERS", "-I", kernels,
                                                   "-include", "shader.cuh", "-include", path, NULL});
    if (!traces_rays) words_add(&program.flags, "-DRENDER_WITHOUT_RAYS");
    program_open(&program);
    scratch_remove_if_interrupted(program.scratch);
    const char *built, *ptx = program_build(&program, &built) ? NULL : read_file(built);
    program_close(&program);
    if (!ptx) quit("the shaders in %s do not compile; %s/standard.cuh shows what each stage takes", shaders, kernels);

    int copy = memfd_create("shaders.ptx", 0);
    if (copy < 0 || dprintf(copy, "%s", ptx) < 0) quit("cannot keep the compiled shaders: %s", strerror(errno));
    return text_format("/proc/self/fd/%d", copy);
}

static int run(int argc, char **argv) {
    Words args = {0};
    words_add(&args, own_path("lib/render-command"));
    const char *shaders = NULL;
    bool names_model = false;
    int next = 1;
    while (next < argc && strcmp(argv[next], "--")) {
        int first = next, device_key = device_option_take(argc, argv, &next);
        names_model |= device_key == 'g';
        if (device_key) continue;
        int key = option_take(render_options, argc, argv, &next);
        if (!key && *argv[next++] == '-') quit("render has no option `%s`; see `lockstep render --help`", argv[first]);
        if (key == KEY_SHADERS) shaders = optarg;
        while (key != KEY_SHADERS && first < next) words_add(&args, argv[first++]);
    }
    driver_choose(names_model);
    environment_enter();
    if (shaders)
        words_add(&args, text_format("--ptx=%s", compile_shaders(shaders, words_contain(&args, "--ray-trace"))));
    words_add_all(&args, (const char *const *)argv + next);
    execute(args.items[0], args.items);
}

const Command render_command = {
    .name = "render",
    .run = run,
    .purpose = "draw a mesh with a graphics pipeline or a ray tracer made of kernels",
    .usage = "MESH -o IMAGE.png [OPTIONS]",
    .description = "Draws an OBJ, glTF or GLB file. By default it is framed and lit, on a transparent background.",
    .options = {render_options, device_options},
    .examples = "lockstep render teapot.obj -o teapot.png --samples 8\n"
                "lockstep render chair.glb -o chair.png --ray-trace --floor --samples 64\n"
                "lockstep profile lockstep render teapot.obj -o teapot.png",
    .notes = "A file of shaders defines any of vertex_shader, tessellation_control, tessellation_evaluation,\n"
             "geometry_shader, projection_shader, surface_shader and fragment_shader. See share/render/examples.\n"
             "The exit status is 0, or 125 on any failure.",
};
