/* Outputs replace their files together, and only once all have been written in full. */
#pragma once

#include "cli/dispatch/array.h"

/* Quits now if writing would surely fail later. */
void output_check(const ArrayFile *file);

/* Writes beside the file. If the command exits before outputs_commit(), that draft is removed. */
void output_draft(const ArrayFile *file, const Array *array);
void outputs_commit(void);
