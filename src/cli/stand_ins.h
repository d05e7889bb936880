/* nvcc hands paths to a shell, and quotes few of them well. It gets a harmless stand-in for each that it would break.
 */
#pragma once

#include "tool/text.h"

typedef struct {
    const char *folder; /* NULL until one is needed */
    const char *output, *output_draft;
    const char *header_path; /* the folders that go by CPATH */
    unsigned count;
} StandIns;

/* Rewrites nvcc's arguments. */
StandIns stand_ins_make(Words *args);

/* After nvcc: gives its output the real name. Returns `status`, or a failure of its own. */
int stand_ins_finish(const StandIns *stand_ins, int status);
