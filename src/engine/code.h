/* A kernel's machine code, in a variant for each kind of launch it has had. */
#pragma once

#include "codegen/abi.h"
#include "engine/launch.h"

typedef struct KernelCode {
    struct KernelCode *next;
    IrVariant variant;
    CodeImage *image; /* mapped executable */
    /* For one block, as last measured; 0 until then. */
    _Atomic uint32_t block_nanoseconds;
    _Atomic uint32_t block_bytes; /* written by stores that could bypass the caches */
} KernelCode;

/* The code for this launch if it is loaded, or NULL. Takes no lock. */
KernelCode *code_find(const Launch *launch);

/* Finds the code, or loads it from the disk cache, or compiles it. */
Status code_get(const Launch *launch, KernelCode **code, Error *error);

/* Calls `run` on a stack deep enough for the IR's passes, with an arena whose failures end up in `error`. */
void code_run_passes(void (*run)(void *data, Arena *arena), void *data, Error *error);

static inline const CodeRegion *code_region(const KernelCode *code, uint32_t number) {
    return &CODE_TABLE(code->image, CodeRegion, regions)[number];
}

static inline CodeFunction *code_function(const KernelCode *code, uint32_t region) {
    return (CodeFunction *)(CODE_TABLE(code->image, char, code) + code_region(code, region)->entry);
}

/* Whether `address` is in the code, and if so the site of the last memory access at or before it. */
bool code_site_at(const KernelCode *code, uintptr_t address, uint32_t *site);
