/* The API under test: cuda.c or opencl.c. Any failure ends the program with a message. */
#pragma once

#include "workload.h"

/* Returns the device's name. */
const char *backend_open(void);

void backend_upload(Buffer *buffer);
void backend_download(Buffer *buffer);

/* Loads the workload's kernels from `folder`. Compiling may be put off until the first run. */
void backend_load(Workload *workload, const char *folder, const char *name);

/* Launches every step, and waits for the last. */
void backend_run(Workload *workload);
void backend_release(Workload *workload);
