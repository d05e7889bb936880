/* Programs and kernels. One build serves all of a program's devices, since it ends in PTX. */
#pragma once

#include "opencl/memory.h"

typedef enum { FORM_PLAIN, FORM_GENERAL, FORM_COUNT } Form; /* see abi.h */

typedef struct {
    CUlibrary library;
    char *ptx;
} LoadedForm;

struct _cl_program {
    Object object;
    cl_context context;
    cl_device_id *devices;
    cl_uint device_count;
    char *source; /* NULL if it came from binaries */
    size_t source_bytes;
    bool was_linked;

    pthread_mutex_t lock; /* guards the rest, which changes only while it has no kernels, but for the general form */
    cl_build_status status;
    char *options, *log;
    Bundle binary;
    LoadedForm forms[FORM_COUNT];
    struct SizedKernel *sized_kernels; /* see local_arguments.c */
    size_t kernel_count;
};

typedef struct {
    const ArgumentFacts *facts;
    const char *name, *type;
    bool is_set;
    size_t offset; /* of its parameter among the kernel's values */
    /* The kernel holds no reference, so the serial tells whether the object still lives. */
    cl_mem memory;
    uint64_t serial;
    size_t local_bytes;
} Argument;

typedef struct {
    CUfunction handle;
    size_t most_threads, local_bytes, private_bytes;
} Function;

struct _cl_kernel {
    Object object;
    cl_program program;
    Item item;
    const KernelFacts *facts;
    const char *name;
    Argument *arguments; /* and one of zeros */
    char *values;
    size_t value_bytes;
    Function *functions; /* for each of the context's devices and each form, under the program's lock */
};

/* Has the compiler answer the request, or finds its answer in the cache. The reply has an ITEM_TYPE if it succeeded. */
Bundle build_request(Bundle *request, Action action);

/* The PTX of a binary, to be freed, with real paths in its line information if anything will show them. */
char *ptx_with_sources(const Bundle *binary);

/* With the program's lock: compiles and loads the general form if this is its first use. */
cl_int program_load_general(cl_program program);

cl_int library_function(CUlibrary library, const char *name, CUfunction *function);
cl_int kernel_function(cl_kernel kernel, cl_device_id device, Form form, Function *function);

/* The bytes that the local arguments take. Their offsets go into `values`, a copy of the kernel's, if it is given. */
uint64_t locals_place(cl_kernel kernel, char *values);

/* Under `check`: the kernel with a variable for each local argument, of the size that is set. Its offsets are 0. */
bool locals_need_variables(cl_kernel kernel);
cl_int locals_as_variables(cl_kernel kernel, cl_device_id device, Form form, CUfunction *function);
void locals_unload(cl_program program);

/* A local size for a range that names none. Unless `may_pad`, it divides the global size. */
void choose_local_size(const size_t global[3], const size_t limits[3], size_t most_threads, bool may_pad,
                       size_t local[3]);
