/* Running other programs. */
#pragma once

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

/* Replaces this process. On failure, says why and exits as a shell would. */
_Noreturn void execute(const char *program, const char *const *argv);

/* Runs a program, collects what it writes to `fd`, and returns its status as a shell would. `before`, if not NULL,
 * runs in the child first. */
int capture(const char *program, const char *const *argv, int fd, void (*before)(void), const char **output);

/* A wait status as a shell would report it. */
int shell_status(int wait_status);
