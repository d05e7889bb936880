/* Where a kernel's `__local` arguments lie. They share the launch's dynamic shared memory, which `check` takes for one
 * object. To let it see an overrun from one into the next, the program is loaded again with each as a variable. */
#include "opencl/program.h"

#include <stdio.h>
#include <utlist.h>
#include <xxhash.h>

typedef struct SizedKernel {
    uint64_t key;
    CUlibrary library;
    CUfunction function;
    struct SizedKernel *next;
} SizedKernel;

#define each_local(argument, kernel)                                                                                   \
    for (const Argument *argument = (kernel)->arguments; argument->facts; argument++)                                  \
        if (argument->facts->kind == ARGUMENT_LOCAL)

uint64_t locals_place(cl_kernel kernel, char *values) {
    uint64_t bytes = 0;
    each_local(argument, kernel) {
        bytes = round_up(bytes, argument->facts->alignment);
        if (values) memcpy(values + argument->offset, &bytes, sizeof bytes);
        bytes += argument->local_bytes;
    }
    return bytes;
}

bool locals_need_variables(cl_kernel kernel) {
    unsigned count = 0;
    each_local(argument, kernel) count++;
    return count > 1 && getenv("LOCKSTEP_FINDINGS");
}

/* Turns each `.extern .shared ... NAME[];` into `.shared ... NAME[SIZE];`. One that is never used is not declared. */
static char *ptx_with_sizes(cl_kernel kernel, const char *ptx) {
    char *text = NULL, *declarator = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) return NULL;
    uint32_t least_alignment = FIRST_LOCAL_ALIGNMENT;
    each_local(argument, kernel) {
        unsigned index = (unsigned)(argument - kernel->arguments);
        int length = asprintf(&declarator, " " LOCAL_ARGUMENT_NAME "[];", kernel->name, index);
        const char *name = length < 0 ? NULL : strstr(ptx, declarator);
        if (name) {
            const char *line = memrchr(ptx, '\n', (size_t)(name - ptx));
            fprintf(out, "%.*s\n.shared .align %u .b8 " LOCAL_ARGUMENT_NAME "[%zu];", (int)(line - ptx), ptx,
                    MAX(least_alignment, argument->facts->alignment), kernel->name, index, argument->local_bytes);
            ptx = name + length;
        }
        if (length >= 0) free(declarator);
        least_alignment = 1;
    }
    fputs(ptx, out);
    if (!fclose(out)) return text;
    free(text);
    return NULL;
}

static cl_int load_sized(cl_kernel kernel, Form form, SizedKernel *sized) {
    char *ptx = ptx_with_sizes(kernel, kernel->program->forms[form].ptx);
    REQUIRE(ptx, OUT_OF_HOST_MEMORY);
    CUresult result = device_driver.cuLibraryLoadData(&sized->library, ptx, NULL, NULL, 0, NULL, NULL, 0);
    free(ptx);
    TRY(error_from_driver(result));
    return library_function(sized->library, kernel->name, &sized->function);
}

static cl_int find_sized(cl_kernel kernel, Form form, uint64_t key, CUfunction *function) {
    SizedKernel *sized = NULL;
    LL_SEARCH_SCALAR(kernel->program->sized_kernels, sized, key, key);
    if (!sized) {
        REQUIRE(sized = calloc(1, sizeof *sized), OUT_OF_HOST_MEMORY);
        LL_PREPEND(kernel->program->sized_kernels, sized);
        TRY(load_sized(kernel, form, sized));
        sized->key = key;
    }
    *function = sized->function;
    return CL_SUCCESS;
}

cl_int locals_as_variables(cl_kernel kernel, cl_device_id device, Form form, CUfunction *function) {
    uint64_t key = XXH3_64bits_withSeed(kernel->name, strlen(kernel->name), device->ordinal * FORM_COUNT + form);
    each_local(argument, kernel) key = XXH3_64bits_withSeed(&argument->local_bytes, sizeof(size_t), key);
    ON_DEVICE(device);
    pthread_mutex_lock(&kernel->program->lock);
    cl_int error = find_sized(kernel, form, key, function);
    pthread_mutex_unlock(&kernel->program->lock);
    return error;
}

void locals_unload(cl_program program) {
    for (SizedKernel *sized; (sized = program->sized_kernels); free(sized)) {
        program->sized_kernels = sized->next;
        if (sized->library) device_driver.cuLibraryUnload(sized->library);
    }
}
