/* A loaded module: its PTX, its variables in device memory and its kernels. */
#pragma once

#include "ptx/ptx.h"

#include <stdatomic.h>

typedef struct Module Module;

/* What the copies of a module in several contexts share. */
typedef struct {
    PtxModule *ptx;
    uint64_t *managed; /* addresses in the order of ptx_variables; 0 for one that is not managed, or not yet placed */
    atomic_uint references;
} ModuleSource;

/* The start of what a tool keeps about a kernel, which goes when the kernel does. */
typedef struct KernelNotes {
    void (*destroy)(struct KernelNotes *notes);
} KernelNotes;

typedef struct {
    Module *module;
    const PtxKernel *ptx;
    _Atomic bool loads_pointers;     /* as its code turned out to */
    struct KernelCode *_Atomic code; /* compiled variants, owned by engine/code.c */
    KernelNotes *_Atomic notes;
} Kernel;

struct Module {
    PtxModule *ptx;
    Kernel *kernels;     /* in the order of ptx_kernels */
    uint64_t *variables; /* device addresses, in the order of ptx_variables */
    ModuleSource *source;
};

Status module_load(const PtxImage *images, size_t image_count, uint32_t architecture, Module **module, Error *error);
void module_unload(Module *module);

/* module_load in two steps. Modules keep their source alive. Place one source from one thread at a time. */
Status module_parse(const PtxImage *images, size_t image_count, uint32_t architecture, ModuleSource **source,
                    Error *error);
Status module_place(ModuleSource *source, Module **placed, Error *error);
void module_source_release(ModuleSource *source);
