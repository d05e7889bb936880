/* The dynamic loader's audit library (rtld-audit(7)) in every process under lockstep.
 *
 * Builds call nvcc and the linker by absolute path, and programs name CUDA's libraries by RPATH or absolute path, so
 * search paths cannot reach them all. The loader sees every one. The hook lives in a namespace of its own, and adds no
 * symbol to the program's. */
#include "hook/hook.h"

#include "base/text.h"
#include "hook/compilers.h"
#include "hook/native.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

#define EXPORT __attribute__((visibility("default")))

static char library_folder[PATH_MAX - NAME_MAX];
static bool on_cpu;

/* ld, ld.gold, x86_64-linux-gnu-ld and their like. */
static bool is_linker(const char *name) {
    static const char *const linkers[] = {"ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "mold", NULL};
    const char *dash = strrchr(name, '-');
    for (const char *const *linker = linkers; *linker; linker++)
        if (!strcmp(dash ? dash + 1 : name, *linker)) return true;
    return false;
}

static void divert_tool(int argc, char **argv, char **environment) {
    const char *name = argc ? basename(argv[0]) : "";
    char *option = !strcmp(name, "nvcc") ? HOOK_NVCC_OPTION : is_linker(name) ? HOOK_LINKER_OPTION : NULL;
    if (!strcmp(name, "ptxas") && getenv(HOOK_PTXAS_VARIABLE)) option = HOOK_PTXAS_OPTION;
    const char *real_tool = getenv(HOOK_PASS_VARIABLE);
    if (!option || (real_tool && strtol(real_tool, NULL, 10) == getpid())) return;

    char command[PATH_MAX];
    snprintf(command, sizeof command, "%s/../bin/lockstep", library_folder);
    char *args[argc + 4];
    args[0] = command;
    args[1] = option;
    args[2] = (char *)getauxval(AT_EXECFN);
    memcpy(args + 3, argv, (size_t)(argc + 1) * sizeof *argv);
    execve(command, args, environment);
    dprintf(STDERR_FILENO, "lockstep: cannot run %s, so %s will not build for lockstep\n", command, name);
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment) {
    Dl_info self;
    if (!dladdr(library_folder, &self)) return;
    int folder_length = (int)(basename(self.dli_fname) - self.dli_fname) - 1;
    snprintf(library_folder, sizeof library_folder, "%.*s", folder_length, self.dli_fname);
    const char *on = getenv("LOCKSTEP_ON");
    on_cpu = on && !strcmp(on, "cpu");
    divert_tool(argc, argv, environment);
}

EXPORT unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

/* On a GPU, the loader passes over our driver and cuBLAS, which a program that was linked for the CPU would find first.
 */
static char *search_for_gpu(const char *name, const struct link_map *requester, unsigned flag) {
    if (flag == LA_SER_ORIG && starts_with(basename(name), "libcuda.so")) notice_native_runtime(requester);
    bool is_ours = starts_with(name, library_folder) && starts_with(name + strlen(library_folder), "/cpu/");
    return flag != LA_SER_ORIG && is_ours ? NULL : (char *)name;
}

/* On the CPU, any request for a CUDA library that we have gets ours. The loader holds its lock meanwhile. */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    static char ours[PATH_MAX];
    const char *file = basename(name);
    if (!starts_with(file, "libcu")) return (char *)name;
    if (!on_cpu) return search_for_gpu(name, (const struct link_map *)*cookie, flag);
    if (flag != LA_SER_ORIG) return (char *)name;
    /* In our wheel, the names without a version are not links. */
    const char *version = strcmp(strchrnul(file, '.'), ".so") ? "" : starts_with(file, "libcuda.") ? ".1" : ".13";
    snprintf(ours, sizeof ours, "%s/%s%s%s", library_folder, starts_with(file, "libcudart.") ? "" : "cpu/", file,
             version);
    return access(ours, R_OK) == 0 ? ours : (char *)name;
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie) {
    (void)lmid, (void)cookie;
    const char *file = basename(map->l_name);
    bool is_compiler = starts_with(file, "libnvrtc.") || starts_with(file, "libnvJitLink.");
    return !on_cpu ? 0 : is_compiler ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

EXPORT uintptr_t la_symbind64(Elf64_Sym *sym, unsigned ndx, uintptr_t *refcook, uintptr_t *defcook, unsigned *flags,
                              const char *symname) {
    (void)ndx, (void)refcook, (void)defcook, (void)flags;
    return compilers_intercept(symname, sym->st_value);
}
