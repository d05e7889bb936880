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
    struct Specialised *specialised; /* see specialise.c */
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
    bool has_local_variables; /* for its local arguments, whose offsets are then 0 */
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

#define each_argument(argument, kernel)                                                                                \
    for (const Argument *argument = (kernel)->arguments; argument->facts; argument++)

/* Has the compiler answer the request, or finds its answer in the cache. The reply has an ITEM_TYPE if it succeeded. */
Bundle build_request(Bundle *request, Action action);

/* What tells this compiler from another, and whether it could compile anything here. */
uint64_t compiler_release(void);
bool compiler_has_tools(void);

/* The PTX of a binary, to be freed, with real paths in its line information if anything will show them. */
char *ptx_with_sources(const Bundle *binary);

/* With the program's lock: compiles and loads the general form if this is its first use. */
cl_int program_load_general(cl_program program);

cl_int library_function(CUlibrary library, const char *name, Function *function);
cl_int kernel_function(cl_kernel kernel, cl_device_id device, Form form, Function *function);

/* The bytes that the local arguments take. Their offsets go into `values`, a copy of the kernel's, if it is given. */
uint64_t kernel_place_locals(cl_kernel kernel, char *values);

/* Replaces the function by one for the arguments that are set, if that is of use. */
cl_int kernel_specialise(cl_kernel kernel, cl_device_id device, Form form, Function *function);
void specialised_unload(cl_program program);

/* A local size for a range that names none. Unless `may_pad`, it divides the global size. */
void choose_local_size(const size_t global[3], const size_t limits[3], size_t most_threads, bool may_pad,
                       size_t local[3]);
