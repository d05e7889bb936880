#include "device/keep.h"

#include "base/bits.h"
#include "base/kept_data.h"
#include "base/machine.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

typedef struct {
    CopyEnd end;
    Triple extent;
    Step *step;
} Arrival;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char path[PATH_MAX];
static uint64_t room;

/* The other run and the records need the disk too. */
void keep_start(const Record *record) {
    struct statvfs disk;
    record_path(record, ".steps", path);
    if (!statvfs(path, &disk)) room = MIN(MOST_KEPT_BYTES, (uint64_t)disk.f_bavail * disk.f_frsize / 3);
    record_path(record, KEPT_DATA_EXTENSION, path);
}

static const char *row_at(const Arrival *arrival, size_t row) {
    const CopyEnd *end = &arrival->end;
    return end->start + row % arrival->extent.y * end->row_pitch + row / arrival->extent.y * end->slice_pitch;
}

static uint64_t digest_of(const Arrival *arrival) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    for (size_t row = 0; row < arrival->extent.y * arrival->extent.z; row++)
        XXH3_64bits_update(&state, row_at(arrival, row), arrival->extent.x);
    return XXH3_64bits_digest(&state) ?: 1;
}

static void append(const Arrival *arrival, KeptData header) {
    FILE *file = fopen(path, "ae");
    if (!file) return;
    fwrite(&header, sizeof header, 1, file);
    for (size_t row = 0; row < arrival->extent.y * arrival->extent.z; row++)
        fwrite(row_at(arrival, row), arrival->extent.x, 1, file);
    bool failed = ferror(file);
    room = fclose(file) || failed ? 0 : room - sizeof header - header.bytes;
}

static void keep(const Arrival *arrival) {
    uint64_t start = machine_nanoseconds();
    KeptData header = {digest_of(arrival), volume_of(arrival->extent)};
    pthread_mutex_lock(&lock);
    if (sizeof header + header.bytes <= room) append(arrival, header);
    pthread_mutex_unlock(&lock);
    arrival->step->digest = header.digest;
    arrival->step->host_us = (float)(machine_nanoseconds() - start) / MICROSECOND;
}

static void keep_in_stream(void *arrival) {
    keep(arrival);
    free(arrival);
}

void keep_copy(const Copy *copy, const CopyEnd *target, Step *step) {
    Arrival arrival = {*target, copy_extent(copy), step};
    if (!copy->queued || target->place == PLACE_PAGEABLE) {
        keep(&arrival);
        return;
    }
    Arrival *later = malloc(sizeof *later);
    if (!later) return;
    *later = arrival;
    if (device_native.cuLaunchHostFunc(copy->stream, keep_in_stream, later)) free(later);
}

void keep_sample(const Copy *copy, const CopyEnd *source, Step *step) {
    enum { SAMPLE_BYTES = 4096 };
    step->digest = XXH3_64bits(source->start, MIN(copy_extent(copy).x, SAMPLE_BYTES));
}
