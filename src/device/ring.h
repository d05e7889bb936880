/* Rings of pinned memory for staged copies. Each belongs to a context, and serves one copy at a time. */
#pragma once

#include "device/device.h"

#include <stdint.h>

enum { RING_SLOTS = 32 };

#define RING_AT_ANY_COST UINT64_MAX

typedef struct {
    char *memory; /* RING_BYTES */
    size_t start; /* where the next copy begins: in the part that has had longest to leave the caches */
    CUevent events[RING_SLOTS];
} Ring;

/* A ring of the current context, for a copy that it should shorten by `gain` nanoseconds. NULL if the copy is better
 * off without: a ring is made only once that pays, and never waited for. */
Ring *ring_take(uint64_t gain);
void ring_return(Ring *ring);
