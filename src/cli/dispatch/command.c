/* lockstep dispatch */
#include "base/bits.h"
#include "cli/commands.h"
#include "cli/dispatch/dispatch.h"
#include "cli/environment.h"
#include "cli/run_options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const Option options[] = {
    {'G', "groups", "X[,Y,Z]", "how many groups of threads to start"},
    {'i', "in", "NAME=FILE", "fill a buffer, texture or constant from a .npy, .png or .bin file"},
    {'w', "out", "NAME=FILE", "write a buffer or texture to such a file, if all goes well"},
    {'s', "set", "NAME=VALUE", "set a constant, as in 0,-9.8,0, or a sampler, as in point,wrap"},
    {'z', "size", "NAME=SIZE", "the elements of what has no input, as in 1000 or 640x480"},
    {'E', "E entry", "NAME", "the entry point, if there are several and none is main"},
    {'D', "D define", "NAME[=VALUE]", "define a macro"},
    {'I', "I include", "FOLDER", "look for included files there too"},
    {'r', "row-major", NULL, "store matrices by rows unless they say otherwise"},
    {'6', "enable-16bit-types", NULL, "give half and min16float 16 bits rather than 32"},
    {0},
};

static Assignment parse_assignment(const char *option, const char *text, const char *value) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1]) quit("%s takes NAME=%s, not `%s`", option, value, text);
    return (Assignment){text_format("%.*s", (int)(equals - text), text), equals + 1};
}

/* Up to three whole numbers between commas or x. Returns how many, or 0 if the text is something else. */
static uint32_t parse_sizes(const char *text, uint32_t sizes[3]) {
    for (uint32_t count = 0; count < 3;) {
        char *end;
        text += strspn(text, " ");
        unsigned long long size = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || size > UINT32_MAX) return 0;
        sizes[count++] = (uint32_t)size;
        if (!*end) return count;
        if (!strchr(",x", *end)) return 0;
        text = end + 1;
    }
    return 0;
}

static void take_file(Dispatch *dispatch, bool is_input, const char *text) {
    const char *option = is_input ? "--in" : "--out";
    Assignment given = parse_assignment(option, text, "FILE");
    Binding *binding = dispatch_binding(dispatch, given.name);
    ArrayFile *file = is_input ? &binding->in : &binding->out;
    if (file->path) quit("`%s` is given to %s twice", given.name, option);
    /* A shell leaves the ~ in NAME=~/FILE alone, unless it is Bash. */
    if (starts_with(given.value, "~/") && getenv("HOME"))
        given.value = text_format("%s%s", getenv("HOME"), given.value + 1);
    *file = array_file(given.name, given.value);
}

static void take_size(Dispatch *dispatch, const char *text) {
    Assignment given = parse_assignment("--size", text, "SIZE");
    Extent *size = &dispatch_binding(dispatch, given.name)->size;
    uint32_t lengths[3];
    size->rank = parse_sizes(given.value, lengths);
    if (!size->rank) quit("the size of `%s` must be like 1000 or 640x480, not `%s`", given.name, given.value);
    for (uint32_t i = 0; i < size->rank; i++) size->lengths[size->rank - 1 - i] = lengths[i];
}

static int run(int argc, char **argv) {
    Dispatch dispatch = {.groups = {1, 1, 1}};
    Words defines = {0}, folders = {0};
    bool has_groups = false;
    for (int next = 1; next < argc;) {
        switch (option_take(options, argc, argv, &next)) {
        case 'G':
            has_groups = parse_sizes(optarg, dispatch.groups);
            if (!has_groups) quit("--groups takes one to three whole numbers, as in 64 or 8,8,1, not `%s`", optarg);
            break;
        case 'i': take_file(&dispatch, true, optarg); break;
        case 'w': take_file(&dispatch, false, optarg); break;
        case 's': vec_push(&command_arena, &dispatch.assignments, parse_assignment("--set", optarg, "VALUE")); break;
        case 'z': take_size(&dispatch, optarg); break;
        case 'E': dispatch.options.entry = optarg; break;
        case 'D': words_add(&defines, optarg); break;
        case 'I': words_add(&folders, optarg); break;
        case 'r': dispatch.options.row_major = true; break;
        case '6': dispatch.options.enable_16_bit_types = true; break;
        default:
            if (device_option_take(argc, argv, &next)) break;
            if (dispatch.path || *argv[next] == '-')
                quit("dispatch cannot use `%s`; see `lockstep dispatch --help`", argv[next]);
            dispatch.path = argv[next++];
        }
    }
    if (!dispatch.path) quit("dispatch needs a shader; see `lockstep dispatch --help`");
    if (!has_groups) quit("dispatch needs --groups, the number of groups of threads to start");
    dispatch.options.defines = defines.items;
    dispatch.options.include_folders = folders.items;
    setenv("LOCKSTEP_ON", device_is_cpu() ? "cpu" : "gpu", 1);

    dispatch_run(&dispatch);
    return 0;
}

const Command dispatch_command = {
    .name = "dispatch",
    .run = run,
    .purpose = "run an HLSL compute shader on files",
    .usage = "SHADER.hlsl --groups X[,Y,Z] [--in NAME=FILE]... [--out NAME=FILE]... [--set NAME=VALUE]...",
    .description = "Runs a compute shader once, with its resources bound by name to files.\n"
                   "A name given to both --in and --out is read, updated and written.",
    .options = {options, device_options},
    .examples = "lockstep dispatch blur.hlsl --groups 40,30 --in source=a.png --out target=b.png\n"
                "lockstep dispatch scale.hlsl --groups 4 --in data=a.npy --out data=b.npy --set factor=2\n"
                "lockstep check dispatch sum.hlsl --groups 4 --in values=a.npy --out sums=b.npy",
    .notes =
        "An output with no input starts as zeros. Without --size it has the size of the largest input, or an element\n"
        "for each thread if that input is smaller. An append buffer is cut to what was appended.",
};
