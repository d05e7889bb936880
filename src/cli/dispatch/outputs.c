#include "cli/dispatch/outputs.h"

#include "tool/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const ArrayFile *file;
    const char *target, *path;
} Draft;

static Vec(Draft) drafts;
static Words targets;

/* Through links, so that they stay links. */
static const char *target_of(const ArrayFile *file) {
    char real[PATH_MAX];
    if (realpath(file->path, real)) return text_format("%s", real);
    if (!realpath(path_folder(file->path), real)) array_file_fail(file, "cannot be written: %s", strerror(errno));
    return text_format("%s/%s", real, path_name(file->path));
}

void output_check(const ArrayFile *file) {
    const char *target = target_of(file);
    struct stat status;
    bool exists = stat(target, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) array_file_fail(file, "is not a regular file");
    if (access(path_folder(target), W_OK) || (exists && access(target, W_OK)))
        array_file_fail(file, "cannot be written: %s", strerror(errno));
    if (words_contain(&targets, target)) array_file_fail(file, "is also the output of another name");
    words_add(&targets, target);
}

static void remove_drafts(void) {
    vec_each(draft, &drafts) unlink(draft->path);
}

static mode_t mode_for(const char *target) {
    struct stat status;
    if (stat(target, &status) == 0) return status.st_mode & ACCESSPERMS;
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

void output_draft(const ArrayFile *file, const Array *array) {
    const char *target = target_of(file);
    char *path = text_format("%s/.lockstep-XXXXXX", path_folder(target));
    if (!drafts.count) atexit(remove_drafts);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like any other */
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0) vec_push(&command_arena, &drafts, (Draft){file, target, path});
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (out) fchmod(fd, mode_for(target));
    if (!out || !array_write(out, file, array) || fclose(out))
        array_file_fail(file, "cannot be written: %s", strerror(errno));
}

void outputs_commit(void) {
    vec_each(draft, &drafts) {
        if (rename(draft->path, draft->target)) array_file_fail(draft->file, "cannot be replaced: %s", strerror(errno));
    }
    drafts.count = 0;
}
