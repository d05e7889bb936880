#include "opencl/program.h"

#include "base/journal.h"

#include <stdio.h>

typedef void Notify(cl_program program, void *data);

static void unload(cl_program program) {
    if (program->forms[FORM_PLAIN].library) context_drain(program->context);
    specialised_unload(program);
    for (Form form = 0; form < FORM_COUNT; form++) {
        if (program->forms[form].library) device_driver.cuLibraryUnload(program->forms[form].library);
        free(program->forms[form].ptx);
        program->forms[form] = (LoadedForm){0};
    }
}

static void destroy_program(void *object) {
    cl_program program = object;
    unload(program);
    free(program->binary.bytes);
    free(program->devices);
    free(program->source);
    free(program->options);
    free(program->log);
    object_release(program->context);
}

static bool has_device(cl_program program, cl_device_id device) {
    for (cl_uint i = 0; i < program->device_count; i++)
        if (program->devices[i] == device) return true;
    return false;
}

/* With no list, it is for all of the context's devices. */
static cl_program new_program(cl_context context, cl_uint count, const cl_device_id *devices, cl_int *status) {
    REQUIRE_OR_NULL(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    REQUIRE_OR_NULL(!count == !devices, INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) REQUIRE_OR_NULL(context_index_of(context, devices[i]) >= 0, INVALID_DEVICE);
    cl_program program = object_new(cl_program, KIND_PROGRAM, destroy_program);
    REQUIRE_OR_NULL(program, OUT_OF_HOST_MEMORY);
    pthread_mutex_init(&program->lock, NULL);
    program->context = object_retain(context);
    program->status = CL_BUILD_NONE;
    program->device_count = count ? count : context->device_count;
    program->devices = calloc(program->device_count, sizeof *devices);
    if (program->devices)
        memcpy(program->devices, count ? devices : context->devices, program->device_count * sizeof *devices);
    return outcome(program, program->devices ? CL_SUCCESS : FAILURE(OUT_OF_HOST_MEMORY), status);
}

/* A length that takes in the final NUL is a common slip. */
static cl_int join_source(cl_program program, cl_uint count, const char **strings, const size_t *lengths) {
    REQUIRE(count && strings, INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) REQUIRE(strings[i], INVALID_VALUE);
    FILE *text = open_memstream(&program->source, &program->source_bytes);
    for (cl_uint i = 0; text && i < count; i++) {
        size_t length = lengths && lengths[i] ? lengths[i] : SIZE_MAX;
        bool is_utf16 = length < SIZE_MAX && length >= 2 && (unsigned char)*strings[i] >= 0xfe;
        fwrite(strings[i], 1,
               is_utf16            ? length
               : length < SIZE_MAX ? strnlen(strings[i], length)
                                   : strlen(strings[i]),
               text);
    }
    REQUIRE(text && !fclose(text), OUT_OF_HOST_MEMORY);
    return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *status) {
    cl_program program = new_program(context, 0, NULL, status);
    return program ? outcome(program, join_source(program, count, strings, lengths), status) : NULL;
}

static cl_program_binary_type type_of(const Bundle *binary) {
    Item type = bundle_find(binary, ITEM_TYPE);
    return type.size ? *(const cl_program_binary_type *)type.bytes : CL_PROGRAM_BINARY_TYPE_NONE;
}

static cl_int read_binary(cl_program program, const unsigned char *bytes, size_t size) {
    REQUIRE(bytes && size, INVALID_VALUE);
    free(program->binary.bytes);
    program->binary = bundle_copy(bytes, size);
    return type_of(&program->binary) ? CL_SUCCESS : CL_INVALID_BINARY; /* programs try what they cached, then rebuild */
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status) {
    cl_program program = new_program(context, count, devices, status);
    if (!program) return NULL;
    if (!count || !sizes || !binaries) return outcome(program, FAILURE(INVALID_VALUE), status);
    cl_int first_error = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++) {
        cl_int error = read_binary(program, binaries[i], sizes[i]);
        if (statuses) statuses[i] = error;
        if (!first_error) first_error = error;
    }
    return outcome(program, first_error, status);
}

/* No device has any, so every name is wrong. */
cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count, const cl_device_id *devices,
                                             const char *names, cl_int *status) {
    (void)names;
    cl_program program = new_program(context, count, devices, status);
    return program ? outcome(program, FAILURE(INVALID_VALUE), status) : NULL;
}

COUNTED(Program, cl_program, KIND_PROGRAM, INVALID_PROGRAM)

/* Building. */

static void add_to_log(cl_program program, const char *text) {
    char *log = NULL;
    if (asprintf(&log, "%s%s", program->log ? program->log : "", text) < 0) return;
    free(program->log);
    program->log = log;
}

static bool load(cl_program program, const Bundle *binary, Form form) {
    char log[4096] = "", *ptx = ptx_with_sources(binary);
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    ON_DEVICE(program->devices[0]);
    CUlibrary library = NULL;
    CUresult result =
        ptx ? device_driver.cuLibraryLoadData(&library, ptx, options, values, COUNT_OF(options), NULL, NULL, 0)
            : CUDA_ERROR_OUT_OF_MEMORY;
    if (!result) {
        program->forms[form] = (LoadedForm){library, ptx};
        return true;
    }
    free(ptx);
    add_to_log(program, "error: the device cannot load the program\n");
    add_to_log(program, log);
    return false;
}

static void add_code(Bundle *request, const Bundle *binary) {
    bundle_add_all(request, ITEM_BITCODE, binary);
    bundle_add_all(request, ITEM_FILE, binary);
}

cl_int program_load_general(cl_program program) {
    if (program->forms[FORM_GENERAL].library) return CL_SUCCESS;
    Bundle request = {0};
    add_code(&request, &program->binary);
    Bundle reply = build_request(&request, ACTION_GENERALISE);
    bool loaded = type_of(&reply) && load(program, &reply, FORM_GENERAL);
    if (!loaded)
        journal_report(JOURNAL_UNSUPPORTED,
                       "cannot compile a kernel for an offset, or a very large or padded range:\n%s",
                       type_of(&reply) ? program->log
                       : reply.size    ? bundle_find(&reply, ITEM_LOG).bytes
                                       : "out of memory");
    free(reply.bytes);
    return loaded ? CL_SUCCESS : FAILURE(OUT_OF_RESOURCES);
}

/* Claims the program. Nothing else changes it until the status is set again. */
static cl_int start_build(cl_program program, cl_uint count, const cl_device_id *devices, Notify *notify, void *data) {
    REQUIRE(!count == !devices && (notify || !data), INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) REQUIRE(has_device(program, devices[i]), INVALID_DEVICE);
    pthread_mutex_lock(&program->lock);
    bool is_free = !program->kernel_count && program->status != CL_BUILD_IN_PROGRESS;
    if (is_free) program->status = CL_BUILD_IN_PROGRESS;
    pthread_mutex_unlock(&program->lock);
    return is_free ? CL_SUCCESS : FAILURE(INVALID_OPERATION);
}

/* An empty request asks for no more than loading the binary that the program has. */
static cl_int finish_build(cl_program program, Bundle *request, Action action, const char *options) {
    bool compiles = request->size || request->out_of_memory;
    if (compiles && options) bundle_add_text(request, ITEM_OPTIONS, options);
    Bundle reply = compiles ? build_request(request, action) : (Bundle){0};
    Item status = bundle_find(&reply, ITEM_STATUS);
    cl_int error = status.size                ? *(const cl_int *)status.bytes
                   : action == ACTION_BUILD   ? CL_BUILD_PROGRAM_FAILURE
                   : action == ACTION_COMPILE ? CL_COMPILE_PROGRAM_FAILURE
                                              : CL_LINK_PROGRAM_FAILURE;
    pthread_mutex_lock(&program->lock);
    unload(program);
    free(program->options);
    free(program->log);
    program->options = strdup(options ? options : "");
    program->log = strdup(reply.size ? bundle_find(&reply, ITEM_LOG).bytes : "");
    bool built = !compiles || type_of(&reply);
    Bundle *replaced = compiles && (built || program->source) ? &program->binary : &reply, dropped = *replaced;
    *replaced = reply;
    if (built && type_of(&program->binary) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
        built = load(program, &program->binary, FORM_PLAIN);
    program->status = built ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    /* A program would take these for faults of its own, and few print the log. */
    if (error == CL_COMPILER_NOT_AVAILABLE && program->log)
        journal_report(JOURNAL_UNSUPPORTED, "%.*s", (int)strlen(program->log) - 1, program->log);
    pthread_mutex_unlock(&program->lock);
    free(dropped.bytes);
    return built ? CL_SUCCESS : error;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      Notify *notify, void *data) {
    REQUIRE(object_is(program, KIND_PROGRAM), INVALID_PROGRAM);
    REQUIRE(!program->was_linked, INVALID_OPERATION);
    TRY(start_build(program, count, devices, notify, data));
    Bundle request = {0};
    if (program->source)
        bundle_add(&request, ITEM_SOURCE, program->source, program->source_bytes);
    else if (type_of(&program->binary) != CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
        add_code(&request, &program->binary);
    cl_int error = finish_build(program, &request, ACTION_BUILD, options);
    if (notify) notify(program, data);
    return error;
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                        cl_uint header_count, const cl_program *headers, const char **names, Notify *notify,
                        void *data) {
    REQUIRE(object_is(program, KIND_PROGRAM), INVALID_PROGRAM);
    REQUIRE(!header_count == !headers && !header_count == !names, INVALID_VALUE);
    REQUIRE(program->source, INVALID_OPERATION);
    for (cl_uint i = 0; i < header_count; i++) {
        REQUIRE(object_is(headers[i], KIND_PROGRAM), INVALID_PROGRAM);
        REQUIRE(names[i], INVALID_VALUE);
        REQUIRE(headers[i]->source, INVALID_OPERATION);
    }
    TRY(start_build(program, count, devices, notify, data));
    Bundle request = {0};
    bundle_add(&request, ITEM_SOURCE, program->source, program->source_bytes);
    for (cl_uint i = header_count; i--;) /* clang takes the last of a name, and OpenCL the first */
        bundle_add_named(&request, ITEM_HEADER, names[i], headers[i]->source, headers[i]->source_bytes);
    cl_int error = finish_build(program, &request, ACTION_COMPILE, options);
    if (notify) notify(program, data);
    return error;
}

static cl_int add_input(Bundle *request, cl_program input) {
    REQUIRE(object_is(input, KIND_PROGRAM), INVALID_PROGRAM);
    pthread_mutex_lock(&input->lock);
    cl_program_binary_type type =
        input->status == CL_BUILD_IN_PROGRESS ? CL_PROGRAM_BINARY_TYPE_NONE : type_of(&input->binary);
    add_code(request, &input->binary);
    pthread_mutex_unlock(&input->lock);
    REQUIRE(type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY,
            INVALID_OPERATION);
    return CL_SUCCESS;
}

/* A link that fails still gives a program, for its log. */
cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
                         cl_uint input_count, const cl_program *inputs, Notify *notify, void *data, cl_int *status) {
    cl_program program = new_program(context, count, devices, status);
    if (!program) return NULL;
    program->was_linked = true;
    Bundle request = {0};
    cl_int error = input_count && inputs ? start_build(program, 0, NULL, notify, data) : FAILURE(INVALID_VALUE);
    for (cl_uint i = 0; !error && i < input_count; i++) error = add_input(&request, inputs[i]);
    if (error)
        free(request.bytes);
    else
        error = finish_build(program, &request, ACTION_LINK, options);
    if (error && error != CL_LINK_PROGRAM_FAILURE) return outcome(program, error, status);
    if (notify) notify(program, data);
    if (status) *status = error;
    return program;
}

/* Queries. */

static cl_int answer_kernels(cl_program program, cl_program_info name, Query query) {
    REQUIRE(program->forms[FORM_PLAIN].library, INVALID_PROGRAM_EXECUTABLE);
    char *names = NULL;
    size_t count = 0, size = 0;
    FILE *text = open_memstream(&names, &size);
    REQUIRE(text, OUT_OF_HOST_MEMORY);
    bundle_each(kernel, &program->binary, ITEM_KERNEL)
        fprintf(text, "%s%s", count++ ? ";" : "", kernel.bytes + sizeof(KernelFacts));
    cl_int error = fclose(text)                     ? FAILURE(OUT_OF_HOST_MEMORY)
                   : name == CL_PROGRAM_NUM_KERNELS ? ANSWER(size_t, count)
                                                    : answer_text(query, names);
    free(names);
    return error;
}

/* Both answers have a word for each device. */
static cl_int answer_binaries(cl_program program, cl_program_info name, Query query) {
    size_t bytes = type_of(&program->binary) ? program->binary.size : 0;
    REQUIRE(!query.value || query.room >= program->device_count * sizeof bytes, INVALID_VALUE);
    for (cl_uint i = 0; query.value && i < program->device_count; i++) {
        if (name == CL_PROGRAM_BINARY_SIZES)
            ((size_t *)query.value)[i] = bytes;
        else if (bytes && ((void **)query.value)[i])
            memcpy(((void **)query.value)[i], program->binary.bytes, bytes);
    }
    if (query.size) *query.size = program->device_count * sizeof bytes;
    return CL_SUCCESS;
}

static cl_int program_info(cl_program program, cl_program_info name, Query query) {
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return ANSWER(cl_uint, program->object.references);
    case CL_PROGRAM_CONTEXT: return ANSWER(cl_context, program->context);
    case CL_PROGRAM_NUM_DEVICES: return ANSWER(cl_uint, program->device_count);
    case CL_PROGRAM_DEVICES: return answer(query, program->devices, program->device_count * sizeof *program->devices);
    case CL_PROGRAM_SOURCE: return answer_text(query, program->source ? program->source : "");
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES: return answer_binaries(program, name, query);
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES: return answer_kernels(program, name, query);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int build_info(cl_program program, cl_program_build_info name, Query query) {
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return ANSWER(cl_build_status, program->status);
    case CL_PROGRAM_BUILD_OPTIONS: return answer_text(query, program->options ? program->options : "");
    case CL_PROGRAM_BUILD_LOG: return answer_text(query, program->log ? program->log : "");
    case CL_PROGRAM_BINARY_TYPE: return ANSWER(cl_program_binary_type, type_of(&program->binary));
    default: return CL_INVALID_VALUE;
    }
}

static cl_int ask_with_lock(cl_int (*ask)(cl_program, cl_uint, Query), cl_program program, cl_uint name, Query query) {
    pthread_mutex_lock(&program->lock);
    cl_int error = ask(program, name, query);
    pthread_mutex_unlock(&program->lock);
    return error;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *value, size_t *size) {
    REQUIRE(object_is(program, KIND_PROGRAM), INVALID_PROGRAM);
    return ask_with_lock(program_info, program, name, (Query){room, value, size});
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name, size_t room,
                             void *value, size_t *size) {
    REQUIRE(object_is(program, KIND_PROGRAM), INVALID_PROGRAM);
    REQUIRE(has_device(program, device), INVALID_DEVICE);
    return ask_with_lock(build_info, program, name, (Query){room, value, size});
}
