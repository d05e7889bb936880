/* Loaded code. A library belongs to no context and has an instance in each that uses it; a module is an instance. */
#pragma once

#include "driver/context.h"
#include "engine/module.h"

/* What a program may set on a function. Zero is how it starts. */
typedef struct {
    bool has_dynamic_shared, has_carveout;
    int max_dynamic_shared, carveout;
    int cluster[3], non_portable_clusters, cluster_policy;
} FunctionSettings;

typedef struct {
    CUfunction handle; /* NULL until the program asks for it */
    struct Instance *instance;
    Kernel *kernel;
    FunctionSettings settings;
    struct StagedLaunch *staged; /* for driver/staged_launch.c */
    bool is_in_use;              /* under `lockstep profile`: it has been launched */
} Function;

typedef struct Instance {
    CUmodule handle;
    Context *context;
    struct Library *library; /* NULL for a module that was loaded as one */
    Module *module;
    struct Instance *next;
    bool is_in_use; /* under `lockstep profile`: one of its functions is */
    uint32_t function_count;
    Function functions[];
} Instance;

typedef struct {
    CUkernel handle;
    struct Library *library;
    const PtxKernel *ptx;
    FunctionSettings *settings; /* for each device; NULL until one is set */
} LibraryKernel;

typedef struct Library {
    CUlibrary handle;
    ModuleSource *source;
    Instance *instances;
    uint32_t kernel_count;
    LibraryKernel kernels[];
} Library;

extern const HandleType library_kernel_type;

/* Takes a function's handle, or a library kernel's, which stands for its function in `context`. */
CUresult function_find(CUfunction handle, Context *context, Function **function);

#define ENTER_FUNCTION(name, handle)                                                                                   \
    ENTER();                                                                                                           \
    Function *name;                                                                                                    \
    TRY(function_find(handle, context_peek(), &name))
