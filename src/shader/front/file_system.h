/* Slang's blobs, and the file system through which it reads our edited sources. Both are COM objects. */
#pragma once

#include "shader/front/slang.h"

/* Results, below zero for failure. */
typedef int32_t SlangResult;

typedef struct Blob Blob;

/* IUnknown */
#define COUNTED_METHODS                                                                                                \
    SlangResult (*query)(void *self, const uint32_t *guid, void **found);                                              \
    uint32_t (*retain)(void *self);                                                                                    \
    uint32_t (*release)(void *self)

typedef struct {
    COUNTED_METHODS;
    const void *(*bytes)(Blob *self);
    size_t (*size)(Blob *self);
} BlobMethods;

struct Blob {
    const BlobMethods *methods;
    const char *text; /* of ours */
};

typedef struct {
    const struct FileSystemMethods *methods;
    SlangJob *job;
    bool has_failed; /* other than by finding no file; lockstep_error() says how */
} FileSystem;

/* What an #include calls the shader's own file, since it cannot spell every path. */
#define SHADER_ALIAS "lockstep-shader"

FileSystem *file_system_make(SlangJob *job);
