/* The stack of a Python program. Nothing here takes the interpreter's lock, which its callers may not hold. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

bool python_is_present(void);

/* Has Numba, if it is loaded, compile kernels with line tables from now on. */
void python_ask_for_lines(void);

/* Whether the code at that address is the interpreter's. */
bool python_holds(const void *address);

/* This thread's, innermost first, for the caller to free. NULL if there is none. */
char *python_traceback(void);

/* Takes the next frame that is in a file from `rest`, which may be NULL. */
bool python_next_frame(const char **rest, char file[PATH_MAX], uint32_t *line);
