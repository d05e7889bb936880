/* The parts of the engine that read and write files: the disk cache, and the limits of control groups. */
#include "unit.h"

#include "base/disk_cache.h"
#include "base/machine.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[PATH_MAX / 2];

static int make_root(void **state) {
    (void)state;
    snprintf(root, sizeof root, "%s/tests/files XXXXXX", BUILD_DIR);
    return !mkdtemp(root) || setenv("LOCKSTEP_CACHE", root, 1);
}

static void (*on_entry)(const char *path, const struct stat *status);

static int visit(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)type, (void)place;
    on_entry(path, status);
    return 0;
}

static void for_each_entry(void (*action)(const char *path, const struct stat *status)) {
    on_entry = action;
    nftw(root, visit, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_entry(const char *path, const struct stat *status) {
    (void)status;
    remove(path);
}

static int remove_root(void **state) {
    (void)state;
    for_each_entry(remove_entry);
    return 0;
}

/* The disk cache. */

static bool holds(uint64_t number, const char *text) {
    size_t size = 0;
    char *bytes = disk_cache_read((uint64_t[]){number, 0}, &size);
    bool found = bytes != NULL;
    if (found) assert_true(size == strlen(text) && !memcmp(bytes, text, size));
    free(bytes);
    return found;
}

static void keep(uint64_t number, const char *text) { disk_cache_write((uint64_t[]){number, 0}, text, strlen(text)); }

static void check_private(const char *path, const struct stat *status) {
    (void)path;
    assert_int_equal(status->st_mode & (S_IRWXG | S_IRWXO), 0);
}

static void entries_come_back_and_are_private(void **state) {
    (void)state;
    assert_false(holds(1, ""));
    keep(1, "first");
    keep(2, "");
    keep(1, "again");
    assert_true(holds(1, "again") && holds(2, ""));
    for_each_entry(check_private);
}

static void spoil_last_byte(const char *path, const struct stat *status) {
    int fd = S_ISREG(status->st_mode) ? open(path, O_WRONLY) : -1;
    if (fd >= 0) assert_true(pwrite(fd, "?", 1, status->st_size - 1) == 1 && !close(fd));
}

static void cut_short(const char *path, const struct stat *status) {
    if (S_ISREG(status->st_mode)) assert_int_equal(truncate(path, 3), 0);
}

static void open_to_all(const char *path, const struct stat *status) {
    if (S_ISDIR(status->st_mode)) chmod(path, ACCESSPERMS);
}

static void a_damaged_or_exposed_entry_is_a_miss(void **state) {
    (void)state;
    void (*const harms[])(const char *, const struct stat *) = {spoil_last_byte, cut_short, open_to_all};
    for (size_t i = 0; i < 3; i++) {
        keep(1, "code");
        assert_true(holds(1, "code"));
        for_each_entry(harms[i]);
        assert_false(holds(1, "code"));
    }
}

static void swell(const char *path, const struct stat *status) {
    if (S_ISREG(status->st_mode)) assert_int_equal(truncate(path, DISK_CACHE_SHARD_BYTES / 2), 0);
}

static uint64_t total_bytes;

static void add_size(const char *path, const struct stat *status) {
    (void)path;
    if (S_ISREG(status->st_mode)) total_bytes += (uint64_t)status->st_size;
}

static void old_entries_make_way(void **state) {
    (void)state;
    for (uint64_t number = 0; number < 100; number++) keep(number, "old");
    for_each_entry(swell);
    for (uint64_t number = 100; number < 400; number++) keep(number, "new");
    for (uint64_t number = 100; number < 400; number++) assert_true(holds(number, "new"));
    for_each_entry(add_size);
    assert_in_range(total_bytes, 1, (uint64_t)DISK_CACHE_SHARDS * DISK_CACHE_SHARD_BYTES);
}

/* Control groups. */

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && !fclose(file));
}

static void the_tightest_unified_group_counts(void **state) {
    (void)state;
    assert_int_equal(cgroup_core_limit(root), UINT64_MAX);
    put("proc/self/cgroup", "0::/outer/in:ner\n");
    put("sys/fs/cgroup/outer/in:ner/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/outer/in:ner/memory.max", "4096\n");
    put("sys/fs/cgroup/outer/memory.max", "max\n");
    put("sys/fs/cgroup/memory.max", "8192\n");
    assert_int_equal(cgroup_core_limit(root), 3);
    assert_int_equal(cgroup_memory_limit(root), 4096);
}

static void a_container_sees_its_old_style_group_at_the_top(void **state) {
    (void)state;
    put("proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgroup_core_limit(root), UINT64_MAX);
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n");
    assert_int_equal(cgroup_core_limit(root), 1);
    assert_int_equal(cgroup_memory_limit(root), 1 << 30);
}

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(entries_come_back_and_are_private),
        IN_NEW_FOLDER(a_damaged_or_exposed_entry_is_a_miss),
        IN_NEW_FOLDER(old_entries_make_way),
        IN_NEW_FOLDER(the_tightest_unified_group_counts),
        IN_NEW_FOLDER(a_container_sees_its_old_style_group_at_the_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
