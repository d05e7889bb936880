/* malloc and free in kernels. */
#include "engine/events.h"
#include "engine/memory.h"
#include "engine/services.h"

#include <inttypes.h>

enum { HEAP_UNIT = 16 };

static void open_heap(KernelHeap *heap) {
    uint64_t address = memory_allocate(MEMORY_DEVICE, heap->bytes);
    if (address && unit_map_create(&heap->units, heap->bytes / HEAP_UNIT))
        heap->address = address;
    else
        memory_free(address);
}

uint64_t kernel_heap_allocate(KernelHeap *heap, uint64_t bytes) {
    pthread_mutex_lock(&heap->lock);
    if (!heap->address) open_heap(heap);
    bool possible = heap->address && bytes <= heap->bytes;
    size_t first = possible ? unit_map_take(&heap->units, divide_up(MAX(bytes, 1), HEAP_UNIT), 1) : NO_UNIT;
    pthread_mutex_unlock(&heap->lock);
    return first == NO_UNIT ? 0 : heap->address + first * HEAP_UNIT;
}

bool kernel_heap_free(KernelHeap *heap, uint64_t address) {
    pthread_mutex_lock(&heap->lock);
    size_t next = heap->units.next;
    bool freed = address % HEAP_UNIT == 0 && unit_map_give_back(&heap->units, (address - heap->address) / HEAP_UNIT);
    if (observer) heap->units.next = next; /* it goes round the whole heap before it uses an address again */
    pthread_mutex_unlock(&heap->lock);
    return freed;
}

bool kernel_heap_resize(KernelHeap *heap, size_t bytes) {
    pthread_mutex_lock(&heap->lock);
    bool unused = !heap->address;
    if (unused) heap->bytes = bytes;
    pthread_mutex_unlock(&heap->lock);
    return unused;
}

void kernel_heap_destroy(KernelHeap *heap) {
    memory_free(heap->address);
    unit_map_destroy(&heap->units);
    heap->address = 0;
}

static KernelHeap *heap_of(const BuiltinCall *call) { return &((Services *)call->launch->owner)->heap; }

void builtin_malloc(const BuiltinCall *call) {
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned lane = trailing_zeros(lanes);
        call->results[0].u64[lane] = kernel_heap_allocate(heap_of(call), call->arguments[0].u64[lane]);
    }
}

void builtin_free(const BuiltinCall *call) {
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        uint64_t address = call->arguments[0].u64[trailing_zeros(lanes)];
        if (address && !kernel_heap_free(heap_of(call), address))
            builtin_fail(call, STATUS_ILLEGAL_ADDRESS,
                         "free of 0x%" PRIx64 ", which is already free or did not come from malloc in a kernel",
                         address);
    }
}
