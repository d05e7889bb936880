#include "device/pages.h"

#include "base/bits.h"
#include "base/machine.h"
#include "device/crew.h"
#include "device/tuning.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *page_of(const char *address) { return (char *)((uintptr_t)address & -(uintptr_t)getpagesize()); }

static int advise(const char *start, size_t bytes, int advice) {
    return madvise(page_of(start), (size_t)(start - page_of(start)) + bytes, advice);
}

bool pages_are_mapped(const CopyEnd *end) {
    return !msync(page_of(end->start), (size_t)(end->start - page_of(end->start)) + end->span, MS_ASYNC);
}

/* Neither side is read again by this core, and the DMA is faster from memory than from a cache. */
static void move(char *packed, const CopyEnd *end, Triple extent, size_t first, size_t count, bool to_packed) {
    for (size_t done = 0, bytes; done < count; done += bytes) {
        size_t row = (first + done) / extent.x, column = (first + done) % extent.x;
        char *spread = end->start + column + row % extent.y * end->row_pitch + row / extent.y * end->slice_pitch;
        char *to = to_packed ? packed + done : spread, *from = to_packed ? spread : packed + done;
        bytes = MIN(count - done, extent.x - column);
        if (bytes >= PAGE_BYTES)
            machine_stream_copy(to, from, bytes);
        else
            memcpy(to, from, bytes);
    }
}

void pages_gather(char *packed, const CopyEnd *end, Triple extent, size_t first, size_t count) {
    move(packed, end, extent, first, count, true);
}

void pages_scatter(const char *packed, const CopyEnd *end, Triple extent, size_t first, size_t count) {
    move((char *)packed, end, extent, first, count, false);
}

typedef struct {
    uintptr_t start, end;
} Range;

/* Each task has a huge page to itself: threads that fault in the same one would each clear a copy of it.
 * Pages that this fails to get, as before Linux 5.14, are faulted in by the copy. */
static void provide_huge_page(void *data, size_t task) {
    const Range *range = data;
    uintptr_t page = (range->start / HUGE_PAGE_BYTES + task) * HUGE_PAGE_BYTES, start = MAX(page, range->start);
    advise((char *)start, MIN(page + HUGE_PAGE_BYTES, range->end) - start, MADV_POPULATE_WRITE);
}

void pages_provide(char *start, size_t bytes) {
    unsigned char resident = 1;
    if (mincore(page_of(start + bytes / 2), 1, &resident) || resident & 1) return;
    if (bytes >= (size_t)2 * HUGE_PAGE_BYTES) advise(start, bytes, MADV_HUGEPAGE);
    Range range = {(uintptr_t)start, (uintptr_t)start + bytes};
    Job *job = crew_begin(provide_huge_page, &range);
    if (!job) return;
    crew_release(job, divide_up(range.end, HUGE_PAGE_BYTES) - range.start / HUGE_PAGE_BYTES);
    crew_finish(job);
}
