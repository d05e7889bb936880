/* Allocations, and where managed memory would be.
 *
 * Nothing sees the host touch managed memory, so that is inferred. An allocation moves to the GPU when work is given a
 * pointer into it. A part moves back if the host is found to have changed it. What the GPU changed is taken to be read
 * by the host once, before it is freed. Changes are found by a sample from each part. */
#include "driver/profiling.h"

#include "model/timeline.h"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

enum { SMALL_BYTES = 1 << 20, MOST_PARTS = 64, LEAST_PART_BYTES = 64 << 10, SAMPLE_BYTES = 256, MOST_WATCHED = 8 };

typedef struct Managed {
    Allocation allocation;
    uint64_t part_bytes;
    uint64_t on_device, changed; /* a bit for each part */
    struct Managed **list, *prev, *next;
    UT_hash_handle hh;
    uint64_t samples[];
} Managed;

static Managed *by_address;
static Managed *never_reached, *in_use, *idle; /* the lists that one is on, the latest first */
static uint64_t small_count[MEMORY_REGISTERED + 1];

bool page_is_untouched(const void *address) {
    unsigned char resident = 1;
    mincore((char *)address - (uintptr_t)address % (uintptr_t)getpagesize(), 1, &resident);
    return !(resident & 1);
}

/* Managed memory. */

static void move_to_list(Managed *managed, Managed **list) {
    if (managed->list) DL_DELETE(*managed->list, managed);
    if ((managed->list = list)) DL_PREPEND(*list, managed);
}

static uint64_t all_parts(const Managed *managed) {
    return low_bits((unsigned)divide_up(managed->allocation.bytes, managed->part_bytes));
}

static uint64_t bytes_of(const Managed *managed, uint64_t parts) {
    return MIN((uint64_t)__builtin_popcountll(parts) * managed->part_bytes, managed->allocation.bytes);
}

/* A context takes its memory with it, unannounced. */
static bool is_live(const Managed *managed) {
    Allocation found;
    return memory_find(managed->allocation.address, &found) && found.id == managed->allocation.id;
}

/* Returns the parts that have changed since they were last sampled. */
static uint64_t sample(Managed *managed) {
    uint64_t changed = 0, bytes = is_live(managed) ? managed->allocation.bytes : 0;
    for (uint64_t part = 0, offset = 0; offset < bytes; part++, offset += managed->part_bytes) {
        uint64_t hash = XXH3_64bits((char *)managed->allocation.address + offset, MIN(SAMPLE_BYTES, bytes - offset));
        changed |= (uint64_t)(hash != managed->samples[part]) << part;
        managed->samples[part] = hash;
    }
    return changed;
}

static void forget(Managed *managed) {
    move_to_list(managed, NULL);
    HASH_DEL(by_address, managed);
    free(managed);
}

static Managed *managed_at(uint64_t address) {
    Managed *managed;
    HASH_FIND(hh, by_address, &address, sizeof address, managed);
    return managed;
}

static Managed *managed_around(uint64_t address) {
    Allocation found;
    return memory_find(address, &found) && found.kind == MEMORY_MANAGED ? managed_at(found.address) : NULL;
}

static void track(uint64_t address, size_t bytes) {
    Managed *managed = managed_at(address);
    if (managed) forget(managed);
    uint64_t part_bytes = round_up(divide_up(bytes, MOST_PARTS), LEAST_PART_BYTES);
    if (!(managed = calloc(1, sizeof *managed + divide_up(bytes, part_bytes) * sizeof(uint64_t)))) return;
    memory_find(address, &managed->allocation);
    managed->part_bytes = part_bytes;
    HASH_ADD(hh, by_address, allocation.address, sizeof address, managed);
    if (managed->hh.tbl)
        move_to_list(managed, &never_reached);
    else
        free(managed);
}

/* The host's faults belong to no stream, and hold it up. */
static void fault_to_host(Managed *managed, uint64_t parts) {
    parts &= managed->on_device;
    managed->on_device &= ~parts;
    managed->changed &= ~parts;
    int device = managed->allocation.tag.device;
    if (parts)
        profiling_add((Step){.kind = STEP_MIGRATE_OUT,
                             .bytes = bytes_of(managed, parts),
                             .flags = STEP_ON_DEMAND | STEP_BLOCKS | STEP_NO_CALL,
                             .stream = CLOCK_OF_FIRST_DEVICE + (uint32_t)device,
                             .device = (uint8_t)device});
}

/* Returns whether the host has never touched it. */
static bool hand_to_device(Managed *managed) {
    const Allocation *allocation = &managed->allocation;
    bool untouched =
        managed->list == &never_reached && page_is_untouched((char *)allocation->address + allocation->bytes / 2);
    if (managed->list != &in_use) fault_to_host(managed, sample(managed));
    move_to_list(managed, &in_use);
    return untouched;
}

static void fault_to_device(Managed *managed, uint64_t bytes[2]) {
    bool untouched = hand_to_device(managed);
    if (is_live(managed)) bytes[untouched] += bytes_of(managed, all_parts(managed) & ~managed->on_device);
    managed->on_device = all_parts(managed);
}

void profiling_reach(const Stream *stream, const void *words, size_t count, size_t stride, bool follows_pointers) {
    if (!by_address || stream->script) return;
    uint64_t bytes[2] = {0}; /* touched by the host, and not */
    bool reaches_any = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        memcpy(&address, (const char *)words + i * stride, sizeof address);
        Managed *managed = managed_around(address);
        if (managed) fault_to_device(managed, bytes);
        reaches_any |= managed != NULL;
    }
    while (reaches_any && follows_pointers && never_reached) fault_to_device(never_reached, bytes);
    for (int untouched = 0; untouched < 2; untouched++) {
        uint16_t flags = STEP_ON_DEMAND | STEP_NO_CALL | (untouched ? STEP_UNTOUCHED : 0);
        if (bytes[untouched])
            profiling_add_in(stream, (Step){.kind = STEP_MIGRATE_IN, .bytes = bytes[untouched], .flags = flags});
    }
}

void profiling_prefetch(const Stream *stream, uint64_t address, size_t bytes, bool to_device) {
    Managed *managed = managed_around(address);
    if (!managed) return;
    bool untouched = hand_to_device(managed);
    uint64_t offset = address - managed->allocation.address;
    uint64_t parts = low_bits((unsigned)divide_up(offset + bytes, managed->part_bytes)) & all_parts(managed) &
                     ~low_bits((unsigned)(offset / managed->part_bytes));
    parts &= to_device ? ~managed->on_device : managed->on_device;
    managed->on_device ^= parts;
    managed->changed &= ~parts;
    profiling_add_in(stream, (Step){.kind = to_device ? STEP_MIGRATE_IN : STEP_MIGRATE_OUT,
                                    .bytes = untouched ? 0 : MIN(bytes_of(managed, parts), bytes)});
}

void profiling_host_has_memory(void) {
    while (in_use) {
        in_use->changed |= sample(in_use);
        move_to_list(in_use, &idle);
    }
}

void profiling_find_host_writes(void) {
    Managed *managed = idle;
    for (int i = 0; managed && i < MOST_WATCHED; i++, managed = managed->next)
        if (managed->on_device) fault_to_host(managed, sample(managed));
}

static void give_up(Managed *managed) {
    if (managed->on_device) fault_to_host(managed, managed->changed | sample(managed));
    forget(managed);
}

void profiling_leave_memory(void) {
    Managed *managed, *next;
    HASH_ITER(hh, by_address, managed, next) give_up(managed);
}

/* Allocations. Small ones share a block that the driver keeps while any of them lives. */

static void add_allocation(StepKind step, MemoryKind kind, size_t bytes, bool is_cheap) {
    uint16_t flags = kind == MEMORY_PINNED ? STEP_PINNED : kind == MEMORY_REGISTERED ? STEP_PAGEABLE : 0;
    uint32_t site = step == STEP_ALLOCATE && !is_cheap ? profiling_site_of(bytes) : 0;
    profiling_add((Step){.kind = step, .bytes = bytes, .subject = site, .flags = flags | (is_cheap ? STEP_CHEAP : 0)});
}

static bool is_small(MemoryKind kind, size_t bytes) { return bytes <= SMALL_BYTES && kind != MEMORY_REGISTERED; }

void profiling_allocated(MemoryKind kind, uint64_t address, size_t bytes) {
    add_allocation(STEP_ALLOCATE, kind, bytes, is_small(kind, bytes) && small_count[kind]++);
    if (kind == MEMORY_MANAGED) track(address, bytes);
}

void profiling_freeing(const Allocation *allocation) {
    MemoryKind kind = allocation->kind;
    Managed *managed = kind == MEMORY_MANAGED ? managed_at(allocation->address) : NULL;
    if (managed) give_up(managed);
    add_allocation(STEP_FREE, kind, allocation->bytes, is_small(kind, allocation->bytes) && --small_count[kind]);
}
