#include "check/findings.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { TEXT_BYTES = 1024 };

typedef struct {
    uint64_t key, unwritten;
    UT_hash_handle hh;
} Seen;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char log_path[PATH_MAX];
static Seen *seen;
static bool has_repeats;
static atomic_bool has_any;

void check_lock(void) { pthread_mutex_lock(&lock); }
void check_unlock(void) { pthread_mutex_unlock(&lock); }

void findings_open(const char *path) { snprintf(log_path, sizeof log_path, "%s", path); }

/* No descriptor is kept, since the program may close or reuse any of them. */
static void append(json_t *record) {
    char *text = json_dumps(record, JSON_COMPACT);
    int fd = text ? open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd >= 0) {
        size_t length = strlen(text);
        text[length] = '\n';
        if (write(fd, text, length + 1) < 0) perror("lockstep: cannot record a finding");
        close(fd);
    }
    free(text);
    json_decref(record);
}

json_t *finding_begin(FindingKind kind, const Place *place, const Place *other, uint64_t count) {
    static const char *const names[] = {
#define KIND(id, name, summary) name,
#include "base/finding_kinds.def"
#undef KIND
    };
    uint64_t key = place_hash(other, place_hash(place, kind)) >> 1;
    Seen *entry;
    check_lock();
    HASH_FIND(hh, seen, &key, sizeof key, entry);
    bool repeats = entry;
    if (repeats) {
        entry->unwritten += count;
        has_repeats = true;
    } else if ((entry = calloc(1, sizeof *entry))) {
        entry->key = key;
        HASH_ADD(hh, seen, key, sizeof key, entry);
    }
    check_unlock(); // NOLINT(clang-analyzer-unix.Malloc): the table holds it
    if (repeats) return NULL;
    return json_pack("{sI sI ss so so* s[]}", "key", (json_int_t)key, "count", (json_int_t)count, "kind", names[kind],
                     "place", place_describe(place), "other", place_describe(other), "notes");
}

#define FORMATTED(format)                                                                                              \
    ({                                                                                                                 \
        char text[TEXT_BYTES];                                                                                         \
        va_list args;                                                                                                  \
        va_start(args, format);                                                                                        \
        vsnprintf(text, sizeof text, format, args);                                                                    \
        va_end(args);                                                                                                  \
        json_escaped(text);                                                                                            \
    })

void finding_say(json_t *finding, const char *format, ...) {
    json_object_set_new(finding, "message", FORMATTED(format));
}

void finding_note(json_t *finding, const Place *place, const char *format, ...) {
    json_array_append_new(json_object_get(finding, "notes"),
                          json_pack("{so so*}", "message", FORMATTED(format), "place", place_describe(place)));
}

void finding_note_other(json_t *finding, const char *format, ...) {
    json_array_append_new(json_object_get(finding, "notes"), json_pack("{so sO*}", "message", FORMATTED(format),
                                                                       "place", json_object_get(finding, "other")));
}

void finding_end(json_t *finding, const char *hint) {
    if (hint) json_object_set_new(finding, "hint", json_string(hint));
    has_any = true;
    append(finding);
}

void findings_flush(void) {
    check_lock();
    for (Seen *entry = has_repeats ? seen : NULL; entry; entry = entry->hh.next) {
        if (entry->unwritten)
            append(json_pack("{sI sI}", "key", (json_int_t)entry->key, "count", (json_int_t)entry->unwritten));
        entry->unwritten = 0;
    }
    has_repeats = false;
    check_unlock();
}

bool findings_exist(void) { return has_any; }
