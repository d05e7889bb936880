/* The heap inside the window.
 *
 * It is handed out in regions of whole granules. An allocation of a granule or more has a region to itself, which goes
 * back to the system when it is freed, so that it faults from then on. Smaller ones sit side by side in chunks, as they
 * do on hardware. Each region has a granule of slack at either end, where an overrun passes; untouched, it costs
 * nothing. Nothing that we rely on is stored where a kernel can reach it. */
#include "engine/memory.h"

#include "base/bits.h"
#include "base/machine.h"
#include "codegen/window.h"
#include "engine/events.h"
#include "engine/registered.h"
#include "engine/unit_map.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#define GRANULE ((uint64_t)MEMORY_GRANULE)
#define HEAP_GRANULES ((WINDOW_BLOCKS - WINDOW_HEAP) / GRANULE)
#define CHUNK_BYTES (16 * GRANULE)
#define UNBACKED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* From this size on, a 32-bit offset no longer spans an allocation. */
#define HUGE_ALLOCATION (UINT64_C(1) << 32)

enum {
    PAGE_BYTES = 4096,
    /* Large allocations start at different offsets in their granule, or equal indices would share a cache set. */
    STAGGER_STEP = PAGE_BYTES + MEMORY_ALIGNMENT,
    STAGGER_PLACES = 16,
    /* Clearing a huge page takes as long as faulting in this much through small ones. */
    HUGE_PAGE_BREAK_EVEN = 128 * 1024,
    /* The most that rounding allocations up to huge pages may add to our memory use. */
    PADDING_BUDGET = 32 << 20,
};

typedef enum { REGION_SINGLE, REGION_CHUNK, REGION_MAPPING } RegionKind;

typedef struct Region {
    RegionKind kind;
    uint64_t offset, bytes; /* in a half, slack included */
    int shared_fd;          /* -1 until it is shared */
    uint64_t padding;
    struct Record *record; /* unless it is a chunk */

    bool on_host;
    UnitMap units;
    struct Record **records; /* by first unit */
    size_t record_count;
    uint64_t dirty_bytes; /* beyond which nothing was ever handed out */
    uint64_t freed_bytes; /* since the search for room last began at the start */
    struct Region *prev, *next;
} Region;

typedef struct Record {
    Allocation allocation;
    Region *region;
    struct Record *prev, *next;
} Record;

static struct {
    pthread_mutex_t lock;
    _Atomic uint64_t window;
    UnitMap granules;
    Region **regions;  /* by granule */
    Region *chunks[2]; /* by on_host; the one that last had room comes first */
    Record *records;
    uint64_t capacity, used[2], padding;
    uint64_t withheld_granules; /* freed, but not used again, so that an observer can tell a stale pointer */
    unsigned stagger;
    atomic_uint exact_count;
} heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

uint64_t memory_new_id(void) {
    static _Atomic uint64_t last;
    return ++last;
}

static char *backing(uint64_t offset) { return (char *)(heap.window + WINDOW_HALF + offset); }
static uint64_t offset_of(uint64_t address) { return address % WINDOW_HALF; }
static size_t granule_of(uint64_t offset) { return (offset - WINDOW_HEAP) / GRANULE; }
static bool in_window(uint64_t address) { return heap.window && address - heap.window < 2 * WINDOW_HALF; }
static bool is_on_host(MemoryKind kind) { return kind != MEMORY_DEVICE; }

static uint64_t address_of(uint64_t offset, MemoryKind kind) {
    return heap.window + (is_on_host(kind) ? WINDOW_HALF : 0) + offset;
}

static Status reserve_window(Error *error) {
    const uint64_t whole = 2 * WINDOW_HALF, span = 2 * whole + 2 * WINDOW_GUARD;
    char *start = mmap(NULL, span, PROT_NONE, UNBACKED, -1, 0);
    if (start == MAP_FAILED)
        return error_set(error, STATUS_OUT_OF_MEMORY,
                         "cannot reserve %u TiB of address space for the device (%s); lift the limit with `ulimit -v "
                         "unlimited`",
                         (unsigned)divide_up(span, UINT64_C(1) << 40), strerror(errno));
    heap.regions = calloc(HEAP_GRANULES, sizeof(Region *));
    if (!heap.regions || !unit_map_create(&heap.granules, HEAP_GRANULES)) {
        free(heap.regions);
        munmap(start, span);
        return error_set(error, STATUS_OUT_OF_MEMORY, "out of host memory");
    }
    uint64_t window = round_up((uint64_t)start + WINDOW_GUARD, whole);
    char *first = (char *)(window - WINDOW_GUARD), *end = (char *)(window + whole + WINDOW_GUARD);
    if (first > start) munmap(start, (size_t)(first - start));
    munmap(end, (size_t)(start + span - end));
    heap.capacity = machine_memory_bytes() / 8 * 7 / GRANULE * GRANULE; /* the program needs some too */
    heap.window = window;
    return STATUS_OK;
}

Status memory_start(Error *error) {
    pthread_mutex_lock(&heap.lock);
    Status status = heap.window ? STATUS_OK : reserve_window(error);
    pthread_mutex_unlock(&heap.lock);
    return status;
}

uint64_t memory_window(void) { return heap.window; }

void *memory_translate(uint64_t address) {
    if (in_window(address)) return (void *)(address | WINDOW_HALF);
    return registered_reaches(address) ? (void *)address : NULL;
}

bool memory_needs_exact_addresses(void) { return heap.exact_count || registered_exists(); }

/* Regions. */

static void index_region(const Region *region, Region *entry) {
    for (size_t i = 0; i < region->bytes / GRANULE; i++) heap.regions[granule_of(region->offset) + i] = entry;
}

static Region *describe_region(RegionKind kind, uint64_t offset, uint64_t bytes) {
    Region *region = malloc(sizeof *region);
    if (!region) return NULL;
    *region = (Region){.kind = kind, .offset = offset, .bytes = bytes, .shared_fd = -1};
    index_region(region, region);
    return region;
}

static Region *new_region(RegionKind kind, uint64_t inner_bytes) {
    size_t count = divide_up(inner_bytes, GRANULE) + 2, first = unit_map_take(&heap.granules, count, 1);
    if (first == NO_UNIT) return NULL;
    Region *region = describe_region(kind, WINDOW_HEAP + first * GRANULE, count * GRANULE);
    if (!region) unit_map_give_back(&heap.granules, first);
    return region;
}

static void release_region(Region *region) {
    char *start = backing(region->offset);
    /* This fails only at the limit on mappings. The addresses then stay taken, since they would not read as zero. */
    bool cleared = mmap(start, region->bytes, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0) == start;
    bool withheld = observer && (heap.withheld_granules += region->bytes / GRANULE) < HEAP_GRANULES / 2;
    if (cleared && !withheld && region->kind != REGION_MAPPING)
        unit_map_give_back(&heap.granules, granule_of(region->offset));
    if (region->shared_fd >= 0) close(region->shared_fd);
    index_region(region, NULL);
    heap.padding -= region->padding;
    unit_map_destroy(&region->units);
    free(region->records);
    free(region);
}

static uint64_t inner_offset(const Region *region) { return region->offset + GRANULE; }

static bool open_up(uint64_t offset, uint64_t bytes) {
    return !mprotect(backing(offset), bytes, PROT_READ | PROT_WRITE);
}

/* Each of these two gives the record its region and its address. */

static bool place_alone(Record *record) {
    uint64_t stagger = observer ? 0 : heap.stagger++ % STAGGER_PLACES * STAGGER_STEP,
             end = stagger + record->allocation.bytes;
    Region *region = new_region(REGION_SINGLE, end);
    if (!region) return false;
    if (!open_up(region->offset, region->bytes)) {
        release_region(region);
        return false;
    }
    uint64_t padding = round_up(end, GRANULE) - end;
    if (end % GRANULE >= HUGE_PAGE_BREAK_EVEN && heap.padding + padding <= PADDING_BUDGET) region->padding = padding;
    heap.padding += region->padding;
    madvise(backing(inner_offset(region)), (end + region->padding) / GRANULE * GRANULE, MADV_HUGEPAGE);
    region->record = record;
    record->region = region;
    record->allocation.address = address_of(inner_offset(region) + stagger, record->allocation.kind);
    return true;
}

static Region *new_chunk(bool on_host) {
    Region *chunk = new_region(REGION_CHUNK, CHUNK_BYTES);
    if (!chunk) return NULL;
    chunk->on_host = on_host;
    chunk->records = calloc(CHUNK_BYTES / MEMORY_ALIGNMENT, sizeof(Record *));
    if (!chunk->records || !unit_map_create(&chunk->units, CHUNK_BYTES / MEMORY_ALIGNMENT)) {
        release_region(chunk);
        return NULL;
    }
    madvise(backing(inner_offset(chunk)), CHUNK_BYTES, MADV_HUGEPAGE);
    DL_PREPEND(heap.chunks[on_host], chunk);
    return chunk;
}

static bool place_in_chunk(Record *record, bool *dirty) {
    bool on_host = is_on_host(record->allocation.kind);
    size_t count = divide_up(record->allocation.bytes, MEMORY_ALIGNMENT), first = NO_UNIT;
    if (count % (PAGE_BYTES / MEMORY_ALIGNMENT) == 0) count++; /* staggers arrays of equal size */
    /* An observer needs a larger gap after each, and to protect the pages of each that the host can touch. */
    if (observer) count = round_up(2 * count + 1, on_host ? PAGE_BYTES / MEMORY_ALIGNMENT : 1);
    Region *chunk = heap.chunks[on_host];
    while (chunk && (first = unit_map_take(&chunk->units, count, 1)) == NO_UNIT) chunk = chunk->next;
    if (!chunk) {
        if (!(chunk = new_chunk(on_host))) return false;
        first = unit_map_take(&chunk->units, count, 1);
    } else if (chunk != heap.chunks[on_host]) {
        DL_DELETE(heap.chunks[on_host], chunk);
        DL_PREPEND(heap.chunks[on_host], chunk);
    }

    uint64_t start = first * MEMORY_ALIGNMENT, end = start + count * MEMORY_ALIGNMENT;
    if (end > round_up(chunk->dirty_bytes, GRANULE) && !open_up(chunk->offset, round_up(end, GRANULE) + 2 * GRANULE)) {
        unit_map_give_back(&chunk->units, first);
        return false;
    }
    *dirty = start < chunk->dirty_bytes;
    chunk->dirty_bytes = MAX(chunk->dirty_bytes, end);
    chunk->records[first] = record;
    chunk->record_count++;
    record->region = chunk;
    record->allocation.address = address_of(inner_offset(chunk) + start, record->allocation.kind);
    return true;
}

static bool is_used_up(const Region *chunk) { return observer && chunk->dirty_bytes > CHUNK_BYTES - GRANULE; }

/* The chunk that is tried first stays when it empties, so that a cycle of allocating and freeing makes no system call.
 */
static void leave_chunk(Region *chunk, uint64_t address) {
    size_t first = (offset_of(address) - inner_offset(chunk)) / MEMORY_ALIGNMENT;
    chunk->records[first] = NULL;
    size_t count = unit_map_give_back(&chunk->units, first);
    if (observer) {
        unit_map_take_at(&chunk->units, first, count);
        if (chunk->on_host && chunk->shared_fd < 0) mprotect((void *)address, count * MEMORY_ALIGNMENT, PROT_NONE);
    } else if ((chunk->freed_bytes += count * MEMORY_ALIGNMENT) > chunk->dirty_bytes / 2) {
        chunk->units.next = 0; /* holes are filled before fresh pages are touched */
        chunk->freed_bytes = 0;
    }
    if (--chunk->record_count || (chunk == heap.chunks[chunk->on_host] && chunk->shared_fd < 0 && !is_used_up(chunk)))
        return;
    DL_DELETE(heap.chunks[chunk->on_host], chunk);
    release_region(chunk);
}

/* Allocations. */

static bool charge(bool on_host, uint64_t bytes) {
    if (bytes > heap.capacity || heap.used[on_host] + bytes > heap.capacity) return false;
    heap.used[on_host] += round_up(bytes, MEMORY_ALIGNMENT);
    return true;
}

static void refund(bool on_host, uint64_t bytes) { heap.used[on_host] -= round_up(bytes, MEMORY_ALIGNMENT); }

/* Generated code may read a little past what it needs, and a mapping may have no slack. */
static bool needs_exact_addresses(const Record *record) {
    return record->allocation.bytes >= HUGE_ALLOCATION || record->allocation.bytes == record->region->bytes;
}

static void list_record(Record *record) {
    record->allocation.id = memory_new_id();
    DL_APPEND(heap.records, record);
    if (observer) observer->allocated(&record->allocation);
    if (needs_exact_addresses(record)) heap.exact_count++;
}

static void free_record(Record *record) {
    const Allocation *allocation = &record->allocation;
    DL_DELETE(heap.records, record);
    if (observer) observer->freed(allocation->address);
    if (needs_exact_addresses(record)) heap.exact_count--;
    if (record->region->kind != REGION_MAPPING) refund(is_on_host(allocation->kind), allocation->bytes);
    if (record->region->kind == REGION_CHUNK)
        leave_chunk(record->region, allocation->address);
    else
        release_region(record->region);
    free(record);
}

static Record *find_record(uint64_t address) {
    size_t granule = granule_of(offset_of(address));
    const Region *region = in_window(address) && granule < HEAP_GRANULES ? heap.regions[granule] : NULL;
    if (!region) return NULL;
    Record *record = region->record;
    if (region->kind == REGION_CHUNK) {
        size_t first =
            unit_map_run_start(&region->units, (offset_of(address) - inner_offset(region)) / MEMORY_ALIGNMENT);
        record = first == NO_UNIT ? NULL : region->records[first];
    }
    return record && address - record->allocation.address < record->allocation.bytes ? record : NULL;
}

uint64_t memory_allocate_tagged(MemoryKind kind, size_t bytes, MemoryTag tag) {
    Record *record = malloc(sizeof *record);
    if (!record) return 0;
    bytes = MAX(bytes, 1);
    *record = (Record){.allocation = {.bytes = bytes, .kind = kind, .tag = tag}};
    bool dirty = false;
    pthread_mutex_lock(&heap.lock);
    if (heap.window && charge(is_on_host(kind), bytes)) {
        if (bytes < GRANULE ? place_in_chunk(record, &dirty) : place_alone(record))
            list_record(record);
        else
            refund(is_on_host(kind), bytes);
    }
    uint64_t address = record->allocation.address;
    pthread_mutex_unlock(&heap.lock);
    if (!address) free(record);
    if (dirty) memset(backing(offset_of(address)), 0, round_up(bytes, MEMORY_ALIGNMENT));
    return address;
}

uint64_t memory_allocate(MemoryKind kind, size_t bytes) { return memory_allocate_tagged(kind, bytes, (MemoryTag){0}); }

bool memory_free(uint64_t address) {
    pthread_mutex_lock(&heap.lock);
    Record *record = find_record(address);
    bool found = record && record->allocation.address == address;
    if (found) free_record(record);
    pthread_mutex_unlock(&heap.lock);
    return found;
}

void memory_free_owned(const void *owner) {
    pthread_mutex_lock(&heap.lock);
    for (Record *record = heap.records, *next; record; record = next) {
        next = record->next;
        if (record->allocation.tag.owner == owner) free_record(record);
    }
    pthread_mutex_unlock(&heap.lock);
    registered_remove_owned(owner);
}

bool memory_find(uint64_t address, Allocation *found) {
    if (!in_window(address)) return registered_find(address, found);
    pthread_mutex_lock(&heap.lock);
    const Record *record = find_record(address);
    if (record) *found = record->allocation;
    pthread_mutex_unlock(&heap.lock);
    return record != NULL;
}

bool memory_is_plain(uint64_t address) {
    Allocation registered;
    if (!in_window(address)) return !registered_find(address, &registered);
    pthread_mutex_lock(&heap.lock);
    const Record *record = find_record(address);
    bool plain = record && !needs_exact_addresses(record);
    pthread_mutex_unlock(&heap.lock);
    return plain;
}

void memory_retag(uint64_t address, MemoryTag tag) {
    pthread_mutex_lock(&heap.lock);
    Record *record = find_record(address);
    if (record) record->allocation.tag = tag;
    pthread_mutex_unlock(&heap.lock);
    if (!record) registered_retag(address, tag);
}

/* Capacity. Memory that the host can reach has a budget of its own, of the same size. */

uint64_t memory_capacity(void) { return heap.capacity; }
void memory_set_capacity(uint64_t bytes) { heap.capacity = MIN(bytes, HEAP_GRANULES * GRANULE / 2); }

uint64_t memory_device_bytes(void) {
    pthread_mutex_lock(&heap.lock);
    uint64_t used = heap.used[false];
    pthread_mutex_unlock(&heap.lock);
    return used;
}

bool memory_charge(uint64_t bytes) {
    pthread_mutex_lock(&heap.lock);
    bool fits = charge(false, bytes);
    pthread_mutex_unlock(&heap.lock);
    return fits;
}

void memory_refund(uint64_t bytes) {
    pthread_mutex_lock(&heap.lock);
    refund(false, bytes);
    pthread_mutex_unlock(&heap.lock);
}

/* Reservations and files. */

uint64_t memory_reserve(size_t bytes, size_t alignment, uint64_t wanted) {
    size_t count = bytes / GRANULE, first = (wanted - heap.window - WINDOW_HEAP) / GRANULE;
    alignment = MAX(alignment, GRANULE);
    if (alignment > WINDOW_HEAP) return 0;
    pthread_mutex_lock(&heap.lock);
    if (wanted % alignment || !unit_map_take_at(&heap.granules, first, count))
        first = unit_map_take(&heap.granules, count, alignment / GRANULE);
    pthread_mutex_unlock(&heap.lock);
    if (first == NO_UNIT) return 0;
    return address_of(WINDOW_HEAP + first * GRANULE, MEMORY_DEVICE);
}

void memory_unreserve(uint64_t address) {
    pthread_mutex_lock(&heap.lock);
    unit_map_give_back(&heap.granules, granule_of(offset_of(address)));
    pthread_mutex_unlock(&heap.lock);
}

static bool map_file(const Region *region, int fd, int protection) {
    char *start = backing(region->offset);
    return mmap(start, region->bytes, protection, MAP_SHARED | MAP_FIXED, fd, 0) == start;
}

bool memory_map(uint64_t start, size_t bytes, int fd, const Allocation *allocation) {
    Record *record = malloc(sizeof *record);
    if (!record) return false;
    pthread_mutex_lock(&heap.lock);
    Region *region = describe_region(REGION_MAPPING, offset_of(start), bytes);
    bool mapped = region && map_file(region, fd, PROT_NONE);
    if (mapped) {
        madvise(backing(region->offset), bytes, MADV_HUGEPAGE);
        *record = (Record){.allocation = *allocation, .region = region};
        region->record = record;
        list_record(record);
    } else {
        if (region) release_region(region);
        free(record);
    }
    pthread_mutex_unlock(&heap.lock);
    return mapped;
}

bool memory_protect(uint64_t start, size_t bytes, int protection) {
    return !mprotect(backing(offset_of(start)), bytes, protection);
}

/* Pages of zeros are left out, so that memory that was never touched still costs nothing. */
static bool save_region(const Region *region, int fd) {
    static const char zeros[PAGE_BYTES];
    const char *start = backing(region->offset);
    uint64_t end = region->kind == REGION_CHUNK ? GRANULE + region->dirty_bytes : region->bytes - GRANULE;
    for (uint64_t at = GRANULE; at < end; at += PAGE_BYTES)
        if (memcmp(start + at, zeros, PAGE_BYTES) && pwrite(fd, start + at, PAGE_BYTES, (off_t)at) != PAGE_BYTES)
            return false;
    return true;
}

static bool share_region(Region *region) {
    int fd = memfd_create("lockstep", MFD_CLOEXEC);
    if (fd < 0) return false;
    if (!ftruncate(fd, (off_t)region->bytes) && save_region(region, fd) && map_file(region, fd, PROT_READ | PROT_WRITE))
        region->shared_fd = fd;
    else
        close(fd);
    return region->shared_fd >= 0;
}

bool memory_share(uint64_t address, SharedFile *file) {
    pthread_mutex_lock(&heap.lock);
    const Record *record = find_record(address);
    Region *region = record ? record->region : NULL;
    bool shared = region && region->kind != REGION_MAPPING && (region->shared_fd >= 0 || share_region(region));
    if (shared) *file = (SharedFile){region->shared_fd, region->bytes, offset_of(address) - region->offset};
    pthread_mutex_unlock(&heap.lock);
    return shared;
}

bool memory_is_shared(uint64_t address) {
    pthread_mutex_lock(&heap.lock);
    const Record *record = find_record(address);
    bool shared = record && record->region->shared_fd >= 0;
    pthread_mutex_unlock(&heap.lock);
    return shared;
}
