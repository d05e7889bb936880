#include "engine/transfer.h"

#include "base/bits.h"
#include "base/machine.h"
#include "engine/events.h"
#include "engine/memory.h"
#include "engine/workers.h"

#include <string.h>
#include <wchar.h>

enum {
    BRIEF_BYTES = 128 * 1024,
    BRIEF_ROWS = 1024,
    LEAST_SHARE = 256 * 1024,   /* less than this does not repay another thread */
    STREAMING_BYTES = 16 << 20, /* from here on, source and target together overflow a large cache */
    LEAST_STREAMING_ROW = 1024,
};

typedef struct {
    Transfer transfer;
    size_t bytes, share;
    bool streams;
    atomic_size_t next;
} Job;

bool transfer_is_brief(const Transfer *transfer) {
    return extent_bytes(transfer->extent) <= BRIEF_BYTES &&
           transfer->extent.height * transfer->extent.depth <= BRIEF_ROWS;
}

/* `to` is aligned to the element that the pattern repeats. */
static void fill(char *to, uint32_t pattern, size_t bytes) {
    _Static_assert(sizeof(wchar_t) == sizeof pattern, "wmemset fills with 32-bit words");
    if (pattern == (pattern & 0xff) * 0x01010101U) {
        memset(to, (int)(pattern & 0xff), bytes);
        return;
    }
    size_t head = MIN(bytes, -(uintptr_t)to % sizeof pattern), words = (bytes - head) / sizeof pattern;
    size_t done = head + words * sizeof pattern;
    memcpy(to, &pattern, head);
    if (words) wmemset((wchar_t *)(to + head), (wchar_t)pattern, words);
    memcpy(to + done, &pattern, bytes - done);
}

/* Moves the bytes [first, end) of the extent, counted as if it had no gaps. */
static void move_range(const Job *job, size_t first, size_t end) {
    const Transfer *t = &job->transfer;
    size_t x = first % t->extent.width, y = first / t->extent.width % t->extent.height;
    size_t z = first / t->extent.width / t->extent.height;
    for (size_t bytes; first < end; first += bytes, x = 0) {
        bytes = MIN(end - first, t->extent.width - x);
        char *to = t->to.start + z * t->to.slice_pitch + y * t->to.row_pitch + x;
        if (t->from.start) {
            const char *from = t->from.start + z * t->from.slice_pitch + y * t->from.row_pitch + x;
            if (job->streams)
                machine_stream_copy(to, from, bytes);
            else
                memmove(to, from, bytes);
        } else {
            fill(to, t->pattern, bytes);
        }
        if (++y == t->extent.height) y = 0, z++;
    }
}

/* Shares are cut where the target's huge pages end, so that no two threads wait for the same one to be cleared. */
static void take_shares(void *data) {
    Job *job = data;
    size_t skew = (uintptr_t)job->transfer.to.start % job->share;
    for (size_t start; (start = atomic_fetch_add(&job->next, job->share)) < job->bytes + skew;)
        move_range(job, MAX(start, skew) - skew, MIN(start + job->share - skew, job->bytes));
}

static bool is_dense(Pitched side, Extent extent) {
    return (extent.height == 1 || side.row_pitch == extent.width) &&
           (extent.depth == 1 || side.slice_pitch == extent.width * extent.height);
}

static bool overlaps(const Transfer *t) {
    uintptr_t to = (uintptr_t)t->to.start, from = (uintptr_t)t->from.start;
    return from && from < to + pitched_span(t->to, t->extent) && to < from + pitched_span(t->from, t->extent);
}

void transfer_run(const Transfer *transfer) {
    Job job = {.transfer = *transfer, .bytes = extent_bytes(transfer->extent)};
    if (!job.bytes) return;
    if (observer) observer->transferring(transfer);
    if (is_dense(transfer->to, transfer->extent) &&
        (!transfer->from.start || is_dense(transfer->from, transfer->extent)))
        job.transfer.extent = (Extent){job.bytes, 1, 1};
    if (job.bytes < 2 * LEAST_SHARE || overlaps(transfer)) {
        move_range(&job, 0, job.bytes);
        return;
    }
    job.streams = job.bytes >= STREAMING_BYTES && job.transfer.extent.width >= LEAST_STREAMING_ROW;
    job.share = job.bytes >= (size_t)4 * workers_count() * MEMORY_GRANULE ? MEMORY_GRANULE : LEAST_SHARE;
    workers_run((unsigned)MIN(job.bytes / job.share - 1, UINT16_MAX), take_shares, &job);
}
