/* Running a compiler from inside someone else's process. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Looks for a program on PATH. */
bool process_find(const char *name, char path[PATH_MAX]);

/* A file in memory, above the standard three, which the program may have closed. Negative on failure. */
int process_memory_file(void);

/* Runs a command with these files as its standard input, output and error, and waits for it. Returns
 * 0 or an errno. Its status is not given, since the program may reap it. */
int process_run(char *const command[], const int files[3]);
