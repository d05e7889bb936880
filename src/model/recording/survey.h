/* Finds families of blocks that take the same paths, at addresses that move by a fixed stride from block to block.
 * One block of a family can then be counted for all. listing/witnesses.c says why a few blocks are proof enough. */
#pragma once

#include "engine/events.h"
#include "model/listing/listing.h"

/* The blocks from `first` to `last` along each axis. */
typedef struct {
    uint32_t first[3], last[3];
} Box;

typedef struct {
    uint64_t bytes[3]; /* along each axis */
} Stride;

typedef struct {
    Box box;
    Vec(Stride) strides;
    uint32_t *stride_of; /* by probe */
} Family;

typedef Vec(Family) Families;

/* Runs some blocks with no effect. Finding no family is always right, so it cannot fail. `arena` gets the result. */
Families survey(const Launch *launch, const Listing *listing, Arena *arena);
