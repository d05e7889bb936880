/* ISlangFileSystemExt. Our objects live in the job's arena, and ignore their reference counts. */
#include "shader/front/file_system.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_IS_FILE = 1, FILE_SYSTEM_GUID = 0x5fb632d2 /* its first word */ };
static const SlangResult not_implemented = (SlangResult)0x80004001, no_interface = (SlangResult)0x80004002,
                         not_found = (SlangResult)0x82000005;

struct FileSystemMethods {
    COUNTED_METHODS;
    void *(*cast)(void *self, const uint32_t *guid);
    SlangResult (*load)(FileSystem *self, const char *path, Blob **contents);
    SlangResult (*identify)(FileSystem *self, const char *path, Blob **identity);
    SlangResult (*combine)(FileSystem *self, unsigned from_type, const char *from, const char *path, Blob **combined);
    SlangResult (*type_of)(FileSystem *self, const char *path, unsigned *type);
    SlangResult (*respell)(FileSystem *self, int kind, const char *path, Blob **spelling);
    uint32_t (*clear_cache)(void *self);
    SlangResult (*list)(FileSystem *self);
    uint32_t (*path_kind)(void *self);
};

static uint32_t do_nothing(void *self) { return !self; }
static const void *blob_bytes(Blob *self) { return self->text; }
static size_t blob_size(Blob *self) { return strlen(self->text); }

static void *cast(void *self, const uint32_t *guid) { return *guid == FILE_SYSTEM_GUID ? self : NULL; }

static SlangResult query(void *self, const uint32_t *guid, void **found) {
    *found = cast(self, guid);
    return *found ? 0 : no_interface;
}

typedef enum { CONTENTS, IDENTITY, COMBINATION } Question;

typedef struct {
    SlangJob *job;
    Question question;
    const char *path, *folder;
    int folder_length;
    Blob *answer;
} Request;

static const char *answer_text(Arena *arena, const Request *request) {
    if (request->question == COMBINATION) {
        if (!strcmp(request->path, SHADER_ALIAS)) return request->job->path;
        bool has_slash = !request->folder_length || request->folder[request->folder_length - 1] == '/';
        return arena_format(arena, "%.*s%s%s", request->folder_length, request->folder, has_slash ? "" : "/",
                            request->path);
    }
    const Source *source = slang_source(request->job, request->path);
    char real[PATH_MAX];
    if (request->question == CONTENTS || !source->path) return source->text;
    return arena_format(arena, "%s", realpath(source->path, real) ? real : source->path);
}

static void answer(Arena *arena, void *data) {
    static const BlobMethods methods = {query, do_nothing, do_nothing, blob_bytes, blob_size};
    Request *request = data;
    const char *text = answer_text(arena, request);
    if (text) request->answer = arena_copy(arena, &(Blob){&methods, text}, sizeof(Blob));
}

/* Under a boundary of its own: a failure must not jump over Slang's frames. */
static SlangResult ask(FileSystem *self, Request request, Blob **blob) {
    request.job = self->job;
    self->has_failed |= !attempt(self->job->arena, answer, &request);
    *blob = request.answer;
    return *blob ? 0 : not_found;
}

static SlangResult load(FileSystem *self, const char *path, Blob **contents) {
    return ask(self, (Request){.question = CONTENTS, .path = path}, contents);
}

/* The identity is also the file's name in the line table. */
static SlangResult identify(FileSystem *self, const char *path, Blob **identity) {
    return ask(self, (Request){.question = IDENTITY, .path = path}, identity);
}

static SlangResult combine(FileSystem *self, unsigned from_type, const char *from, const char *path, Blob **combined) {
    const char *end = from + strlen(from);
    while (from_type == PATH_IS_FILE && end > from && !strchr("/\\", end[-1])) end--;
    return ask(self, (Request){NULL, COMBINATION, path, from, *path == '/' ? 0 : (int)(end - from), NULL}, combined);
}

static SlangResult type_of(FileSystem *self, const char *path, unsigned *type) {
    *type = PATH_IS_FILE;
    return load(self, path, &(Blob *){0});
}

static SlangResult respell(FileSystem *self, int kind, const char *path, Blob **spelling) {
    (void)kind;
    return combine(self, 0, "", path, spelling);
}

static SlangResult list(FileSystem *self) {
    (void)self;
    return not_implemented;
}

FileSystem *file_system_make(SlangJob *job) {
    static const struct FileSystemMethods methods = {query,   do_nothing, do_nothing, cast,       load, identify,
                                                     combine, type_of,    respell,    do_nothing, list, do_nothing};
    return arena_copy(job->arena, &(FileSystem){&methods, job, false}, sizeof(FileSystem));
}
