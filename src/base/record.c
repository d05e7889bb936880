#include "base/record.h"

#include "base/bits.h"
#include "base/journal.h"
#include "base/machine.h"
#include "base/ranks.h"
#include "base/stack.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL /* so that those who link this need no more */
#include <xxhash.h>

/* The file is mapped once, far beyond its end, so steps never move. */
#define MOST_BYTES ((size_t)1 << 36)
enum { FIRST_BYTES = 64 << 10, GROWTH_BYTES = 2 << 20, STACK_DEPTH = 20 };

const StepKindInfo step_kinds[STEP_KIND_COUNT] = {
#define STEP(id, name, part, place) {name, PART_##part, RUNS_ON_##place},
#include "base/steps.def"
#undef STEP
};

/* No descriptor is kept, since the program may close or reuse any of them. */
struct Record {
    pthread_mutex_t lock;
    RecordHeader *header;
    size_t bytes;
    char steps_path[PATH_MAX], notes_path[PATH_MAX];
    struct Site {
        uint64_t hash;
        uint32_t id;
    } sites[2 * RECORD_MOST_SITES];
    uint32_t site_count;
};

/* Room is taken before it is written, because a full disk under a mapping is a signal. */
static bool grow(Record *record) {
    size_t more = record->bytes ? GROWTH_BYTES : FIRST_BYTES;
    int fd = record->bytes + more <= MOST_BYTES ? open(record->steps_path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0) return false;
    errno = posix_fallocate(fd, (off_t)record->bytes, (off_t)more);
    bool grown = !errno;
    close(fd);
    madvise(record->header, record->bytes, MADV_DONTNEED); /* the file keeps them */
    if (grown) record->bytes += more;
    return grown;
}

static bool create(Record *record, const char *folder) {
    snprintf(record->steps_path, PATH_MAX, "%s/XXXXXX.steps", folder);
    int fd = mkostemps(record->steps_path, strlen(".steps"), O_CLOEXEC);
    if (fd < 0) return false;
    strcpy(strrchr(strcpy(record->notes_path, record->steps_path), '.'), ".notes");
    record->header = mmap(NULL, MOST_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return record->header != MAP_FAILED && grow(record);
}

Record *record_open(const char *folder, bool is_measured) {
    Record *record = calloc(1, sizeof *record);
    if (!record || !create(record, folder)) {
        say("cannot record this process in %s: %s", folder, strerror(errno));
        free(record);
        return NULL;
    }
    pthread_mutex_init(&record->lock, NULL);
    RecordHeader *header = record->header;
    *header = (RecordHeader){RECORD_MAGIC, 0, machine_nanoseconds(), getpid(), rank_in_job(), is_measured, false, ""};
    snprintf(header->program, sizeof header->program, "%s", program_invocation_short_name);
    return record;
}

void record_path(const Record *record, const char *extension, char path[PATH_MAX]) {
    int length = (int)(strrchr(record->steps_path, '.') - record->steps_path);
    snprintf(path, PATH_MAX, "%.*s%s", length, record->steps_path, extension);
}

Step *record_add(Record *record, Step step) {
    RecordHeader *header = record->header;
    pthread_mutex_lock(&record->lock);
    uint64_t count = header->step_count;
    Step *place = (Step *)(header + 1) + count;
    if (!header->is_cut_short && (char *)(place + 1) > (char *)header + record->bytes)
        header->is_cut_short = !grow(record);
    if (header->is_cut_short) {
        place = NULL;
    } else {
        *place = step;
        atomic_store_explicit(&header->step_count, count + 1, memory_order_release);
    }
    pthread_mutex_unlock(&record->lock);
    return place;
}

void record_note(Record *record, const char *json) {
    int fd = open(record->notes_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct iovec parts[] = {{(char *)json, strlen(json)}, {"\n", 1}};
    if (fd < 0 || writev(fd, parts, 2) <= (ssize_t)parts[0].iov_len) record->header->is_cut_short = true;
    if (fd >= 0) close(fd);
}

static void note_site(Record *record, uint32_t id, void *const *stack, uint32_t depth) {
    char *frames = stack_describe(stack, depth), *json;
    if (frames && asprintf(&json, "{\"site_id\":%u,\"stack\":%s}", id, frames) > 0) {
        record_note(record, json);
        free(json);
    }
    free(frames);
}

uint32_t record_site(Record *record) {
    void *stack[STACK_DEPTH];
    uint32_t depth = (uint32_t)backtrace(stack, STACK_DEPTH);
    uint64_t hash = XXH3_64bits(stack, depth * sizeof *stack), slot = hash % COUNT_OF(record->sites);
    pthread_mutex_lock(&record->lock);
    while (record->sites[slot].id && record->sites[slot].hash != hash) slot = (slot + 1) % COUNT_OF(record->sites);
    bool is_new = !record->sites[slot].id && record->site_count < RECORD_MOST_SITES;
    if (is_new) record->sites[slot] = (struct Site){hash, ++record->site_count};
    uint32_t id = record->sites[slot].id;
    pthread_mutex_unlock(&record->lock);
    if (is_new) note_site(record, id, stack, depth);
    return id;
}

/* A symbol needs no escapes. */
void record_note_kernel(Record *record, uint32_t id, const char *symbol, const uint32_t grid[3],
                        const uint32_t block[3]) {
    char *json;
    if (asprintf(&json, "{\"kernel_id\":%u,\"symbol\":\"%s\",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u]}", id, symbol,
                 grid[0], grid[1], grid[2], block[0], block[1], block[2]) < 0)
        return;
    record_note(record, json);
    free(json);
}
