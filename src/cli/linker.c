/* The linker as it runs under lockstep: NVIDIA's runtime, static or shared, is swapped for ours. */
#include "cli/commands.h"
#include "cli/environment.h"
#include "hook/hook.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

static bool is_runtime(const char *arg) {
    return is_one_of(arg, "-lcudart -lcudart_static -l:libcudart_static.a") ||
           is_one_of(path_name(arg), "libcudart_static.a libcudart.so libcudart.so.12 libcudart.so.13");
}

/* A library that lib/cpu has its own version of. */
static bool is_device_library(const char *arg) {
    return is_one_of(arg, "-lcuda -lcublas") || is_one_of(path_name(arg), "libcuda.so libcublas.so");
}

static Words expand_response_files(const char *const *argv) {
    Words args = {0};
    for (; *argv; argv++) {
        const char *text = **argv == '@' ? read_file(*argv + 1) : NULL;
        if (text)
            words_unquote(&args, text);
        else
            words_add(&args, *argv);
    }
    return args;
}

/* The library folder of the toolkit that this link draws on, or NULL. */
static const char *toolkit_folder(const Words *args) {
    vec_each(arg, args) {
        const char *folder = starts_with(*arg, "-L") ? *arg + 2 : is_runtime(*arg) ? path_folder(*arg) : NULL;
        if (folder && path_exists(text_format("%s/libcudart_static.a", folder))) return folder;
    }
    return NULL;
}

static const char *matching_runtime(const char *toolkit) {
    bool is_12 = toolkit && path_exists(text_format("%s/libcudart.so.12", toolkit));
    return own_path(is_12 ? "lib/libcudart.so.12" : "lib/libcudart.so.13");
}

/* Whether the output can depend on a shared library. */
static bool is_dynamic(const Words *args) {
    vec_each(arg, args) {
        if (is_one_of(*arg, "-shared --shared -dynamic-linker --dynamic-linker") ||
            starts_with(*arg, "--dynamic-linker="))
            return true;
    }
    return false;
}

static void add_shared(Words *args, const char *library) {
    words_add_all(args, (const char *[]){"--push-state", "-Bdynamic", library, "--pop-state", NULL});
}

static void add_run_path(Words *args, const char *folder) {
    words_add_all(args, (const char *[]){"--enable-new-dtags", "-rpath", folder, NULL});
}

/* NVIDIA's wheels hold libnvrtc.so.13, and no link to it that -lnvrtc would find. */
static const char *with_version(const char *arg, const char *toolkit) {
    if (!starts_with(arg, "-l") || !toolkit || !is_in_wheel(toolkit) || (is_device_library(arg) && device_is_cpu()))
        return arg;
    const char *prefix = text_format("lib%s.so.", arg + 2);
    DIR *listing = opendir(toolkit);
    for (struct dirent *file; listing && (file = readdir(listing));)
        if (starts_with(file->d_name, prefix)) arg = text_format("-l:%s", file->d_name);
    if (listing) closedir(listing);
    return arg;
}

/* Empty if the link has nothing to do with CUDA. */
static Words rewrite(const Words *given) {
    Words args = {0};
    const char *toolkit = toolkit_folder(given);
    bool uses_runtime = false, uses_device_library = false;
    vec_each(arg, given) {
        bool is_input = arg > given->items && !is_one_of(arg[-1], "-o -soname -h");
        uses_device_library |= is_input && is_device_library(*arg);
        if (is_input && is_runtime(*arg)) {
            uses_runtime = true;
            add_shared(&args, matching_runtime(toolkit));
        } else {
            words_add(&args, with_version(*arg, toolkit));
        }
    }
    if (!uses_runtime && !uses_device_library) return (Words){0};

    /* Our folders come before the build's own, which may name the toolkit's. */
    Words result = {0};
    words_add(&result, args.items[0]);
    if (uses_runtime) add_run_path(&result, own_path("lib"));
    if (uses_device_library && device_is_cpu()) add_run_path(&result, own_path("lib/cpu"));
    words_add_all(&result, args.items + 1);
    /* Since CUDA 13 a launch needs the C++ runtime, which older builds that link with a C compiler do not name. */
    if (uses_runtime)
        words_add_all(&result,
                      (const char *[]){"--push-state", "--as-needed", "-l:libstdc++.so.6", "--pop-state", NULL});
    if (toolkit && is_in_wheel(toolkit)) add_run_path(&result, toolkit);
    /* For a toolkit that comes without a driver stub or cuBLAS. */
    words_add(&result, text_format("-L%s", own_path("lib/cpu")));
    const char *inputs_file = getenv(LINK_INPUTS_VARIABLE);
    if (inputs_file) words_add(&result, text_format("--dependency-file=%s", inputs_file));
    return result;
}

int wrap_linker(const char *tool, const char *const *argv) {
    Words given = expand_response_files(argv);
    Words rewritten = is_dynamic(&given) ? rewrite(&given) : (Words){0};
    hook_pass_through();
    execute(tool, rewritten.count ? rewritten.items : argv);
}
