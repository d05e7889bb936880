/* Allocating, freeing and registering memory. */
#include "driver/allocation.h"

#include "base/journal.h"
#include "codegen/window.h"
#include "driver/capture.h"
#include "driver/checking.h"
#include "driver/graph_resource.h"
#include "driver/ipc.h"
#include "driver/pool.h"
#include "driver/profiling.h"

#include <sys/mman.h>
#include <unistd.h>

enum { LOWEST_HOST_ADDRESS = 4096 };

bool allocation_at(uint64_t address, Allocation *allocation) {
    return memory_find(address, allocation) && allocation->address == address;
}

static bool in_window(uint64_t address) { return address - memory_window() < 2 * WINDOW_HALF; }

static CUresult check_mappings(Allocation mapping, uint64_t end, unsigned flags) {
    unsigned needed = flags & SPAN_WRITTEN ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
    for (;;) {
        REQUIRE(mapping.tag.use == USE_MAPPING && mapping.tag.flags >= needed);
        if (end <= mapping.address + mapping.bytes) return CUDA_SUCCESS;
        REQUIRE(memory_find(mapping.address + mapping.bytes, &mapping));
    }
}

CUresult span_find(const Context *user, uint64_t address, size_t bytes, unsigned flags, Span *span) {
    uint64_t end = address + bytes;
    REQUIRE(end > address && address >= LOWEST_HOST_ADDRESS);
    Allocation found;
    bool known = memory_find(address, &found), fits = known && end <= found.address + found.bytes;
    if (!in_window(address) && !fits) {
        REQUIRE(flags & SPAN_MAY_BE_PAGEABLE && end <= INT64_MAX);
        return ANSWER(span, (Span){.host = (char *)address, .pageable = true});
    }
    REQUIRE(known);
    if (found.tag.use == USE_MAPPING)
        TRY(check_mappings(found, end, flags));
    else
        REQUIRE(fits);
    REQUIRE(found.kind != MEMORY_REGISTERED || !(flags & SPAN_WRITTEN) ||
            !(found.tag.flags & CU_MEMHOSTREGISTER_READ_ONLY));
    Context *owner = found.tag.owner;
    if (owner && user && owner != user) owner->lends = true;
    return ANSWER(span, (Span){.host = memory_translate(address), .kind = found.kind, .device = found.tag.device});
}

static MemoryTag plain_tag(Context *context, unsigned flags) {
    return (MemoryTag){.owner = context, .device = context->device, .use = USE_PLAIN, .flags = (uint16_t)flags};
}

/* A program written for the real GPU may well ask for more than this machine has. */
static void explain_shortage(size_t bytes) {
    static bool explained;
    if (explained || bytes > setup.gpu.memory_bytes - MIN(memory_device_bytes(), setup.gpu.memory_bytes)) return;
    explained = true;
    say("no room for %zu MiB more on a device of %zu MiB, where the real GPU has %zu; LOCKSTEP_MEMORY=size overrides "
        "what this machine can back",
        (size_t)divide_up(bytes, 1 << 20), (size_t)(memory_capacity() >> 20), (size_t)(setup.gpu.memory_bytes >> 20));
}

uint64_t allocation_take(MemoryKind kind, size_t bytes, MemoryTag tag) {
    uint64_t made = memory_allocate_tagged(kind, bytes, tag);
    if (!made && pool_release_idle()) made = memory_allocate_tagged(kind, bytes, tag);
    if (!made && memory_capacity() < setup.gpu.memory_bytes) explain_shortage(bytes);
    if (made && profiling) profiling_allocated(kind, made, bytes);
    return made;
}

static CUresult allocate(MemoryKind kind, size_t bytes, unsigned flags, CUdeviceptr *address) {
    ENTER_CONTEXT(context);
    REQUIRE(address && bytes);
    TRY(capture_check_unsafe());
    uint64_t made = allocation_take(kind, bytes, plain_tag(context, flags));
    REQUIRE_OR(made, OUT_OF_MEMORY);
    if (checking) check_adopt(made, context);
    return ANSWER(address, made);
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize) { return allocate(MEMORY_DEVICE, bytesize, 0, dptr); }

CUresult cuMemAllocPitch_v2(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                            unsigned ElementSizeBytes) {
    REQUIRE(pPitch && (ElementSizeBytes == 4 || ElementSizeBytes == 8 || ElementSizeBytes == 16));
    size_t pitch = round_up(WidthInBytes, MEMORY_ALIGNMENT), bytes;
    REQUIRE_OR(pitch >= WidthInBytes && !__builtin_mul_overflow(pitch, Height, &bytes), OUT_OF_MEMORY);
    TRY(allocate(MEMORY_DEVICE, bytes, 0, dptr));
    return ANSWER(pPitch, pitch);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags) {
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate(MEMORY_MANAGED, bytesize, flags, dptr);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    REQUIRE(pp && Flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    CUdeviceptr address = 0;
    if (bytesize) TRY(allocate(MEMORY_PINNED, bytesize, Flags | CU_MEMHOSTALLOC_DEVICEMAP, &address));
    return ANSWER(pp, (void *)address);
}

CUresult cuMemAllocHost_v2(void **pp, size_t bytesize) { return cuMemHostAlloc(pp, bytesize, 0); }

/* Freeing waits for the device, as it does on hardware. */
static CUresult free_plain(const Allocation *allocation) {
    REQUIRE(allocation->tag.use == USE_PLAIN);
    TRY(capture_check_unsafe());
    TRY(context_wait_for_users(allocation->tag.owner));
    if (profiling) profiling_freeing(allocation);
    if (allocation->kind == MEMORY_REGISTERED)
        REQUIRE_OR(memory_unregister(allocation->address), HOST_MEMORY_NOT_REGISTERED);
    else
        REQUIRE(memory_free(allocation->address));
    if (checking && allocation->kind == MEMORY_REGISTERED) check_unregister(allocation->address);
    if (allocation->kind == MEMORY_MANAGED) advice_forget(allocation);
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr dptr) {
    ENTER_CONTEXT(context);
    if (!dptr) return CUDA_SUCCESS;
    Allocation allocation;
    REQUIRE(allocation_at(dptr, &allocation));
    switch (allocation.tag.use) {
    case USE_POOL: return pool_free(context->legacy, &allocation);
    case USE_GRAPH: return graph_memory_set_live(allocation.tag.detail, false);
    case USE_IMPORTED: return ipc_close(dptr);
    default: REQUIRE(allocation.kind == MEMORY_DEVICE || allocation.kind == MEMORY_MANAGED);
    }
    return free_plain(&allocation);
}

CUresult cuMemFreeHost(void *p) {
    ENTER_CONTEXT(context);
    if (!p) return CUDA_SUCCESS;
    Allocation allocation;
    REQUIRE(allocation_at((uint64_t)p, &allocation) && allocation.kind == MEMORY_PINNED);
    return free_plain(&allocation);
}

static bool is_mapped(uint64_t address, size_t bytes) {
    uint64_t skipped = address % (uint64_t)getpagesize();
    return !msync((void *)(address - skipped), bytes + skipped, MS_ASYNC);
}

CUresult cuMemHostRegister_v2(void *p, size_t bytesize, unsigned Flags) {
    ENTER_CONTEXT(context);
    uint64_t address = (uint64_t)p;
    REQUIRE(address && address + bytesize > address && Flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    REQUIRE(!in_window(address) && is_mapped(address, bytesize));
    TRY(capture_check_unsafe());
    REQUIRE_OR(memory_register(address, bytesize, plain_tag(context, Flags | CU_MEMHOSTREGISTER_DEVICEMAP)),
               HOST_MEMORY_ALREADY_REGISTERED);
    if (checking) check_register(address, bytesize, context);
    if (profiling) profiling_allocated(MEMORY_REGISTERED, address, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p) {
    ENTER_CONTEXT(context);
    REQUIRE(p);
    Allocation allocation;
    REQUIRE_OR(memory_find((uint64_t)p, &allocation), HOST_MEMORY_NOT_REGISTERED);
    REQUIRE(allocation.kind == MEMORY_REGISTERED && allocation.address == (uint64_t)p);
    return free_plain(&allocation);
}

static CUresult find_host_memory(const void *pointer, Allocation *allocation) {
    ENTER_CONTEXT(context);
    REQUIRE(memory_find((uint64_t)pointer, allocation) && allocation->kind != MEMORY_DEVICE);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *pdptr, void *p, unsigned Flags) {
    REQUIRE(!Flags);
    TRY(find_host_memory(p, &(Allocation){0}));
    return ANSWER(pdptr, (CUdeviceptr)p);
}

CUresult cuMemHostGetFlags(unsigned *pFlags, void *p) {
    Allocation allocation;
    TRY(find_host_memory(p, &allocation));
    REQUIRE(allocation.kind != MEMORY_MANAGED);
    return ANSWER(pFlags, allocation.tag.flags);
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
    ENTER_CONTEXT(context);
    uint64_t used = memory_device_bytes(), capacity = memory_capacity();
    if (free) *free = capacity - MIN(used, capacity);
    if (total) *total = capacity;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
    ENTER_CONTEXT(context);
    Allocation allocation;
    REQUIRE_OR(memory_find(dptr, &allocation), NOT_FOUND);
    if (pbase) *pbase = allocation.address;
    if (psize) *psize = allocation.bytes;
    return CUDA_SUCCESS;
}
