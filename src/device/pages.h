/* The program's pageable memory, as one end of a copy. */
#pragma once

#include "device/copy.h"

/* Moves the bytes from `first` to `first + count` of the copy, counted row by row, between `end` and `packed`. */
void pages_gather(char *packed, const CopyEnd *end, Triple extent, size_t first, size_t count);
void pages_scatter(const char *packed, const CopyEnd *end, Triple extent, size_t first, size_t count);

bool pages_are_mapped(const CopyEnd *end);

/* If memory that is about to be overwritten has no pages yet, as after a large malloc, gets them on several threads.
 * Faulting them in one by one takes ten times as long as the copy. */
void pages_provide(char *start, size_t bytes);
