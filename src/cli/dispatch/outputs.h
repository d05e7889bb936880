/* Outputs replace their files together, and only once all have been written in full. */
#pragma once

#include "cli/dispatch/array.h"

/* Quits now if writing would surely fail later. */
void output_check(const ArrayFile *file);

/* Writes beside the file. The draft is removed at exit, unless it `commits` and outputs_commit() is reached. */
void output_draft(const ArrayFile *file, const Array *array, bool commits);
void outputs_commit(void);
