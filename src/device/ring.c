#include "device/ring.h"

#include "base/bits.h"
#include "device/crew.h"
#include "device/pages.h"
#include "device/tuning.h"

#include <pthread.h>
#include <sys/mman.h>

enum { MOST_RINGS = 32 };

/* The memory is ours and only registered with the driver, so it outlives its context, whoever destroys that and when.
 * The registration and the events go with the context, and the entry then serves another. */
typedef struct {
    Ring ring;
    unsigned long long context; /* its id, which no later context gets */
    bool is_pinned, is_taken;
} Entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Entry entries[MOST_RINGS];
static uint64_t forgone; /* what copies would have gained since a ring was last made */

/* Huge pages, cleared on several threads, are pinned five times as fast as the driver allocates. */
static char *map_memory(void) {
    size_t bytes = (size_t)RING_BYTES + HUGE_PAGE_BYTES;
    char *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    madvise(mapping, bytes, MADV_DONTFORK);
    char *memory = mapping + -(uintptr_t)mapping % HUGE_PAGE_BYTES;
    pages_provide(memory, RING_BYTES);
    return memory;
}

static bool pin(Ring *ring) {
    if (!ring->memory) ring->memory = map_memory();
    if (!ring->memory || device_native.cuMemHostRegister(ring->memory, RING_BYTES, 0)) return false;
    size_t made = 0;
    while (made < RING_SLOTS && !device_native.cuEventCreate(&ring->events[made], CU_EVENT_DISABLE_TIMING)) made++;
    if (made == RING_SLOTS) return true;
    while (made) device_native.cuEventDestroy(ring->events[--made]);
    device_native.cuMemHostUnregister(ring->memory);
    return false;
}

static bool has_lost_its_context(const Entry *entry) {
    unsigned type = 0;
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    return !device_native.cuPointerGetAttributes(1, &wanted, (void *[]){&type}, (uintptr_t)entry->ring.memory) && !type;
}

/* With the lock held, which it gives up meanwhile. */
static Entry *make_ring(unsigned long long context) {
    Entry *entry = entries, *end = entries + MOST_RINGS;
    while (entry < end && (entry->is_taken || (entry->is_pinned && !has_lost_its_context(entry)))) entry++;
    forgone = 0;
    if (entry == end) return NULL;
    *entry = (Entry){.ring = entry->ring, .context = context, .is_pinned = true, .is_taken = true};
    pthread_mutex_unlock(&lock);
    bool pinned = pin(&entry->ring);
    pthread_mutex_lock(&lock);
    entry->is_pinned = entry->is_taken = pinned;
    return pinned ? entry : NULL;
}

static Entry *take_free_ring(unsigned long long context, unsigned *busy) {
    *busy = 0;
    for (Entry *entry = entries; entry < entries + MOST_RINGS; entry++) {
        if (!entry->is_pinned || entry->context != context) continue;
        *busy += entry->is_taken;
        if (entry->is_taken) continue;
        entry->is_taken = true;
        return entry;
    }
    return NULL;
}

/* Either this copy repays a ring, or so many have gone without that its cost is lost in theirs. Counting the cores
 * takes as long as a small copy, so it comes last. */
static bool ring_pays(uint64_t gain) {
    if (gain == RING_AT_ANY_COST) return true;
    forgone += MIN(gain, RING_COST);
    uint64_t best = MAX(gain, forgone / 16);
    return best >= RING_COST && best * MIN(crew_size(), HELPERS_FOR_FULL_GAIN) / HELPERS_FOR_FULL_GAIN >= RING_COST;
}

Ring *ring_take(uint64_t gain) {
    unsigned long long context = 0;
    if (device_native.cuCtxGetId(NULL, &context)) return NULL;
    unsigned busy = 0;
    pthread_mutex_lock(&lock);
    Entry *entry = take_free_ring(context, &busy);
    if (!entry && busy < RINGS_PER_CONTEXT && ring_pays(gain)) entry = make_ring(context);
    pthread_mutex_unlock(&lock);
    return entry ? &entry->ring : NULL;
}

void ring_return(Ring *ring) {
    pthread_mutex_lock(&lock);
    ((Entry *)ring)->is_taken = false;
    pthread_mutex_unlock(&lock);
}
