/* Kernel objects and their arguments. */
#include "opencl/program.h"

static const char *after(const char *text) { return text + strlen(text) + 1; }

static void count_kernel(cl_program program, int change) {
    pthread_mutex_lock(&program->lock);
    program->kernel_count += (size_t)change;
    pthread_mutex_unlock(&program->lock);
}

static void destroy_kernel(void *object) {
    cl_kernel kernel = object;
    free(kernel->arguments);
    free(kernel->values);
    free(kernel->functions);
    count_kernel(kernel->program, -1);
    object_release(kernel->program);
}

static cl_int read_arguments(cl_kernel kernel) {
    REQUIRE(kernel->arguments = calloc(kernel->facts->argument_count + 1, sizeof *kernel->arguments),
            OUT_OF_HOST_MEMORY);
    Item item = kernel->item;
    for (cl_uint i = 0; i < kernel->facts->argument_count && bundle_next(&kernel->program->binary, &item); i++) {
        const ArgumentFacts *facts = (const ArgumentFacts *)item.bytes;
        const char *name = (const char *)(facts + 1);
        kernel->arguments[i] = (Argument){facts, name, after(name), .offset = kernel->value_bytes};
        kernel->value_bytes += round_up(facts->bytes, sizeof(uint64_t));
    }
    REQUIRE(kernel->values = calloc(kernel->value_bytes + 1, 1), OUT_OF_HOST_MEMORY);
    REQUIRE(kernel->functions = calloc(kernel->program->context->device_count * FORM_COUNT, sizeof(Function)),
            OUT_OF_HOST_MEMORY);
    return CL_SUCCESS;
}

static cl_kernel new_kernel(cl_program program, Item item, cl_int *status) {
    cl_kernel kernel = object_new(cl_kernel, KIND_KERNEL, destroy_kernel);
    REQUIRE_OR_NULL(kernel, OUT_OF_HOST_MEMORY);
    count_kernel(program, 1);
    kernel->program = object_retain(program);
    kernel->item = item;
    kernel->facts = (const KernelFacts *)item.bytes;
    kernel->name = (const char *)(kernel->facts + 1);
    return outcome(kernel, read_arguments(kernel), status);
}

static cl_int check_executable(cl_program program) {
    REQUIRE(object_is(program, KIND_PROGRAM), INVALID_PROGRAM);
    pthread_mutex_lock(&program->lock);
    bool is_executable = program->status == CL_BUILD_SUCCESS && program->forms[FORM_PLAIN].library;
    pthread_mutex_unlock(&program->lock);
    return is_executable ? CL_SUCCESS
                         : FAILURE(INVALID_PROGRAM_EXECUTABLE, "the program is not built; see CL_PROGRAM_BUILD_LOG");
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status) {
    TRY_OR_NULL(check_executable(program));
    REQUIRE_OR_NULL(name, INVALID_VALUE);
    bundle_each(item, &program->binary, ITEM_KERNEL)
        if (!strcmp(item.bytes + sizeof(KernelFacts), name)) return new_kernel(program, item, status);
    if (*name == '_') return outcome(NULL, CL_INVALID_KERNEL_NAME, status); /* PyOpenCL tries attributes as kernels */
    return outcome(NULL, FAILURE(INVALID_KERNEL_NAME, "the program has no kernel `%s`", name), status);
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count) {
    TRY(check_executable(program));
    cl_uint total = 0, made = 0;
    bundle_each(item, &program->binary, ITEM_KERNEL) total++;
    REQUIRE(!kernels || room >= total, INVALID_VALUE);
    cl_int error = CL_SUCCESS;
    bundle_each(item, &program->binary, ITEM_KERNEL)
        if (kernels && !error) kernels[made++] = new_kernel(program, item, &error);
    while (error && made) object_release(kernels[--made]);
    if (count) *count = total;
    return error;
}

cl_kernel clCloneKernel(cl_kernel original, cl_int *status) {
    REQUIRE_OR_NULL(object_is(original, KIND_KERNEL), INVALID_KERNEL);
    cl_kernel kernel = new_kernel(original->program, original->item, status);
    if (!kernel) return NULL;
    memcpy(kernel->arguments, original->arguments, kernel->facts->argument_count * sizeof *kernel->arguments);
    memcpy(kernel->values, original->values, kernel->value_bytes);
    return kernel;
}

COUNTED(Kernel, cl_kernel, KIND_KERNEL, INVALID_KERNEL)

/* Arguments. */

static cl_int check_object(cl_kernel kernel, const ArgumentFacts *facts, const void *value, void *object) {
    cl_mem memory = object;
    cl_context context = kernel->program->context;
    if (facts->kind == ARGUMENT_BUFFER) {
        REQUIRE(!memory || (is_buffer(memory) && memory->context == context), INVALID_MEM_OBJECT);
        return CL_SUCCESS;
    }
    if (facts->kind == ARGUMENT_SAMPLER) {
        REQUIRE(object && object_is(object, KIND_SAMPLER) && ((cl_sampler)object)->context == context, INVALID_SAMPLER);
        return CL_SUCCESS;
    }
    REQUIRE(value, INVALID_ARG_VALUE);
    REQUIRE(is_image(memory) && memory->context == context, INVALID_MEM_OBJECT);
    cl_mem_flags forbidden = facts->access == CL_KERNEL_ARG_ACCESS_READ_ONLY ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY;
    REQUIRE(memory->type == facts->image_type && !(memory->flags & forbidden), INVALID_ARG_VALUE);
    return CL_SUCCESS;
}

static uint64_t sampler_bits(cl_sampler sampler) {
    return sampler->normalized * SAMPLER_NORMALIZED + (sampler->addressing - CL_ADDRESS_NONE) * SAMPLER_ADDRESS_STEP +
           (sampler->filter == CL_FILTER_LINEAR ? SAMPLER_LINEAR : SAMPLER_NEAREST);
}

/* Its parameter is the 64 bits that stand for the object. */
static cl_int set_object(cl_kernel kernel, Argument *argument, const void *value) {
    Object *object = NULL;
    if (value) memcpy(&object, value, sizeof object);
    TRY(check_object(kernel, argument->facts, value, object));
    bool is_sampler = argument->facts->kind == ARGUMENT_SAMPLER;
    uint64_t word = !object ? 0 : is_sampler ? sampler_bits((cl_sampler)object) : ((cl_mem)object)->address;
    memcpy(kernel->values + argument->offset, &word, sizeof word);
    argument->memory = is_sampler ? NULL : (cl_mem)object;
    argument->serial = object ? object->serial : 0;
    return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    REQUIRE(object_is(kernel, KIND_KERNEL), INVALID_KERNEL);
    REQUIRE(index < kernel->facts->argument_count, INVALID_ARG_INDEX, "`%s` has %u arguments, and the index is %u",
            kernel->name, kernel->facts->argument_count, index);
    Argument *argument = &kernel->arguments[index];
    ArgumentKind kind = argument->facts->kind;
    REQUIRE(kind == ARGUMENT_LOCAL ? !value : value || kind != ARGUMENT_VALUE, INVALID_ARG_VALUE, "`%s` %s",
            argument->name, value ? "is __local, so its value must be NULL" : "needs a value");
    REQUIRE(kind == ARGUMENT_LOCAL ? size > 0 : size == argument->facts->bytes, INVALID_ARG_SIZE,
            "`%s %s` cannot take %zu bytes", argument->type, argument->name, size);
    if (kind == ARGUMENT_LOCAL)
        argument->local_bytes = MIN(size, UINT32_MAX);
    else if (kind == ARGUMENT_VALUE)
        memcpy(kernel->values + argument->offset, value, size);
    else
        TRY(set_object(kernel, argument, value));
    argument->is_set = true;
    return CL_SUCCESS;
}

uint64_t kernel_place_locals(cl_kernel kernel, char *values) {
    uint64_t bytes = 0;
    each_argument(argument, kernel) {
        if (argument->facts->kind != ARGUMENT_LOCAL) continue;
        bytes = round_up(bytes, argument->facts->alignment);
        if (values) memcpy(values + argument->offset, &bytes, sizeof bytes);
        bytes += argument->local_bytes;
    }
    return bytes;
}

/* The driver's function. */

static size_t attribute_of(CUfunction function, CUfunction_attribute attribute) {
    int value = 0;
    device_driver.cuFuncGetAttribute(&value, attribute, function);
    return (size_t)value;
}

cl_int library_function(CUlibrary library, const char *name, Function *function) {
    CUkernel found = NULL;
    CUfunction handle = NULL;
    TRY_DRIVER(cuLibraryGetKernel(&found, library, name));
    TRY_DRIVER(cuKernelGetFunction(&handle, found));
    *function = (Function){handle, attribute_of(handle, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                           attribute_of(handle, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                           attribute_of(handle, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES), false};
    return CL_SUCCESS;
}

static cl_int find_function(cl_kernel kernel, cl_device_id device, Form form, Function *function) {
    if (form == FORM_GENERAL) TRY(program_load_general(kernel->program));
    ON_DEVICE(device);
    return library_function(kernel->program->forms[form].library, kernel->name, function);
}

cl_int kernel_function(cl_kernel kernel, cl_device_id device, Form form, Function *function) {
    cl_program program = kernel->program;
    Function *known = &kernel->functions[context_index_of(program->context, device) * FORM_COUNT + form];
    pthread_mutex_lock(&program->lock);
    cl_int error = known->handle ? CL_SUCCESS : find_function(kernel, device, form, known);
    *function = *known;
    pthread_mutex_unlock(&program->lock);
    return error;
}

/* Queries. */

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, size_t room, void *value, size_t *size) {
    REQUIRE(object_is(kernel, KIND_KERNEL), INVALID_KERNEL);
    Query query = {room, value, size};
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME: return answer_text(query, kernel->name);
    case CL_KERNEL_ATTRIBUTES: return answer_text(query, after(kernel->name));
    case CL_KERNEL_NUM_ARGS: return ANSWER(cl_uint, kernel->facts->argument_count);
    case CL_KERNEL_REFERENCE_COUNT: return ANSWER(cl_uint, kernel->object.references);
    case CL_KERNEL_CONTEXT: return ANSWER(cl_context, kernel->program->context);
    case CL_KERNEL_PROGRAM: return ANSWER(cl_program, kernel->program);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room, void *value,
                          size_t *size) {
    REQUIRE(object_is(kernel, KIND_KERNEL), INVALID_KERNEL);
    REQUIRE(index < kernel->facts->argument_count, INVALID_ARG_INDEX);
    Query query = {room, value, size};
    const Argument *argument = &kernel->arguments[index];
    switch (name) {
    case CL_KERNEL_ARG_NAME: return answer_text(query, argument->name);
    case CL_KERNEL_ARG_TYPE_NAME: return answer_text(query, argument->type);
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return ANSWER(cl_kernel_arg_address_qualifier, argument->facts->space);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: return ANSWER(cl_kernel_arg_access_qualifier, argument->facts->access);
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return ANSWER(cl_kernel_arg_type_qualifier, argument->facts->qualifiers);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room,
                                void *value, size_t *size) {
    REQUIRE(object_is(kernel, KIND_KERNEL), INVALID_KERNEL);
    if (!device && kernel->program->device_count == 1) device = kernel->program->devices[0];
    REQUIRE(context_index_of(kernel->program->context, device) >= 0, INVALID_DEVICE);
    Query query = {room, value, size};
    const uint32_t *required = kernel->facts->required_size;
    Function function;
    TRY(kernel_function(kernel, device, FORM_PLAIN, &function));
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE: return ANSWER(size_t, function.most_threads);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return ANSWER(size_t, required[0], required[1], required[2]);
    case CL_KERNEL_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, function.local_bytes + kernel_place_locals(kernel, NULL));
    case CL_KERNEL_PRIVATE_MEM_SIZE: return ANSWER(cl_ulong, function.private_bytes);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return ANSWER(size_t, device_attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE));
    default: return CL_INVALID_VALUE;
    }
}
