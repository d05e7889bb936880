#include "base/cache_folder.h"

#include "base/bits.h"
#include "base/journal.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool cache_folder_path(const char *name, char path[PATH_MAX]) {
    static const struct {
        const char *variable, *suffix;
    } places[] = {{"LOCKSTEP_CACHE", ""}, {"XDG_CACHE_HOME", "/lockstep"}, {"HOME", "/.cache/lockstep"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *folder = secure_getenv(places[i].variable);
        if (folder && *folder) return snprintf(path, PATH_MAX, "%s%s/%s", folder, places[i].suffix, name) < PATH_MAX;
    }
    return false;
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
}

int cache_folder_open(const char *name, bool create) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    char path[PATH_MAX];
    if (!cache_folder_path(name, path)) return -1;
    if (create) make_folders(path);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0 ||
        (!fstat(folder, &status) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return folder;
    if (!atomic_flag_test_and_set(&warned))
        say("not keeping compiled code in %s, which another user can write to; set LOCKSTEP_CACHE to a folder of your "
            "own",
            path);
    close(folder);
    return -1;
}

void cache_entry_touch(int entry) {
    enum { SECONDS_BETWEEN_TOUCHES = 3600 };
    struct stat status;
    if (!fstat(entry, &status) && time(NULL) - status.st_mtime > SECONDS_BETWEEN_TOUCHES) futimens(entry, NULL);
}

typedef struct {
    char name[64];
    bool is_folder;
    uint64_t bytes;
    struct timespec used;
} Entry;

static int newest_first(const void *left, const void *right) {
    const struct timespec *a = &((const Entry *)left)->used, *b = &((const Entry *)right)->used;
    if (a->tv_sec != b->tv_sec) return a->tv_sec < b->tv_sec ? 1 : -1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

static DIR *list(int folder, const char *name) {
    int fd = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !listing) close(fd);
    return listing;
}

static uint64_t bytes_within(int folder, const char *name) {
    uint64_t bytes = 0;
    struct stat status;
    DIR *listing = list(folder, name);
    for (struct dirent *file; listing && (file = readdir(listing));)
        if (!fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) && S_ISREG(status.st_mode))
            bytes += (uint64_t)status.st_size;
    if (listing) closedir(listing);
    return bytes;
}

static void remove_entry(int folder, const Entry *entry) {
    DIR *listing = entry->is_folder ? list(folder, entry->name) : NULL;
    bool is_idle = !listing || !flock(dirfd(listing), LOCK_EX | LOCK_NB);
    for (struct dirent *file; listing && is_idle && (file = readdir(listing));)
        unlinkat(dirfd(listing), file->d_name, 0);
    if (is_idle) unlinkat(folder, entry->name, entry->is_folder ? AT_REMOVEDIR : 0);
    if (listing) closedir(listing);
}

void cache_folder_prune(int folder, CacheBounds bounds, uint64_t wanted_bytes) {
    size_t count = 0, most_listed = 2 * (size_t)bounds.entries;
    DIR *listing = list(folder, ".");
    Entry *entries = malloc(most_listed * sizeof *entries);
    for (struct dirent *file; listing && entries && count < most_listed && (file = readdir(listing));) {
        struct stat status;
        if (strlen(file->d_name) >= sizeof entries->name || fnmatch(bounds.names, file->d_name, 0) ||
            fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        Entry *entry = &entries[count++];
        *entry = (Entry){.is_folder = S_ISDIR(status.st_mode), .used = status.st_mtim};
        entry->bytes = entry->is_folder ? bytes_within(folder, file->d_name) : (uint64_t)status.st_size;
        strcpy(entry->name, file->d_name);
    }
    if (count) qsort(entries, count, sizeof *entries, newest_first);
    for (size_t i = 0; i < count; i++) {
        wanted_bytes += entries[i].bytes;
        bool is_forgotten = bounds.seconds_unused && time(NULL) - entries[i].used.tv_sec > bounds.seconds_unused;
        if (wanted_bytes > bounds.bytes || i + 1 >= bounds.entries || is_forgotten) remove_entry(folder, &entries[i]);
    }
    free(entries);
    if (listing) closedir(listing);
}
