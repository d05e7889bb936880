/* A range of work-items as launches. */
#include "base/journal.h"
#include "driver/extension.h"
#include "opencl/program.h"

typedef struct {
    size_t offset[3], global[3], local[3];
    cl_uint dimensions;
} Range;

typedef struct {
    cl_kernel kernel;
    cl_device_id device;
    CUfunction function;
    Range range;
    size_t local_bytes;
    uint64_t values[]; /* the kernel's as they were, and then the words of its images */
} Launch;

static CUresult for_each_grid(const Launch *launch, CUstream stream, __typeof__(cuLaunchKernel) *call) {
    const Range *range = &launch->range;
    const size_t *most = launch->device->most_groups;
    void *parameters[launch->kernel->facts->argument_count * (1 + IMAGE_WORDS) + LAUNCH_GENERAL_VALUES],
        **next = parameters;
    size_t image_words = 0, groups[3];
    each_argument(argument, launch->kernel) {
        *next++ = (char *)launch->values + argument->offset;
        image_words += argument->facts->kind == ARGUMENT_IMAGE ? IMAGE_WORDS : 0;
    }
    for (size_t i = 0; i < image_words; i++)
        *next++ = (char *)launch->values + launch->kernel->value_bytes + i * sizeof(uint32_t);
    uint64_t values[LAUNCH_GENERAL_VALUES] = {[LAUNCH_DIMENSIONS] = range->dimensions},
             *first = values + LAUNCH_FIRST_GROUP;
    for (size_t i = 0; i < COUNT_OF(values); i++) *next++ = &values[i];
    for (unsigned d = 0; d < 3; d++) {
        values[LAUNCH_OFFSET + d] = range->offset[d];
        values[LAUNCH_SIZE + d] = range->global[d];
        groups[d] = (range->global[d] - 1) / range->local[d] + 1;
    }
    for (unsigned axis = 0; axis < 3;) {
        CUresult result = call(launch->function, MIN(groups[0] - first[0], most[0]), MIN(groups[1] - first[1], most[1]),
                               MIN(groups[2] - first[2], most[2]), range->local[0], range->local[1], range->local[2],
                               launch->local_bytes, stream, parameters, NULL);
        if (result) return result;
        for (axis = 0; axis < 3 && (first[axis] += most[axis]) >= groups[axis]; axis++) first[axis] = 0;
    }
    return CUDA_SUCCESS;
}

static CUresult run_launch(const void *data, CUstream stream) {
    return for_each_grid(data, stream, device_driver.cuLaunchKernel);
}

static CUresult compile_launch(const void *data, CUstream stream) {
    __typeof__(lockstepCompileLaunch) *compile = device_is_cpu() ? device_extension("lockstepCompileLaunch") : NULL;
    return compile ? for_each_grid(data, stream, compile) : CUDA_SUCCESS;
}

static cl_int settle_local_size(cl_kernel kernel, cl_device_id device, size_t most_threads, const size_t *given,
                                Range *range) {
    const uint32_t *required = kernel->facts->required_size;
    if (!given && !required[0]) {
        choose_local_size(range->global, device->most_threads, most_threads,
                          !kernel->facts->observes_groups && compiler_has_tools(), range->local);
        return CL_SUCCESS;
    }
    double threads = 1;
    for (unsigned d = 0; d < 3; d++) {
        size_t size = range->local[d] = d >= range->dimensions ? 1 : given ? given[d] : required[d];
        REQUIRE(size && range->global[d] % size == 0, INVALID_WORK_GROUP_SIZE,
                "the local size %zu does not divide the global size %zu", size, range->global[d]);
        REQUIRE(!required[0] || size == required[d], INVALID_WORK_GROUP_SIZE,
                "the local size is %zu, and reqd_work_group_size says %u", size, required[d]);
        threads *= (double)size;
    }
    REQUIRE(threads <= (double)most_threads, INVALID_WORK_GROUP_SIZE,
            "a group has %.0f work-items, and the most is %zu", threads, most_threads);
    for (unsigned d = 0; d < 3; d++) REQUIRE(range->local[d] <= device->most_threads[d], INVALID_WORK_ITEM_SIZE);
    return CL_SUCCESS;
}

static Form form_for(const Range *range, cl_device_id device) {
    for (unsigned d = 0; d < 3; d++)
        if (range->offset[d] || range->global[d] > INT32_MAX || range->global[d] % range->local[d] ||
            range->global[d] / range->local[d] > device->most_groups[d])
            return FORM_GENERAL;
    return FORM_PLAIN;
}

/* Copies the arguments into the launch, and lists the memory objects among them. */
static cl_int take_arguments(cl_kernel kernel, Launch *launch, void **objects) {
    char *words = mempcpy(launch->values, kernel->values, kernel->value_bytes);
    each_argument(argument, kernel) {
        REQUIRE(argument->is_set, INVALID_KERNEL_ARGS, "the argument `%s` of `%s` has not been set", argument->name,
                kernel->name);
        cl_mem memory = *objects++ = argument->memory;
        if (memory && (!object_is(memory, KIND_MEMORY) || memory->object.serial != argument->serial)) {
            say("the argument `%s` of the kernel `%s` has been released; keep it until the kernel is enqueued",
                argument->name, kernel->name);
            return FAILURE(INVALID_KERNEL_ARGS);
        }
        if (memory && argument->facts->kind == ARGUMENT_IMAGE)
            words = mempcpy(words, memory->words, sizeof memory->words);
    }
    return CL_SUCCESS;
}

static cl_int prepare(cl_kernel kernel, const size_t *local, Launch *launch, void **objects) {
    Function function;
    TRY(take_arguments(kernel, launch, objects));
    TRY(kernel_function(kernel, launch->device, FORM_PLAIN, &function));
    TRY(settle_local_size(kernel, launch->device, function.most_threads, local, &launch->range));
    size_t local_bytes = function.local_bytes + kernel_place_locals(kernel, NULL);
    REQUIRE(local_bytes <= launch->device->local_bytes, OUT_OF_RESOURCES,
            "`%s` takes %zu bytes of local memory, and the device has %zu", kernel->name, local_bytes,
            launch->device->local_bytes);
    Form form = form_for(&launch->range, launch->device);
    if (form == FORM_GENERAL) TRY(kernel_function(kernel, launch->device, form, &function));
    Function special = function;
    TRY(kernel_specialise(kernel, launch->device, form, &special));
    if (special.most_threads >= function.most_threads) function = special; /* it might take more registers */
    if (!function.has_local_variables) launch->local_bytes = kernel_place_locals(kernel, (char *)launch->values);
    launch->function = function.handle;
    return CL_SUCCESS;
}

static cl_int enqueue_range(cl_command_queue queue, cl_command_type type, cl_kernel kernel, cl_uint dimensions,
                            const size_t *offset, const size_t *global, const size_t *local, Waits waits) {
    REQUIRE(object_is(queue, KIND_QUEUE), INVALID_COMMAND_QUEUE);
    REQUIRE(object_is(kernel, KIND_KERNEL), INVALID_KERNEL);
    REQUIRE(kernel->program->context == queue->context, INVALID_CONTEXT);
    REQUIRE(dimensions >= 1 && dimensions <= 3, INVALID_WORK_DIMENSION);
    Range range = {.global = {1, 1, 1}, .dimensions = dimensions};
    for (cl_uint d = 0; d < dimensions; d++) {
        REQUIRE(global && global[d], INVALID_GLOBAL_WORK_SIZE);
        range.global[d] = global[d];
        range.offset[d] = offset ? offset[d] : 0;
        REQUIRE(range.offset[d] <= SIZE_MAX - global[d], INVALID_GLOBAL_OFFSET);
    }
    size_t count = kernel->facts->argument_count;
    size_t bytes = sizeof(Launch) + kernel->value_bytes + count * IMAGE_WORDS * sizeof(uint32_t);
    void *objects[count + 1];
    objects[count] = kernel;
    Launch *launch = malloc(bytes);
    REQUIRE(launch, OUT_OF_HOST_MEMORY);
    *launch = (Launch){.kernel = kernel, .device = queue->device, .range = range};
    cl_int error = prepare(kernel, local, launch, objects);
    if (!error)
        error = enqueue(queue, &(Command){type, run_launch, launch, bytes, objects, count + 1, compile_launch}, waits,
                        false);
    free(launch);
    return error;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *list,
                              cl_event *event) {
    return enqueue_range(queue, CL_COMMAND_NDRANGE_KERNEL, kernel, dimensions, offset, global, local,
                         (Waits){count, list, event});
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *list, cl_event *event) {
    return enqueue_range(queue, CL_COMMAND_TASK, kernel, 1, NULL, &(size_t){1}, &(size_t){1},
                         (Waits){count, list, event});
}

/* The devices do not claim CL_EXEC_NATIVE_KERNEL. */
cl_int clEnqueueNativeKernel(cl_command_queue queue, void (*function)(void *), void *data, size_t bytes,
                             cl_uint object_count, const cl_mem *objects, const void **places, cl_uint count,
                             const cl_event *list, cl_event *event) {
    (void)function, (void)data, (void)bytes, (void)object_count, (void)objects, (void)places, (void)count, (void)list,
        (void)event;
    return object_is(queue, KIND_QUEUE) ? FAILURE(INVALID_OPERATION) : FAILURE(INVALID_COMMAND_QUEUE);
}
