#include "shader/front/slang.h"

#include "base/bits.h"
#include "base/own_object.h"
#include "shader/front/file_system.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

EMBED_TEXT(slang_prelude, "front/prelude.hlsl");

/* The part of slang.h that we use. That header is C++, and the wheel lacks it. */
enum { LANGUAGE_SLANG = 1, STAGE_COMPUTE = 6 };

#define SLANG_CALLS(CALL)                                                                                              \
    CALL(void *, spCreateSession, const char *)                                                                        \
    CALL(void *, spCreateCompileRequest, void *)                                                                       \
    CALL(void, spDestroyCompileRequest, void *)                                                                        \
    CALL(SlangResult, spProcessCommandLineArguments, void *, const char *const *, int)                                 \
    CALL(void, spSetFileSystem, void *, FileSystem *)                                                                  \
    CALL(void, spAddSearchPath, void *, const char *)                                                                  \
    CALL(void, spAddPreprocessorDefine, void *, const char *, const char *)                                            \
    CALL(int, spAddTranslationUnit, void *, int, const char *)                                                         \
    CALL(void, spAddTranslationUnitSourceString, void *, int, const char *, const char *)                              \
    CALL(int, spAddEntryPoint, void *, int, const char *, int)                                                         \
    CALL(SlangResult, spCompile, void *)                                                                               \
    CALL(const char *, spGetDiagnosticOutput, void *)                                                                  \
    CALL(SlangResult, spGetTargetCodeBlob, void *, int, Blob **)                                                       \
    CALL(void *, spGetReflection, void *)                                                                              \
    CALL(SlangResult, spReflection_ToJson, void *, void *, Blob **)

static struct {
#define CALL(Result, name, ...) Result (*name)(__VA_ARGS__);
    SLANG_CALLS(CALL)
#undef CALL
} slang;

/* A session serves one thread at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *session;

static void open_session(Arena *arena) {
    void *library = dlopen(arena_format(arena, "%s/slang/" SLANG_LIBRARY, own_object_folder()), RTLD_NOW);
    if (!library) refuse(arena, "cannot load Slang, which compiles HLSL: %s; `make` installs it", dlerror());
#define CALL(Result, name, ...)                                                                                        \
    slang.name = dlsym(library, #name);                                                                                \
    if (!slang.name) refuse(arena, "this Slang has no " #name);
    SLANG_CALLS(CALL)
#undef CALL
    session = slang.spCreateSession(NULL);
    if (!session) refuse(arena, "Slang could not start");
}

Source *slang_source(SlangJob *job, const char *path) {
    vec_each(known, &job->sources) {
        if (!strcmp((*known)->asked_path, path)) return *known;
    }
    Source *source = source_read(job->arena, path);
    if (source->path) adapt_dialect(job->arena, source, job->options, &job->defaults);
    vec_push(job->arena, &job->sources, source);
    return source;
}

typedef struct {
    SlangJob *job;
    const char *entry;
    void *request;
    bool succeeded;
    FileSystem *files;
} Run;

/* Each line is a code, a severity, a path, two positions and a message, between tabs. A "span" adds detail. */
static void parse_diagnostics(SlangJob *job, const char *output) {
    enum { CODE, SEVERITY, PATH, LINE, COLUMN, END_LINE, END_COLUMN, MESSAGE, FIELDS };
    char *rest = arena_format(job->arena, "%s", output);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *fields[FIELDS];
        int count = 0;
        while (count < MESSAGE && strchr(line, '\t')) fields[count++] = strsep(&line, "\t");
        if (!*line) continue;
        Diagnostic diagnostic = {"", "note", "", line, 0, 0};
        if (count == MESSAGE)
            diagnostic = (Diagnostic){fields[CODE],
                                      fields[SEVERITY],
                                      fields[PATH],
                                      line,
                                      strtoul(fields[LINE], NULL, 10),
                                      strtoul(fields[COLUMN], NULL, 10)};
        Diagnostic *last = job->diagnostics.count ? &job->diagnostics.items[job->diagnostics.count - 1] : NULL;
        if (strcmp(diagnostic.severity, "span") != 0)
            vec_push(job->arena, &job->diagnostics, diagnostic);
        else if (last && last->line == diagnostic.line && last->column == diagnostic.column)
            last->message = line;
    }
}

static void set_options(Run *run) {
    const LockstepShaderOptions *options = run->job->options;
    const char *arguments[] = {"-target",
                               "spirv",
                               "-O0",
                               "-g1",
                               "-fvk-use-dx-layout",
                               "-fspv-reflect",

                               "-unscoped-enum",
                               "-ignore-capabilities",
                               "-enable-machine-readable-diagnostics",
                               options->row_major ? "-matrix-layout-row-major" : "-matrix-layout-column-major",
                               run->entry ? "-skip-spirv-validation" : "-no-codegen"};
    slang.spProcessCommandLineArguments(run->request, arguments, COUNT_OF(arguments));
    if (options->enable_16_bit_types) slang.spAddPreprocessorDefine(run->request, "__HLSL_ENABLE_16_BIT", "1");
    for (const char *const *define = options->defines; define && *define; define++) {
        char *value = arena_format(run->job->arena, "%s", *define), *name = strsep(&value, "=");
        slang.spAddPreprocessorDefine(run->request, name, value ? value : "1");
    }
    for (const char *const *folder = options->include_folders; folder && *folder; folder++)
        slang.spAddSearchPath(run->request, *folder);
}

static char *take_blob(Run *run, SlangResult result, Blob *blob, size_t *size) {
    if (result < 0 || !blob) refuse(run->job->arena, "Slang made nothing of %s", run->job->path);
    *size = blob->methods->size(blob);
    char *bytes = arena_string(run->job->arena, blob->methods->bytes(blob), *size);
    blob->methods->release(blob);
    return bytes;
}

static void take_results(Run *run) {
    SlangJob *job = run->job;
    Blob *blob = NULL;
    SlangResult result = slang.spReflection_ToJson(slang.spGetReflection(run->request), run->request, &blob);
    job->reflection = take_blob(run, result, blob, &(size_t){0});
    if (!run->entry) return;
    result = slang.spGetTargetCodeBlob(run->request, 0, &blob);
    job->code = take_blob(run, result, blob, &job->code_size);
}

static void compile(Arena *arena, void *data) {
    Run *run = data;
    SlangJob *job = run->job;
    if (!session) open_session(arena);
    run->request = slang.spCreateCompileRequest(session);
    set_options(run);
    slang.spSetFileSystem(run->request, run->files);
    /* Slang's own language scopes a loop's variable as HLSL 2021 does. */
    int unit = slang.spAddTranslationUnit(run->request, LANGUAGE_SLANG, "shader");
    slang.spAddTranslationUnitSourceString(run->request, unit, "prelude",
                                           arena_format(arena, "%s#include \"" SHADER_ALIAS "\"\n", slang_prelude));
    if (run->entry) slang.spAddEntryPoint(run->request, unit, run->entry, STAGE_COMPUTE);
    run->succeeded = slang.spCompile(run->request) >= 0;
    parse_diagnostics(job, slang.spGetDiagnosticOutput(run->request));
    if (run->succeeded) take_results(run);
}

bool slang_run(SlangJob *job, const char *entry) {
    Run run = {.job = job, .entry = entry, .files = file_system_make(job)};
    job->diagnostics.count = 0;
    pthread_mutex_lock(&lock);
    bool finished = attempt(job->arena, compile, &run);
    if (run.request) slang.spDestroyCompileRequest(run.request);
    pthread_mutex_unlock(&lock);
    if (!finished || run.files->has_failed) refuse(job->arena, "%s", arena_format(job->arena, "%s", lockstep_error()));
    return run.succeeded;
}
