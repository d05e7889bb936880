/* A loaded module: its PTX, its variables in device memory and its kernels. */
#pragma once

#include "ptx/ptx.h"

typedef struct Module Module;

typedef struct {
    Module *module;
    const PtxKernel *ptx;
    struct KernelCode *_Atomic code; /* compiled variants, owned by engine/code.c */
} Kernel;

struct Module {
    PtxModule *ptx;
    Kernel *kernels;     /* in the order of ptx_kernels */
    uint64_t *variables; /* device addresses, in the order of ptx_variables */
};

Status module_load(const PtxImage *images, size_t image_count, uint32_t architecture, Module **module, Error *error);
void module_unload(Module *module);
