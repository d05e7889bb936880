/* A kernel's PTX is loaded again with some of its arguments written in:
 * - Image formats and samplers, so that the driver's compiler drops the code for all others.
 * - Under `check`, the sizes of local arguments. Each is then a variable, so an overrun into the next is seen. */
#include "base/text.h"
#include "opencl/program.h"

#include <stdio.h>
#include <utlist.h>
#include <xxhash.h>

/* Beyond so many, a program's other formats and samplers get the code that serves all. */
enum { MOST_SPECIALISED = 16 };

typedef struct Specialised {
    uint64_t key;
    CUlibrary library;
    Function function;
    struct Specialised *next;
} Specialised;

static bool sizes_locals(cl_kernel kernel) {
    unsigned count = 0;
    each_argument(argument, kernel) count += argument->facts->kind == ARGUMENT_LOCAL;
    return count > 1 && getenv("LOCKSTEP_FINDINGS");
}

/* What is written in for the argument, or 0 if nothing is. */
static uint64_t constant_of(cl_kernel kernel, const Argument *argument) {
    uint64_t value = 0;
    if (argument->facts->kind == ARGUMENT_SAMPLER) memcpy(&value, kernel->values + argument->offset, sizeof value);
    if (argument->facts->kind == ARGUMENT_IMAGE) value = argument->memory->words[IMAGE_FORMAT];
    if (argument->facts->kind == ARGUMENT_LOCAL && sizes_locals(kernel)) value = argument->local_bytes;
    return value;
}

/* The value of the PTX parameter of that number, or 0 if it is left to the launch. */
static uint64_t parameter_constant(cl_kernel kernel, unsigned long number) {
    unsigned long image_word = kernel->facts->argument_count + IMAGE_FORMAT;
    each_argument(argument, kernel) {
        bool is_image = argument->facts->kind == ARGUMENT_IMAGE, is_sampler = argument->facts->kind == ARGUMENT_SAMPLER;
        if (is_image ? number == image_word : is_sampler && number == (unsigned long)(argument - kernel->arguments))
            return constant_of(kernel, argument);
        image_word += is_image ? IMAGE_WORDS : 0;
    }
    return 0;
}

/* `ld.param.b16 %r1, [KERNEL_param_4+2];` becomes a move. A load of any other form stays, and is as right. */
static bool write_constant(FILE *out, cl_kernel kernel, const char *line) {
    char type = 0, bits[3] = "", target[16] = "", *end = NULL;
    int name_at = 0;
    sscanf(line, " ld.param.%c%2[0-9] %15[^,], [%n", &type, bits, target, &name_at);
    if (!name_at || type == 's' || !starts_with(line + name_at, kernel->name)) return false;
    const char *suffix = line + name_at + strlen(kernel->name);
    if (!starts_with(suffix, "_param_")) return false;
    uint64_t value = parameter_constant(kernel, strtoul(suffix + strlen("_param_"), &end, 10));
    unsigned long offset = *end == '+' ? strtoul(end, &end, 10) : 0;
    if (!value || *end != ']') return false;
    int register_bits = starts_with(target, "%rd") ? 64 : starts_with(target, "%rs") ? 16 : 32;
    fprintf(out, "\tmov.b%d %s, %llu;\n", register_bits, target,
            (unsigned long long)(value >> 8 * offset & low_bits((unsigned)strtoul(bits, NULL, 10))));
    return true;
}

/* `.extern .shared ... NAME[];` becomes `.shared ... NAME[SIZE];`. */
static bool write_local(FILE *out, cl_kernel kernel, const char *line) {
    if (!starts_with(line, ".extern .shared") || !sizes_locals(kernel)) return false;
    uint32_t least_alignment = FIRST_LOCAL_ALIGNMENT;
    const char *declared = strrchr(line, ' ') + 1;
    char name[strlen(declared) + 1];
    each_argument(argument, kernel) {
        if (argument->facts->kind != ARGUMENT_LOCAL) continue;
        size_t length = (size_t)snprintf(name, sizeof name, LOCAL_ARGUMENT_NAME, kernel->name,
                                         (unsigned)(argument - kernel->arguments));
        if (length < sizeof name && starts_with(declared, name) && declared[length] == '[')
            return fprintf(out, ".shared .align %u .b8 %s[%zu];\n", MAX(least_alignment, argument->facts->alignment),
                           name, argument->local_bytes);
        least_alignment = 1;
    }
    return false;
}

static char *specialised_ptx(cl_kernel kernel, const char *ptx) {
    char *text = NULL, *copy = strdup(ptx), *rest = copy;
    size_t size = 0;
    FILE *out = copy ? open_memstream(&text, &size) : NULL;
    for (const char *line; out && (line = strsep(&rest, "\n"));)
        if (!write_constant(out, kernel, line) && !write_local(out, kernel, line)) fprintf(out, "%s\n", line);
    free(copy);
    if (out && !fclose(out)) return text;
    free(text);
    return NULL;
}

static cl_int load(cl_kernel kernel, Form form, Specialised *specialised) {
    char *ptx = specialised_ptx(kernel, kernel->program->forms[form].ptx);
    REQUIRE(ptx, OUT_OF_HOST_MEMORY);
    CUresult result = device_driver.cuLibraryLoadData(&specialised->library, ptx, NULL, NULL, 0, NULL, NULL, 0);
    free(ptx);
    TRY(error_from_driver(result));
    return library_function(specialised->library, kernel->name, &specialised->function);
}

static cl_int find(cl_kernel kernel, Form form, uint64_t key, Function *function) {
    Specialised *found = NULL;
    int count = 0;
    LL_COUNT(kernel->program->specialised, found, count);
    LL_SEARCH_SCALAR(kernel->program->specialised, found, key, key);
    if (!found && (count < MOST_SPECIALISED || sizes_locals(kernel))) {
        REQUIRE(found = calloc(1, sizeof *found), OUT_OF_HOST_MEMORY);
        LL_PREPEND(kernel->program->specialised, found);
        TRY(load(kernel, form, found));
        found->key = key;
    }
    if (!found) return CL_SUCCESS;
    *function = found->function;
    function->has_local_variables = sizes_locals(kernel);
    return CL_SUCCESS;
}

cl_int kernel_specialise(cl_kernel kernel, cl_device_id device, Form form, Function *function) {
    uint64_t key = 0;
    each_argument(argument, kernel) {
        uint64_t value = constant_of(kernel, argument);
        if (value || key) key = XXH3_64bits_withSeed(&value, sizeof value, key);
    }
    if (!key) return CL_SUCCESS;
    key = XXH3_64bits_withSeed(kernel->name, strlen(kernel->name), key + (uint64_t)device->ordinal * FORM_COUNT + form);
    ON_DEVICE(device);
    pthread_mutex_lock(&kernel->program->lock);
    cl_int error = find(kernel, form, key, function);
    pthread_mutex_unlock(&kernel->program->lock);
    return error;
}

void specialised_unload(cl_program program) {
    for (Specialised *specialised; (specialised = program->specialised); free(specialised)) {
        program->specialised = specialised->next;
        if (specialised->library) device_driver.cuLibraryUnload(specialised->library);
    }
}
