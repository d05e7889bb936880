#include "tool/child.h"

#include "base/journal.h"
#include "tool/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void execute(const char *program, const char *const *argv) {
    execvp(program, (char *const *)argv);
    bool is_missing = errno == ENOENT;
    if (is_missing && !strchr(program, '/') && path_exists(program))
        say("%s: command not found; write ./%s for the file in this folder", program, program);
    else
        say("cannot run %s: %s", program, strerror(errno));
    _exit(is_missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int capture(const char *program, const char *const *argv, int fd, void (*before)(void), const char **output) {
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (child < 0) quit("cannot start %s: %s", program, strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(ends[1], fd);
        if (before) before();
        execute(program, argv);
    }
    close(ends[1]);
    *output = read_all(ends[0]);
    close(ends[0]);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return shell_status(status);
}
