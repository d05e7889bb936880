#include "base/machine.h"

#include "base/bits.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Reads up to two numbers from a control file and returns how many there were. "max" and "-1" are none. */
static int read_numbers(const char *folder, const char *name, uint64_t numbers[2]) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    int count = fscanf(file, "%" SCNu64 " %" SCNu64, &numbers[0], &numbers[1]);
    fclose(file);
    return count > 0 && numbers[0] <= INT64_MAX ? count : 0;
}

static uint64_t core_limit_in(const char *folder) {
    uint64_t quota[2] = {0}, period[2] = {0};
    if (read_numbers(folder, "cpu.max", quota) == 2)
        period[0] = quota[1];
    else if (read_numbers(folder, "cpu.cfs_quota_us", quota))
        read_numbers(folder, "cpu.cfs_period_us", period);
    return period[0] ? divide_up(quota[0], period[0]) : UINT64_MAX;
}

static uint64_t memory_limit_in(const char *folder) {
    uint64_t limit[2] = {0};
    bool found = read_numbers(folder, "memory.max", limit) || read_numbers(folder, "memory.limit_in_bytes", limit);
    return found ? limit[0] : UINT64_MAX;
}

static bool lists_controller(char *list, const char *controller) {
    for (char *name; (name = strsep(&list, ","));)
        if (!strcmp(name, controller)) return true;
    return false;
}

/* Each line of /proc/self/cgroup is "number:controllers:path", and version 2 names no controllers. Every group above
 * ours limits it too; a container may see only the topmost. */
static uint64_t cgroup_limit(const char *root, const char *controller, uint64_t (*limit_in)(const char *folder)) {
    char folder[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
    FILE *file = fopen(folder, "re");
    if (!file) return UINT64_MAX;
    uint64_t least = UINT64_MAX;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *path = line;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (!path) continue;
        bool unified = !*controllers;
        if (!unified && !lists_controller(controllers, controller)) continue;
        path[strcspn(path, "\n")] = '\0';
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = '\0';
            snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, unified ? "" : controller, path);
            uint64_t limit = limit_in(folder);
            least = MIN(least, limit);
        }
    }
    fclose(file);
    return least;
}

uint64_t cgroup_core_limit(const char *root) { return cgroup_limit(root, "cpu", core_limit_in); }
uint64_t cgroup_memory_limit(const char *root) { return cgroup_limit(root, "memory", memory_limit_in); }

unsigned machine_cores(void) {
    cpu_set_t allowed[8]; /* room for the 8192 processors that Linux can be built for */
    uint64_t cores = sched_getaffinity(0, sizeof allowed, allowed) ? 1 : CPU_COUNT_S(sizeof allowed, allowed);
    uint64_t limit = cgroup_core_limit("");
    return (unsigned)MAX(1, MIN(cores, limit));
}

uint64_t machine_memory_bytes(void) {
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = cgroup_memory_limit("");
    return MIN(installed, limit);
}

void machine_sleep(atomic_uint *word, unsigned value, uint64_t nanoseconds) {
    int saved_errno = errno;
    struct timespec timeout = {(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, nanoseconds ? &timeout : NULL);
    errno = saved_errno;
}

void machine_wake(atomic_uint *word, unsigned sleepers) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, MIN(sleepers, INT_MAX));
}

#ifdef __x86_64__
void machine_relax(void) { _mm_pause(); }

void machine_stream_copy(void *to, const void *from, size_t bytes) {
    enum { LINE = 64 };
    char *target = to;
    const char *source = from;
    size_t done = MIN(bytes, -(uintptr_t)to % LINE);
    memcpy(target, source, done);
    for (; bytes - done >= LINE; done += LINE) {
#pragma GCC unroll 4
        for (size_t part = 0; part < LINE; part += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(target + done + part),
                             _mm_loadu_si128((const __m128i_u *)(source + done + part)));
    }
    memcpy(target + done, source + done, bytes - done);
    _mm_sfence();
}
#else
void machine_relax(void) { atomic_signal_fence(memory_order_seq_cst); }
void machine_stream_copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }
#endif
