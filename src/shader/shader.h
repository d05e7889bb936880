/* The objects of the C API. */
#pragma once

#include "device/device.h"
#include "shader/interface.h"

#include <stdatomic.h>

struct LockstepBuffer {
    CUdeviceptr address;
    size_t size;
    atomic_uint references;
};

/* The shader as compiled for some formats and samplers. */
typedef struct {
    Setting *settings; /* by resource */
    CUlibrary library;
    CUfunction function;
} Variant;

struct LockstepShader {
    Arena arena;
    const char *path;
    Compiled compiled;
    Interface interface;
    Vec(Variant) variants;
    void **arguments; /* room for a launch's */
};

/* True for success. Otherwise it complains that it could not do `what`. */
bool driver_did(CUresult result, const char *what);
bool enter_device(void);

/* Complains unless the range lies within it. */
bool buffer_holds(const LockstepBuffer *buffer, size_t offset, size_t size);

/* Replaces what is bound. The buffer may be NULL. */
void resource_hold(Resource *resource, LockstepBuffer *buffer, size_t offset);
