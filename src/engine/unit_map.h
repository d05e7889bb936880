/* Hands out runs of equal units. The books are kept apart from the units, so a kernel's overrun cannot spoil them.
 * The caller locks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t *taken, *starts; /* a bit for each unit */
    size_t units;
    size_t next;     /* where the next search begins */
    size_t too_many; /* a count that is known not to fit */
} UnitMap;

#define NO_UNIT SIZE_MAX

bool unit_map_create(UnitMap *map, size_t units);
void unit_map_destroy(UnitMap *map);

/* The first unit of a new run, a multiple of `alignment`, or NO_UNIT. */
size_t unit_map_take(UnitMap *map, size_t count, size_t alignment);
bool unit_map_take_at(UnitMap *map, size_t first, size_t count);

/* Returns the run's length, or 0 if no run starts there. */
size_t unit_map_give_back(UnitMap *map, size_t first);

/* The first unit of the run that holds `unit`, or NO_UNIT. */
size_t unit_map_run_start(const UnitMap *map, size_t unit);
