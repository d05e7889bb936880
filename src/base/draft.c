#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The path of `name` in the folder of `file`. */
static bool beside(const char *file, const char *name, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%.*s%s", (int)(basename(file) - file), file, name) < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

bool draft_plan(Draft *draft, const char *path) {
    char folder[PATH_MAX], real[PATH_MAX + 1];
    *draft->path = '\0';
    if (realpath(path, draft->target)) {
        if (access(draft->target, W_OK)) return false;
    } else if (errno != ENOENT || !beside(path, ".", folder) || !realpath(folder, real) ||
               !beside(strcat(real, "/"), basename(path), draft->target)) {
        return false;
    }
    return beside(draft->target, ".", folder) && !access(folder, W_OK | X_OK);
}

FILE *draft_open(Draft *draft) {
    uint64_t random = 0;
    char name[32];
    if (getrandom(&random, sizeof random, 0) < 0) return NULL;
    snprintf(name, sizeof name, ".lockstep-%" PRIx64, random);
    FILE *file = beside(draft->target, name, draft->path) ? fopen(draft->path, "wxe") : NULL;
    struct stat old;
    if (!file) *draft->path = '\0';
    if (file && !stat(draft->target, &old)) fchmod(fileno(file), old.st_mode & ACCESSPERMS);
    return file;
}

bool draft_commit(Draft *draft) {
    if (rename(draft->path, draft->target)) return false;
    *draft->path = '\0';
    return true;
}

void draft_discard(Draft *draft) {
    int cause = errno;
    if (*draft->path) unlink(draft->path);
    *draft->path = '\0';
    errno = cause;
}
