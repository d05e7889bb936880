/* What the host offers this process: cores, memory, a clock and a way to sleep. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* The least of what the machine has and what affinity and control groups allow. */
unsigned machine_cores(void);
uint64_t machine_memory_bytes(void);

/* The limits that control groups put on this process, or UINT64_MAX. /proc and /sys are looked for under `root`. */
uint64_t cgroup_core_limit(const char *root);
uint64_t cgroup_memory_limit(const char *root);

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND };

static inline uint64_t machine_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* Sleeps while `word` holds `value`, for at most `nanoseconds` unless that is 0. May return early. */
void machine_sleep(atomic_uint *word, unsigned value, uint64_t nanoseconds);
void machine_wake(atomic_uint *word, unsigned sleepers);

/* One turn of a spin loop. */
void machine_relax(void);

/* memcpy that goes around the caches, for data that would not fit in them. */
void machine_stream_copy(void *to, const void *from, size_t bytes);
