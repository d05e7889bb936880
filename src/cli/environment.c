#include "cli/environment.h"

#include "base/nvidia_driver.h"
#include "base/toolkit.h"
#include "cli/opencl.h"
#include "hook/hook.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *find_nvcc(void) {
    char path[PATH_MAX];
    return toolkit_program("nvcc", path) ? text_format("%s", path) : NULL;
}

const char *require_nvcc(void) {
    const char *nvcc = find_nvcc();
    if (!nvcc)
        quit(
            "cannot find nvcc; put it on PATH. lockstep's wheel installs one, and so does `make` in its source folder");
    return nvcc;
}

bool is_in_wheel(const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) && strstr(real, "/nvidia/cu1");
}

/* Within a run on the CPU, this process sees our driver, but the programs that it starts for a GPU will not. */
const char *gpu_problem(int least_version) {
    NvidiaDriver nvidia = nvidia_driver_load(least_version);
    return nvidia.library || nvidia.is_shadowed ? NULL : text_format("%s", nvidia.problem);
}

bool device_is_cpu(void) {
    const char *on = getenv("LOCKSTEP_ON");
    if (on && is_one_of(on, "cpu gpu")) return !strcmp(on, "cpu");
    if (on && *on && strcmp(on, "auto")) quit("--on and LOCKSTEP_ON take auto, cpu or gpu, not `%s`", on);
    return gpu_problem(NVIDIA_CUDA_13_DRIVER) != NULL;
}

/* Takes `entry` out of a colon-separated variable, and keeps empty entries: they stand for the current folder. */
static void list_remove(const char *variable, const char *entry) {
    if (!getenv(variable)) return;
    char *rest = text_format("%s", getenv(variable));
    const char *kept = NULL;
    for (const char *item; (item = strsep(&rest, ":"));)
        if (strcmp(item, entry)) kept = kept ? text_format("%s:%s", kept, item) : item;
    setenv(variable, kept ? kept : "", 1);
}

static void list_prepend(const char *variable, const char *entry) {
    list_remove(variable, entry);
    const char *rest = getenv(variable);
    setenv(variable, rest && *rest ? text_format("%s:%s", entry, rest) : entry, 1);
}

/* Leaves the order as it is if the entry is there already. */
static void list_append(const char *variable, const char *entry) {
    const char *list = getenv(variable);
    Words entries = {0};
    words_split(&entries, list, ":");
    if (!words_contain(&entries, entry)) setenv(variable, text_format("%s:%s", list, entry), 1);
}

void environment_enter(void) {
    if (strpbrk(own_path(""), ":;"))
        quit("the loader cannot search %s, whose name has a colon or semicolon; move lockstep", own_path("lib"));
    bool on_cpu = device_is_cpu();
    setenv("LOCKSTEP_ON", on_cpu ? "cpu" : "gpu", 1);
    list_prepend("LD_AUDIT", own_path("lib/" HOOK_LIBRARY));
    list_prepend("LD_LIBRARY_PATH", own_path("lib"));
    if (on_cpu)
        list_prepend("LD_LIBRARY_PATH", own_path("lib/cpu"));
    else
        list_remove("LD_LIBRARY_PATH", own_path("lib/cpu"));

    const char *nvcc = find_nvcc();
    if (nvcc && is_in_wheel(nvcc))
        list_append("LD_LIBRARY_PATH", text_format("%s/lib", path_folder(path_folder(nvcc))));
    setenv("PATH", "/usr/bin:/bin", 0);
    if (nvcc) list_append("PATH", path_folder(nvcc));
    list_append("PATH", own_path("bin"));
    opencl_enter();
}
