#include "reader.h"

#include "files.h"
#include "gltf_packing.h"
#include "gltf_text.h"
#include "obj_text.h"
#include "support.h"

#include <assimp/cfileio.h>
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

/* assimp opens a file many times, and gets the same prepared bytes each time. */
typedef struct {
    const char *name;
    Contents contents;
} Source;

typedef struct {
    ModelFile file;
    Source *sources;
    size_t source_count, bytes;
    const char *missing; /* the first file that could not be opened */
} Reading;

typedef struct {
    struct aiFile file;
    Contents contents;
    size_t position;
} Stream;

static size_t stream_read(struct aiFile *file, char *target, size_t size, size_t count) {
    Stream *stream = (Stream *)file;
    size_t left = size ? (stream->contents.size - stream->position) / size : 0;
    if (count > left) count = left;
    memcpy(target, stream->contents.bytes + stream->position, count * size);
    stream->position += count * size;
    return count;
}

static size_t stream_tell(struct aiFile *file) { return ((Stream *)file)->position; }
static size_t stream_size(struct aiFile *file) { return ((Stream *)file)->contents.size; }

static aiReturn stream_seek(struct aiFile *file, size_t offset, enum aiOrigin origin) {
    size_t start = origin == aiOrigin_SET ? 0 : origin == aiOrigin_CUR ? stream_tell(file) : stream_size(file);
    if (start + offset > stream_size(file)) return aiReturn_FAILURE;
    ((Stream *)file)->position = start + offset;
    return aiReturn_SUCCESS;
}

/* Damaged files can crash assimp or send it round in circles. Either ends the command with a message. */
static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF};
static const char *last_words;

static void give_up(int signal) {
    (void)signal;
    (void)!write(STDERR_FILENO, last_words, strlen(last_words));
    _exit(EXIT_FAILED);
}

static void set_guard(void (*handler)(int)) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++)
        sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

static void allow_seconds(size_t seconds) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = (time_t)seconds}, NULL);
}

static Source *add_source(Reading *reading, const char *name, Contents contents) {
    enum { LEAST_SECONDS = 10, BYTES_A_SECOND = 200000 }; /* a hundredth of the usual speed */
    reading->bytes += contents.size;
    allow_seconds(LEAST_SECONDS + reading->bytes / BYTES_A_SECOND);
    APPEND(reading->sources, reading->source_count) = (Source){formatted("%s", name), contents};
    return &reading->sources[reading->source_count - 1];
}

static Source *find_source(Reading *reading, const char *name) {
    for (size_t i = 0; i < reading->source_count; i++)
        if (!strcmp(reading->sources[i].name, name)) return &reading->sources[i];
    Contents contents;
    const char *path = find_named_file(name, reading->file.path);
    if (path && !read_whole(path, &contents)) return add_source(reading, name, contents);
    if (!reading->missing) reading->missing = formatted("%s", name);
    return NULL;
}

static struct aiFile *open_stream(struct aiFileIO *system, const char *name, const char *mode) {
    const Source *source =
        *mode == 'r' ? find_source((Reading *)system->UserData, name + 2 * !strncmp(name, "./", 2)) : NULL;
    if (!source) return NULL;
    Stream *stream = zeroed(1, sizeof *stream);
    *stream = (Stream){
        {.ReadProc = stream_read, .TellProc = stream_tell, .FileSizeProc = stream_size, .SeekProc = stream_seek},
        source->contents,
        0};
    return &stream->file;
}

static void close_stream(struct aiFileIO *system, struct aiFile *file) {
    (void)system;
    free(file);
}

/* assimp would carry on without such faces. */
static void watch_log(const char *message, char *path) {
    if (strstr(message, "out-of-range indices")) stop("%s is broken: a face names a vertex that does not exist", path);
}

/* Returns the name under which assimp finds the file. With no folder in it, the names of other files reach
 * find_source as they are written. */
static const char *add_main_source(Reading *reading) {
    ModelFile *file = &reading->file;
    Contents contents;
    const char *problem = read_whole(file->path, &contents), *slash = strrchr(file->path, '/');
    if (problem) stop("cannot read %s: %s", file->path, problem);
    if (!contents.size) stop("%s is empty", file->path);
    if (!strncmp(contents.bytes, "version https://git-lfs", strlen("version https://git-lfs")))
        stop("%s is a Git LFS pointer; get the model with `git lfs pull`", file->path);

    bool is_glb = !strncmp(contents.bytes, "glTF", 4);
    file->is_gltf = is_glb || has_extension(file->path, ".gltf");
    file->is_obj = !is_glb && has_extension(file->path, ".obj");
    if (!is_glb && has_extension(file->path, ".glb"))
        stop("%s is not a GLB file: it does not start with `glTF`", file->path);
    if (file->is_obj || (file->is_gltf && !is_glb)) decode_text(&contents, file->path);
    if (file->is_gltf) {
        Contents unpacked;
        tidy_gltf(file->path, is_glb, &contents, &unpacked);
        add_source(reading, GLTF_UNPACKED, unpacked);
    }
    if (file->is_obj) {
        Contents materials;
        tidy_obj(file, &contents, &materials);
        add_source(reading, OBJ_MATERIALS, materials);
    }
    return add_source(reading, is_glb ? "model.glb" : slash ? slash + 1 : file->path, contents)->name;
}

ModelFile read_model_file(const char *path, bool smooths) {
    enum { CREASE_DEGREES = 60 };
    Reading reading = {.file = {.path = path, .scale = 1}};
    last_words = formatted("lockstep: %s is broken in a way that its reader cannot describe; export it again\n", path);
    set_guard(give_up);
    const char *name = add_main_source(&reading);

    struct aiPropertyStore *settings = aiCreatePropertyStore();
    aiSetImportPropertyFloat(settings, AI_CONFIG_PP_GSN_MAX_SMOOTHING_ANGLE, CREASE_DEGREES);
    aiAttachLogStream(&(struct aiLogStream){watch_log, (char *)path});
    struct aiFileIO system = {open_stream, close_stream, (char *)&reading};
    reading.file.scene = aiImportFileExWithProperties(
        name, smooths || reading.file.is_smooth ? aiProcess_GenSmoothNormals : 0, &system, settings);
    allow_seconds(0);
    set_guard(SIG_DFL);
    aiDetachAllLogStreams();
    aiReleasePropertyStore(settings);

    if (!reading.file.scene && reading.missing && reading.file.is_gltf)
        stop("cannot find %s, which %s needs; keep the two together", reading.missing, path);
    if (!reading.file.scene) stop("cannot read %s: %s", path, aiGetErrorString());
    for (size_t i = 0; i < reading.source_count; i++) free(reading.sources[i].contents.bytes);
    free(reading.sources);
    return reading.file;
}

void release_model_file(ModelFile *file) { aiReleaseImport(file->scene); }
