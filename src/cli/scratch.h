/* Private temporary files and folders. What cannot be made ends the command. */
#pragma once

/* An absolute path. */
const char *temporary_folder(void);

/* A folder, in steps: a new name for one, making it, and removing it with all that it holds. */
const char *scratch_name(void);
const char *scratch_make(const char *path);
void scratch_remove(const char *path);

/* For a process that waits for a build and has no handlers: removes the folder if a signal ends it. */
void scratch_remove_if_interrupted(const char *path);

/* Makes a file in `folder`, and returns its descriptor. */
int scratch_file(const char *folder, const char *purpose, const char **path);

/* Quits, with errno as the reason. */
_Noreturn void scratch_failed(const char *path);
