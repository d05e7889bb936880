/* The CUDA runtime as kernels call it. engine/children.h says when what they launch runs. */
#include "engine/builtin.h"
#include "engine/children.h"
#include "engine/memory.h"
#include "engine/services.h"

#include <cuda.h>
#include <driver_types.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { ANY_HANDLE = 0x100 };

/* One thread's part in a call. */
typedef struct {
    const BuiltinCall *call;
    unsigned lane;
    Services *services;
    Children *children;
} Caller;

static uint32_t word(Caller c, unsigned index) { return c.call->arguments[index].u32[c.lane]; }
static uint64_t wide(Caller c, unsigned index) { return c.call->arguments[index].u64[c.lane]; }

/* Each thread's last error. */

typedef struct {
    uint32_t block[3], thread[3];
    cudaError_t error;
} LastError;

static int compare_threads(const void *left, const void *right) {
    return memcmp(left, right, offsetof(LastError, error));
}

static LastError **add_thread(Children *children, LastError key) {
    LastError *entry = malloc(sizeof *entry);
    LastError **added =
        entry ? tsearch(memcpy(entry, &key, sizeof key), &children->last_errors, compare_threads) : NULL;
    if (!added) free(entry);
    return added;
}

/* Returns the last error, and replaces it unless `replacement` is NULL. */
static cudaError_t exchange_last_error(Caller c, const cudaError_t *replacement) {
    LastError key = {0};
    builtin_position(c.call, c.lane, key.block, key.thread);
    pthread_mutex_lock(&c.children->lock);
    LastError **found = tfind(&key, &c.children->last_errors, compare_threads);
    if (!found && replacement && *replacement) found = add_thread(c.children, key);
    cudaError_t last = found ? (*found)->error : cudaSuccess;
    if (found && replacement) (*found)->error = *replacement;
    pthread_mutex_unlock(&c.children->lock);
    return last;
}

static cudaError_t noted(Caller c, cudaError_t error) {
    if (error) exchange_last_error(c, &error);
    return error;
}

/* Defines builtin_<name>. The body that follows gives one thread's result, of the kind that `field` of Lanes holds. */
#define FOR_EACH_THREAD(name, field)                                                                                   \
    static uint64_t name(Caller c);                                                                                    \
    void builtin_##name(const BuiltinCall *call) {                                                                     \
        if (!call->launch->children) builtin_fail(call, STATUS_UNSUPPORTED, "this launch has no device runtime");      \
        for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {                                               \
            unsigned lane = trailing_zeros(lanes);                                                                     \
            call->results[0].field[lane] = name((Caller){call, lane, call->launch->owner, call->launch->children});    \
        }                                                                                                              \
    }                                                                                                                  \
    static uint64_t name(Caller c)

/* Stores a result where the first argument points. */
static cudaError_t answer(Caller c, const void *value, size_t bytes) {
    if (!wide(c, 0)) return noted(c, cudaErrorInvalidValue);
    memcpy(builtin_memory(c.call, wide(c, 0)), value, bytes);
    return cudaSuccess;
}

#define ANSWER(Type, value) answer(c, &(Type){value}, sizeof(Type))

FOR_EACH_THREAD(get_last_error, u32) { return exchange_last_error(c, &(cudaError_t){cudaSuccess}); }
FOR_EACH_THREAD(peek_last_error, u32) { return exchange_last_error(c, NULL); }

/* The errors that these calls can give. */
typedef struct {
    cudaError_t error;
    char name[32], description[32];
} ErrorText;

static const ErrorText error_texts[] = {
#define TEXT(error, description)                                                                                       \
    { error, #error, description }
    TEXT(cudaSuccess, "no error"),
    TEXT(cudaErrorInvalidValue, "invalid argument"),
    TEXT(cudaErrorMemoryAllocation, "out of memory"),
    TEXT(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    TEXT(cudaErrorInvalidDeviceFunction, "invalid device function"),
    TEXT(cudaErrorInvalidDevice, "invalid device ordinal"),
    {cudaErrorUnknown, "unrecognized error code", "unrecognized error code"},
#undef TEXT
};

static uint64_t error_texts_address;

static void place_error_texts(void) {
    error_texts_address = memory_allocate(MEMORY_DEVICE, sizeof error_texts);
    if (error_texts_address) memcpy(memory_translate(error_texts_address), error_texts, sizeof error_texts);
}

static uint64_t error_text(Caller c, size_t offset) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, place_error_texts);
    size_t index = 0;
    while (index + 1 < COUNT_OF(error_texts) && error_texts[index].error != word(c, 0)) index++;
    return error_texts_address ? error_texts_address + index * sizeof(ErrorText) + offset : 0;
}

FOR_EACH_THREAD(error_name, u64) { return error_text(c, offsetof(ErrorText, name)); }
FOR_EACH_THREAD(error_string, u64) { return error_text(c, offsetof(ErrorText, description)); }

/* Queries. */

FOR_EACH_THREAD(get_device, u32) { return ANSWER(int, c.services->device); }
FOR_EACH_THREAD(get_device_count, u32) { return ANSWER(int, c.services->device_count); }
FOR_EACH_THREAD(runtime_version, u32) { return ANSWER(int, CUDA_VERSION); }

FOR_EACH_THREAD(device_attribute, u32) {
    if (word(c, 2) >= (uint32_t)c.services->device_count) return noted(c, cudaErrorInvalidDevice);
    if (!word(c, 1) || word(c, 1) >= CU_DEVICE_ATTRIBUTE_MAX) return noted(c, cudaErrorInvalidValue);
    return ANSWER(int, c.services->attributes[word(c, 1)]);
}

FOR_EACH_THREAD(device_limit, u32) {
    return word(c, 1) < CU_LIMIT_MAX ? ANSWER(size_t, c.services->limits[word(c, 1)]) : noted(c, cudaErrorInvalidValue);
}

/* Streams and events. */

FOR_EACH_THREAD(create_handle, u32) { return ANSWER(uint64_t, ANY_HANDLE); }

FOR_EACH_THREAD(order_children, u32) {
    (void)c;
    return cudaSuccess;
}

static cudaError_t enlist(Caller c, Child *child, uint64_t stream) {
    pthread_mutex_lock(&c.children->lock);
    if (child->buffer) DL_DELETE(c.children->drafts, child);
    Child **list = stream == TAIL_LAUNCH_STREAM ? &c.children->tails : &c.children->launched;
    DL_APPEND(*list, child);
    pthread_mutex_unlock(&c.children->lock);
    return cudaSuccess;
}

/* Launches. */

static Kernel *kernel_at(const Module *module, uint64_t address) {
    uint32_t count;
    const PtxKernel *kernels = ptx_kernels(module->ptx, &count);
    for (uint32_t i = 0; i < count; i++)
        if (kernels[i].address == address) return &module->kernels[i];
    return NULL;
}

static bool is_launchable(const Launch *launch, const int *attributes) {
    const PtxKernel *kernel = launch->kernel->ptx;
    for (unsigned i = 0; i < 3; i++) {
        if (!launch->grid[i] || launch->grid[i] > (int64_t)attributes[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i])
            return false;
        if (!launch->block[i] || launch->block[i] > (int64_t)attributes[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i])
            return false;
        if (kernel->required_block[0] && launch->block[i] != kernel->required_block[i]) return false;
        if (launch->cluster[0] && launch->grid[i] % launch->cluster[i]) return false;
    }
    int64_t threads = (int64_t)launch->block[0] * launch->block[1] * launch->block[2];
    int64_t shared_bytes = (int64_t)kernel->static_shared_bytes + launch->dynamic_shared_bytes;
    return threads <= attributes[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] &&
           (!kernel->max_threads || threads <= kernel->max_threads) &&
           shared_bytes <= attributes[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN];
}

static cudaError_t draft_launch(Caller c, uint64_t *buffer) {
    enum { KERNEL, GRID, BLOCK = GRID + 3, SHARED_BYTES = BLOCK + 3 };
    Launch launch = *c.call->launch;
    launch.observer = NULL;
    if (!(launch.kernel = kernel_at(launch.kernel->module, wide(c, KERNEL)))) return cudaErrorInvalidDeviceFunction;
    for (unsigned i = 0; i < 3; i++) {
        launch.grid[i] = word(c, GRID + i);
        launch.block[i] = word(c, BLOCK + i);
        launch.cluster[i] = launch.kernel->ptx->required_cluster[i];
    }
    launch.dynamic_shared_bytes = word(c, SHARED_BYTES);
    launch.grid_workspace = 0;
    if (!is_launchable(&launch, c.services->attributes)) return cudaErrorInvalidConfiguration;

    Child *child = malloc(sizeof *child);
    MemoryTag tag = {.detail = child};
    if (!child || !(*buffer = memory_allocate_tagged(MEMORY_DEVICE, launch.kernel->ptx->param_bytes, tag))) {
        free(child);
        return cudaErrorMemoryAllocation;
    }
    launch.params = memory_translate(*buffer);
    *child = (Child){.launch = launch, .buffer = *buffer};
    pthread_mutex_lock(&c.children->lock);
    DL_APPEND(c.children->drafts, child);
    pthread_mutex_unlock(&c.children->lock);
    return cudaSuccess;
}

FOR_EACH_THREAD(parameter_buffer, u64) {
    uint64_t buffer = 0;
    noted(c, draft_launch(c, &buffer));
    return buffer;
}

/* Of the engine's own allocations, only the buffer of a draft has a detail. */
FOR_EACH_THREAD(launch_child, u32) {
    Allocation buffer;
    Child *child =
        memory_find(wide(c, 0), &buffer) && !buffer.tag.use && buffer.kind == MEMORY_DEVICE ? buffer.tag.detail : NULL;
    if (!child || child->launch.children != c.children) return noted(c, cudaErrorInvalidValue);
    memory_retag(buffer.address, (MemoryTag){0});
    return enlist(c, child, wide(c, 1));
}

/* Memory. */

FOR_EACH_THREAD(runtime_malloc, u32) {
    uint64_t address = kernel_heap_allocate(&c.services->heap, wide(c, 1));
    return address ? ANSWER(uint64_t, address) : noted(c, cudaErrorMemoryAllocation);
}

FOR_EACH_THREAD(runtime_free, u32) {
    return !wide(c, 0) || kernel_heap_free(&c.services->heap, wide(c, 0)) ? cudaSuccess
                                                                          : noted(c, cudaErrorInvalidValue);
}

static bool locate(uint64_t address, uint64_t pitch, Extent extent, Pitched *place) {
    Allocation allocation;
    if (!memory_find(address, &allocation) || (extent.height > 1 && pitch < extent.width)) return false;
    *place = (Pitched){.start = memory_translate(address), .row_pitch = pitch};
    return (unsigned __int128)pitch * (extent.height - 1) + extent.width <=
           allocation.address + allocation.bytes - address;
}

/* The target is the first argument. A fill has no `from`. */
static cudaError_t launch_transfer(Caller c, Transfer transfer, const uint64_t *from, uint64_t stream) {
    Extent extent = transfer.extent;
    if (!extent.width || !extent.height) return cudaSuccess;
    if (!locate(wide(c, 0), transfer.to.row_pitch, extent, &transfer.to) ||
        (from && !locate(*from, transfer.from.row_pitch, extent, &transfer.from)))
        return noted(c, cudaErrorInvalidValue);
    Child *child = calloc(1, sizeof *child);
    if (!child) return noted(c, cudaErrorMemoryAllocation);
    child->transfer = transfer;
    return enlist(c, child, stream);
}

static uint32_t repeated(uint32_t byte) { return (byte & 0xff) * 0x01010101U; }

FOR_EACH_THREAD(runtime_copy, u32) {
    return launch_transfer(c, (Transfer){.extent = {wide(c, 2), 1, 1}}, &(uint64_t){wide(c, 1)}, wide(c, 4));
}

FOR_EACH_THREAD(runtime_copy_2d, u32) {
    Transfer transfer = {
        .to.row_pitch = wide(c, 1), .from.row_pitch = wide(c, 3), .extent = {wide(c, 4), wide(c, 5), 1}};
    return launch_transfer(c, transfer, &(uint64_t){wide(c, 2)}, wide(c, 7));
}

FOR_EACH_THREAD(runtime_fill, u32) {
    return launch_transfer(c, (Transfer){.extent = {wide(c, 2), 1, 1}, .pattern = repeated(word(c, 1))}, NULL,
                           wide(c, 3));
}

FOR_EACH_THREAD(runtime_fill_2d, u32) {
    Transfer transfer = {
        .to.row_pitch = wide(c, 1), .extent = {wide(c, 3), wide(c, 4), 1}, .pattern = repeated(word(c, 2))};
    return launch_transfer(c, transfer, NULL, wide(c, 5));
}

/* A graph's condition is a word of device memory, and its handle the address. */
void builtin_set_condition(const BuiltinCall *call) {
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned lane = trailing_zeros(lanes);
        memcpy(builtin_memory(call, call->arguments[0].u64[lane]), &call->arguments[1].u32[lane], sizeof(uint32_t));
    }
}
