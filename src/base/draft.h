/* Replacing a user's file only once all of the new one is written. A link stays a link, and the mode is kept. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    char target[PATH_MAX], path[PATH_MAX];
} Draft;

/* Those that can fail set errno. */

/* Finds the real path of the file to replace, and whether it could be. */
bool draft_plan(Draft *draft, const char *path);

/* Makes a file beside the target, for the caller to write and close. */
FILE *draft_open(Draft *draft);

bool draft_commit(Draft *draft);

/* Does nothing unless the draft was opened and not committed. */
void draft_discard(Draft *draft);
