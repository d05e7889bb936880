/* CUDA C to PTX, by the toolkit's NVRTC. */
#include "base/bits.h"
#include "base/disk_cache.h"
#include "base/file.h"
#include "base/toolkit.h"
#include "shader/translate/translate.h"

#include <dirent.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* nvrtc.h is in a package that a small toolkit lacks. Each returns 0 for success. */
#define NVRTC_CALLS(CALL)                                                                                              \
    CALL(nvrtcCreateProgram, void **, const char *, const char *, int, const char **, const char **)                   \
    CALL(nvrtcCompileProgram, void *, int, const char **)                                                              \
    CALL(nvrtcGetProgramLogSize, void *, size_t *)                                                                     \
    CALL(nvrtcGetProgramLog, void *, char *)                                                                           \
    CALL(nvrtcGetPTXSize, void *, size_t *)                                                                            \
    CALL(nvrtcGetPTX, void *, char *)                                                                                  \
    CALL(nvrtcDestroyProgram, void **)

static struct {
#define CALL(name, ...) int (*name)(__VA_ARGS__);
    NVRTC_CALLS(CALL)
#undef CALL
} nvrtc;

/* The toolkit on PATH may be one whose NVRTC is too old for our options. */
static bool find_nvrtc(char path[PATH_MAX]) {
    return toolkit_file("lib*/libnvrtc.so.1[3-9]", path) || toolkit_file("{lib*,lib/*}/libnvrtc.so.*", path);
}

/* NVRTC would look for this library on the loader's path. */
static void open_builtins_beside(char *path) {
    struct dirent **entries = NULL;
    const char *folder = dirname(path);
    int count = scandir(folder, &entries, NULL, NULL);
    for (int i = 0; i < count; free(entries[i++])) {
        char file[PATH_MAX + NAME_MAX + 1];
        snprintf(file, sizeof file, "%s/%s", folder, entries[i]->d_name);
        if (starts_with(entries[i]->d_name, "libnvrtc-builtins.so.")) dlopen(file, RTLD_NOW);
    }
    free(entries);
}

static void open_nvrtc(void) {
    char path[PATH_MAX];
    void *library = find_nvrtc(path) ? dlopen(path, RTLD_NOW) : NULL;
    if (library) open_builtins_beside(path);
    if (!library) library = dlopen("libnvrtc.so", RTLD_NOW);
    if (!library) library = dlopen("libnvrtc.so.13", RTLD_NOW);
    if (!library) return;
#define CALL(name, ...) nvrtc.name = dlsym(library, #name);
    NVRTC_CALLS(CALL)
#undef CALL
}

static char *compile(Arena *arena, const char *source, int architecture) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_nvrtc);
    if (!nvrtc.nvrtcCreateProgram) refuse(arena, "cannot find NVRTC; set CUDA_HOME to a CUDA toolkit that has it");
    const char *options[] = {arena_format(arena, "-arch=compute_%d", architecture), "-lineinfo", "-std=c++17", "-w",
                             "-minimal"};
    void *program;
    if (nvrtc.nvrtcCreateProgram(&program, source, "runtime", 0, NULL, NULL)) refuse(arena, "out of memory");
    bool failed = nvrtc.nvrtcCompileProgram(program, COUNT_OF(options), options);
    size_t size = 0;
    (failed ? nvrtc.nvrtcGetProgramLogSize : nvrtc.nvrtcGetPTXSize)(program, &size);
    char *text = arena_alloc(arena, size + 1, 1);
    (failed ? nvrtc.nvrtcGetProgramLog : nvrtc.nvrtcGetPTX)(program, text);
    nvrtc.nvrtcDestroyProgram(&program);
    if (failed) refuse(arena, "NVRTC rejected the translated shader, which is a fault of lockstep's:\n%s", text);
    return text;
}

typedef struct {
    unsigned file, line, column;
} Position;

/* A line of an inlined function, and the site that it was last inlined at. */
typedef struct {
    Position position;
    unsigned site;
} Inlining;

typedef struct {
    Arena *arena;
    const Translation *translation;
    unsigned sites_file, last_site;
    Vec(Inlining) inlinings;
    Vec(const char *) files;
    Text out;
} Relocator;

static Inlining *inlining_at(Relocator *r, Position position) {
    vec_each(known, &r->inlinings) {
        if (!memcmp(&known->position, &position, sizeof position)) return known;
    }
    vec_push(r->arena, &r->inlinings, (Inlining){position, 0});
    return &r->inlinings.items[r->inlinings.count - 1];
}

static Position parse_position(const char *text) {
    char *at = (char *)text;
    unsigned file = strtoul(at, &at, 10), line = strtoul(at, &at, 10);
    return (Position){file, line, strtoul(at, &at, 10)};
}

static void relocate(Relocator *r, const char *operands) {
    Position position = parse_position(operands);
    const char *caller = strstr(operands, "inlined_at");
    unsigned site = position.file == r->sites_file ? position.line : 0;
    if (caller) {
        Position outer = parse_position(caller + strlen("inlined_at"));
        site = outer.file == r->sites_file ? outer.line : inlining_at(r, outer)->site;
        inlining_at(r, position)->site = site;
    }
    if (site >= r->translation->sites.count || site == r->last_site || !r->translation->sites.items[site].line) return;
    r->last_site = site;
    const Site *place = &r->translation->sites.items[site];
    uint32_t file = 0;
    while (file < r->files.count && strcmp(r->files.items[file], place->file) != 0) file++;
    if (file == r->files.count) vec_push(r->arena, &r->files, place->file);
    text_add(r->arena, &r->out, "\t.loc\t%u %u %u\n", file + 1, place->line, place->column);
}

static void add_renamed(Relocator *r, const char *line, const char *entry) {
    for (const char *name; (name = strstr(line, KERNEL_NAME)); line = name + strlen(KERNEL_NAME))
        text_add(r->arena, &r->out, "%.*s%s", (int)(name - line), line, entry);
    text_add(r->arena, &r->out, "%s\n", line);
}

/* Replaces NVRTC's line table with the shader's, and names the kernel, which C++ would not let be `main`. */
static const char *with_own_names(Arena *arena, const Translation *translation, char *ptx, const char *entry) {
    Relocator r = {.arena = arena, .translation = translation};
    char *files = strstr(ptx, "\t.file"), *sites = files ? strstr(files, SITES_FILE "\"") : NULL;
    if (sites)
        r.sites_file = strtoul((char *)memrchr(ptx, '\n', (size_t)(sites - ptx)) + strlen("\n\t.file"), NULL, 10);
    if (files) *files = '\0'; /* only debugging data follows */
    for (char *line; (line = strsep(&ptx, "\n"));) {
        if (starts_with(line, "\t.loc\t") || starts_with(line, "\t.loc "))
            relocate(&r, line + strlen("\t.loc"));
        else
            add_renamed(&r, line, entry);
    }
    for (uint32_t i = 0; i < r.files.count; i++) {
        const char *file = r.files.items[i];
        char *escaped = text_escape(arena_array(arena, char, ESCAPED_SIZE(strlen(file))), file);
        text_add(arena, &r.out, "\t.file\t%u \"%s\"\n", i + 1, escaped);
    }
    return text_of(&r.out);
}

const char *translation_to_ptx(Arena *arena, const Translation *translation, const char *entry, int architecture) {
    const char *dump = getenv("LOCKSTEP_DUMP");
    if (dump && !strcmp(dump, "hlsl")) fputs(translation->text, stderr);
    char nvrtc_path[PATH_MAX];
    uint64_t key[2], release = find_nvrtc(nvrtc_path) ? file_release(nvrtc_path) : 0;
    cache_key(arena_format(arena, "%s%d %" PRIx64, translation->text, architecture, release), key);
    size_t size;
    char *cached = disk_cache_read(key, &size);
    char *ptx = cached ? arena_string(arena, cached, size) : compile(arena, translation->text, architecture);
    if (!cached) disk_cache_write(key, ptx, strlen(ptx));
    free(cached);
    const char *named = with_own_names(arena, translation, ptx, entry);
    if (dump && !strcmp(dump, "hlsl")) fputs(named, stderr);
    return named;
}
