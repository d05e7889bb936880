/* A pool's blocks are ordinary allocations. A freed one stays idle until its stream has passed the point of the free;
 * the stream that freed it may have it again at once, so a loop needs no more memory for running ahead. */
#include "driver/pool.h"

#include "driver/allocation.h"
#include "driver/capture.h"
#include "driver/checking.h"
#include "driver/graph_resource.h"
#include "driver/ipc.h"
#include "driver/profiling.h"
#include "driver/stream.h"

#include <sys/mman.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

enum {
    MOST_BLOCKS_SEARCHED = 64,
    IDLE_BYTES_BEFORE_WAITING = 256 << 20, /* past this, a stream waits for another's free rather than take more */
    HOST_PLACE = MOST_DEVICES,
    MANAGED_PLACE,
    PLACE_COUNT,
};

typedef struct Block {
    uint64_t address, bytes;
    struct Pool *pool;
    bool idle;
    Mark freed;
    struct Block *prev, *next;
    UT_hash_handle hh;
} Block;

typedef struct Pool {
    CUmemoryPool handle; /* NULL once destroyed */
    CUmemPoolProps properties;
    bool is_default, imported;
    uint64_t identity;                                                /* among processes; 0 unless it can be shared */
    int reuse[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES + 1]; /* by attribute */
    uint64_t threshold, reserved, reserved_high, used, used_high;
    CUmemAccess_flags access[HOST_PLACE + 1];
    Block *idle; /* the latest first */
    struct Pool *next;
} Pool;

static const HandleType pool_type;
static Pool *pools, *default_pools[PLACE_COUNT], *chosen_pools[PLACE_COUNT];
static Block *blocks; /* by address */
static size_t idle_count;

static Block *find_block(uint64_t address) {
    Block *block;
    HASH_FIND(hh, blocks, &address, sizeof address, block);
    return block;
}

CUmemoryPool pool_of(const Allocation *allocation) {
    const Block *block = allocation->tag.use == USE_POOL ? find_block(allocation->address) : NULL;
    return block ? block->pool->handle : NULL;
}

/* Blocks. */

static void stop_idling(Block *block) {
    DL_DELETE(block->pool->idle, block);
    block->idle = false;
    idle_count--;
    mark_set(&block->freed, NULL);
}

static void release_block(Block *block) {
    Allocation allocation;
    if (allocation_at(block->address, &allocation)) advice_forget(&allocation);
    stop_idling(block);
    block->pool->reserved -= block->bytes;
    memory_free(block->address);
    HASH_DEL(blocks, block);
    free(block);
}

static void trim(Pool *pool, uint64_t kept_bytes) {
    for (Block *block = pool->idle, *next; block && pool->reserved > kept_bytes; block = next) {
        next = block->next;
        if (mark_is_reached(block->freed)) release_block(block);
    }
}

/* A destroyed pool goes with its last block. */
static void trim_and_bury(Pool *pool, uint64_t kept_bytes) {
    trim(pool, kept_bytes);
    if (pool->handle || pool->reserved) return;
    LL_DELETE(pools, pool);
    free(pool);
}

static void trim_every_pool(bool to_nothing) {
    for (Pool *pool = pools, *next; pool && idle_count; pool = next) {
        next = pool->next;
        trim_and_bury(pool, to_nothing ? 0 : pool->threshold);
    }
}

void pool_trim_all(void) { trim_every_pool(false); }

bool pool_release_idle(void) {
    if (!idle_count) return false;
    trim_every_pool(true);
    if (idle_count && !queue_drain(NULL)) trim_every_pool(true);
    return true;
}

static Block *find_idle(Pool *pool, const Stream *stream, uint64_t bytes) {
    bool may_wait = pool->reuse[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES] &&
                    pool->reserved - pool->used > IDLE_BYTES_BEFORE_WAITING;
    Block *in_use_elsewhere = NULL, *block = pool->idle;
    for (unsigned i = 0; block && i < MOST_BLOCKS_SEARCHED; i++, block = block->next) {
        if (block->bytes < bytes || block->bytes - bytes > bytes / 8) continue;
        if (block->freed.stream == stream || mark_is_reached(block->freed)) return block;
        if (may_wait) in_use_elsewhere = block;
    }
    return in_use_elsewhere;
}

static MemoryKind kind_of(const CUmemPoolProps *properties) {
    if (properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED) return MEMORY_MANAGED;
    return properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? MEMORY_DEVICE : MEMORY_PINNED;
}

static Block *new_block(Pool *pool, uint64_t bytes) {
    trim(pool, checking ? 0 : pool->threshold);
    Block *block = calloc(1, sizeof *block);
    if (!block) return NULL;
    MemoryKind kind = kind_of(&pool->properties);
    MemoryTag tag = {.device = kind == MEMORY_DEVICE ? pool->properties.location.id : 0, .use = USE_POOL};
    *block = (Block){.address = memory_allocate_tagged(kind, bytes, tag), .bytes = bytes, .pool = pool};
    if (block->address) HASH_ADD(hh, blocks, address, sizeof block->address, block);
    if (!block->hh.tbl) {
        memory_free(block->address);
        free(block);
        return NULL;
    }
    pool->reserved += bytes;
    pool->reserved_high = MAX(pool->reserved_high, pool->reserved);
    return block;
}

static CUresult allocate(Stream *stream, CUmemoryPool handle, size_t bytes, CUdeviceptr *address) {
    FIND_OR(Pool, pool, pool_type, handle, INVALID_VALUE);
    REQUIRE(address && !pool->imported);
    if (!bytes) return ANSWER(address, 0);
    if (stream->capture) {
        CUgraphNodeParams node = {CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                                  .alloc = {.poolProps = pool->properties, .bytesize = bytes}};
        TRY(capture_node(stream, &node, NULL));
        return ANSWER(address, node.alloc.dptr);
    }
    size_t most = pool->properties.maxSize;
    REQUIRE_OR(!most || (bytes <= most && pool->used <= most - bytes), OUT_OF_MEMORY);
    Block *block = checking ? NULL : find_idle(pool, stream, bytes); /* a stale pointer must stay stale */
    if (profiling) profiling_add((Step){.kind = STEP_ALLOCATE, .bytes = bytes, .flags = block ? STEP_CHEAP : 0});
    if (block) {
        TRY(queue_follow(stream, block->freed));
        stop_idling(block);
    } else {
        REQUIRE_OR(block = new_block(pool, bytes), OUT_OF_MEMORY);
    }
    if (checking) check_adopt(block->address, NULL);
    pool->used += block->bytes;
    pool->used_high = MAX(pool->used_high, pool->used);
    return ANSWER(address, block->address);
}

static CUresult allocate_or_wait(Stream *stream, CUmemoryPool pool, size_t bytes, CUdeviceptr *address) {
    CUresult result = allocate(stream, pool, bytes, address);
    return result == CUDA_ERROR_OUT_OF_MEMORY && pool_release_idle() ? allocate(stream, pool, bytes, address) : result;
}

CUresult pool_free(Stream *stream, const Allocation *allocation) {
    Block *block = find_block(allocation->address);
    REQUIRE(block && !block->idle);
    TRY(queue_order(stream));
    mark_set(&block->freed, stream);
    if (checking) checking_free_in(stream, allocation->address);
    if (profiling) profiling_add((Step){.kind = STEP_FREE, .bytes = block->bytes, .flags = STEP_CHEAP});
    block->idle = true;
    idle_count++;
    block->pool->used -= block->bytes;
    DL_PREPEND(block->pool->idle, block);
    return CUDA_SUCCESS;
}

/* Pools. */

static CUresult find_place(const CUmemLocation *location, unsigned *place) {
    REQUIRE(location && location->type > CU_MEM_LOCATION_TYPE_INVALID &&
            location->type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE) return ANSWER(place, HOST_PLACE);
    REQUIRE(!device_check(location->id));
    return ANSWER(place, (unsigned)location->id);
}

static CUresult find_pool_place(const CUmemLocation *location, CUmemAllocationType type, unsigned *place) {
    if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) return ANSWER(place, MANAGED_PLACE);
    REQUIRE(type == CU_MEM_ALLOCATION_TYPE_PINNED);
    return find_place(location, place);
}

static CUresult create(const CUmemPoolProps *properties, Pool **created) {
    unsigned place;
    REQUIRE(properties);
    TRY(find_pool_place(&properties->location, properties->allocType, &place));
    if (properties->handleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return driver_lacks("a pool that is shared other than by file descriptor");
    Pool *pool = handle_new_object(&pool_type, sizeof *pool, NULL);
    REQUIRE_OR(pool, OUT_OF_MEMORY);
    pool->properties = *properties;
    if (properties->handleTypes) pool->identity = (uint64_t)getpid() << 32 | (uint32_t)driver_new_id();
    for (size_t i = 0; i < COUNT_OF(pool->reuse); i++) pool->reuse[i] = true;
    pool->access[MIN(place, HOST_PLACE)] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    LL_PREPEND(pools, pool);
    return ANSWER(created, pool);
}

static CUresult find_default(const CUmemLocation *location, CUmemAllocationType type, bool or_chosen,
                             CUmemoryPool *handle) {
    unsigned place;
    REQUIRE(location);
    TRY(find_pool_place(location, type, &place));
    if (or_chosen && chosen_pools[place]) return ANSWER(handle, chosen_pools[place]->handle);
    if (!default_pools[place])
        TRY(create(&(CUmemPoolProps){.allocType = type, .location = *location}, &default_pools[place]));
    default_pools[place]->is_default = true;
    return ANSWER(handle, default_pools[place]->handle);
}

#define ON_DEVICE(device) &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ALLOCATION_TYPE_PINNED

#define ENTER_POOL(name, handle)                                                                                       \
    ENTER();                                                                                                           \
    FIND_OR(Pool, name, pool_type, handle, INVALID_VALUE)

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool_out, CUmemLocation *location, CUmemAllocationType type) {
    ENTER();
    return find_default(location, type, false, pool_out);
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type) {
    ENTER();
    return find_default(location, type, true, pool);
}

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool) {
    ENTER_POOL(chosen, pool);
    unsigned place, own_place;
    TRY(find_pool_place(location, type, &place));
    TRY(find_pool_place(&chosen->properties.location, chosen->properties.allocType, &own_place));
    REQUIRE(place == own_place && !chosen->imported);
    chosen_pools[place] = chosen;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev) {
    return cuMemGetDefaultMemPool(pool_out, ON_DEVICE(dev));
}
CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev) { return cuMemGetMemPool(pool, ON_DEVICE(dev)); }
CUresult cuDeviceSetMemPool(CUdevice dev, CUmemoryPool pool) { return cuMemSetMemPool(ON_DEVICE(dev), pool); }

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps) {
    ENTER();
    REQUIRE(pool);
    Pool *created;
    TRY(create(poolProps, &created));
    return ANSWER(pool, created->handle);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    ENTER_POOL(doomed, pool);
    REQUIRE(!doomed->is_default);
    for (unsigned place = 0; place < PLACE_COUNT; place++)
        if (chosen_pools[place] == doomed) chosen_pools[place] = NULL;
    handle_close(pool);
    doomed->handle = NULL;
    trim_and_bury(doomed, doomed->threshold = 0);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep) {
    ENTER_POOL(found, pool);
    trim(found, minBytesToKeep);
    return CUDA_SUCCESS;
}

static bool is_reuse_policy(CUmemPool_attribute attribute) {
    return attribute >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES &&
           attribute <= CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value) {
    ENTER_POOL(found, pool);
    if (is_reuse_policy(attr)) return ANSWER((int *)value, found->reuse[attr]);
    uint64_t *number = value;
    switch (attr) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return ANSWER(number, found->threshold);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return ANSWER(number, found->reserved);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return ANSWER(number, found->reserved_high);
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return ANSWER(number, found->used);
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return ANSWER(number, found->used_high);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value) {
    ENTER_POOL(found, pool);
    REQUIRE(value);
    if (is_reuse_policy(attr))
        found->reuse[attr] = *(int *)value != 0;
    else if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        found->threshold = *(uint64_t *)value;
    else if (attr == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && !*(uint64_t *)value)
        found->reserved_high = found->reserved;
    else if (attr == CU_MEMPOOL_ATTR_USED_MEM_HIGH && !*(uint64_t *)value)
        found->used_high = found->used;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *map, size_t count) {
    ENTER_POOL(found, pool);
    REQUIRE(map || !count);
    for (size_t i = 0; i < count; i++) {
        unsigned place;
        TRY(find_place(&map[i].location, &place));
        found->access[place] = map[i].flags;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool memPool, CUmemLocation *location) {
    ENTER_POOL(pool, memPool);
    unsigned place;
    TRY(find_place(location, &place));
    return ANSWER(flags, pool->access[place]);
}

/* Allocating and freeing. */

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream) {
    ENTER_STREAM(stream, hStream);
    return allocate_or_wait(stream, pool, bytesize, dptr);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
    ENTER_STREAM(stream, hStream);
    CUmemoryPool pool;
    TRY(find_default(ON_DEVICE(stream->context->device), true, &pool));
    return allocate_or_wait(stream, pool, bytesize, dptr);
}

static void free_if_still_there(const void *data) {
    const Allocation *doomed = data;
    Allocation now;
    if (allocation_at(doomed->address, &now) && now.id == doomed->id) memory_free(now.address);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
    static const WorkType free_type = {.finish = free_if_still_there};
    ENTER_STREAM(stream, hStream);
    if (!dptr) return CUDA_SUCCESS;
    if (stream->capture)
        return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {dptr}}, NULL);
    Allocation allocation;
    REQUIRE(allocation_at(dptr, &allocation));
    switch (allocation.tag.use) {
    case USE_POOL: return pool_free(stream, &allocation);
    case USE_GRAPH: return graph_memory_set_live(allocation.tag.detail, false);
    case USE_IMPORTED: return ipc_close(dptr);
    default: REQUIRE(allocation.tag.use == USE_PLAIN && allocation.kind == MEMORY_DEVICE);
    }
    if (checking) checking_free_in(stream, dptr);
    return queue_submit(stream, &free_type, &allocation, sizeof allocation, PACE_BRIEF);
}

/* Sharing. Each pointer is exported by itself, so a pool's descriptor holds only its identity. */

CUresult cuMemPoolExportToShareableHandle(void *handle_out, CUmemoryPool pool, CUmemAllocationHandleType handleType,
                                          unsigned long long flags) {
    ENTER_POOL(found, pool);
    REQUIRE(handle_out && !flags && handleType && handleType == found->properties.handleTypes);
    int fd = memfd_create("lockstep-pool", MFD_CLOEXEC);
    REQUIRE_OR(fd >= 0, OUT_OF_MEMORY);
    if (write(fd, &found->identity, sizeof found->identity) == sizeof found->identity)
        return ANSWER((int *)handle_out, fd);
    close(fd);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *pool_out, void *handle, CUmemAllocationHandleType handleType,
                                            unsigned long long flags) {
    ENTER();
    uint64_t identity;
    REQUIRE(pool_out && !flags && handleType == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    REQUIRE(pread((int)(intptr_t)handle, &identity, sizeof identity, 0) == sizeof identity && identity);
    const Context *context = context_peek();
    CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, context ? context->device : 0};
    Pool *pool;
    TRY(create(&(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, handleType, .location = location}, &pool));
    pool->imported = true;
    pool->identity = identity;
    return ANSWER(pool_out, pool->handle);
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *shareData_out, CUdeviceptr ptr) {
    ENTER();
    const Block *block = find_block(ptr);
    REQUIRE(shareData_out && block && !block->idle && block->pool->identity);
    return ipc_export(ptr, block->pool->identity, shareData_out);
}

CUresult cuMemPoolImportPointer(CUdeviceptr *ptr_out, CUmemoryPool pool, CUmemPoolPtrExportData *shareData) {
    ENTER_POOL(found, pool);
    REQUIRE(ptr_out && shareData && found->imported);
    return ipc_import(shareData, found->identity, NULL, ptr_out);
}
