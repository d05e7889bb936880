#include "base/cache_folder.h"

#include "base/bits.h"
#include "base/journal.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
