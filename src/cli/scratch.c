#include "cli/scratch.h"

#include "base/bits.h"
#include "tool/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder == '/' && access(folder, W_OK) == 0 ? folder : "/tmp";
}

const char *scratch_name(void) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0) quit("cannot get random bytes: %s", strerror(errno));
    return text_format("%s/lockstep-%" PRIx64, temporary_folder(), random);
}

void scratch_failed(const char *path) {
    quit("cannot write in %s: %s; set TMPDIR to a folder of yours", path_folder(path), strerror(errno));
}

const char *scratch_make(const char *path) {
    if (mkdir(path, S_IRWXU)) scratch_failed(path);
    return path;
}

int scratch_file(const char *folder, const char *purpose, const char **path) {
    char *name = text_format("%s/lockstep-%s-XXXXXX", folder, purpose);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0) scratch_failed(name);
    *path = name;
    return fd;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void scratch_remove(const char *path) {
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static const char *doomed;

static void remove_and_end(int number) {
    scratch_remove(doomed); // NOLINT(bugprone-signal-handler): the process is waiting, and about to end
    raise(number);
}

void scratch_remove_if_interrupted(const char *path) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    doomed = path;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction old, ours = {.sa_handler = remove_and_end, .sa_flags = (int)SA_RESETHAND};
        if (!sigaction(numbers[i], NULL, &old) && old.sa_handler == SIG_DFL) sigaction(numbers[i], &ours, NULL);
    }
}
