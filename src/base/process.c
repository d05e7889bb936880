#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool process_find(const char *name, char path[PATH_MAX]) {
    for (const char *folder = getenv("PATH"); folder && *(folder += strspn(folder, ":"));) {
        int length = (int)strcspn(folder, ":");
        struct stat status;
        if (snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name) < PATH_MAX && !stat(path, &status) &&
            S_ISREG(status.st_mode) && !access(path, X_OK))
            return true;
        folder += length;
    }
    return false;
}

/* The program's environment, to be freed, without what would put its libraries or our hook into the compiler. */
static char **compiler_environment(void) {
    size_t count = 0;
    while (environ && environ[count]) count++;
    char **kept = calloc(count + 1, sizeof *kept), **next = kept;
    for (size_t i = 0; kept && i < count; i++)
        if (strncmp(environ[i], "LD_AUDIT=", strlen("LD_AUDIT=")) &&
            strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")))
            *next++ = environ[i];
    return kept;
}

int process_run(char *const command[], const int files[3]) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) posix_spawn_file_actions_adddup2(&actions, files[i], i);
    char **environment = compiler_environment();
    pid_t child = 0;
    int error = environment ? posix_spawn(&child, command[0], &actions, NULL, command, environment) : ENOMEM;
    while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int process_memory_file(void) {
    int low = memfd_create("lockstep", MFD_CLOEXEC), fd = low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, 3);
    if (low >= 0) close(low);
    return fd;
}
